"""What the code that runs replicas needs from each kind of dynamics."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._base.random import SWEEP_LIMIT, random_bits
from ..kernels.shared import DRAWS, TALLY
from ..models.base import Model
from ..models.comparison import Number


class Style(NamedTuple):
    """How replicas move. The fields are those of `TALLY`, which explains them."""

    softness: float = 0.0
    random_order: bool = False
    goal: float = -np.inf
    repair_share: float = 0.0
    rate: float = 0.0
    soft_rate: float = 0.0
    fall: float = 0.25


class Replica(NamedTuple):
    """One replica under way."""

    # Sweeps at these temperatures, from this sweep's number on, with room to count each one's uphill moves.
    # It returns whether the goal has been reached.
    advance: Callable[[np.ndarray, int, np.ndarray], bool]
    state: Callable[[], np.ndarray]
    best_state: Callable[[], np.ndarray]  # the best feasible state so far, or else the nearest miss
    tally: np.ndarray


class ModelDynamics(ABC):
    """The moves for one problem."""

    model: Model
    moves: str  # in words
    updates: int  # in a sweep
    nanoseconds: float  # a rough guess for a sweep
    largest_cost: float  # of a typical move from a random state, for the variable on which that is largest
    smallest_cost: float  # of a move that is not free
    weighted = False  # whether some hard constraints are kept by weights
    repairs = False  # whether the loop can mend what a move breaks
    soft = False  # whether there are soft constraints

    def energy(self, value: Number) -> float:
        """What the loop calls a state of this value."""
        return float(value)

    def compile(self) -> None:
        """Load or compile the loop now, so that no replica's time includes that."""
        self.start(np.zeros(2, np.uint32), Style(), None).advance(np.zeros(0), 0, np.zeros(0, np.int64))

    @abstractmethod
    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        """A replica with this key, in a random state or as near to `initial` as the moves allow."""


def new_tally(key: np.ndarray, style: Style) -> np.ndarray:
    """The settings and totals of a replica that has seen no state yet."""
    tally = np.zeros(1, TALLY)
    for name, value in (
        style._asdict() | {"key": key, "level": 1, "best_energy": np.inf, "best_miss": np.inf}
    ).items():
        tally[name] = value
    return tally


def copied(records: np.ndarray) -> np.ndarray:
    """A copy made as bytes, which is many times faster than field by field."""
    return records.view(np.uint8).copy().view(records.dtype)


def new_scratch(options: int, updates: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for the noises and bits of the next updates, and for the costs in a heat bath."""
    return np.zeros(updates + DRAWS, np.float32), np.zeros(updates + DRAWS, np.uint32), np.zeros(options)


def initial_draws(key: np.ndarray, count: int) -> np.ndarray:
    """Uniform floats in [0, 1) from which a replica's first state is made."""
    sweep = np.full(1, SWEEP_LIMIT, np.uint32)
    return random_bits(key[:1], key[1:], sweep, np.arange(count, dtype=np.uint32)) * 2.0**-32


def permutation_near(wanted: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """A random permutation, except that the first to want each place gets it. -1 wants none."""
    places, firsts = np.unique(wanted, return_index=True)
    result = np.full(len(wanted), -1)
    result[firsts] = places
    left = np.argsort(draws)
    result[result < 0] = left[~np.isin(left, places)]
    return result
