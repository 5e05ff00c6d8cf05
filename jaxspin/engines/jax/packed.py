"""The packed loop: networks with few bonds at a site, such as lattices, 32 replicas to a word.

As in the Numba loop, the count of unsatisfied bonds selects the leading digits of each lane's flip chance,
and these are compared with random bits of the lane's own. A kernel cannot loop over ties, so two for each
word draw further bits. A third goes the likelier way, which moves a chance by less than 1e-8.
"""

import jax
import jax.numpy as jnp
import numpy as np

from ..._base.random import philox
from ..bonds import DIGITS, choose, flip_chances, unit_bonds
from ..contract import Dynamics
from ..rows import Rows
from .block_sweep import Block, sweep_over
from .layout import SEGMENT, BlockCosts, Layout
from .planes import unsatisfied
from .sweeping import SweepLoop, SweepNoise, fusion_barrier, rows_from

MOST_BONDS = SEGMENT  # so that no row overflows
TIES = 2  # in a word, that draw further bits


class Packed(SweepLoop):
    """Sweeps with bitwise operations alone.

    If its layout has `numbers`, they mask the rows whose stabilities are one lower than their bonds say.
    """

    name = "packed"
    packed = True

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        bonds, odd = _evened(unit_bonds(dynamics.network), dynamics.sites)
        costs = (
            BlockCosts(10_000, 30, separate_levels=2, double_buffered=True)
            if self.devices.accelerated
            else BlockCosts(100, 30, 2048)
        )
        layout = Layout.of(dynamics, bonds, costs)
        self.launches = layout.launches
        if odd[dynamics.sites].any():
            layout = layout.with_numbers(-odd, np.uint32)
        self.install(layout, layout.footprint(4))

    @classmethod
    def sweep(cls, layout: Layout, sweep: SweepNoise, spins: jax.Array) -> jax.Array:
        width = layout.sections[0].neighbours.shape[1]
        stabilities = np.arange(width, -width - 1, -2 if layout.numbers is None else -1)
        scaled = flip_chances(stabilities, sweep.threshold, sweep.softness) * 2**DIGITS
        leading = jnp.minimum(jnp.floor(scaled), 2**DIGITS - 1)
        rests = jnp.rint((scaled - leading) * 2**31)
        leading, rests = fusion_barrier(jnp.stack([leading, rests]).astype(np.uint32))
        keys = sweep.keys[:, ::32]

        def changes(block: Block, first: jax.Array, _: None) -> jax.Array:
            # XLA would give work on smaller shapes its own kernels. Only LLVM sees that this is 0.
            zero = block.own & ~block.own
            height = len(block.own)
            planes = unsatisfied(block)
            if layout.numbers is not None:
                planes = [rows_from(layout.numbers, first, height)[:, None], *planes]
            counter = zero | rows_from(layout.positions, first, height)[:, None], zero | sweep.number
            key = zero | keys[0], zero | keys[1]
            draws = [word for k in range(4) for word in philox(key, (*counter, zero | k, zero))]
            options = [zero | option for option in leading]
            chance = [_selected(planes, [-(option >> k & 1) for option in options]) for k in range(DIGITS)]
            flips = chance[-1]
            tied = ~zero
            for digit, draw in zip(chance, draws, strict=False):
                flips = choose(digit ^ draw, digit, flips)
                tied = tied & ~(digit ^ draw)
            for draw in draws[DIGITS : DIGITS + TIES]:
                lane = tied & -tied
                rest = _selected(
                    [-jnp.minimum(plane & lane, 1) for plane in planes], [zero | r for r in rests]
                )
                flips = jnp.where(draw >> 1 < rest, flips | lane, flips & ~lane)
                tied = tied ^ lane
            return flips

        return sweep_over(layout.sections, spins, changes, unsatisfied)


def _evened(bonds: Rows, sites: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Give every site as many bonds, so that all share one table, and tell where an odd number was added.

    The added bonds join a site to itself, and every second one is unsatisfied.
    """
    degrees = np.diff(bonds.starts)
    width = max(1, degrees[sites].max())
    even = bonds.padded_to(np.maximum(degrees, width))
    added = np.maximum(width - degrees, 0)
    for pair in range(width // 2):
        even.weights[even.starts[1:][added // 2 > pair].astype(np.int64) - 1 - pair] = -1
    return even, added % 2


def _selected(planes: list[jax.Array], options: list[jax.Array]) -> jax.Array:
    """In each lane, the bit of the option whose number the planes spell."""
    for plane in planes:
        pairs = zip(options[1::2], options[::2], strict=False)
        options = [choose(plane, *pair) for pair in pairs] + options[len(options) // 2 * 2 :]
    return options[0]
