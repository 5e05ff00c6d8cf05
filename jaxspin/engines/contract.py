"""What annealing asks of every loop, in either engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._base.bitpack import pack
from .._base.random import Array, random_spins, replica_keys
from .._base.rules import SOFTNESS
from ..model.fixed_point import FixedPoint


@dataclass(frozen=True)
class Dynamics:
    """What a loop runs. A sweep is as many updates as there are `sites`."""

    network: FixedPoint
    sites: np.ndarray  # uint32: the spins that may change, in visiting order
    softness: np.float32  # the rule
    random_order: bool = False
    within_sweeps: bool = False  # the temperature may change, or the run end, inside a sweep
    keep_best: bool = False
    trace_updates: bool = False

    @classmethod
    def sequential(cls, network: FixedPoint, rule: str) -> "Dynamics":
        """Whole sweeps over every spin, in index order."""
        return cls(network, np.arange(network.size, dtype=np.uint32), SOFTNESS[rule])

    @property
    def clamped(self) -> np.ndarray:
        """The spins that never change."""
        return np.flatnonzero(np.bincount(self.sites, minlength=self.network.size) == 0)

    @property
    def watched(self) -> bool:
        """Whether the energy is needed after every update."""
        return self.keep_best or self.trace_updates

    @property
    def in_sweeps(self) -> bool:
        """Whether the order is fixed, and nothing is changed or reported inside a sweep."""
        return not (self.random_order or self.within_sweeps or self.trace_updates)

    @property
    def whole_sweeps(self) -> bool:
        """Whether loops that take a sweep at a time can run this."""
        return self.in_sweeps and not self.keep_best


class Batch(ABC):
    """Some replicas under way in a loop."""

    longest_history = 0  # the most sweeps that `history` should be asked for; 0 if the loop keeps none

    @abstractmethod
    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        """Take one step at each threshold, beginning with step number `first` of the run.

        How a run is cut into calls never changes its course. With `trace_updates`, return for each replica
        and update the low-rank energy plus the change in the other terms since the start, in units.
        """

    def history(self, thresholds: np.ndarray, first: int) -> np.ndarray:
        """`advance` by whole sweeps, and return the packed states after each, their groups end to end."""
        raise TypeError(f"{type(self).__module__} keeps no history")

    @abstractmethod
    def spins(self) -> np.ndarray:
        """The present states: int8 ±1, a row for each replica."""

    def bits(self) -> Array:
        """The present states, packed, and perhaps on devices. The next `advance` may overwrite them."""
        return pack(self.spins())

    def best_spins(self) -> np.ndarray:
        """With `keep_best`, the state of lowest energy that each replica has visited."""
        raise TypeError(f"{type(self).__module__} does not keep best states")


States = np.ndarray | Batch | None  # rows of ±1, those of a batch of the same engine, or random ones


def as_rows(states: States, keys: np.ndarray, size: int) -> np.ndarray:
    """Any kind of states as int8 ±1, a row for each replica."""
    if states is None:
        return random_spins(keys, size)
    return states.spins() if isinstance(states, Batch) else states


class Loop(ABC):
    """One way to run `Dynamics`. A replica's course depends on its key, never on its batch."""

    name: str
    dynamics: Dynamics
    grain: int  # batches begin at multiples of this many replicas
    most: int  # and hold at most this many
    step: int  # updates in a step: a sweep, or 1

    @abstractmethod
    def start(self, spins: np.ndarray, keys: np.ndarray) -> Batch:
        """A batch with these initial states and these keys from `random.replica_keys`."""

    def begin(self, states: States, keys: np.ndarray) -> Batch:
        """Like `start`, from any kind of states."""
        return self.start(as_rows(states, keys, self.dynamics.network.size), keys)

    def resampled(self, batch: Batch, parents: np.ndarray, keys: np.ndarray) -> Batch:
        """A batch in which replica k has the state of replica `parents[k]`. It may be `batch`, changed."""
        return self.start(batch.spins()[parents], keys)

    def at_once(self, threads: int) -> int:
        """How many batches should run side by side."""
        return threads

    def prepare(self, replicas: int, states: States = None) -> Batch:
        """Compile for batches of up to `replicas`, which timings leave out. Return a batch of one."""
        batch = self.begin(states, replica_keys(0, 0, 1))
        batch.advance(np.empty(0, np.float32), 0)
        batch.spins()
        return batch
