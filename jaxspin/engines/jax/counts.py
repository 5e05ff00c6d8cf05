"""The counts loop: sparse networks with small whole weights, in fixed order, with a bit for each spin.

Noise does not depend on the state, so one wide kernel turns a whole sweep's noise into *margins*: a spin
flips if its count of unsatisfied bonds carries its margin into the top bit. Margins are bytes, four to a
word, or half words where a site has too many bonds for a byte. The blocks, which must wait for each other,
then only count and add.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..bonds import unit_bonds
from ..contract import Dynamics
from .block_sweep import Block, sweep_over
from .layout import BlockCosts, Layout
from .planes import unsatisfied
from .sweeping import SweepLoop, SweepNoise, fusion_barrier, rows_from

MOST_BONDS = 2**15 - 1


class Counts(SweepLoop):
    """Sweeps by counting unsatisfied bonds. Its layout's `numbers` are each row's number of bonds."""

    name = "counts"
    packed = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        layout = Layout.of(
            dynamics, unit_bonds(network), BlockCosts(10_000, 120, separate_levels=12, double_buffered=True)
        )
        self.launches = layout.launches
        dtype = np.dtype(np.uint8 if network.reach < 128 else np.uint16)
        self.install(layout.with_numbers(network.reaches, dtype), layout.footprint(2 + 2 * dtype.itemsize))

    @classmethod
    def sweep(cls, layout: Layout, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        span = 8 * layout.numbers.dtype.itemsize  # lane k of a word is field k // span of its slice k % span
        ones = np.uint32((2**32 - 1) // (2**span - 1))
        margins = fusion_barrier(_margins(layout, sweep, span))

        def counts(planes: list[jax.Array], k: int | np.ndarray) -> Any:
            return sum((plane >> k & ones) << digit for digit, plane in enumerate(planes))

        def add_up(segments: Block) -> jax.Array:
            planes = [plane[:, None] for plane in unsatisfied(segments)]
            return counts(planes, np.arange(span, dtype=np.uint32)[:, None])

        def changes(block: Block, first: jax.Array, further: jax.Array | None) -> Any:
            planes = unsatisfied(block)
            sums = rows_from(margins, first, len(block.own))
            sums = sums if further is None else sums + further
            return sum(((sums[:, k] + counts(planes, k)) >> (span - 1) & ones) << k for k in range(span))

        return sweep_over(layout.sections, spins, changes, add_up)


def _margins(layout: Layout, sweep: SweepNoise, span: int) -> Any:
    """The margins of one sweep, as [row, slice, word], with `span` bits for each.

    A spin with d bonds, of which c are unsatisfied, flips if d - 2c is below its limit.
    """
    bonds = layout.numbers.astype(np.int32)[:, None, None]
    reach = bonds.astype(np.float32)
    keys = sweep.keys.reshape(2, -1, 32 // span, span).transpose(2, 0, 3, 1)

    def margin(field: int) -> jax.Array:
        limits = sweep._replace(keys=keys[field]).limits(layout.positions)
        ceiling = jnp.where(limits > -reach, jnp.minimum(jnp.ceil(limits), reach + 1), -reach)
        return (2 ** (span - 1) - ((bonds + 2 - ceiling.astype(np.int32)) >> 1)).astype(np.uint32)

    return sum(margin(field) << (field * span) for field in range(32 // span))
