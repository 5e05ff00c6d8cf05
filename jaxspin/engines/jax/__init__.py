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
    return Blocks(dynamics) if network.float_type else Levels(dynamics)
