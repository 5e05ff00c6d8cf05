"""Figures of the exact chain, of a comparison, and of many problems."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from .._base.output import Destination, save_figure
from .._base.stats import Interval
from .._base.text import printable
from ..results.axes import time_scale

if TYPE_CHECKING:
    from .comparison import Comparison
    from .exact_result import ExactResult
    from .many_results import ManyResults

_DPI = 200
_SHOWN_VALUES = 30  # the best ones


def plot_exact(result: "ExactResult", path: Destination | None) -> Figure:
    """The probabilities of success and failure over time, beside that of each of the best final values."""
    figure = Figure(figsize=(4.6 if result.stopped else 9.2, 3.6), layout="constrained")
    panels = figure.subplots(1, 1 if result.stopped else 2, squeeze=False)[0]
    table = result.table
    over_time = panels[0]
    over_time.plot(table.sweeps, table.success, marker="." * (len(table) < 30), label="success")
    over_time.plot(table.sweeps, table.failure, marker="." * (len(table) < 30), label="failure")
    over_time.set(xlabel="sweeps", ylabel="probability", title=f"Reaching {result.goal.target:.10g}")
    if len(table) > 2:
        over_time.set_xscale(time_scale(table.sweeps.to_numpy(), table.success.to_numpy()))
        over_time.set_xlim(left=0)
    if 0 < table.failure.iloc[-1] < 0.01 or 0 < table.success.iloc[-1] < 0.01:
        over_time.set_yscale("log")
    over_time.legend(frameon=False)
    if not result.stopped:
        _final_values(panels[1], result)
    return _finished(figure, path)


def plot_comparison(comparison: "Comparison", path: Destination | None) -> Figure:
    """The two failure rates, their difference, and the two times to solution if there are any."""
    sides = comparison.a, comparison.b
    names = [printable(side.name).replace("$", r"\$") for side in sides]
    timed = not math.isnan(comparison.time_ratio.low)
    figure = Figure(figsize=(3.4 * (2 + timed), 2.4), layout="constrained")
    panels = figure.subplots(1, 2 + timed)
    _intervals(panels[0], names, [side.failure_rate for side in sides], ["C0", "C1"])
    panels[0].set(
        xlabel="failure rate", title=f"Target {comparison.goal.target:.10g} ({comparison.goal.basis})"
    )
    panels[0].xaxis.set_major_locator(MaxNLocator(4))
    panels[0].xaxis.set_major_formatter(PercentFormatter(1))
    _intervals(panels[1], [""], [Interval(*(100 * share for share in comparison.difference))], ["black"])
    panels[1].axvline(0, color="grey", linestyle="--", linewidth=1)
    title = "p < 1e-300" if comparison.p_value < 1e-300 else f"p = {comparison.p_value:.2g}"
    panels[1].set(xlabel=f"{names[0]} less {names[1]}, in percentage points", yticks=[])
    panels[1].xaxis.set_major_locator(MaxNLocator(4))
    panels[1].set_title("No sampling error" if comparison.test == "none" else title)
    if timed:
        limits = [limit for side in sides for limit in side.time_to_solution if math.isfinite(limit)]
        if max(limits) > 30 * min(limits):
            panels[2].set_xscale("log")
        panels[2].locator_params(**{"numticks" if panels[2].get_xscale() == "log" else "nbins": 4}, axis="x")
        panels[2].xaxis.set_major_formatter(EngFormatter("s"))
        _intervals(panels[2], names, [side.time_to_solution for side in sides], ["C0", "C1"])
        ratio = comparison.time_ratio.estimate
        panels[2].set(xlabel="time to solution", title=f"Ratio {ratio:.3g}" * (not math.isnan(ratio)))
    return _finished(figure, path)


def plot_many(many: "ManyResults", path: Destination | None) -> Figure:
    """Each problem's failure rate, easiest first, beside the share of the problems that a time solves."""
    figure = Figure(figsize=(9.2, 3.6), layout="constrained")
    rates, times = figure.subplots(1, 2)
    table = many.table.sort_values("failure_rate")
    caution = " (lower bounds)" * bool((table.basis == "best-found").any())
    rates.set(xlabel="problems, easiest first", ylabel="failure rate", title=f"Failure rates{caution}")
    times.set(
        xlabel="time to solution (s)", ylabel="share of problems", title=f"Solved within a time{caution}"
    )
    if not len(table):
        return _finished(figure, path)
    ranks = np.arange(1, len(table) + 1)
    high = np.where(table.basis == "best-found", table.failure_rate, table.failure_high)
    if len(table) > 50:
        rates.fill_between(ranks, table.failure_low, high, alpha=0.25, linewidth=0, label="95% interval")
    else:
        rates.vlines(ranks, table.failure_low, high, alpha=0.4, label="95% interval")
    rates.plot(ranks, table.failure_rate, "-" if len(table) > 50 else ".")
    rates.xaxis.set_major_locator(MaxNLocator(integer=True))
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    rates.legend(frameon=False, loc="upper left")
    seconds = np.sort(table.time_to_solution[np.isfinite(table.time_to_solution)])
    if len(seconds):
        times.step([seconds[0], *seconds], np.arange(len(seconds) + 1) / len(table), where="post")
        times.set(xscale="log", ylim=(0, 1.02))
        times.yaxis.set_major_formatter(PercentFormatter(1))
    return _finished(figure, path)


def _final_values(axes: Axes, result: "ExactResult") -> None:
    levels = result.distribution()
    shown = levels[levels.probability > 0].head(_SHOWN_VALUES)
    title = f"The best {len(shown)} final values" if len(shown) == _SHOWN_VALUES else "Final values"
    axes.set(xlabel=f"final {result.problem.quantity}", ylabel="probability", title=title)
    if len(shown):
        axes.semilogy(shown.value, shown.probability, "o", markersize=4)
        axes.vlines(shown.value, 0, shown.probability, linewidth=0.8)
        if shown.value.dtype.kind == "i":
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _intervals(
    axes: Axes, names: Sequence[str], intervals: Sequence[Interval], colours: Sequence[str]
) -> None:
    """A row for each estimate with its interval. An infinite estimate is an arrow from its lower limit."""
    for row, ((estimate, low, high), colour) in enumerate(zip(intervals, colours, strict=True)):
        if math.isinf(estimate):
            axes.plot(low, row, ">", color=colour)
        else:
            errors = [[max(estimate - low, 0)], [max(high - estimate, 0)]]
            axes.errorbar(estimate, row, xerr=errors, fmt="o", color=colour, capsize=4)
    axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6))


def _finished(figure: Figure, path: Destination | None) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return save_figure(figure, path, _DPI)
