"""What the methods of `solve` share: the clock, the best state so far, and rounds of annealing."""

import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from ..annealing.execution import execute
from ..annealing.salvage import rough_schedule
from ..annealing.settings import Settings
from ..engines import Dynamics, numba
from ..model.schedule import Schedule
from ..problems import Problem
from ..problems.base import ENUMERATION_LIMIT
from ..results.result import Result, Scored
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from . import clusters
from .lengths import Lengths

FEWEST_SWEEPS = 16
GROWTH = 4  # from one round to the next
MARGIN = 0.85  # of the time left that a round is planned to take
ENOUGH_SWEEPS = 300  # a round that cannot have as many gives up replicas instead
PILOT_SWEEPS = 600  # in all, of 64 replicas
PILOTS_A_ROUND = 8  # a round that takes as long as so many pilots gets one of its own
MOST_SPINS_AT_ONCE = 2**29  # in the batches of all threads
TIME_FOR_A_PROOF = 1.0  # seconds
REHEATS = (0.8, 0.6, 0.4)  # how far along the schedule an anneal from a given state begins

_BRIEF = 0.01  # seconds: the set-up of a round takes a good part of this
_LONGEST_RESTARTS = 0.5  # seconds, of one round
_MOST_SPINS = 2**25  # in all replicas of a round of restarts
_FOR_A_GLASS = np.append(np.linspace(0.8, 0.08, 15), 0)  # temperatures, as shares of the typical field

Listener = Callable[[np.ndarray, str], None]


