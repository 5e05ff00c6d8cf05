"""Figures of tours, and of a network as it settles."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

from .._base import stats
from .._base.output import Destination, replacing, save_figure
from .._base.text import printable
from ..results.axes import time_scale
from .annealed import centred
from .instance import Tsp
from .settling import read

if TYPE_CHECKING:
    from .result import History, TourResult

_LABELLED = 30  # cities
_GRID_POINTS = 150  # about the side of a grid, in typographic points


def summary(
    result: "TourResult", path: Destination | None, target: float | None, with_energy: bool
) -> Figure:
    """The best tour, the lengths, and perhaps the energy. With no tour, the first replica stands in."""
    tsp = result.tsp
    with_lengths = bool(result.valid.any())
    count = 1 + with_lengths + with_energy
    figure = Figure(figsize=(4.8 * count, 4.5), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    outputs = np.zeros((tsp.size, tsp.size))
    if with_energy:
        history = result.history()
        outputs = history.outputs[-1]
        _energy(panels[1], history)
    if result.solution is not None:
        outputs = np.eye(tsp.size)[:, tsp.indices(result.solution)]
    _tour(panels[0], tsp, _places(tsp), outputs)
    if result.best_is_rescued:
        panels[0].set_title(f"{panels[0].get_title()}, rescued")
    if with_lengths:
        _lengths(panels[-1], result, target)
    return save_figure(figure, path)


def _energy(axes: Axes, history: "History") -> None:
    """One replica's energy against time."""
    axes.set(xlabel="step", ylabel="energy", title="Energy against time")
    axes.set_xscale(time_scale(history.steps, history.energy))
    axes.plot(history.steps, history.energy)
    axes.margins(x=0)


def _lengths(axes: Axes, result: "TourResult", target: float | None) -> None:
    """The histogram of the valid replicas' lengths, with a line at the target."""
    rate = result.failure_rate(target)
    counts, edges = stats.histogram(result.values[result.valid], 30)
    axes.bar(edges[:-1], counts, np.diff(edges), align="edge", edgecolor="C0")
    axes.axvline(rate.target, color="C3", linestyle="--", label=f"target {rate.target:.7g} ({rate.basis})")
    title = f"{result.valid.sum():,} of {result.replicas:,} replicas gave a tour"
    axes.set(xlabel="length", ylabel="replicas", title=title)
    axes.legend()


def settling(tsp: Tsp, history: "History", moments: int, path: Destination | None) -> Figure:
    """A column for each moment."""
    samples = _moments(history, moments)
    places = _places(tsp)
    figure = Figure(figsize=(2.7 * len(samples), 5.6), layout="constrained")
    for (grid, tour), sample in zip(figure.subplots(2, len(samples), squeeze=False).T, samples, strict=True):
        _grid(grid, tsp, history, sample)
        _tour(tour, tsp, places, history.outputs[sample])
    return save_figure(figure, path)


def animation(tsp: Tsp, history: "History", frames: int, path: Destination) -> None:
    """The grid beside its tour, as a GIF."""
    check_animation_path(path)
    places = _places(tsp)
    figure = Figure(figsize=(6.4, 3.4), dpi=90)
    canvas = FigureCanvasAgg(figure)
    grid, tour = figure.subplots(1, 2, gridspec_kw={"left": 0.13, "right": 0.97, "bottom": 0.15})
    pictures = []
    for sample in _moments(history, frames):
        grid.clear()
        tour.clear()
        _grid(grid, tsp, history, sample)
        _tour(tour, tsp, places, history.outputs[sample])
        canvas.draw()
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    with replacing(path) as file:
        pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=125, loop=0)


def check_animation_path(path: Destination) -> None:
    """Refuse what cannot be written as a GIF."""
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"an animation is saved as a .gif file, not as {path}")


def _moments(history: "History", count: int) -> np.ndarray:
    """The first and last samples, and others spaced by how concentrated V has become rather than by time."""
    concentration = [np.square(v).sum() / max(v.sum(dtype=float) ** 2, 1e-30) for v in history.outputs]
    reached = np.sqrt(np.fmax.accumulate(concentration))
    between = np.searchsorted(reached, np.linspace(reached[0], reached[-1], count)[:-1])
    return np.unique([*between, len(reached) - 1])


def _places(tsp: Tsp) -> np.ndarray:
    """Where to draw each city: at its coordinates, or by classical scaling of the distances."""
    if tsp.coordinates is not None:
        return tsp.coordinates[:, :2]
    d = tsp.distances
    if tsp.missing_roads:
        d = np.where(tsp.roads, d, shortest_path(csgraph_from_dense(d, null_value=np.inf)))
    d = d / (d.max() or 1)
    values, vectors = np.linalg.eigh(-centred((d + d.T) ** 2))
    places = (vectors * np.sqrt(np.abs(values)))[:, :-3:-1]
    return np.pad(places, [(0, 0), (0, 2 - places.shape[1])])


def _grid(axes: Axes, tsp: Tsp, history: "History", sample: int) -> None:
    """A circle for each neuron, whose area is its output."""
    outputs = history.outputs[sample]
    n = tsp.size
    cities, positions = np.nonzero(outputs > 0.01 / n)
    axes.scatter(
        positions + 1, cities, (_GRID_POINTS / min(n, 60)) ** 2 * outputs[cities, positions], linewidths=0
    )
    axes.set(xlim=(0.4, n + 0.6), ylim=(n - 0.4, -0.6), aspect="equal", xlabel="position", ylabel="city")
    axes.set_title(f"step {history.steps[sample]:,}")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    shown = range(0, n, -(-n // 15))
    axes.set_yticks(shown, [_label(tsp, city) for city in shown], parse_math=False, fontsize=7)


def _tour(axes: Axes, tsp: Tsp, places: np.ndarray, outputs: np.ndarray) -> None:
    """The path through each position's mean city, weighted by V. On a permutation that is the tour."""
    weights = np.nan_to_num(outputs).astype(float)
    (tour,), (valid,) = read(weights[..., None])
    title = "not a tour"
    if valid:
        path = places[tour]
        valid = tsp.on_roads(tour)
        title = f"length {tsp.lengths(tour):.7g}" if valid else "takes a missing road"
    else:
        weights = weights[:, weights.sum(axis=0) > 0.01]
        path = weights.T @ places / weights.sum(axis=0)[:, None]
    axes.plot(*np.vstack([path, path[:1]]).T, color="C0" if valid else "C1")
    axes.plot(*places.T, "k.")
    for city in range(tsp.size if tsp.size <= _LABELLED else 0):
        axes.annotate(
            _label(tsp, city), places[city], (3, 3), textcoords="offset points", parse_math=False, fontsize=7
        )
    axes.set(xticks=[], yticks=[], title=title)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)


def _label(tsp: Tsp, city: int) -> str:
    return printable(tsp.ids[city])[:12]
