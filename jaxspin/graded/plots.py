"""The figure of a relaxation."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from .._base import stats
from .._base.output import Destination, save_figure
from ..results.axes import time_scale

if TYPE_CHECKING:
    from .result import Relaxation

_COURSES = 30  # replicas whose Lyapunov function is drawn


def plot(run: "Relaxation", path: Destination | None) -> Figure:
    """The histogram of final energies, beside the courses of the first replicas if there is a trace."""
    panels = 1 if run.trace is None else 2
    figure = Figure(figsize=(6 * panels, 4), layout="constrained")
    histogram = figure.add_subplot(1, panels, 1, xlabel="final energy", ylabel="replicas")
    histogram.set_title(f"{run.settled.sum():,} of {run.replicas:,} replicas settled")
    counts, edges = stats.histogram(run.energies[run.valid], 30)
    histogram.bar(edges[:-1], counts, np.diff(edges), align="edge", edgecolor="C0")
    if run.trace is not None and run.valid.any():
        courses = run.trace.lyapunov[run.valid][:_COURSES]
        axes = figure.add_subplot(1, 2, 2, xlabel="step", ylabel="Lyapunov function")
        axes.set_xscale(time_scale(run.trace.steps, courses.mean(axis=0)))
        axes.plot(run.trace.steps, courses.T, color="C0", alpha=0.4)
        axes.margins(x=0)
    return save_figure(figure, path)
