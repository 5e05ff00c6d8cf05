"""Figures of a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._base.output import Destination, save_figure
from .axes import time_scale

if TYPE_CHECKING:
    from .result import Result, Trace

_POINTS = 2000  # of a trace that are drawn
_NAMED_VARIABLES = 30  # the most whose labels fit under a state
_LABEL_LENGTH = 16


def plot(result: Result, path: Destination | None, target: float | None) -> Figure:
    """The histogram of final values, or the best state if no replica finished, beside any trace."""
    trace = result.trace if result.trace is not None and result.trace.energy.size else None
    figure = Figure(figsize=(6 if trace is None else 12, 4), layout="constrained")
    axes = figure.subplots(1, 1 if trace is None else 2, squeeze=False)[0]
    if result.replicas:
        _draw_histogram(axes[0], result, target)
    else:
        _draw_best_state(axes[0], result)
    if trace is not None:
        _draw_trace(axes[1], trace)
    return save_figure(figure, path)


def _draw_best_state(axes: Axes, result: Result) -> None:
    """Draw each variable's value in the best state, under a title that says how good that is."""
    problem = result.problem
    title = f"Best {problem.quantity} {result.best}"
    if result.best is None:
        title = "Nothing feasible was found: the nearest miss"
    elif (optimal := result.optimal_state) is not None and problem.value(optimal) == result.best:
        title += ", the proven optimum"
    source = f"found by {result.method}" if result.method else "stopped before any replica finished"
    values = result.best_state.astype(float) + getattr(problem, "counted_from", 0)
    positions = np.arange(1, len(values) + 1)
    axes.plot(positions, values, "o" if len(values) <= _NAMED_VARIABLES else ".")
    axes.set(xlabel="variable", ylabel="value in the best state", title=f"{title}\n{source}")
    axes.set_xlim(0.5, max(len(values), 1) + 0.5)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if problem.labels and len(values) <= _NAMED_VARIABLES:
        names = [str(label)[:_LABEL_LENGTH] for label in problem.labels]
        axes.set_xticks(positions, names, rotation=90 * (len("".join(names)) > 40), parse_math=False)


def _draw_histogram(axes: Axes, result: Result, target: float | None) -> None:
    """Draw the final values of the valid replicas, with a line at the target."""
    (counts, edges) = result.histogram()
    rate = result.failure_rate(target)
    edges = edges.astype(float)
    if not len(counts):
        axes.text(0.5, 0.5, "no valid replica", ha="center", transform=axes.transAxes)
    else:
        values = result.values[result.valid]
        if values.dtype.kind == "i":  # centre the bars on their values, and let none pass the last value
            margin = (np.gcd.reduce(values - values.min()) or 1) / 2
            edges = np.minimum(edges - margin, values.max() + margin)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.bar(
            edges[:-1], counts, np.diff(edges), align="edge", edgecolor="white" if len(counts) > 1 else "C0"
        )
    axes.axvline(rate.target, color="C3", linestyle="--", label=f"target {rate.target:.10g} ({rate.basis})")
    share = f"{'at least ' * (rate.basis == 'best-found')}{rate.estimate:.1%}"
    title = f"{share} of {result.replicas:,} replicas fail"
    axes.set(xlabel=f"final {result.problem.quantity}", ylabel="replicas", title=title)
    axes.legend()


def _draw_trace(axes: Axes, trace: Trace) -> None:
    """Draw the median and the spread of the energy during the run, and the temperature on a second axis."""
    count = len(trace.updates)
    evenly = np.linspace(0, count - 1, _POINTS)
    early = np.geomspace(1, count, _POINTS // 4) - 1  # for a logarithmic axis
    shown = np.unique(np.concatenate([evenly, early]).astype(int))
    updates = trace.updates[shown]
    energy = trace.energy[:, shown]
    low, median, high = np.quantile(energy, [0.05, 0.5, 0.95], axis=0)
    axes.fill_between(updates, low, high, alpha=0.25, linewidth=0, label="90% of replicas")
    axes.plot(updates, median, label="median")
    if low.min() >= 0 and high.max() > 1000 * median[-1]:
        if low.min() > 0:
            axes.set_yscale("log")
        else:
            axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(energy[energy > 0].min())))
            axes.set_ylim(bottom=0)
    axes.set(xlabel="updates", ylabel="energy", title="Energy and temperature")
    on_axis = median if axes.get_yscale() == "linear" else axes.yaxis.get_transform().transform(median)
    axes.set_xscale(time_scale(updates, on_axis))
    right = axes.twinx()
    (line,) = right.plot(updates, trace.temperature[shown], color="C1", label="temperature")
    right.set(ylabel="temperature", yscale="log" if (trace.temperature > 0).all() else "linear")
    right.legend(handles=[*axes.get_legend_handles_labels()[0], line], loc="upper right")
