"""What a recall returns."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from .. import __version__
from .._base import checks, stats
from .._base.stats import FailureRate, Interval
from .._base.text import aligned
from ..annealing.settings import Settings
from .form import Form, flattened

OUTCOMES = ("stored", "inverted", "spurious")
_CHUNK = 2**19  # values that are turned into floats at a time
_LISTED_CUES = 20


@dataclass(frozen=True, repr=False, eq=False)
class Recall:
    """Where each cue ended. An overlap is x·s / n over ±1: 1 for the same state, and -1 for its inverse.

    Printing a result gives its report.
    """

    spins: np.ndarray  # the final states, as rows of ±1
    cues: np.ndarray  # likewise, with 0 for unknown
    patterns: np.ndarray  # likewise
    form: Form
    storage: str  # the storage rule
    settings: Settings
    min_overlap: float
    test_stability: Callable[[np.ndarray], np.ndarray]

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
        patterns, step = self.patterns.T.astype(np.float32 if size <= 2**24 else float), _CHUNK // size + 1
        sums = [self.spins[first : first + step] @ patterns for first in range(0, len(self), step)]
        return np.concatenate(sums, dtype=float) / size

    @cached_property
    def pattern(self) -> np.ndarray:
        """The index of the pattern that each state, or its inverse, is nearest to."""
        above, below = self.overlaps.max(axis=1), self.overlaps.min(axis=1)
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

    def failure_rate(self, expected: Any = None) -> FailureRate:
        """The share of cues that ended in no stored pattern, or not in the `expected` one.

        `expected` is a pattern's index: one for all cues, or one for each.
        """
        overlap = self.overlap
        if expected is not None:
            indices, count = checks.number_array(expected, "expected"), len(self.patterns)
            if indices.shape not in [(), (len(self),)] or not np.isin(indices, range(count)).all():
                raise ValueError(
                    f"expected must be an index below {count}, or one for each of {len(self)} cues"
                )
            overlap = self.overlaps[np.arange(len(self)), indices]
        return FailureRate.of(overlap < self.min_overlap, self.min_overlap, "given")

    def report(self, expected: Any = None) -> str:
        """A few lines for people. Cues and patterns are counted from 1."""
        settings = self.settings
        length = "until stable" if settings.updates is None else f"{settings.updates:,} updates"
        length = length if settings.sweeps is None else f"{settings.sweeps:,} sweeps"
        lines = {"Memory": f"{len(self.patterns):,} x {self.form.size:,} neurons, {self.storage} rule"}
        for cue in range(min(len(self), _LISTED_CUES)):
            nearest = "nearest to " * (self.outcome[cue] == "spurious") + f"pattern {self.pattern[cue] + 1}"
            moving = "" if self.stable[cue] else ", not stable"
            overlap = math.trunc(round(self.overlap[cue] * 1e4, 6)) / 1e4  # only 1 prints as 1
            lines[f"Cue {cue + 1}"] = f"{self.outcome[cue]}: {nearest}, overlap {overlap:g}{moving}"
        if len(self) > _LISTED_CUES:
            lines["..."] = f"{len(self):,} cues in all"
        for name, (share, low, high) in self.rates.items():
            lines[name.capitalize()] = f"{share:.2%} (95% interval {low:.2%} to {high:.2%})"
        lines["Failure rate"] = str(self.failure_rate(expected))
        lines["Run"] = f"{length}, {settings.rule} rule, {settings.order} order, seed {self.seed}"
        return aligned(lines)

    def to_dict(self, expected: Any = None, order: str = "row") -> dict[str, Any]:
        """The same in types that JSON holds. Patterns count from 0, and pictures are listed in `order`."""
        states, best = flattened(self.states, order).tolist(), self.overlap.argmax()
        settings = ("rule", "order", "sweeps", "updates", "backend")
        return {
            "best": float(self.overlap[best]),
            "solution": states[best],
            "replicas": len(self),
            "seed": self.seed,
            "failure_rate": asdict(self.failure_rate(expected)),
            "rates": {name: rate._asdict() for name, rate in self.rates.items()},
            "states": states,
            **{name: getattr(self, name).tolist() for name in ("outcome", "pattern", "overlap", "stable")},
            "memory": {"rule": self.storage, "patterns": len(self.patterns), "shape": list(self.form.shape)},
            "settings": {name: getattr(self.settings, name) for name in settings},
            "version": __version__,
        }

    def plot(self, path: Any = None) -> Any:
        """A Matplotlib figure of the first cues and where they ended; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path)

    def __len__(self) -> int:
        return len(self.spins)

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return (
            f"<Recall: {(self.outcome == 'stored').sum():,} of {len(self):,} cues ended in a stored pattern>"
        )
