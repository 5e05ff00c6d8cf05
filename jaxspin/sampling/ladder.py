"""Which temperatures to pass through. A small population of fixed seed cools ahead to find them.

Neighbouring values of 1/T differ by a given spacing over the standard deviation of the energy, so that
their distributions overlap equally all the way.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..model.network import Network
from ..runtime.stopping import Control
from .energies import Energies
from .forms import Forms
from .melting import SCOUT_SEED, melting_point
from .populations import Populations

MOST_RUNGS = 128
TEMPERING_SPACING = 1.0  # about half the swaps succeed

_SCOUTS = 256
_SWEEPS = 4  # at each temperature
_MELTING_SWEEPS = 16
_LARGEST_RATIO = 1024.0  # of neighbouring temperatures
_COLDEST = 1e-305


def ladder(network: Network, coldest: float, control: Control) -> np.ndarray:
    """The rungs for tempering: from `coldest` up to where every part of the network melts."""
    hottest = melting_point(network, coldest, control)
    if hottest == coldest:
        return np.array([coldest])
    spacing = max(TEMPERING_SPACING, math.sqrt(network.size) / MOST_RUNGS)
    steps = cooling_steps(network, [hottest, coldest], spacing, control, from_infinity=False)
    kept = np.linspace(0, len(steps) - 1, min(len(steps), MOST_RUNGS)).round().astype(int)
    return steps[kept][::-1].copy()


def cooling_steps(
    network: Network,
    required: Sequence[float],
    spacing: float,
    control: Control,
    from_infinity: bool = True,
    to_ground: bool = False,
) -> np.ndarray:
    """Falling temperatures that include the falling `required` ones.

    They begin a step below infinity, or else at the first that is required. With `to_ground` they go on
    until half of the scouts have the lowest energy among them.
    """
    scouts = Populations(Forms(network, "numba", _SCOUTS), range(1), _SCOUTS, SCOUT_SEED, control)
    waiting = list(required)
    steps = []
    if not from_infinity:
        steps.append(waiting.pop(0))
        scouts.cool(steps[0], _MELTING_SWEEPS)

    # Summed over ln T, the heat capacity is an entropy, at most N ln 2. That bounds the steps in equilibrium.
    most_steps = len(required) + 20 * math.sqrt(network.size) / spacing
    ratio = 2.0
    while not control.stopped():
        if not waiting and not (to_ground and len(steps) < most_steps and _is_excited(network, scouts)):
            break
        # Scouts that all have one energy say nothing of the step, so the bound on it widens only gradually.
        widest = scouts.temperature / ratio if steps else 0.0
        even = _even_step(scouts.energies, scouts.temperature, spacing) if len(steps) < most_steps else 0.0
        ratio = min(2 * ratio, _LARGEST_RATIO) if even < widest else 2.0
        temperature = max(even, widest)
        if waiting and temperature <= waiting[0]:
            temperature = waiting.pop(0)
        steps.append(temperature)
        scouts.cool(temperature, _SWEEPS)
    return np.array(steps + waiting)


def _is_excited(network: Network, scouts: Populations) -> bool:
    share_at_lowest = scouts.energies.at_lowest(network, scouts.temperature).mean()
    return scouts.temperature > _COLDEST and share_at_lowest < 0.5


def _even_step(energies: Energies, temperature: float, spacing: float) -> float:
    """The next temperature at this spacing, or 0 if all energies are equal."""
    scale = float(energies.excess.max())
    if not scale:
        return 0.0
    excess = energies.excess / scale
    # A few replicas far below the others would take over, however small the standard deviation.
    deviation = scale * float(max(excess.std(), excess.mean() / 3))
    even = deviation / (spacing + deviation / temperature)
    return min(even, temperature * (1 - 1e-6))
