"""The JAX engine: the plain form, which can do everything, and five fast forms."""

from ... import devices
from ..contract import Dynamics
from . import bursts, counts, packed
from .blocks import Blocks
from .bursts import Bursts
from .chain import has_hubs
from .counts import Counts
from .levels import Levels
from .packed import Packed
from .plain import Plain
from .shared import JaxLoop

LOOPS = [Packed, Counts, Levels, Blocks, Bursts, Plain]


def loop_for(dynamics: Dynamics) -> JaxLoop:
    """The fastest form that applies. The devices decide only between forms that take the same course."""
    network, accelerated = dynamics.network, devices.visible().accelerated
    if not dynamics.whole_sweeps or network.rank:
        fits = not (dynamics.watched or has_hubs(network) or network.rank > bursts.MOST_FACTORS)
        return Bursts(dynamics) if fits and accelerated else Plain(dynamics)
    if network.reach <= packed.MOST_BONDS:
        return Packed(dynamics)
    if network.float_type:
        return Blocks(dynamics)
    few = network.reach <= counts.MOST_BONDS and network.reaches.sum() <= 4 * (
        network.couplings.nnz + network.size
    )
    return Counts(dynamics) if few and accelerated else Levels(dynamics)
