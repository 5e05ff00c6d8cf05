"""What the methods of `solve` share: the clock, the best state so far, and rounds of annealing."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..annealing.execution import execute
from ..annealing.salvage import rough_schedule
from ..annealing.settings import Settings
from ..engines import Dynamics, numba
from ..problems import Problem
from ..results.result import Result, Scored
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from . import clusters

FIRST_SWEEPS = 16
GROWTH = 4  # from one round to the next
MARGIN = 0.85  # of the time left that a round is planned to take
ENOUGH_SWEEPS = 300  # a round that cannot have as many gives up replicas instead
PILOT_SWEEPS = 600  # in all, of 64 replicas
TIME_FOR_A_PROOF = 1.0  # seconds


class Search:
    """After `begin`, methods `offer` states until the control stops them."""

    last_round: Result  # the longest that finished, or else the first
    seconds_a_sweep: float  # in that round

    def __init__(self, problem: Problem, control: Control, target: Any, seed: int, backend: str) -> None:
        self.problem, self.control, self.backend = problem, control, backend
        self.state, self.method = np.empty(0, np.int8), ""  # the best so far, as ±1
        self.value: Any = None
        self.target = target
        self._may_prove = True
        self._random, self._lock = np.random.default_rng(seed), threading.Lock()
        self._tell: Callable[[np.ndarray, str], None] = lambda state, method: None

    def within(self, problem: Problem, tell: Callable[[np.ndarray, str], None], exact: bool) -> "Search":
        """A search of an equivalent problem on the same clock, which tells of each improvement.

        Its optimum counts as a proof only if the two are `exact`ly equivalent.
        """
        search = Search(problem, self.control, None, self.new_seed(), self.backend)
        search._tell = tell
        search._may_prove = exact
        return search

    def begin(self) -> None:
        """Get a first answer and the pace of annealing, and look for a proof."""
        self._keep(self._round(FIRST_SWEEPS))
        affordable = self.problem.size <= 16 or self.control.time_limit >= TIME_FOR_A_PROOF
        if affordable and not self.control.stopped() and self.problem.optimal_state is not None:
            self.proven(self.problem.optimal_state, "exact search")

    def offer(self, states: np.ndarray, method: str) -> None:
        """Keep the best valid row if it beats the best so far. Positive entries are spin +1."""
        problem, scored = self.problem, Scored.of(self.problem, states)
        if not scored.valid.any():
            return
        best = scored.part(slice(leader := scored.leader(problem), leader + 1))
        with self._lock:
            known = self.state[None], np.array([self.value])
            if self.value is None or problem.compare.better(best.states, best.values, *known)[0]:
                self.state = np.where(best.states[0] > 0, 1, -1).astype(np.int8)
                self.value, self.method = best.values.item(), method
                self._tell(self.state, method)
                self._stop_at_a_goal()

    def proven(self, state: np.ndarray, method: str) -> None:
        """End the search with a state that is known to be optimal."""
        self.offer(state[None], method)
        if self._may_prove:
            self.control.reason = self.control.reason or "optimum"

    def time_left(self, until: float) -> float:
        """Seconds before this share of the time limit; none once the search has stopped."""
        return (
            0 if self.control.stopped() else max(0, until * self.control.time_limit - self.control.elapsed())
        )

    def new_seed(self) -> int:
        """For one run within the search."""
        return int(self._random.integers(2**53))

    def anneal(self, until: float) -> None:
        """Ever longer rounds, and then as long a one as fits before this share of the time limit."""
        while (
            affordable := min(int(MARGIN * self.time_left(until) / self.seconds_a_sweep), 2**31)
        ) >= FIRST_SWEEPS:
            longest = self.last_round.settings["sweeps"]
            final = longest >= ENOUGH_SWEEPS and affordable < 2 * GROWTH * longest
            result = self._round(affordable if final else min(GROWTH * longest, affordable))
            if not result.stopped and result.settings["sweeps"] >= longest:
                self._keep(result)

    def _keep(self, result: Result) -> None:
        self.last_round, self.seconds_a_sweep = (
            result,
            max(result.timings["run"], 1e-6) / result.settings["sweeps"],
        )

    def _stop_at_a_goal(self) -> None:
        if self.value == self.problem.bound:
            self.control.reason = self.control.reason or "optimum"
        best = self.state[None], np.array([self.value])
        if self.target is not None and not self.problem.compare.misses(*best, self.target)[0]:
            self.control.reason = self.control.reason or "target"

    def _round(self, sweeps: int) -> Result:
        """One independent anneal, followed by cluster moves on the best state."""
        problem = self.problem
        settings = Settings.checked(
            problem, sweeps=sweeps, seed=self.new_seed(), backend=self.backend, **self._plan
        )
        result = execute(problem, settings, Call(settings.seed, self.control))
        self.offer(result.best_state[None], "annealing")
        fixed = problem.network.forms[-1]
        if fixed.rank or not problem.size or fixed.degree > clusters.DENSEST:
            return result
        donors = result.states[np.argsort(result.energies)[: 2 * sweeps]]  # never the larger part of the work
        state, some = self.state, max(1, 2**22 // (fixed.couplings.nnz + fixed.size))
        for first in range(0, len(donors), some):
            if self.control.stopped():
                break
            state = clusters.improve(
                fixed, state, np.where(donors[first : first + some] > 0, 1, -1).astype(np.int8)
            )
        self.offer(state[None], "annealing with cluster moves")
        return result

    @cached_property
    def _plan(self) -> dict[str, Any]:
        """A batch for each thread, as wide as the loops run cheaply and as the time limit can afford."""
        fixed, threads, time_limit = self.problem.network.fixed, self.control.threads, self.control.time_limit
        if not fixed.size:
            return {"replicas": 1}
        dynamics = Dynamics.sequential(fixed, "glauber")
        seconds = {width: 1e-9 * fixed.size * numba.least_cost(dynamics, width) for width in (512, 64, 8, 1)}
        plan: dict[str, Any] = {"replicas": threads}
        for width, narrower in (8, 1), (64, 8), (512, 64):
            cheap = seconds[width] < 4 * seconds[narrower] or 10**5 * seconds[width] < time_limit
            if cheap and ENOUGH_SWEEPS * seconds[width] < time_limit and width * threads * fixed.size < 2**29:
                plan["replicas"] = width * threads
        if PILOT_SWEEPS * seconds[64] > 0.2 * time_limit:
            plan["schedule"] = rough_schedule(self.problem.network)
        return plan
