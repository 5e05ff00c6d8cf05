"""The Numba engine: five loops for the CPU, each the fastest for some kind of job; and `brief`."""

from ..contract import Dynamics, Loop
from .dense import Dense
from .general import General
from .packed import Packed
from .random_order import RandomOrder
from .shared import NumbaLoop
from .sparse import Sparse

LOOPS: list[type[NumbaLoop]] = [Packed, Sparse, Dense, RandomOrder, General]


def least_cost(dynamics: Dynamics, replicas: int) -> float:
    """Rough nanoseconds of one core to update one site in all replicas."""
    return min(loop.cost(dynamics, replicas) for loop in LOOPS)


def loop_for(dynamics: Dynamics, replicas: int) -> Loop:
    """The loop of least estimated cost."""
    return min(LOOPS, key=lambda loop: loop.cost(dynamics, replicas))(dynamics)
