"""What the JAX loops have in common: batches of one shape, so that each loop compiles once."""

from abc import abstractmethod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...rules import noise
from ...streams import random_bits
from ..contract import Batch, Dynamics, Loop

SWEEPS_A_CALL = 64
_BATCH_SPINS = 2**22


class JaxLoop(Loop):
    """A loop of the JAX engine. JAX's 64-bit mode is per thread, so every entry point turns it on."""

    grain = 1
    width = 1  # replicas in the compiled program

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.most = max(32, min(1024, _BATCH_SPINS // dynamics.network.size))

    def prepare(self, replicas: int) -> None:
        self.width = replicas
        super().prepare(replicas)

    def widened(self, spins: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states and keys with spare replicas added, up to the compiled width."""
        spare = max(0, self.width - len(spins))
        return np.pad(spins, [(0, spare), (0, 0)], constant_values=1), np.pad(keys, [(0, 0), (0, spare)])


class SweepLoop(JaxLoop):
    """A fast form. It holds spins as [row, replica], with site `order[k]` in row k and spare rows last."""

    order: np.ndarray
    rows: int
    dtype: Any
    tables: Any  # arrays on the device, for `sweep`

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        self.step = len(dynamics.sites)

    @staticmethod
    @abstractmethod
    def sweep(tables: Any, spins: jax.Array, limits: Any) -> jax.Array:
        """One sweep. A spin flips if its stability is below `limits(positions)`, one row a position."""

    def start(self, spins: np.ndarray, keys: np.ndarray) -> Batch:
        return _SweepBatch(self, spins, keys)


class _SweepBatch(Batch):
    def __init__(self, loop: SweepLoop, spins: np.ndarray, keys: np.ndarray) -> None:
        self.loop, self.replicas = loop, len(spins)
        spins, keys = loop.widened(spins, keys)
        rows = np.ones((loop.rows, len(spins)), loop.dtype)
        rows[: len(loop.order)] = spins.T[loop.order]
        with jax.enable_x64(True):
            self.rows, self.keys = jnp.array(rows), jnp.asarray(keys)

    def advance(self, thresholds: np.ndarray, first: int) -> None:
        loop = self.loop
        with jax.enable_x64(True):
            for start in range(0, len(thresholds) or 1, SWEEPS_A_CALL):
                some = thresholds[start : start + SWEEPS_A_CALL]
                timing = np.resize(some, SWEEPS_A_CALL), np.uint32(first + start), np.uint32(len(some))
                self.rows = _sweeps(
                    loop.sweep, loop.tables, self.rows, self.keys, loop.dynamics.softness, *timing
                )
        self.rows.block_until_ready()

    def spins(self) -> np.ndarray:
        rows = np.asarray(self.rows)[np.argsort(self.loop.order), : self.replicas]
        return rows.T.astype(np.int8, order="C")


@jax.jit(static_argnums=0)
def _sweeps(
    sweep: Any, tables: Any, spins: Any, keys: Any, softness: Any, thresholds: Any, first: Any, count: Any
) -> jax.Array:
    def one(k: jax.Array, spins: jax.Array) -> jax.Array:
        def limits(positions: jax.Array) -> jax.Array:
            return (
                noise(random_bits(keys[0], keys[1], first + k, positions[:, None]), softness) * thresholds[k]
            )

        return sweep(tables, spins, limits)

    return jax.lax.fori_loop(np.uint32(0), count, one, spins)


def pick(array: jax.Array, index: Any) -> jax.Array:
    """`array[index]` for indices known to be in range."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
