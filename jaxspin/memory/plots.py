"""The figure of a recall."""

from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from .._base.output import save_figure

if TYPE_CHECKING:
    from .result import Recall

_SHOWN_CUES = 8


def plot(result: "Recall", path: Any) -> Figure:
    """A column for each of the first cues: the cue, where it ended, and the nearest pattern."""
    count, shape = min(len(result), _SHOWN_CUES), result.form.shape
    figure = Figure(figsize=(0.4 + 1.6 * count, 5.2), layout="constrained")
    grid = figure.subplots(3, count, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for cue, column in enumerate(grid.T):
        nearest = result.pattern[cue]
        panels = {
            f"cue {cue + 1}": result.cues[cue],
            f"{result.outcome[cue]}, {result.overlap[cue]:.3f}": result.spins[cue],
            f"pattern {nearest + 1}": result.patterns[nearest],
        }
        for axes, (title, spins) in zip(column, panels.items(), strict=True):
            aspect = "equal" if len(shape) == 2 else "auto"
            axes.imshow(spins.reshape(-1, shape[-1]), cmap="gray", vmin=-1, vmax=1, aspect=aspect)
            axes.set_title(title, fontsize="medium")
    return save_figure(figure, path)
