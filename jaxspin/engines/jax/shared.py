"""What the JAX loops have in common: batches of one width, which begin, run and end on the devices."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax import lax

from ..._base import bitpack as bitwise
from ..._base.random import random_spins
from ...runtime import devices
from ...runtime.devices import Static
from ..contract import Batch, Dynamics, Loop, States
from .bits import from_long, to_long, with_ghost, words_of

_CACHED_SPINS, _CACHED_LANES = 2**22, 1024  # the most in a CPU's share of a batch
_WIDE_SPINS, _WIDE_LANES = 2**29, 2**17  # and in an accelerator's


class Call(NamedTuple):
    """Some steps of a run, in a shape that never changes."""

    thresholds: Any  # NaN past the last step, and nothing is below NaN
    softness: Any
    steps: Any
    sweep: Any  # of the first step
    position: Any
    round: Static  # steps between two looks at how many are left

    def in_rounds(self, take: Callable[[jax.Array, Any], Any], state: Any, stride: int = 1) -> Any:
        """Apply `take(first step, state)` for every `stride` steps, up to the end of the last round.

        At each turn of a loop whose length is not compiled in, a GPU stands still until the host has looked.
        """
        length = np.uint32(self.round.value)

        def one_round(k: jax.Array, state: Any) -> Any:
            def turn(j: jax.Array, state: Any) -> Any:
                return take(k * length + j * np.uint32(stride), state)

            return lax.fori_loop(np.uint32(0), length // np.uint32(stride), turn, state)

        return lax.fori_loop(np.uint32(0), (self.steps + length - 1) // length, one_round, state)

    def counters(self, sweep: int) -> tuple[jax.Array, jax.Array]:
        """The sweep and the position of each step, where a step is one of the `sweep` updates in a sweep."""
        later, positions = divmod(
            self.position + np.arange(len(self.thresholds), dtype=np.uint32), np.uint32(sweep)
        )
        return self.sweep + later, positions


class JaxLoop(Loop):
    """A loop of the JAX engine. Its class methods are programs for one device, and depend on shapes alone.

    JAX's 64-bit mode is per thread, so every entry point turns it on.
    """

    grain = 64
    width = 1  # replicas that the compiled programs have room for
    steps_a_call: ClassVar[int] = 64
    launches: float  # kernels in a step, roughly

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.devices, self.step = dynamics, devices.visible(), len(dynamics.sites)

    def install(self, tables: Any, footprint: float) -> None:
        """Put the arrays that the programs read on every device. A replica takes `footprint` bytes there."""
        spins, lanes = (
            (_WIDE_SPINS, _WIDE_LANES) if self.devices.accelerated else (_CACHED_SPINS, _CACHED_LANES)
        )
        lanes = min(lanes, spins // self.dynamics.network.size)
        lanes = int(min(lanes, self.devices.room(footprint, tables, self.grain)))
        self.most = len(self.devices) * max(self.grain, lanes - lanes % self._multiple(lanes))
        with jax.enable_x64(True):
            self.tables = self.devices.copy(tables)

    @classmethod
    @abstractmethod
    def load(cls, tables: Any, words: jax.Array) -> Any:
        """The loop's own form of packed states."""

    @classmethod
    @abstractmethod
    def store(cls, tables: Any, state: Any) -> jax.Array:
        """The inverse of `load`."""

    @classmethod
    @abstractmethod
    def advance(cls, tables: Any, call: Call, keys: jax.Array, state: Any) -> Any:
        """The state after the steps of one of `calls`."""

    @property
    def round(self) -> int:
        """The steps that are always taken together. Spare ones change nothing, but take their time."""
        return 1

    def calls(self, thresholds: np.ndarray, first: int) -> Iterator[Call]:
        """The steps from number `first` on. For no steps there is still a call, which compiles."""
        in_a_sweep = len(self.dynamics.sites) // self.step
        for start in range(0, len(thresholds) or 1, self.steps_a_call):
            some = thresholds[start : start + self.steps_a_call]
            padded = np.full(self.steps_a_call, np.nan, np.float32)
            padded[: len(some)] = some
            steps, sweep, position = np.array([len(some), *divmod(first + start, in_a_sweep)], np.uint32)
            yield Call(padded, self.dynamics.softness, steps, sweep, position, Static(self.round))

    def at_once(self, threads: int) -> int:
        return self.devices.at_once(threads)

    def prepare(self, replicas: int, states: States = None) -> Batch:
        self.width = replicas
        return super().prepare(replicas, states)

    def start(self, spins: np.ndarray, keys: np.ndarray) -> Batch:
        return self.begin(spins, keys)

    def begin(self, states: States, keys: np.ndarray) -> Batch:
        return JaxBatch(self, states, keys)

    def lanes(self, replicas: int) -> int:
        """On each device, for a batch of so many replicas."""
        share = -(-max(replicas, self.width) // len(self.devices))
        return share + -share % self._multiple(share)

    def _multiple(self, lanes: int) -> int:
        """A row of 256 bits is one sector of a GPU's memory."""
        return 256 if self.devices.accelerated and lanes >= 256 else self.grain

    @classmethod
    def _begin(cls, tables: Any, size: Static, keys: jax.Array, bits: jax.Array | None) -> Any:
        if bits is None:
            return cls.load(tables, with_ghost(words_of(random_spins(keys, size.value).T)))
        return cls.load(tables, from_long(bits))

    @classmethod
    def _end(cls, tables: Any, state: Any) -> jax.Array:
        return to_long(cls.store(tables, state))


class JaxBatch(Batch):
    keys: jax.Array

    def __init__(self, loop: JaxLoop, states: States, keys: np.ndarray) -> None:
        self.loop, self.replicas, count = loop, keys.shape[1], len(loop.devices)
        bits: jax.Array | None
        with jax.enable_x64(True):
            if isinstance(states, JaxBatch):
                self.keys, bits = states.keys, states.device_bits()
            else:
                lanes = loop.lanes(self.replicas)
                self.keys = loop.devices.split(np.pad(keys, [(0, 0), (0, count * lanes - self.replicas)]))
                bits = None if states is None else self._sent(np.asarray(states), lanes)
            common = loop.tables, Static(loop.dynamics.network.size)
            self.state = loop.devices.run(loop._begin, common, self.keys, bits)

    def advance(self, thresholds: np.ndarray, first: int) -> np.ndarray | None:
        loop = self.loop
        with jax.enable_x64(True):
            for call in loop.calls(thresholds, first):
                self.state = loop.devices.update(loop.advance, (loop.tables, call), self.keys, self.state)
        jax.block_until_ready(self.state)
        return None

    def device_bits(self) -> jax.Array:
        with jax.enable_x64(True):
            return self.loop.devices.run(self.loop._end, (self.loop.tables,), self.state)

    def bits(self) -> Any:
        """A CPU scores them faster with Numba."""
        return self.device_bits() if self.loop.devices.accelerated else np.array(self.device_bits())

    def spins(self) -> np.ndarray:
        return bitwise.unpack(
            self.bits(), np.empty((self.replicas, self.loop.dynamics.network.size), np.int8)
        )

    def _sent(self, spins: np.ndarray, lanes: int) -> jax.Array:
        bits = bitwise.pack(spins, lanes // 64)
        return self.loop.devices.deal(
            np.pad(bits, [(0, len(self.loop.devices) - len(bits)), (0, 0), (0, 0)], "edge")
        )
