"""Annealing with selection: as a batch of replicas cools, the better ones overwrite the worse.

Independent replicas gain from luck only once, when the best is picked at the end. Here every *tournament*
passes the luck of that moment on to the rest of the run, so a spin glass needs several times fewer sweeps.
The replicas are no longer independent, and give no statistics. In a round, each thread anneals a batch.
"""

import math
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from .. import engines
from .._base.jit import kernel
from .._base.random import replica_keys
from ..annealing.batch import FORWARD_DESCENT, BatchRun, Stage, descend, stages
from ..engines import Dynamics
from ..model.schedule import Timeline
from .search import FEWEST_SWEEPS, GROWTH, MARGIN, MOST_SPINS_AT_ONCE, Search

METHOD = "annealing with selection"

_LENGTHENING = 2.5  # from one round to the next
_BATCHES = (512, 64)  # replicas, which fill whole words
_ENOUGH_SWEEPS = 800  # that the time limit must allow a batch. With fewer, one plain round does as well
_TOURNAMENTS = 24  # at least, while longer runs do better. Each can double the copies of a replica
_FEWEST_TOURNAMENTS = 8  # once they do not
_PAUSE_EVERY = 8  # sweeps at least, since a pause for tournaments must score every replica
_FEWEST_PAUSES = 8
_DONORS = 4  # of a run, for cluster moves. Its replicas are much alike


