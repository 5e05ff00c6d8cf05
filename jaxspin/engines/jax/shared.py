"""What the JAX loops have in common: batches of one width, which begin, run and end on the devices.

A loop compiles one program, which takes a fixed number of steps for a fixed number of replicas. A run
calls it again and again, and pads the last call with steps that flip nothing.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax import lax

from ..._base import bitpack as bitwise
from ..._base.random import Array, random_spins
from ...runtime import devices
from ...runtime.devices import PyTree, Static
from ..contract import Batch, Dynamics, Loop, States
from .bits import from_long, to_long, with_ghost, words_of

# The most spins, and the most replicas, in one device's share of a batch. A CPU's should fit its cache.
_CPU_SPINS = 2**22
_CPU_LANES = 1024
_ACCELERATOR_SPINS = 2**29
_ACCELERATOR_LANES = 2**17


class DeviceCall(NamedTuple):
    """The steps that one call of the compiled program takes. Its arrays never change their shapes."""

    thresholds: Array  # NaN past the last step, and nothing is below NaN
    softness: Array
    steps: Array
    sweep: Array  # of the first step
    position: Array
    round: Static  # steps between two looks at how many are left

    def in_rounds(
        self, take: Callable[[jax.Array, PyTree], PyTree], state: PyTree, stride: int = 1
    ) -> PyTree:
        """Apply `take(first step, state)` for every `stride` steps, in rounds of a compiled length.

        A loop whose length is not compiled in makes a GPU wait for the host at every iteration. Rounds make
        those waits few.
        """
        length = np.uint32(self.round.value)

        def one_round(k: jax.Array, state: PyTree) -> PyTree:
            def one_stride(j: jax.Array, state: PyTree) -> PyTree:
                return take(k * length + j * np.uint32(stride), state)

            return lax.fori_loop(np.uint32(0), length // np.uint32(stride), one_stride, state)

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
        self.dynamics = dynamics
        self.devices = devices.visible()
        self.step = len(dynamics.sites)

    def install(self, tables: PyTree, footprint: float) -> None:
        """Put the arrays that the programs read on every device. A replica takes `footprint` bytes there."""
        spins, lanes = (
            (_ACCELERATOR_SPINS, _ACCELERATOR_LANES) if self.devices.accelerated else (_CPU_SPINS, _CPU_LANES)
        )
        lanes = min(lanes, spins // self.dynamics.network.size)
        lanes = int(min(lanes, self.devices.room(footprint, tables, self.grain)))
        self.most = len(self.devices) * max(self.grain, lanes - lanes % self._lane_multiple(lanes))
        with jax.enable_x64(True):
            self.tables = self.devices.copy(tables)

    @classmethod
    @abstractmethod
    def load(cls, tables: PyTree, words: jax.Array) -> PyTree:
        """Convert packed states to the form in which this loop holds them."""

    @classmethod
    @abstractmethod
    def store(cls, tables: PyTree, state: PyTree) -> jax.Array:
        """Convert the loop's own form of states back to packed ones."""

    @classmethod
    @abstractmethod
    def advance(cls, tables: PyTree, call: DeviceCall, keys: jax.Array, state: PyTree) -> PyTree:
        """The state after the steps of one call."""

    @property
    def round(self) -> int:
        """How many steps are always taken together. Spare ones change nothing, but take their time."""
        return 1

    def calls(self, thresholds: np.ndarray, first: int) -> Iterator[DeviceCall]:
        """Cut the steps from number `first` on into calls. No steps still give one call, which compiles."""
        in_a_sweep = len(self.dynamics.sites) // self.step
        for start in range(0, len(thresholds) or 1, self.steps_a_call):
            some = thresholds[start : start + self.steps_a_call]
            padded = np.full(self.steps_a_call, np.nan, np.float32)
            padded[: len(some)] = some
            steps, sweep, position = np.array([len(some), *divmod(first + start, in_a_sweep)], np.uint32)
            yield DeviceCall(padded, self.dynamics.softness, steps, sweep, position, Static(self.round))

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
        """How many lanes each device holds, for a batch of so many replicas."""
        share = -(-max(replicas, self.width) // len(self.devices))
        return share + -share % self._lane_multiple(share)

    def _lane_multiple(self, lanes: int) -> int:
        """The number of which a device's lanes are a multiple. 256 bits are one sector of a GPU's memory."""
        return 256 if self.devices.accelerated and lanes >= 256 else self.grain

    @classmethod
    def _begin(cls, tables: PyTree, size: Static, keys: jax.Array, bits: jax.Array | None) -> PyTree:
        """The program that makes a batch's first state, from packed bits or else at random."""
        if bits is None:
            return cls.load(tables, with_ghost(words_of(random_spins(keys, size.value).T)))
        return cls.load(tables, from_long(bits))

    @classmethod
    def _end(cls, tables: PyTree, state: PyTree) -> jax.Array:
        """The program that packs a batch's state into bits."""
        return to_long(cls.store(tables, state))


class JaxBatch(Batch):
    """Replicas under way in a JAX loop. Their state stays on the devices between calls."""

    keys: jax.Array

    def __init__(self, loop: JaxLoop, states: States, keys: np.ndarray) -> None:
        self.loop = loop
        self.replicas = keys.shape[1]
        count = len(loop.devices)
        bits: jax.Array | None
        with jax.enable_x64(True):
            if isinstance(states, JaxBatch):
                self.keys = states.keys
                bits = states.device_bits()
            else:
                lanes = loop.lanes(self.replicas)
                self.keys = loop.devices.split(np.pad(keys, [(0, 0), (0, count * lanes - self.replicas)]))
                bits = None if states is None else self._to_devices(np.asarray(states), lanes)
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
        """The present states, packed, and left on the devices."""
        with jax.enable_x64(True):
            return self.loop.devices.run(self.loop._end, (self.loop.tables,), self.state)

    def bits(self) -> Any:
        """The packed states where they are scored fastest: on an accelerator, or else in NumPy for Numba."""
        return self.device_bits() if self.loop.devices.accelerated else np.array(self.device_bits())

    def spins(self) -> np.ndarray:
        return bitwise.unpack(
            self.bits(), np.empty((self.replicas, self.loop.dynamics.network.size), np.int8)
        )

    def _to_devices(self, spins: np.ndarray, lanes: int) -> jax.Array:
        """Pack rows of ±1, and give each device its share."""
        bits = bitwise.pack(spins, lanes // 64)
        return self.loop.devices.deal(
            np.pad(bits, [(0, len(self.loop.devices) - len(bits)), (0, 0), (0, 0)], "edge")
        )
