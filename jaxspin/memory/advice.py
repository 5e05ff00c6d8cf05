"""Which storage rule to try when recall mostly ends in spurious states."""

import numpy as np

from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from . import learning
from .dynamics import UNTIL_STABLE

_TRIED_CUES = 32


def better_rule(patterns: np.ndarray, starts: np.ndarray, storage: str, min_overlap: float) -> str | None:
    """The simplest other rule that holds these patterns, or None if the present one holds any.

    The projection rule makes every pattern stable, but near a load of 1 it leads no cue there. So it is
    named only if it recalls most of a sample of the cues, which are given as rows of ±1.
    """
    if storage == "exponential":
        return None
    if storage != "projection" and len(patterns) < patterns.shape[1]:
        sample = starts[:: -(-len(starts) // _TRIED_CUES)]
        nothing_held = np.zeros((1, patterns.shape[1]), bool)
        ends = learning.projection(patterns).run(sample, nothing_held, UNTIL_STABLE, Call(0, Control(1)))
        overlaps = ends.astype(float) @ patterns.T / patterns.shape[1]
        if (overlaps.max(axis=1) >= min_overlap).mean() > 0.5:
            return "projection"
    return "exponential"
