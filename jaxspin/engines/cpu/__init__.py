"""The Numba engine: five loops for the CPU, each the fastest for some kind of job."""

from ..contract import Dynamics, Loop
from .blocks import Blocks
from .fields import Fields
from .lanes import Lanes
from .packed import Packed
from .shared import CpuLoop
from .teams import Teams

LOOPS: list[type[CpuLoop]] = [Packed, Lanes, Blocks, Teams, Fields]


def least_cost(dynamics: Dynamics, replicas: int) -> float:
    """Rough nanoseconds of one core to update one site in all replicas."""
    return min(loop.cost(dynamics, replicas) for loop in LOOPS)


def loop_for(dynamics: Dynamics, replicas: int) -> Loop:
    """The loop of least estimated cost."""
    return min(LOOPS, key=lambda loop: loop.cost(dynamics, replicas))(dynamics)
