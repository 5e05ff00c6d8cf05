"""Figures of a sweep."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from .._base.output import Destination, save_figure
from .design import Span, parameter
from .ranking import SOONEST, rank, well_measured_means
from .study import INSTANCE

if TYPE_CHECKING:
    from .result import Sweep

_TICKS = 6
_LEAST_SPAN = 3  # of a colour scale, in widths of a 95% interval
_BOUNDS = {"valid_share": "valid", "failure_rate": "failure", "mean": "mean", SOONEST: SOONEST}


def plot(sweep: "Sweep", path: Destination | None, x: str | None, y: str | None) -> Figure:
    """A panel each for the valid share unless all are valid, the failure rate, the mean, and perhaps time."""
    table = sweep.table
    if sweep.ranking is None:
        figure = Figure(figsize=(4.4, 3.8))
        figure.suptitle("No point finished")
        return save_figure(figure, path)
    names = list(sweep.design.axes)
    varied = sorted(names, key=lambda name: (table[name].nunique() == 1, name == INSTANCE))
    chosen = [parameter(name, names, sweep.design.free_axes) for name in (x, y) if name is not None]
    x, *others = dict.fromkeys([*chosen, *varied])
    others = [name for name in others if name in chosen or table[name].nunique() > 1]
    y = others[0] if others else None
    titles = {} if (table.valid_share == 1).all() else {"valid_share": "valid share"}
    titles |= {"failure_rate": "failure rate", "mean": f"mean {sweep.subject.quantity}"}
    if sweep.by == SOONEST:
        titles[SOONEST] = "time to solution (s)"
    telling = set(sweep.ranking.telling)
    if sweep.by == SOONEST or sweep.problems > 1:  # the ranking has not looked at every panel
        telling |= set(rank(table, "mean", sweep.subject.maximize).telling)

    figure = Figure(figsize=(4.4 * len(titles), 3.8), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        if y is None:
            _bars(axes, sweep, x, column)
        else:
            higher_is_better = column == "valid_share" or (column == "mean" and sweep.subject.maximize)
            draw = _dots if sweep.design.random else _heat_map
            values = well_measured_means(table) if column == "mean" else table[column]
            drawn = draw(axes, sweep, x, y, values, "viridis" if higher_is_better else "viridis_r")
            if column == SOONEST:
                times = values[np.isfinite(values)]
                drawn.set_norm(LogNorm(times.min(), max(times.max(), 10 * times.min())))
            else:
                drawn.set_clim(_colour_limits(sweep, column, values, column in telling))
            figure.colorbar(drawn)
        if len(table) > 1 and column not in telling:
            title += " (no clear differences)"
        axes.set(title=title, xlabel=x, ylabel=y)
    if others[1:] and not sweep.design.random:
        figure.suptitle(f"averaged over {', '.join(others[1:])}")
    return save_figure(figure, path)


def _labels(values: pd.Series) -> pd.Series:
    """Numbers as they are, and anything else as text that Matplotlib will not read as a formula."""
    if values.dtype.kind in "if" and values.notna().all():
        return values
    return values.map(lambda value: str(value).replace("$", r"\$"))


def _colour_limits(sweep: "Sweep", column: str, values: pd.Series, telling: bool) -> tuple[float, float]:
    """The range of the values, widened until their noise is a small part of it."""
    if values.isna().all() or (column != "mean" and not telling):
        return 0, 1
    low = values.min()
    high = values.max()
    if column == "mean":
        noise = (sweep.table.mean_high - sweep.table.mean_low)[values.notna()].fillna(high - low).median()
        noise = max(noise, 1e-9 * abs(high))
    else:
        noise = 4 * np.sqrt((values * (1 - values) / sweep.table.replicas).max())
    if not telling:
        noise = max(noise, high - low)
    span = max(high - low, _LEAST_SPAN * noise)
    low -= (span - (high - low)) / 2
    if column == "mean":
        return low, low + span
    low = max(min(low, 1 - span), 0)
    return low, min(low + span, 1)


def _bars(axes: Axes, sweep: "Sweep", x: str, column: str) -> None:
    """Against one parameter, with 95% intervals."""
    table = sweep.table
    places = _labels(table[x])
    high = table[f"{_BOUNDS[column]}_high"]
    if column == SOONEST:
        axes.set_yscale("log")
    if places.dtype.kind in "if" and 0 < 100 * places.min() <= places.max():
        axes.set_xscale("log")
    axes.vlines(places, table[f"{_BOUNDS[column]}_low"], high.where(np.isfinite(high)), alpha=0.4)
    axes.plot(places, table[column], "o", markersize=4)


def _heat_map(axes: Axes, sweep: "Sweep", x: str, y: str, values: pd.Series, colours: str) -> ScalarMappable:
    """A cell for each pair of values in a grid."""
    table = sweep.table[[x, y]].apply(_labels)
    cells = values.groupby([table[y], table[x]]).mean().unstack()
    image = axes.imshow(
        cells.to_numpy(float), colours, origin="lower", aspect="auto", interpolation="nearest"
    )
    for axis, ticks in (axes.xaxis, cells.columns), (axes.yaxis, cells.index):
        shown = np.arange(0, len(ticks), -(-len(ticks) // _TICKS))
        axis.set_ticks(shown, [value if isinstance(value, str) else f"{value:.4g}" for value in ticks[shown]])
    _mark_best(axes, sweep, cells.columns.get_indexer(table[x]), cells.index.get_indexer(table[y]))
    return image


def _dots(axes: Axes, sweep: "Sweep", x: str, y: str, values: pd.Series, colours: str) -> ScalarMappable:
    """A dot for each point of a random design."""
    table = sweep.table[[x, y]].apply(_labels)
    for name, set_scale in (x, axes.set_xscale), (y, axes.set_yscale):
        if isinstance(axis := sweep.design.axes[name], Span) and axis.logarithmic:
            set_scale("log")
    dots = axes.scatter(table[x], table[y], c=values, cmap=colours, marker="s")
    _mark_best(axes, sweep, table[x].to_numpy(), table[y].to_numpy())
    return dots


def _mark_best(axes: Axes, sweep: "Sweep", x: np.ndarray, y: np.ndarray) -> None:
    """A star on the best point and a dot on each that ties with it, unless no points can be told apart."""
    if sweep.decisive:
        for rows, marker, size in (sweep.tied, ".", 7), ([sweep.winner], "*", 13):
            axes.plot(x[rows], y[rows], marker, color="red", markeredgecolor="white", markersize=size)
