"""What a recall returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .._base import checks, stats
from .._base.output import Destination
from .._base.stats import FailureRate, Interval
from .._base.text import aligned
from ..annealing.settings import Settings
from ..results.face import Reportable
from . import advice, report
from .form import PatternForm

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

OUTCOMES = ("stored", "inverted", "spurious")
_CHUNK = 2**19  # values that are turned into floats at a time


@dataclass(frozen=True, repr=False, eq=False)
class Recall(Reportable):
    """What `Memory.recall` returns: where each cue ended.

    An overlap is x·s / n over ±1: 1 for the same state, and -1 for its inverse.

    Attributes:
        spins: the final states, as rows of ±1.
        cues: the cues in the same form, with 0 for an unknown value.
        patterns: the stored patterns in the same form.
        storage: the storage rule.
        min_overlap: the overlap from which a state counts as a pattern.
        stopped: "time limit" or "interrupt" if only the first cues finished, and otherwise None.

    Examples:
        >>> import jaxspin as js
        >>> recall = js.Memory([[1, 1, 1, -1, -1]], names=["step"]).recall([1, 1, -1, -1, -1])
        >>> recall.to_pandas()[["outcome", "pattern_name"]].values.tolist()
        [['stored', 'step']]
    """

    spins: np.ndarray
    cues: np.ndarray
    patterns: np.ndarray
    form: PatternForm
    storage: str
    settings: Settings
    min_overlap: float
    test_stability: Callable[[np.ndarray], np.ndarray]
    pattern_names: tuple[str, ...] | None = None
    cue_names: tuple[str, ...] | None = None
    stopped: str | None = None

    @cached_property
    def states(self) -> np.ndarray:
        """Where each cue ended, in the cues' shape and the patterns' values."""
        return self.form.write(self.spins)

    @property
    def images(self) -> list[Image.Image]:
        """The states as black-and-white Pillow images."""
        if len(self.form.shape) != 2:
            raise ValueError(f"states of shape {self.form.shape} are not pictures")
        return [Image.fromarray(state > 0) for state in self.states]

    @cached_property
    def overlaps(self) -> np.ndarray:
        """The overlap of each final state (row) with each stored pattern (column)."""
        size = self.form.size
        patterns = self.patterns.T.astype(np.float32 if size <= 2**24 else float)
        step = _CHUNK // size + 1
        sums = [self.spins[first : first + step] @ patterns for first in range(0, len(self) or 1, step)]
        return np.concatenate(sums, dtype=float) / size

    @cached_property
    def pattern(self) -> np.ndarray:
        """The index of the pattern that each state, or its inverse, is nearest to."""
        above = self.overlaps.max(axis=1)
        below = self.overlaps.min(axis=1)
        upright = above >= np.minimum(-below, self.min_overlap)
        return np.where(upright, self.overlaps.argmax(axis=1), self.overlaps.argmin(axis=1))

    @cached_property
    def overlap(self) -> np.ndarray:
        """The overlap of each state with its `pattern`."""
        return self.overlaps[np.arange(len(self)), self.pattern]

    @cached_property
    def outcome(self) -> np.ndarray:
        """For each cue "stored", "inverted" or "spurious", by its `overlap` against `min_overlap`."""
        cases = self.overlap >= self.min_overlap, self.overlap <= -self.min_overlap
        return np.select(cases, OUTCOMES[:2], OUTCOMES[2])

    @cached_property
    def stable(self) -> np.ndarray:
        """Whether each state is one in which no free neuron's flip lowers the energy."""
        return self.test_stability(self.spins)

    @property
    def seed(self) -> int:
        """As given, or as drawn."""
        return self.settings.seed

    @property
    def rates(self) -> dict[str, Interval]:
        """The share of each outcome."""
        return {name: stats.proportion(int((self.outcome == name).sum()), len(self)) for name in OUTCOMES}

    def failure_rate(self, expected: ArrayLike | None = None) -> FailureRate:
        """The share of cues that ended in no stored pattern, or not in the `expected` one.

        `expected` is a pattern's index: one for all cues, or one for each.
        """
        overlap = self.overlap
        if expected is not None:
            indices = checks.number_array(expected, "expected")
            count = len(self.patterns)
            if self.stopped and indices.ndim == 1:
                indices = indices[: len(self)]
            if indices.shape not in [(), (len(self),)] or not np.isin(indices, range(count)).all():
                raise ValueError(
                    f"expected must be an index below {count}, or one for each of {len(self)} cues"
                )
            overlap = self.overlaps[np.arange(len(self)), indices]
        return FailureRate.of(overlap < self.min_overlap, self.min_overlap, "given")

    @cached_property
    def better_rule(self) -> str | None:
        """If most cues are stuck in spurious states, a storage rule that would hold these patterns."""
        if 2 * ((self.outcome == "spurious") & self.stable).sum() <= len(self):
            return None
        starts = np.where(self.cues == 0, self.spins, self.cues)
        return advice.better_rule(self.patterns, starts, self.storage, self.min_overlap)

    def name_of_pattern(self, index: int) -> str:
        """The name that it was stored under, or else its number from 1."""
        return (self.pattern_names and self.pattern_names[index]) or f"pattern {index + 1}"

    def name_of_cue(self, index: int) -> str:
        """The name that it was given, or else its number from 1."""
        return f"cue {index + 1}" if self.cue_names is None else self.cue_names[index]

    def report(self, expected: ArrayLike | None = None) -> str:
        """A few lines for people. Cues and patterns count from 1, and `expected` is as in `failure_rate`."""
        return aligned(self._report_lines(expected))

    def to_dict(self, expected: ArrayLike | None = None, order: str = "row") -> dict[str, Any]:
        """The same in types that JSON holds. Patterns count from 0, and pictures are listed in `order`."""
        return report.as_dict(self, expected, order)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each cue: its name, outcome, nearest pattern, overlap with that, and stability."""
        import pandas as pd  # slow to import

        columns = {
            "name": list(map(self.name_of_cue, range(len(self)))),
            "outcome": self.outcome,
            "pattern": self.pattern,
            "pattern_name": list(map(self.name_of_pattern, self.pattern)),
            "overlap": self.overlap,
            "stable": self.stable,
        }
        return pd.DataFrame(columns).rename_axis("cue")

    def plot(self, path: Destination | None = None) -> "Figure":
        """A Matplotlib figure of the first cues and where they ended; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path)

    def _report_lines(self, expected: ArrayLike | None = None) -> dict[str, str]:
        return report.as_lines(self, expected)

    def __len__(self) -> int:
        return len(self.spins)

    def __repr__(self) -> str:
        return (
            f"<Recall: {(self.outcome == 'stored').sum():,} of {len(self):,} cues ended in a stored pattern>"
        )
