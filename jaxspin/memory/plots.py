"""The figure of a recall."""

from textwrap import fill
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from .._base.output import Destination, save_figure
from .._base.text import printable

if TYPE_CHECKING:
    from .result import Recall

_SHOWN_CUES = 8


def plot(result: "Recall", path: Destination | None) -> Figure:
    """A column for each of the first cues: the cue, where it ended, and the nearest pattern."""
    if not len(result):
        raise ValueError("no cue finished, so there is nothing to draw")
    count = min(len(result), _SHOWN_CUES)
    shape = result.form.shape
    figure = Figure(figsize=(0.4 + 1.6 * count, 5.2), layout="constrained")
    grid = figure.subplots(3, count, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for cue, column in enumerate(grid.T):
        nearest = result.pattern[cue]
        panels = [
            (result.name_of_cue(cue), result.cues[cue]),
            (f"{result.outcome[cue]}, {result.overlap[cue]:.3f}", result.spins[cue]),
            (result.name_of_pattern(nearest), result.patterns[nearest]),
        ]
        for axes, (title, spins) in zip(column, panels, strict=True):
            aspect = "equal" if len(shape) == 2 else "auto"
            axes.imshow(spins.reshape(-1, shape[-1]), cmap="gray", vmin=-1, vmax=1, aspect=aspect)
            axes.set_title(fill(printable(title), 18), fontsize="medium", parse_math=False)
    return save_figure(figure, path)
