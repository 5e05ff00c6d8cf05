"""Levels: sparse networks with any weights, in fixed order, with a byte for each spin."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..contract import Dynamics
from ..rows import Rows
from .block_sweep import Block, sweep_over
from .layout import Costs, Layout
from .sweeping import SweepLoop, SweepNoise, rows_from, separately

_FUSED = 20  # places in a kernel. More pass XLA's limit on operands, and it stores each gather
_FLIP = np.int8(1 ^ -1)


class Sparse(SweepLoop):
    """Its layout's numbers are the biases."""

    name = "sparse"

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        network = dynamics.network
        if not self.devices.accelerated:
            costs = Costs(20, 8, 256, layered=True)
        elif network.dtype == np.int64:  # for the coldest sweeps alone, which would not repay compiling more
            costs = Costs(1500, 15)
        else:
            costs = Costs(1500, 15, apart=12, relay=True)
        layout = Layout.of(dynamics, Rows.of(network.couplings, network.dtype), costs)
        self.launches = layout.launches
        self.install(
            layout.with_numbers(network.bias, network.dtype), layout.footprint(2 + network.dtype.itemsize)
        )

    @classmethod
    def sweep(cls, layout: Layout, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        def changes(block: Block, first: Any, further: Any) -> jax.Array:
            own, arrays = block.own, (layout.numbers, layout.positions)
            bias, positions = (rows_from(array, first, len(own)) for array in arrays)
            field = _field(block) + bias[:, None] + (0 if further is None else further)
            return jnp.where((own * field).astype(np.float32) < sweep.limits(positions), _FLIP, np.int8(0))

        return sweep_over(layout.stretches, spins, changes, _field)


def _field(block: Block) -> Any:
    total: Any = 0
    for place, (spins, weights) in enumerate(block.places()):
        total = (separately(total) if place and place % _FUSED == 0 else total) + spins * weights
    return total