class Selection:
    """Rounds of growing length, and restarts once longer rounds gain nothing."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.replicas = next((size for size in _BATCHES if _suits(search, size)), 0)
        self._seconds: dict[int, float] = defaultdict(float)  # by the length of the rounds
        self._lowest = math.inf  # energy
        self._unbeaten = FEWEST_SWEEPS  # the shortest length that has reached it
        self._longest = FEWEST_SWEEPS
        self._seconds_a_sweep = _pace(search, self.replicas)
        self._pause_every = _PAUSE_EVERY

    @property
    def seconds(self) -> float:
        """The time of all its rounds."""
        return sum(self._seconds.values())

    @property
    def promising(self) -> bool:
        """False where independent replicas serve better: as restarts, or for cluster moves."""
        search = self.search
        if search.method.startswith(METHOD):
            return True
        if search.method == "annealing":
            short = search.lengths.short_winner()
            return not short or GROWTH**2 * short > search.last_round.settings["sweeps"]  # which may be luck
        best = search.problem.network.energy(search.state)
        return bool(search.lengths.lowest - self._lowest > self._lowest - best)

    def next_round(self, last: bool = False) -> bool:
        """One round, or False if none fits. The `last` rounds may take all the time that is left."""
        search = self.search
        control = search.control
        sweeps = self._next_length(search.time_left(until=1) * (1 if last else 0.25), last)
        if not (sweeps and self.replicas and search.last_round.backend == "numba"):
            return False
        began = control.used()
        energies: list[float] = []
        seeds = [search.new_seed() for _ in range(control.threads)]
        course = self._course(sweeps)
        control.share(lambda seed: energies.append(self._anneal(*course, seed)), seeds)
        self._note(sweeps, min(energies, default=math.inf), control.used() - began)
        return True

    def _next_length(self, seconds: float, last: bool) -> int:
        """The sweeps of the next round, or 0 if none is worth this much time.

        A longer run may only fall more surely into the same wide valley. So where the longer ones have not
        beaten a length, restarts get twice their time. They take the next length, since that one had luck.
        """
        affordable = min(int(MARGIN * seconds / (self._seconds_a_sweep or math.inf)), 2**31)
        longer = int(_LENGTHENING * self._longest)
        restart = min(int(_LENGTHENING * self._unbeaten), self._longest)
        owed = self._seconds[restart] < 2 * self._seconds[self._longest]
        if affordable < longer or (owed and restart < self._longest):
            return next((n for n in (restart, self._unbeaten) if FEWEST_SWEEPS < n <= affordable), 0)
        return affordable if last and affordable < (1 + _LENGTHENING) * longer else longer

    def _note(self, sweeps: int, energy: float, seconds: float) -> None:
        """Take in a round: its lowest energy, and its time."""
        self._seconds[sweeps] += seconds
        if sweeps >= self._longest:
            self._longest = sweeps
            self._seconds_a_sweep = seconds / sweeps
        self._lowest, self._unbeaten = min((self._lowest, self._unbeaten), (energy, sweeps))

    def _course(self, sweeps: int) -> tuple[Timeline, list[Stage]]:
        """A run of this length, on the schedule and by the rule of the plain rounds."""
        network = self.search.problem.network
        plain = self.search.last_round
        assert plain.schedule is not None
        timeline = Timeline(plain.schedule, sweeps * network.size, network.size)
        dynamics = Dynamics.sequential(network.fixed, plain.settings["rule"])
        loop_for = partial(engines.loop_for, "numba", replicas=self.replicas)
        return timeline, stages(network, dynamics, timeline, loop_for)

    def _anneal(self, timeline: Timeline, whole: list[Stage], seed: int) -> float:
        """Run one batch, offer its best states to the search, and return its lowest energy."""
        search = self.search
        network = search.problem.network
        batch = BatchRun(network, timeline, search.control, None, replica_keys(seed, 0, self.replicas))
        descent = Stage(whole[-1].loop, 0, FORWARD_DESCENT * network.size, descent=True)
        finished = self._cool(batch, whole, np.random.default_rng(seed)) and batch.run([descent])
        if search.control.reason in ("target", "optimum"):
            return math.inf
        energies = batch.energies()
        best = batch.spins()[np.argsort(energies)[:_DONORS]]
        search.offer(best if finished else descend(network, best[:1]), METHOD)  # it may have been nearly done
        search.improve_by_clusters(best, METHOD)
        return float(energies.min())

    def _cool(self, batch: BatchRun, whole: list[Stage], random: np.random.Generator) -> bool:
        """Follow the schedule, with evenly spaced pauses for tournaments. False if it was stopped."""
        clock = batch.control.used
        sweeps = batch.timeline.updates // batch.network.size
        tournaments = self._tournaments(sweeps, random)
        pauses = min(tournaments, max(_FEWEST_PAUSES, sweeps // self._pause_every))
        began = clock()
        sweeping = 1e-6  # seconds
        for start, stop in pairwise(batch.network.size * (sweeps * k // pauses) for k in range(pauses + 1)):
            if start:
                batch.resample(winners(batch.energies(), math.ceil(tournaments / pauses), random))
            sweeping -= clock()
            if not batch.run(_between(whole, start, stop)):
                return False
            sweeping += clock()
        sweeps_a_pause = (clock() - began - sweeping) / pauses / (sweeping / sweeps)
        self._pause_every = max(_PAUSE_EVERY, int(3 * sweeps_a_pause))  # a quarter of the time at most
        return True

    def _tournaments(self, sweeps: int, random: np.random.Generator) -> int:
        """Many lower the energy of a large network. Few keep rare valleys alive, which ends a standstill."""
        most = max(_TOURNAMENTS, 2 * math.sqrt(sweeps))
        at_a_standstill = self._unbeaten < self._longest
        return round(most * (_FEWEST_TOURNAMENTS / most) ** (random.random() if at_a_standstill else 0))


def _pace(search: Search, replicas: int) -> float:
    """Rough seconds for a sweep of a batch, before one has run."""
    return search.seconds_a_sweep if replicas == search.batch else search.estimate(replicas)


def _suits(search: Search, replicas: int) -> bool:
    """Whether time and memory allow batches of this size, and their loop gains from more than one word."""
    return (
        0 < _ENOUGH_SWEEPS * _pace(search, replicas) < search.control.time_limit
        and replicas * search.control.threads * search.problem.size < MOST_SPINS_AT_ONCE
        and (
            replicas <= max(search.batch, 64)
            or search.estimate(replicas) < replicas / 64 * search.estimate(64)
        )
    )


def _between(whole: list[Stage], start: int, stop: int) -> list[Stage]:
    """The part of a run that lies between two updates."""
    return [
        Stage(stage.loop, max(stage.start, start), min(stage.stop, stop))
        for stage in whole
        if stage.start < stop and start < stage.stop
    ]


def winners(energies: np.ndarray, tournaments: int, random: np.random.Generator) -> np.ndarray:
    """For each replica, the one whose state it takes.

    In a tournament each replica meets a rival, and takes its state if that is lower. All rivals are the same
    random number of words and of lanes away, so that packed states can be copied a word at a time.
    """
    parents = np.arange(len(energies))
    _compete(energies.astype(float), random.integers(1, len(energies), tournaments), parents, parents.copy())
    return parents


@kernel
def _compete(energies: np.ndarray, distances: np.ndarray, parents: np.ndarray, before: np.ndarray) -> None:
    """Hold a tournament for each distance. `before` is working space."""
    count = len(parents)
    for distance in distances:
        for replica in range(count):
            before[replica] = parents[replica]
        for replica in range(count):
            rival = before[(replica // 64 + distance // 64) * 64 % count + (replica + distance) % 64]
            parents[replica] = rival if energies[rival] < energies[before[replica]] else before[replica]
