"""Figures of a sweep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.output import save_figure
from .design import Span, parameter
from .result import Sweep

_TICKS = 6
_BOUNDS = {"valid_share": "valid", "failure_rate": "failure", "mean": "mean"}


def plot(sweep: Sweep, path: Any, x: str | None, y: str | None) -> Figure:
    """A panel for the valid share unless all are valid, one for the failure rate, and one for the mean."""
    table, names = sweep.table, list(sweep.design.axes)
    varied = sorted(names, key=lambda name: table[name].nunique() == 1)
    chosen = [parameter(name, names) for name in (x, y) if name is not None]
    x, *others = dict.fromkeys([*chosen, *varied])
    y = next((name for name in others if name in chosen or table[name].nunique() > 1), None)
    titles = {
        "valid_share": "valid share",
        "failure_rate": "failure rate",
        "mean": f"mean {sweep.subject.quantity}",
    }
    if (table.valid_share == 1).all():
        del titles["valid_share"]
    figure = Figure(figsize=(4.4 * len(titles), 3.8), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        if y is None:
            _bars(axes, sweep, x, column)
        else:
            higher_is_better = column == "valid_share" or (column == "mean" and sweep.subject.maximize)
            draw = _dots if sweep.design.random else _heat_map
            drawn = draw(axes, sweep, x, y, column, "viridis" if higher_is_better else "viridis_r")
            if column != "mean" and np.ptp(drawn.get_clim()) < 1e-12:
                drawn.set_clim(0, 1)  # Matplotlib would widen a single share to both sides
            figure.colorbar(drawn)
        axes.set(title=title, xlabel=x, ylabel=y)
    if not sweep.design.random and (
        hidden := [name for name in others if name != y and table[name].nunique() > 1]
    ):
        figure.suptitle(f"averaged over {', '.join(hidden)}")
    return save_figure(figure, path)


def _bars(axes: Axes, sweep: Sweep, x: str, column: str) -> None:
    """Against one parameter, with 95% intervals."""
    table = sweep.table
    axes.vlines(table[x], table[f"{_BOUNDS[column]}_low"], table[f"{_BOUNDS[column]}_high"], alpha=0.4)
    axes.plot(table[x], table[column], "o", markersize=4)


def _heat_map(axes: Axes, sweep: Sweep, x: str, y: str, column: str, colours: str) -> Any:
    cells = sweep.table.groupby([y, x])[column].mean().unstack()
    image = axes.imshow(
        cells.to_numpy(float), colours, origin="lower", aspect="auto", interpolation="nearest"
    )
    for axis, values in (axes.xaxis, cells.columns), (axes.yaxis, cells.index):
        shown = np.arange(0, len(values), -(-len(values) // _TICKS))
        axis.set_ticks(
            shown, [value if isinstance(value, str) else f"{value:.4g}" for value in values[shown]]
        )
    _star(axes, cells.columns.get_loc(sweep.best_point[x]), cells.index.get_loc(sweep.best_point[y]))
    return image


def _dots(axes: Axes, sweep: Sweep, x: str, y: str, column: str, colours: str) -> Any:
    for name, set_scale in (x, axes.set_xscale), (y, axes.set_yscale):
        if isinstance(axis := sweep.design.axes[name], Span) and axis.logarithmic:
            set_scale("log")
    dots = axes.scatter(sweep.table[x], sweep.table[y], c=sweep.table[column], cmap=colours, marker="s")
    _star(axes, sweep.best_point[x], sweep.best_point[y])
    return dots


def _star(axes: Axes, x: Any, y: Any) -> None:
    axes.plot([x], [y], "*", color="red", markeredgecolor="white", markersize=13)