class Search:
    """After `begin`, methods `offer` states until the control stops them."""

    last_round: Result  # the longest that finished, or else the first
    seconds_a_sweep: float  # in that round

    def __init__(
        self,
        problem: Problem,
        control: Control,
        target: float | None,
        seed: int,
        backend: str,
        clamp: dict[Hashable, int] | None = None,
    ) -> None:
        self.problem = problem
        self.control = control
        self.target = target
        self.backend = backend
        self.clamp = clamp  # only `anneal` and `reheat` keep to it
        self.state = np.empty(0, np.int8)  # the best so far, as ±1
        self.value: Any = None
        self.method = ""
        self.lengths = Lengths()
        self._may_prove = True
        self._random = np.random.default_rng(seed)
        self._lock = threading.Lock()
        self._tell: Listener = lambda state, method: None

    def within(self, problem: Problem, tell: Listener, exact: bool) -> "Search":
        """A search of an equivalent problem on the same clock, which tells of each improvement.

        Its optimum counts as a proof only if the two are `exact`ly equivalent.
        """
        search = Search(problem, self.control, None, self.new_seed(), self.backend)
        search._tell = tell
        search._may_prove = exact and self._may_prove
        return search

    def begin(self) -> None:
        """Get a first answer and the pace of annealing, and look for a proof."""
        if hasattr(self, "last_round"):
            return
        sweeps = GROWTH * FEWEST_SWEEPS
        seconds = sweeps * self.estimate(self.batch)
        if seconds > min(_BRIEF, self.time_left(0.1)) or self._is_a_uniform_glass:  # which needs no pilot
            sweeps = FEWEST_SWEEPS
        # In a brief round, further threads would mostly wait for Python.
        self._keep(self._round(sweeps, self.batch if seconds < _BRIEF else self.replicas))
        affordable = self.problem.size <= 16 or self.control.time_limit >= TIME_FOR_A_PROOF
        wanted = affordable and not self.clamp and not self.control.stopped()
        # A larger problem may know a planted optimum, which a search must find for itself.
        if wanted and self.problem.size <= ENUMERATION_LIMIT and self.problem.optimal_state is not None:
            self.proven(self.problem.optimal_state, "exact search")

    def offer(self, states: np.ndarray, method: str) -> None:
        """Keep the best valid row if it beats the best so far. Positive entries are spin +1."""
        problem = self.problem
        scored = Scored.of(problem, states)
        if not scored.valid.any():
            return
        leader = scored.leader(problem)
        best = scored.part(slice(leader, leader + 1))
        with self._lock:
            known = self.state[None], np.array([self.value])
            if self.value is None or problem.compare.better(best.states, best.values, *known)[0]:
                self.state = np.where(best.states[0] > 0, 1, -1).astype(np.int8)
                self.value = best.values.item()
                self.method = method
                self._tell(self.state, method)
                self._stop_at_a_goal()

    def proven(self, state: np.ndarray, method: str) -> None:
        """End the search with a state that is known to be optimal."""
        self.offer(state[None], method)
        if self._may_prove:
            self.control.reason = self.control.reason or "optimum"

    def time_left(self, until: float) -> float:
        """Seconds before this share of the time limit; none once the search has stopped."""
        return 0 if self.control.stopped() else max(0, until * self.control.time_limit - self.control.used())

    def new_seed(self) -> int:
        """For one run within the search."""
        return int(self._random.integers(2**53))

    def anneal(self, until: float) -> None:
        """Ever longer rounds, and then as long a one as fits before this share of the time limit.

        While a shorter length does better in the same time, most of the time goes to restarts of that.
        """
        while self.next_round(until):
            pass

    def next_round(self, until: float) -> bool:
        """One round of `anneal`. False if there is no time for it."""
        left = self.time_left(until)
        longest = self.last_round.settings["sweeps"]
        affordable = min(int(MARGIN * left / self.seconds_a_sweep), 2**31)
        if not left:
            return False
        if owed := self.lengths.owed():
            self._restart(owed[0], min(owed[1], left))
        elif (winner := self.lengths.short_winner()) and affordable < GROWTH**2 * longest:
            self._restart(winner, left)  # a longer round would take too much of the rest
        elif affordable < FEWEST_SWEEPS:
            return False
        else:
            final = longest >= ENOUGH_SWEEPS and affordable < 2 * GROWTH * longest
            result = self._round(affordable if final else min(GROWTH * longest, affordable))
            if not result.stopped and result.settings["sweeps"] >= longest:
                self._keep(result)
        return True

    def reheat(self, until: float) -> None:
        """Anneal the best state again through the colder part of the schedule, at ever greater length."""
        if self.last_round.schedule is None:
            return
        temperatures = self.last_round.schedule.temperatures(101)
        sweeps = FEWEST_SWEEPS
        while sweeps * self.seconds_a_sweep * len(REHEATS) < self.time_left(until):
            for share in REHEATS:
                schedule = Schedule.through([*temperatures[round(100 * share) :], 0])
                result = self._run(sweeps, self.replicas, schedule=schedule, initial=self.state)
                self.offer(result.best_state[None], "reheating")
                self._take_clusters_of(result, "reheating")
            sweeps *= GROWTH

    def _restart(self, sweeps: int, seconds: float) -> None:
        """A round of many short anneals, which takes no longer than about so many seconds."""
        seconds = min(seconds, _LONGEST_RESTARTS)
        replicas = min(seconds / self.lengths.seconds_a_replica(sweeps), _MOST_SPINS / self.problem.size)
        self._round(sweeps, self.replicas * max(1, int(replicas / self.replicas)))

    def _keep(self, result: Result) -> None:
        """Make a round the one that gives the statistics and the pace."""
        self.last_round = result
        self.seconds_a_sweep = max(result.timings["run"], 1e-6) / result.settings["sweeps"]

    def _stop_at_a_goal(self) -> None:
        if self._may_prove and self.value == self.problem.bound:
            self.control.reason = self.control.reason or "optimum"
        best = self.state[None], np.array([self.value])
        if self.target is not None and not self.problem.compare.misses(*best, self.target)[0]:
            self.control.reason = self.control.reason or "target"

    def _round(self, sweeps: int, replicas: int | None = None) -> Result:
        """One anneal of independent replicas, followed by cluster moves on the best state."""
        result = self._run(sweeps, replicas or self.replicas, **self._cooling(sweeps))
        self.offer(result.best_state[None], "annealing")
        if not self.control.stopped():
            self.lengths.note(sweeps, result.energies[result.valid], result.timings["run"])
            self._take_clusters_of(result, "annealing")
        return result

    def _run(self, sweeps: int, replicas: int, **given: Any) -> Result:
        settings = Settings.checked(
            self.problem,
            replicas=replicas,
            sweeps=sweeps,
            clamp=self.clamp,
            seed=self.new_seed(),
            backend=self.backend,
            **given,
        )
        return execute(self.problem, settings, Call(settings.seed, self.control))

    def _cooling(self, sweeps: int) -> dict[str, Any]:
        """The schedule and rule for a round: automatic, unless their pilot would cost more than it gains."""
        pilot = PILOT_SWEEPS * self.estimate(64)
        if pilot > 0.2 * self.control.time_limit:
            return {"schedule": rough_schedule(self.problem.network)}
        brief = sweeps * self.estimate(self.batch) < PILOTS_A_ROUND * pilot
        if brief and self._is_a_uniform_glass:
            return {"schedule": rough_schedule(self.problem.network, _FOR_A_GLASS), "rule": "metropolis"}
        return {}

    def improve_by_clusters(self, donors: np.ndarray, method: str) -> None:
        """Give the best state the better clusters of some other states."""
        if not self._allows_cluster_moves:
            return
        fixed = self.problem.network.forms[-1]
        at_once = max(1, 2**22 // (fixed.couplings.nnz + fixed.size))
        state = self.state
        for first in range(0, len(donors), at_once):
            if self.control.stopped():
                break
            spins = (donors[first : first + at_once] > 0).view(np.int8) * np.int8(2) - np.int8(1)
            state = clusters.improve(fixed, state, spins)
        self.offer(state[None], f"{method} with cluster moves")

    def _take_clusters_of(self, result: Result, method: str) -> None:
        """The same from a round's best replicas: so few that this is never the larger part of its work."""
        if self._allows_cluster_moves:
            best = np.argsort(result.energies)[: 2 * result.settings["sweeps"]]
            self.improve_by_clusters(result.states[best], method)

    @property
    def _allows_cluster_moves(self) -> bool:
        fixed = self.problem.network.forms[-1]
        return not (fixed.rank or not fixed.size or fixed.degree > clusters.DENSEST or self.clamp)

    @cached_property
    def _is_a_uniform_glass(self) -> bool:
        """Whether all spins have several couplings and fields of like size, as the rough schedule assumes."""
        fixed = self.problem.network.fixed
        if fixed.rank or not fixed.size or fixed.bias.any() or np.diff(fixed.couplings.indptr).min() < 3:
            return False
        weights = np.abs(fixed.couplings.data)
        return bool(weights.max() <= 8 * weights.mean() and np.ptp(np.log(fixed.typical_fields)) < 2)

    @property
    def replicas(self) -> int:
        """A batch for each thread."""
        return self.batch * self.control.threads if self.problem.size else 1

    @cached_property
    def batch(self) -> int:
        """The replicas of one thread: as many as the loops run cheaply and as the time limit can afford."""
        threads = self.control.threads
        time_limit = self.control.time_limit
        if not self.problem.size:
            return 1
        replicas = 1
        for width, narrower in (8, 1), (64, 8), (512, 64):
            seconds = self.estimate(width)
            cheap = seconds < 4 * self.estimate(narrower) or 10**5 * seconds < time_limit
            if (
                cheap
                and ENOUGH_SWEEPS * seconds < time_limit
                and width * threads * self.problem.size < MOST_SPINS_AT_ONCE
            ):
                replicas = width
        return replicas

    def estimate(self, width: int) -> float:
        """Rough seconds for one sweep of a batch of so many replicas."""
        size = self.problem.size
        return 1e-9 * size * numba.least_cost(self._dynamics, max(width, 1)) if size else 0

    @cached_property
    def _dynamics(self) -> Dynamics:
        return Dynamics.sequential(self.problem.network.fixed, "glauber")
