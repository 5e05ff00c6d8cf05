"""Population annealing (Hukushima and Iba, 2003; Machta, 2010).

A population of replicas starts at infinite temperature, where ln Z is N ln 2. At each step down, replicas are
copied or dropped in proportion to the change in their Boltzmann weights, and then swept. The product of the
mean weights is an unbiased estimate of Z. Populations never meet, so they are independent of each other.
"""

import math

import numpy as np

from .._base.bitpack import pack, unpack
from .._base.random import random_spins, replica_keys
from ..engines.numba.shared import LANES
from ..runtime.stopping import Control
from . import moves
from .energies import Energies, reduced
from .forms import Form, Forms

_SECONDS_A_LEG = 0.03  # between two looks at the clock


class Populations:
    """Some populations of equal size, which run as one batch.

    Attributes:
        temperature: where they are.
        spins: a row of ±1 for each replica, one population after another.
        energies: as [population, replica].
        log_weights: each population's estimate of ln Z + energies.lowest / temperature.
    """

    def __init__(self, forms: Forms, numbers: range, size: int, seed: int, control: Control) -> None:
        self._forms = forms
        self._count = len(numbers)
        self._control = control
        replicas = self._count * size
        lanes = LANES * math.ceil(replicas / LANES)
        keys = replica_keys(seed, 2 * numbers.start * (size + LANES), replicas + lanes)
        self._keys = keys[:, :replicas].copy()
        self._move_keys = keys[:, replicas:].copy()
        self._random = np.random.default_rng([seed, numbers.start])
        self._sweeps = 0
        self._turns = 0
        self._seconds_for_moves = 0.0

        self.temperature = math.inf
        self.spins = random_spins(self._keys, forms.network.size)
        self.energies = self._energies(pack(self.spins))
        self.log_weights = np.full(self._count, forms.network.size * math.log(2))

    def cool(self, temperature: float, sweeps: int) -> None:
        """Take one step down to this temperature. If the run is stopped meanwhile, sweeps are left out."""
        form = self._forms.at(temperature)
        self.spins = self.spins[self._parents(temperature)]
        self.temperature = temperature
        self._seconds_for_moves += sweeps * form.seconds_a_sweep / 2
        if self._seconds_for_moves >= 0:
            self._flip_stiff_parts(form)

        batch = form.loop.start(self.spins, self._keys)
        end = self._sweeps + sweeps
        while self._sweeps < end and not self._control.stopped():
            leg = min(end - self._sweeps, math.ceil(_SECONDS_A_LEG / form.seconds_a_sweep))
            form.sweep(batch, temperature, leg, self._sweeps)
            self._sweeps += leg
        self.spins = batch.spins()

        former_lowest = self.energies.lowest
        self.energies = self._energies(batch.bits())
        self.log_weights = self.log_weights + reduced(self.energies.lowest - former_lowest, temperature)

    def _energies(self, bits: np.ndarray) -> Energies:
        return Energies.of(self._forms.network, bits, len(self.spins), self.temperature).in_rows(self._count)

    def _parents(self, temperature: float) -> np.ndarray:
        """Reweight to a lower temperature, and choose who is copied by systematic resampling."""
        exponents = reduced(self.energies.excess, temperature) * (temperature / self.temperature - 1)
        largest = exponents.max(axis=1, keepdims=True)
        totals = np.exp(exponents - largest).cumsum(axis=1)
        size = totals.shape[1]
        self.log_weights = self.log_weights + largest[:, 0] + np.log(totals[:, -1] / size)

        offsets = self._random.random((self._count, 1))
        copies_so_far = np.minimum(totals / totals[:, -1:] * size + offsets, size).astype(int)
        return np.repeat(np.arange(totals.size), np.diff(copies_so_far, prepend=0).ravel())

    def _flip_stiff_parts(self, form: Form) -> None:
        """Flip parts and pairs, and note their cost: they get half as much time as the sweeps."""
        offers = form.stiffness(self.temperature).offers(self._turns // 2)
        bits = pack(self.spins)
        for sets in offers.parts, offers.pairs:
            threshold = form.threshold(self.temperature)
            moves.flip(bits[..., 0], self._move_keys, form.model, threshold, sets, self._turns)
            self._seconds_for_moves -= len(bits) * moves.seconds_to_flip(form.fixed, sets)
            self._turns += 1
        unpack(bits, self.spins)
