"""The JAX engine: the plain form, which can do everything, and two fast forms for whole sweeps."""

from ..contract import Dynamics, Loop
from .blocks import Blocks
from .levels import Levels
from .plain import Plain

LOOPS = [Levels, Blocks, Plain]


def loop_for(dynamics: Dynamics) -> Loop:
    """The fastest form that applies."""
    network = dynamics.network
    if not dynamics.whole_sweeps or network.rank:
        return Plain(dynamics)
    dense = network.degree > network.size / 8 and network.reach <= 2**53
    return Blocks(dynamics) if dense else Levels(dynamics)
