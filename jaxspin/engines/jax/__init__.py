"""The JAX engine: one general loop, which can run anything, and five fast loops for special cases.

    packed    few_bonds unit bonds at a site, as in a lattice     a bit for each spin
    counts    small whole weights, on a GPU                 a bit for each spin
    sparse    any sparse weights                            a byte for each spin
    dense     dense weights                                 int8 matrix products
    grouped   random order or low rank, on a GPU            many updates in one kernel
    general   everything else                               one update at a time

The first four take whole sweeps in a fixed order. A *lane* is one replica's place in a batch, and the
*ghost* is a spare spin that is always +1.
"""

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
    """The fastest loop that can run these dynamics. Devices decide only between loops of equal results."""
    network = dynamics.network
    accelerated = devices.visible().accelerated
    if not dynamics.whole_sweeps or network.rank:
        fits = not (dynamics.watched or has_hubs(network) or network.rank > grouped.MOST_FACTORS)
        return Grouped(dynamics) if fits and accelerated else General(dynamics)
    if network.reach <= packed.MOST_BONDS:
        return Packed(dynamics)
    if network.float_type:
        return Dense(dynamics)
    few_bonds = network.reach <= counts.MOST_BONDS and network.reaches.sum() <= 4 * (
        network.couplings.nnz + network.size
    )
    return Counts(dynamics) if few_bonds and accelerated else Sparse(dynamics)
