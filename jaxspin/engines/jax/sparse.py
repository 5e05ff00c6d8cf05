"""The sparse loop: sparse networks with any weights, in fixed order, with a byte for each spin."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..contract import Dynamics
from ..rows import Rows
from .block_sweep import Block, sweep_over
from .layout import BlockCosts, Layout
from .sweeping import SweepLoop, SweepNoise, fusion_barrier, rows_from

_FUSED = 20  # places in a kernel. More pass XLA's limit on operands, and it stores each gather
_FLIP = np.int8(1 ^ -1)  # the bits in which +1 and -1 differ


class Sparse(SweepLoop):
    """Sweeps by summing each row's field afresh. Its layout's `numbers` are the biases."""

    name = "sparse"

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        if not self.devices.accelerated:
            costs = BlockCosts(20, 8, 256, layered=True)
        elif network.dtype == np.int64:  # for the coldest sweeps alone, which would not repay compiling more
            costs = BlockCosts(1500, 15)
        else:
            costs = BlockCosts(1500, 15, separate_levels=12, double_buffered=True)
        layout = Layout.of(dynamics, Rows.of(network.couplings, network.dtype), costs)
        self.launches = layout.launches
        self.install(
            layout.with_numbers(network.bias, network.dtype), layout.footprint(2 + network.dtype.itemsize)
        )

    @classmethod
    def sweep(cls, layout: Layout, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        def changes(block: Block, first: jax.Array, further: jax.Array | None) -> jax.Array:
            own = block.own
            arrays = (layout.numbers, layout.positions)
            bias, positions = (rows_from(array, first, len(own)) for array in arrays)
            field = _field(block) + bias[:, None] + (0 if further is None else further)
            return jnp.where((own * field).astype(np.float32) < sweep.limits(positions), _FLIP, np.int8(0))

        return sweep_over(layout.sections, spins, changes, _field)


def _field(block: Block) -> Any:
    """The field on each of a block's rows from the neighbours in its places."""
    total: Any = 0
    for place, (spins, weights) in enumerate(block.places()):
        total = (fusion_barrier(total) if place and place % _FUSED == 0 else total) + spins * weights
    return total
