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
from ..engines import Dynamics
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
KNOTS = 257
TRIAL_SWEEPS = 48  # for each rule
LONG_CHAIN = 32  # spins

_KEYS = replica_keys(SEED, 0, REPLICAS)
_findings: WeakKeyDictionary[Network, dict] = WeakKeyDictionary()


class Rung(NamedTuple):
    temperature: float  # in the network's integer units
    activity: float  # the mean number of spins that changed
    weighted_activity: float  # the same, with each spin counted by its typical field
    memory: float  # 0 if replicas came to differ from their past as much as from each other, 1 if frozen


class Pilot:
    """Scouts ahead of a run of `sweeps` sweeps. `spins` holds how far it got, in case the run is stopped."""

    def __init__(self, network: Network, control: Control, sweeps: int) -> None:
        self.network, self.control = network, control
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
            if not sweeps or (order == "sequential" and _has_long_chain(self.network.fixed.couplings)):
                return "glauber"
            gain = self._trial("glauber", order, sweeps) - self._trial("metropolis", order, sweeps)
            if self.control.stopped():
                return "glauber"
            self.findings[order] = "metropolis" if gain.mean() > 0 else "glauber"
        return self.findings[order]

    def _trial(self, rule: str, order: str, sweeps: int) -> np.ndarray:
        """Final energies, on a scale whose squares stay finite."""
        network, schedule = self.network, self.findings["schedule"]
        spins = anneal_states(
            network, random_spins(_KEYS, network.size), _KEYS, schedule, sweeps, rule, self.control, order
        )
        return evaluate(network.energy_of_bits, spins) / (network.magnitude or 1)

    def _ladder(self) -> list[Rung]:
        fixed, size = self.network.fixed, self.network.size
        # A spin with a bias and no coupling needs no annealing: the closing descent sets it.
        counted = (np.diff(fixed.couplings.indptr) > 0) | fixed.factors.any(axis=0) | (fixed.bias == 0)
        counted |= not fixed.typical_fields[counted].any()
        weights, self.spins = fixed.typical_fields[counted], random_spins(_KEYS, size)
        temperature, rungs, steepest = 2 * weights.max() or 1.0, list[Rung](), 0.0
        running, sweep, least_share = None, 0, FROZEN_SHARE
        while not self.control.stopped():
            fitting = self.network.at(float(fixed.energy(temperature)))
            if fitting is not running:
                loop = engines.loop_for("numba", Dynamics.sequential(fitting, "glauber"), REPLICAS)
                running, batch = fitting, loop.start(self.spins, _KEYS)
            threshold, steps, words = fitting.thresholds(fixed.energy(temperature)), size // loop.step, []
            for sweeps in (2, 3) if self.sweeps >= 100 else (1, 1):  # to settle, and to watch
                batch.advance(np.full(sweeps * steps, threshold), sweep * steps)
                words.append(batch.bits()[0, :size, 0][counted])
                sweep += sweeps
            rungs.append(_rung(temperature, words[0], words[1], weights))
            self.spins = batch.spins()
            if len(rungs) > 1:
                stilled = (rungs[-2].activity - rungs[-1].activity) / math.log(
                    rungs[-2].temperature / temperature
                )
                steepest = max(steepest, stilled)
                if stilled <= 0.03 * steepest:  # a lull: go on only if finer scales remain, and leap to them
                    gap, share = _soft_gaps(self.network, self.spins[:8], counted, temperature)
                    if 0 < gap < temperature / 100:  # costs beneath a penalty, which may leave few spins free
                        least_share = min(least_share, share / 20)
                    if share <= least_share:
                        break
                    temperature = min(temperature, 4 * gap)
            temperature *= 0.8 if rungs[-1].memory > 0.1 else 0.6
        return rungs


def _rung(temperature: float, before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> Rung:
    """Compare each replica's later spins with its own earlier ones, and with those of the next replica."""
    changed, apart = np.bitwise_count(before ^ after), np.bitwise_count(before ^ (after << 1 | after >> 63))
    moved, spread = (changed * weights).sum(), (apart * weights).sum()
    return Rung(temperature, changed.sum() / REPLICAS, moved / REPLICAS, 1 - moved / spread if spread else 0)


def _knots(rungs: list[Rung]) -> np.ndarray:
    """Temperatures at equal steps of time, from the top rung to well below the last."""
    bottom = rungs[-1]._replace(temperature=rungs[-1].temperature / 4)
    temperatures, *activities, memory = np.array([*rungs, bottom]).T
    logs, memory = np.log(temperatures), np.maximum.accumulate(memory.clip(0)) / max(memory.max(), 1e-9)
    widths = np.minimum(-np.diff(logs), WIDEST_RUNG)
    stilled = np.abs(np.diff(np.minimum.accumulate(activities, axis=1))) / widths
    useful = widths * np.sqrt(stilled) * np.minimum(1, (memory[:-1] + memory[1:]) / 2 / FULL_MEMORY) ** 2
    useful = sum(
        shares / (shares.sum() or 1) for shares in useful
    )  # neither many light spins nor few heavy ones prevail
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


def _has_long_chain(couplings: sparse.csr_array) -> bool:
    """Sequential Metropolis never removes a chain's domain walls, and a total energy can hide that."""
    links = np.flatnonzero(np.diff(couplings.indptr) == 2)
    if len(links) < LONG_CHAIN:
        return False
    from scipy.sparse.csgraph import connected_components  # slow to import

    return bool(
        np.bincount(connected_components(couplings[links][:, links], directed=False)[1]).max() >= LONG_CHAIN
    )
