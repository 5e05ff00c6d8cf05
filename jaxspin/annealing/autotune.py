"""The pilot: a short run of fixed seed and size that finds the automatic schedule and the automatic rule.

It cools 64 replicas down a ladder of temperatures, and at each rung counts the spins that change within a
few sweeps. The schedule lingers where replicas remember their past and cooling stills the most spins.
Counts have no scale, so the temperatures follow the scale of the weights. It always runs on the Numba
engine, so both backends get the same schedule.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from .. import engines
from .._base.bitpack import evaluate
from .._base.random import random_spins, replica_keys
from ..engines import Dynamics, States, as_rows
from ..model.fixed_point import FixedPoint
from ..model.network import Network
from ..model.schedule import Schedule
from ..runtime.stopping import Control
from .batch import anneal_states

REPLICAS = 64  # one word of packed spins
SEED = 2**64  # beyond the seeds that are drawn
FULL_MEMORY = 0.5  # hotter rungs, with less, count for little
EVEN_SHARE = 0.02  # of the sweeps go to each factor e of temperature, for the few spins that counts overlook
FROZEN_SHARE = 0.002  # the ladder ends when no more of the spins can change
WIDEST_RUNG = math.log(4)  # a leap over an empty range counts as no more
KNOTS = 257  # temperatures that define the schedule
TRIAL_SWEEPS = 48  # for each rule
LONG_CHAIN = 32  # spins in a row that each have two couplings

_KEYS = replica_keys(SEED, 0, REPLICAS)
_findings: WeakKeyDictionary[Network, dict] = WeakKeyDictionary()  # so that a network is probed once


class Rung(NamedTuple):
    """What the pilot saw at one temperature of its ladder."""

    temperature: float  # in the network's integer units
    activity: float  # the mean number of spins that changed
    weighted_activity: float  # the same, with each spin counted by its typical field
    memory: float  # 0 if replicas came to differ from their past as much as from each other, 1 if frozen


class Pilot:
    """Finds the schedule and the rule for a run of `sweeps` sweeps.

    `spins` holds the states that it has reached, which are the answer if the run is stopped so early.
    """

    def __init__(self, network: Network, control: Control, sweeps: int) -> None:
        self.network = network
        self.control = control
        self.sweeps = min(sweeps, 4 * TRIAL_SWEEPS)
        self.findings = _findings.setdefault(network, {}).setdefault(self.sweeps, {})
        self.spins = np.empty((0, network.size), np.int8)

    def schedule(self) -> Schedule | None:
        """The automatic schedule, or None if the run was stopped first."""
        if "schedule" not in self.findings:
            rungs = self._ladder()
            if self.control.stopped():
                return None
            self.findings["schedule"] = Schedule.through(self.network.fixed.energy(_knots(rungs)))
        return self.findings["schedule"]

    def better_rule(self, order: str) -> str:
        """Metropolis if a short anneal on that schedule shows it to be better, and otherwise Glauber."""
        if order not in self.findings:
            sweeps = self.sweeps // (16 if order == "random" else 4)  # random order costs more
            if not sweeps or (order == "sequential" and has_long_chain(self.network.fixed.couplings)):
                return "glauber"
            gain = self._trial("glauber", order, sweeps) - self._trial("metropolis", order, sweeps)
            if self.control.stopped():
                return "glauber"
            self.findings[order] = "metropolis" if gain.mean() > 0 else "glauber"
        return self.findings[order]

    def _trial(self, rule: str, order: str, sweeps: int) -> np.ndarray:
        """The final energies of a short anneal with this rule, scaled so that their squares stay finite."""
        network = self.network
        schedule = self.findings["schedule"]
        spins = anneal_states(
            network, random_spins(_KEYS, network.size), _KEYS, schedule, sweeps, rule, self.control, order
        )
        return evaluate(network.energy_of_bits, spins) / (network.magnitude or 1)

    def _ladder(self) -> list[Rung]:
        """Cool from far above the typical field until the spins freeze, and record each rung on the way."""
        fixed = self.network.fixed
        size = self.network.size
        # A spin with a bias and no coupling needs no annealing: the closing descent sets it.
        counted = (np.diff(fixed.couplings.indptr) > 0) | fixed.factors.any(axis=0) | (fixed.bias == 0)
        counted |= not fixed.typical_fields[counted].any()
        weights = fixed.typical_fields[counted]
        self.spins = random_spins(_KEYS, size)
        temperature = 2 * weights.max() or 1.0
        rungs = list[Rung]()
        steepest = 0.0
        running = None
        states: States = self.spins
        sweep = 0
        least_share = FROZEN_SHARE
        while not self.control.stopped():
            fitting = self.network.at(float(fixed.energy(temperature)))
            if fitting is not running:
                loop = engines.loop_for("numba", Dynamics.sequential(fitting, "glauber"), REPLICAS)
                batch = states = loop.begin(states, _KEYS)
                running = fitting
            threshold = fitting.thresholds(fixed.energy(temperature))
            steps = size // loop.step
            words = []
            for sweeps in (2, 3) if self.sweeps >= 100 else (1, 1):  # to settle, and to watch
                batch.advance(np.full(sweeps * steps, threshold), sweep * steps)
                words.append(batch.bits()[0, :size, 0][counted])
                sweep += sweeps
            rungs.append(_rung(temperature, words[0], words[1], weights))
            if len(rungs) > 1:
                stilled = (rungs[-2].activity - rungs[-1].activity) / math.log(
                    rungs[-2].temperature / temperature
                )
                steepest = max(steepest, stilled)
                if stilled <= 0.03 * steepest:  # a lull: go on only if finer scales remain, and leap to them
                    gap, share = _soft_gaps(self.network, batch.spins()[:8], counted, temperature)
                    if 0 < gap < temperature / 100:  # costs beneath a penalty, which may leave few spins free
                        least_share = min(least_share, share / 20)
                    if share <= least_share:
                        break
                    temperature = min(temperature, 4 * gap)
            temperature *= 0.8 if rungs[-1].memory > 0.1 else 0.6
        self.spins = as_rows(states, _KEYS, size)
        return rungs


def _rung(temperature: float, before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> Rung:
    """Measure a rung, by comparing each replica's later spins with its earlier ones and with another's."""
    changed = np.bitwise_count(before ^ after)
    apart = np.bitwise_count(before ^ (after << 1 | after >> 63))
    moved = (changed * weights).sum()
    spread = (apart * weights).sum()
    return Rung(temperature, changed.sum() / REPLICAS, moved / REPLICAS, 1 - moved / spread if spread else 0)


def _knots(rungs: list[Rung]) -> np.ndarray:
    """Turn the rungs into a schedule: temperatures at equal steps of time, down to well below the last."""
    bottom = rungs[-1]._replace(temperature=rungs[-1].temperature / 4)
    temperatures, *activities, memory = np.array([*rungs, bottom]).T
    logs = np.log(temperatures)
    memory = np.maximum.accumulate(memory.clip(0)) / max(memory.max(), 1e-9)
    widths = np.minimum(-np.diff(logs), WIDEST_RUNG)
    stilled = np.abs(np.diff(np.minimum.accumulate(activities, axis=1))) / widths
    useful = widths * np.sqrt(stilled) * np.minimum(1, (memory[:-1] + memory[1:]) / 2 / FULL_MEMORY) ** 2
    # Both counts weigh the same, so that neither many light spins nor few heavy ones prevail.
    useful = sum(shares / (shares.sum() or 1) for shares in useful)
    even = min(EVEN_SHARE * widths.sum(), 0.4)
    time = np.cumsum([0, *(even * widths / widths.sum() + (1 - even) * useful / 2)])
    return np.exp(np.interp(np.linspace(0, time[-1], KNOTS), time, logs))


def _soft_gaps(
    network: Network, spins: np.ndarray, counted: np.ndarray, temperature: float
) -> tuple[float, float]:
    """The largest |ΔE| that this temperature still blurs, and the share of the spins that have such a gap.

    Both are in the units of `network.fixed`. One tiny coupling softens two spins among many, and those are
    left to the closing descent.
    """
    first = network.fixed
    few = min(2, counted.sum() // 5)
    for form in network.forms:
        gaps = _gaps(form, spins) * (form.scale / first.scale * first.resolution / form.resolution)
        soft = (
            counted
            & (gaps > 0)
            & (gaps < 3 * min(temperature, form.hottest / first.scale * first.resolution))
        )
        tiny = soft & (gaps < temperature / 100)
        if tiny.any(axis=0).sum() <= few:
            soft ^= tiny
        if soft.any(axis=0).sum() > few:
            return gaps[soft].max(), soft[:, counted].mean()
    return 0, 0


def _gaps(network: FixedPoint, spins: np.ndarray) -> np.ndarray:
    """|ΔE| of each flip, in the network's units; 0 where rounding could explain it."""
    stability = (spins * ((network.couplings @ spins.T).T + network.bias)).astype(float)
    for strength, factor, overlap in zip(
        network.strengths, network.factors, network.overlaps(spins).T, strict=True
    ):
        stability += (spins * overlap[:, None] - factor) * (factor * strength)
    gaps = 2 * np.abs(stability)
    rounding = 2 * (np.diff(network.couplings.indptr) + 1) + 1e-14 * network.reaches
    return gaps if network.exact else np.where(gaps > rounding, gaps, 0)


def has_long_chain(couplings: sparse.csr_array) -> bool:
    """Whether the network holds a long chain of spins.

    Sequential Metropolis never removes a chain's domain walls, and a total energy can hide that.
    """
    links = np.flatnonzero(np.diff(couplings.indptr) == 2)
    if len(links) < LONG_CHAIN:
        return False
    from scipy.sparse.csgraph import connected_components  # slow to import

    return bool(
        np.bincount(connected_components(couplings[links][:, links], directed=False)[1]).max() >= LONG_CHAIN
    )
