"""The JAX engine: the plain form, which can do everything, and five fast forms."""

from ...runtime import devices
from ..contract import Dynamics
from . import counts, grouped, packed
from .counts import Counts
from .dense import Dense
from .general import General
from .grouped import Grouped
from .packed import Packed
from .replica import has_hubs
from .shared import JaxLoop
from .sparse import Sparse

LOOPS = [Packed, Counts, Sparse, Dense, Grouped, General]


def loop_for(dynamics: Dynamics) -> JaxLoop:
    """The fastest form that applies. The devices decide only between forms that take the same course."""
    network, accelerated = dynamics.network, devices.visible().accelerated
    if not dynamics.whole_sweeps or network.rank:
        fits = not (dynamics.watched or has_hubs(network) or network.rank > grouped.MOST_FACTORS)
        return Grouped(dynamics) if fits and accelerated else General(dynamics)
    if network.reach <= packed.MOST_BONDS:
        return Packed(dynamics)
    if network.float_type:
        return Dense(dynamics)
    few = network.reach <= counts.MOST_BONDS and network.reaches.sum() <= 4 * (
        network.couplings.nnz + network.size
    )
    return Counts(dynamics) if few and accelerated else Sparse(dynamics)
