"""The figure of a scaling study."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from .._base.output import Destination, save_figure

if TYPE_CHECKING:
    from .growth import Scaling


def plot(scaling: "Scaling", path: Destination | None, law: str) -> Figure:
    """Time against size at the best lengths, beside time against length at each size."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    label = f"median time to solution ({scaling.cost})"
    by_size = figure.add_subplot(1, 2, 1, xlabel="size", ylabel=label, yscale="log")
    by_length = figure.add_subplot(1, 2, 2, xlabel="sweeps in a run", xscale="log", sharey=by_size)
    if np.isfinite(scaling.table["median"].astype(float)).any():
        _against_size(by_size, scaling, law)
        for size, medians in scaling.medians.iterrows():
            by_length.plot(medians.index, medians, ".-", label=f"{size:,}")
        by_length.legend(title="size", loc="upper left", bbox_to_anchor=(1, 1))
    else:
        figure.suptitle("No size was solved")
    return save_figure(figure, path)


def _against_size(axes: Axes, scaling: "Scaling", law: str) -> None:
    """The medians with their intervals, hollow where the best length is at an edge, and the fitted line."""
    table = scaling.table[np.isfinite(scaling.table["median"])]
    inside = table.edge == ""
    for part, face, label in (
        (table[inside], "C0", "at the best length"),
        (table[~inside], "white", "best length at an edge of those tried"),
    ):
        if len(part):
            axes.plot(part["size"], part["median"], "o", color="C0", mfc=face, label=label, zorder=3)
    known = table[table.low > 0]
    beyond = 10 * table["median"].max()  # where a bar without an upper end is cut off
    axes.vlines(known["size"], known.low, known.high.replace(np.inf, beyond), color="C0")

    (slope, low, high), intercept, sizes = scaling.fit(law)
    if law == "power":
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(table["size"], [f"{size:,}" for size in table["size"]])
    if len(sizes) > 1:
        x = np.log(sizes) if law == "power" else sizes
        formula = r"$\propto \mathrm{size}^b$" if law == "power" else r"$\propto e^{b\,\mathrm{size}}$"
        label = f"{formula}, b = {slope:.3g} ({low:.3g} to {high:.3g})"
        axes.plot(sizes, np.exp(intercept + slope * x), "k--", linewidth=1, label=label)
    axes.legend(loc="upper left")
