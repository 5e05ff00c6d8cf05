"""The integer forms in which a network runs at each temperature.

A network with huge penalties has several integer forms, each right in its own range of temperatures. This
module picks the form, and builds its loop and its tables once.
"""

import math
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from .. import engines
from ..engines import Batch, Dynamics, numba
from ..model.fixed_point import FixedPoint
from ..model.network import Network
from .moves import KernelNetwork
from .stiffness import Stiffness

# Finding stiff parts costs a small network more than its sweeps, so they are kept, by form and temperature.
_found_stiffness: WeakKeyDictionary[Network, dict[int, dict[int, Stiffness]]] = WeakKeyDictionary()


class Form:
    """One integer form of a network, ready for sweeps under the Glauber rule and for moves of sets."""

    def __init__(self, network: Network, fixed: FixedPoint, backend: str, replicas: int) -> None:
        dynamics = Dynamics.sequential(fixed, "glauber")
        self.fixed = fixed
        self.loop = engines.loop_for(backend, dynamics, replicas)
        self.loop.prepare(replicas)
        # Of one core, for all replicas. It comes from constants, so that a seed fixes what depends on it.
        self.seconds_a_sweep = 1e-9 * fixed.size * numba.least_cost(dynamics, replicas)
        self._stiffness = _found_stiffness.setdefault(network, {}).setdefault(id(fixed), {})

    @cached_property
    def model(self) -> KernelNetwork:
        """What the moves of sets need."""
        return KernelNetwork.of(self.fixed)

    def threshold(self, temperature: float) -> np.float32:
        """The temperature in the units of this form."""
        return np.float32(self.fixed.thresholds(np.array(temperature)))

    def stiffness(self, temperature: float) -> Stiffness:
        """The parts that are stiff at about this temperature."""
        exponent = math.frexp(self.threshold(temperature))[1]
        if exponent not in self._stiffness:
            self._stiffness[exponent] = Stiffness(self.fixed, 2.0 ** (exponent - 1))
        return self._stiffness[exponent]

    def sweep(self, batch: Batch, temperature: float, sweeps: int, first: int) -> None:
        """Sweep a batch of this form's loop. The sweeps are numbered from `first`, for their random bits."""
        steps = self.fixed.size // self.loop.step
        batch.advance(np.full(sweeps * steps, self.threshold(temperature)), first * steps)


class Forms:
    """The forms of a network, for batches of so many replicas."""

    def __init__(self, network: Network, backend: str, replicas: int) -> None:
        self.network = network
        self._backend = backend
        self._replicas = replicas
        self._built: dict[int, Form] = {}

    def at(self, temperature: float) -> Form:
        """The form that is right at this temperature."""
        fixed = self.network.at(temperature)
        if id(fixed) not in self._built:
            self._built[id(fixed)] = Form(self.network, fixed, self._backend, self._replicas)
        return self._built[id(fixed)]


def rounds_terms_away(network: Network, temperature: float) -> bool:
    """Whether some terms matter at this temperature, but are too small for even the finest form to hold."""
    coldest = network.forms[-1].coldest
    sizes = np.abs(np.concatenate([network.terms.linear, network.terms.pairs.data]))
    return temperature < coldest and bool(((sizes > temperature / 1000) & (sizes < coldest)).any())
