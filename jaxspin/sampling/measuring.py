"""How each method takes independent runs from infinite temperature down, and measures them on the way."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._base.bitpack import unpack
from ..engines.numba.shared import LANES
from ..model.network import Network
from ..runtime.stopping import Control
from .diagnosis import LEAST_DRAWS, Summary
from .energies import Energies, reduced
from .estimates import Measurement, Snapshot, effective_runs, pooled_logs
from .forms import Forms
from .ladder import TEMPERING_SPACING
from .populations import Populations
from .tempering import Tempering

LEAST_POPULATIONS = 8  # fewer cannot show whether they agree
_BATCH_SPINS = 2**21  # populations are run together up to this many spins, which hides the cost of a call
_BATCH_REPLICAS = 512  # or up to this many replicas, which fill the widest loop


@dataclass(frozen=True)
class Method(ABC):
    """One attempt to measure a network at the `wanted` ones of its falling `steps` of temperature."""

    title: ClassVar[str]
    run_name: ClassVar[str]
    runs: ClassVar[int]  # that are independent of each other
    spacing: ClassVar[float]  # of the steps

    network: Network
    steps: np.ndarray
    wanted: Collection[float]
    replicas: int  # states that are measured at each temperature; a multiple of `runs`
    sweeps: int
    seed: int
    backend: str
    control: Control

    @abstractmethod
    def measure(self) -> dict[float, Measurement]:
        """The measurement at each wanted temperature that was reached before any stop."""

    @abstractmethod
    def bytes(self) -> float:
        """About the most memory that it takes."""

    def seconds(self) -> float:
        """Of one core. It is estimated from constants, so that a seed fixes what depends on it."""
        forms = Forms(self.network, "numba", self.replicas)
        sweep = sum(forms.at(temperature).seconds_a_sweep for temperature in self.steps)
        return 1.5 * self.sweeps * sweep + 1e-9 * len(self.steps) * self.replicas * (self.network.size + 50)


class ByPopulations(Method):
    """Population annealing. A population's own estimate of Z is its weight (Machta, 2010)."""

    title = "population annealing"
    run_name = "population"
    runs = 32
    spacing = 0.3

    def measure(self) -> dict[float, Measurement]:
        size = self.replicas // self.runs
        together = 2  # the overlap is taken between the two of a pair
        most_together = max(_BATCH_SPINS // self.network.size, _BATCH_REPLICAS) // size
        while 2 * together <= min(self.runs, most_together):
            together *= 2
        forms = Forms(self.network, self.backend, together * size)
        batches = [range(first, first + together) for first in range(0, self.runs, together)]
        found: dict[range, dict[float, tuple[Snapshot, np.ndarray]]] = {numbers: {} for numbers in batches}

        def anneal(numbers: range) -> None:
            populations = Populations(forms, numbers, size, self.seed, self.control)
            for temperature in self.steps.tolist():
                populations.cool(temperature, self.sweeps)
                if self.control.stopped():
                    return
                if temperature in self.wanted:
                    snapshot = Snapshot.of(
                        populations.energies, populations.spins.reshape(together, size, -1)
                    )
                    found[numbers][temperature] = (snapshot, populations.log_weights)
                self.control.progress += 1 / (len(batches) * len(self.steps))

        self.control.share(anneal, batches)
        measurements = {}
        for temperature in self.wanted:
            if parts := [batch.pop(temperature) for batch in found.values() if temperature in batch]:
                measurements[temperature] = self._joined(temperature, parts)
        return measurements

    def bytes(self) -> float:
        batch = max(2 * self.replicas / self.runs, _BATCH_REPLICAS)
        running = min(self.replicas, self.control.threads * batch)
        return self.replicas * (16 * len(self.wanted) + 200) + 6 * running * self.network.size

    def _joined(self, temperature: float, parts: list[tuple[Snapshot, np.ndarray]]) -> Measurement:
        energies, spin_sums, agreements = zip(*(snapshot for snapshot, _ in parts), strict=True)
        snapshot = Snapshot(Energies.joined(energies), np.concatenate(spin_sums), np.concatenate(agreements))
        lowest = snapshot.energies.lowest
        log_weights = np.concatenate(
            [weights - reduced(part.energies.lowest - lowest, temperature) for part, weights in parts]
        )
        log_z = pooled_logs(log_weights)
        doubt = None
        if len(log_weights) < LEAST_POPULATIONS:
            doubt = f"only {len(log_weights)} populations finished"
        elif (effective := effective_runs(log_weights)) < 0.75 * len(log_weights):
            doubt = f"the {len(log_weights)} populations disagree on Z, and are worth only {effective:.3g}"
        elif log_z[0] < -1:  # the state of lowest energy alone gives 0
            doubt = "the populations reached their lowest energy too late"
        return Measurement(self.network, temperature, snapshot, log_weights, log_z, doubt)


class ByTempering(Method):
    """Parallel tempering, on a ladder that reaches infinite temperature.

    The ratio of Z between two rungs comes from reweighting both to the point halfway between them: the
    geometric bridge of Meng and Wong (1996).
    """

    title = "parallel tempering"
    run_name = "chain"
    runs = LANES
    spacing = TEMPERING_SPACING

    def measure(self) -> dict[float, Measurement]:
        temperatures = np.array([*self.steps[::-1], math.inf])
        tempering = Tempering(self.network, temperatures, self.runs, self.seed, self.backend, self.control)
        bits = self._draws(tempering)
        if bits.shape[1] < LEAST_DRAWS:
            return {}
        trips = tempering.round_trips / self.runs
        doubt = f"{trips:.2g} round trips a chain" if trips < 1 else None

        measurements = {}
        log_z = np.full(self.runs + 1, self.network.size * math.log(2))
        hotter = self._energies(bits[-1], self.steps[0])
        for rung in reversed(range(len(self.steps))):
            temperature = float(temperatures[rung])
            energies = self._energies(bits[rung], temperature)
            log_z = log_z + _log_ratio(energies, temperature, hotter, temperatures[rung + 1])
            hotter = energies
            if not doubt and Summary.of(reduced(energies.excess, temperature)).unmixed():
                doubt = f"the energy is unsettled at T = {temperature:.4g}"
            if temperature in self.wanted:
                measurements[temperature] = self._measurement(temperature, bits[rung], energies, log_z, doubt)
        return measurements

    def bytes(self) -> float:
        return self.replicas * (16 * len(self.wanted) + (len(self.steps) / 8 + 3) * self.network.size + 200)

    def _draws(self, tempering: Tempering) -> np.ndarray:
        """Packed states as [rung, draw, site, word]. The chains fill one word."""
        draws = self.replicas // self.runs
        burn_in = draws * self.sweeps // 4
        self.control.share_done = lambda: tempering.sweeps / (burn_in + draws * self.sweeps)
        tempering.burn_in(burn_in)
        tempering.reset_counts()
        bits = np.empty((len(tempering.bits), draws, *tempering.bits.shape[2:]), np.uint64)
        for draw in range(draws):
            tempering.run(self.sweeps)
            if self.control.stopped():
                return bits[:, :draw]
            bits[:, draw] = tempering.bits[:, 0]
        return bits

    def _energies(self, bits: np.ndarray, temperature: float) -> Energies:
        """As [chain, draw]."""
        lowest, excess = Energies.of(self.network, bits, len(bits) * self.runs, temperature)
        return Energies(lowest, excess.reshape(-1, self.runs).T)

    def _measurement(
        self, temperature: float, bits: np.ndarray, energies: Energies, log_z: np.ndarray, doubt: str | None
    ) -> Measurement:
        spins = unpack(bits, np.empty((len(bits) * self.runs, self.network.size), np.int8))
        snapshot = Snapshot.of(energies, spins.reshape(len(bits), self.runs, -1).swapaxes(0, 1))
        for name, values in ("magnetisation", snapshot.spin_sums), ("overlap", snapshot.agreements):
            if not doubt and Summary.of(values).unmixed():
                doubt = f"the {name} is unsettled"
        return Measurement(self.network, temperature, snapshot, np.zeros(self.runs), log_z, doubt)


def _log_ratio(cold: Energies, temperature: float, hot: Energies, hotter_temperature: float) -> np.ndarray:
    """By how much ln Z + lowest energy / T grows from the hot rung to the cold one, pooled and left out."""
    from scipy.special import logsumexp  # slow to import

    share = temperature / hotter_temperature
    half_step = (1 - share) / 2
    down = pooled_logs(logsumexp(-half_step * reduced(hot.excess, temperature), axis=1))
    up = pooled_logs(logsumexp(half_step * reduced(cold.excess, temperature), axis=1))
    return down - up + (share + half_step) * reduced(cold.lowest - hot.lowest, temperature)


METHODS: dict[str, type[Method]] = {"population": ByPopulations, "tempering": ByTempering}
