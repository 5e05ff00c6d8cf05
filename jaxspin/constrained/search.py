"""The search for `solve`: a race between ways of annealing, in rounds of doubling length.

No one range of temperatures, or pace of the weights, suits every problem. The first, short rounds try many,
and the later ones keep only those whose replicas ranked best. Each round also restarts the shortest anneal
that has reached the best value, and reheats the best state.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._base import checks
from .._base.random import SWEEP_LIMIT, replica_keys
from ..model.schedule import Schedule
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from . import pilot
from .dynamics import ModelDynamics, Style, dynamics_for
from .models.base import Model
from .models.comparison import Number
from .replicas import Recipe, run_replica
from .result import ConstrainedResult, scored
from .starts import Starts, check_backend

_PILOT_SHARE = 0.03  # of the time limit
_DESCENT = 3  # sweeps
_PILOT_SWEEPS = 12, 1000  # at least, and at most
_SHORTEST = 100  # sweeps of a replica in the first round, if the time allows
_REPLICAS = 3  # of each entrant in a round
_SURVIVORS = 2, 3, 5, 8  # entrants in the last round, the one before, and so on
_RESTART_SHARE = 0.2  # of a round
_REHEAT_SHARE = 0.15
_SPAN = 4  # the ratio between the activities at which two windows start


@dataclass(eq=False)
class Entrant:
    """One way of annealing: from one activity of the pilot's ladder down to another, in some style."""

    hot: float
    cold: float
    style: Style
    seconds_a_sweep: float
    rank: float = 0.5  # of its replicas among all, from 0 for the best to 1; recent rounds count most
    states: list[np.ndarray] = field(default_factory=list)  # of this round's finished replicas


class Round(NamedTuple):
    """Independent replicas of one recipe, whose statistics the result reports."""

    recipe: Recipe
    states: list[np.ndarray]
    seconds: float


def solve_model(
    model: Model, target: Any, initial: Any, clamp: Any, backend: str, call: Call
) -> ConstrainedResult:
    """Search with the arguments of `solve`."""
    check_backend(model, backend)
    target = None if target is None else checks.value(target, "target")
    search = ConstrainedSearch(model, Starts.checked(model, initial, clamp), target, call.seed, call.control)
    search.run()
    return search.result()


class ConstrainedSearch:
    """The best state so far, and the means to look for a better one."""

    def __init__(
        self,
        model: Model,
        starts: Starts,
        target: Number | None,
        seed: int,
        control: Control,
        tell: Callable[[np.ndarray, str], None] | None = None,
    ) -> None:
        """`tell` hears of each new best state, and of the method that found it."""
        self.model = model
        self.starts = starts
        self.target = target
        self.seed = seed
        self.control = control
        self.tell = tell
        self.dynamics = dynamics_for(model, starts.clamp)
        self.state: np.ndarray | None = None
        self.standing = (math.inf, math.inf, math.inf)  # of that state: infeasible, by how far, and its cost
        self._rounding = 0.0  # of that cost
        self.method = ""
        self.record: tuple[Entrant, int] | None = None  # the shortest anneal that has done as well
        self.reported: Round | None = None
        self._deadline = control.time_limit
        self._hurried = False  # time allows so few sweeps that repairs would cost more than they gain
        self._matched = 0  # anneals that have ended at the best value since it was found
        self._longest = 0  # sweeps of an anneal so far
        self._random = np.random.default_rng(seed)
        self._started = 0  # replicas
        self._lock = threading.Lock()
        goals = [self.dynamics.energy(value) for value in (target, model.bound) if value is not None]
        self.goal = max(goals, default=-math.inf)

    def run(self, until: float = 1) -> None:
        """Search up to this share of the time limit, the target, or a proof."""
        self._deadline = until * self.control.time_limit
        for state in [] if self.starts.initial is None else np.atleast_2d(self.starts.initial).copy():
            state[list(self.starts.clamp)] = list(self.starts.clamp.values())
            self.offer(state, "the initial state")
        clamp = self.starts.clamp
        enumerated = self.model.enumerated_with(clamp) if clamp else self.model.enumerated
        if enumerated is not None:
            self.offer(enumerated, "trying every state")
            return self._stop("proof that nothing is feasible" if self.standing[0] else "optimum")
        seconds_a_sweep = self._descend()
        if not self.dynamics.updates:
            return self._stop("proof that nothing is feasible" if self.standing[0] else "optimum")
        if self._time_left():
            self._rounds(self._entrants(self._pilot(seconds_a_sweep)))

    def offer(self, state: np.ndarray, method: str, anneal: tuple[Entrant, int] | None = None) -> None:
        """Keep a state if it is the best so far, and stop the search if it is good enough."""
        state = state.astype(self.model.state_type)
        scores = self.model.score(state[None])
        value = scores.values[0].item()
        standing = not scores.valid[0], scores.misses[0], -value if self.model.maximize else value
        with self._lock:
            gap = self._gap(state, standing, scores.rounding[0])
            shorter = anneal and (self.record is None or anneal[1] < self.record[1])
            if anneal and (gap < 0 or (gap == 0 and shorter)):
                self.record = anneal
            if gap >= 0:
                self._matched += bool(anneal) and gap == 0
                return
            self._matched = 0
            self.state = state
            self.standing = standing
            self._rounding = scores.rounding[0]
            self.method = method
            if self.tell and scores.valid[0]:
                self.tell(state, method)
            elif scores.valid[0] and value == self.model.bound:
                self._stop("optimum")
            elif scores.valid[0] and self._reaches_target(state, scores.values):
                self._stop("target")

    def _gap(self, state: np.ndarray, standing: tuple[bool, float, Number], rounding: float) -> int:
        """1 if a state is worse than the best so far, -1 if it is better, and 0 if it is as good."""
        rounding += self._rounding
        both_feasible = not (standing[0] or self.standing[0])
        if both_feasible and rounding and abs(standing[2] - self.standing[2]) <= rounding:
            assert self.state is not None
            return self.model.compare.gap(state, self.state)
        return int(standing > self.standing) - int(standing < self.standing)

    def _reaches_target(self, state: np.ndarray, values: np.ndarray) -> bool:
        return self.target is not None and not self.model.compare.misses(state[None], values, self.target)[0]

    def result(self) -> ConstrainedResult:
        """The best state, with the statistics of the last round of the entrant that led before it."""
        assert self.state is not None
        recipe, states, seconds = self.reported or (None, [], 0.0)
        rows = np.array(states, self.model.state_type).reshape(len(states), self.model.size)
        settings: dict[str, Any] = {
            "replicas": len(rows),
            "sweeps": recipe.sweeps if recipe else 0,
            "updates": None,
        }
        settings |= {"rule": "metropolis", "order": "sequential", "schedule": None, "keep_best": False}
        settings |= {
            "trace": None,
            "seed": self.seed,
            "backend": "numba",
            **self.starts.as_settings(self.model),
        }
        return ConstrainedResult(
            problem=self.model,
            final=scored(self.model, rows),
            visited=None,
            best_state=self.state,
            repaired=False,
            trace=None,
            settings=settings,
            schedule=recipe.schedule if recipe else None,
            loop=self.dynamics.moves,
            timings={"pilot": 0.0, "setup": 0.0, "run": seconds, "total": self.control.elapsed()},
            stopped=self.control.reason or "time limit",
            method=self.method,
        )

    def _time_left(self) -> float:
        return 0 if self.control.stopped() else max(self._deadline - self.control.used(), 0)

    def _stop(self, reason: str) -> None:
        """End the search, unless it is part of another, which decides that."""
        if not self.tell:
            self.control.reason = self.control.reason or reason

    def _descend(self) -> float:
        """Get a first answer in the cold, and return a guess at the seconds for a sweep."""
        self.dynamics.compile()
        began = self.control.used()
        sweeps = _DESCENT
        if self.dynamics.soft and not self.dynamics.weighted:  # rising weights alone satisfy most formulas
            affordable = _PILOT_SHARE / 3 * self._time_left() * 1e9 / (self.dynamics.nanoseconds + 1)
            sweeps = int(np.clip(affordable, _DESCENT, _PILOT_SWEEPS[1]))
        style = Style(goal=self.goal, rate=1, soft_rate=0.3, fall=0)
        recipe = Recipe(Schedule.constant(self.dynamics.smallest_cost / 10), sweeps, style, closing=True)
        outcome = run_replica(self.dynamics, recipe, self._new_key(), self.control, self.state)
        seconds = (self.control.used() - began) / sweeps
        self.offer(outcome.best_state, "descent")
        return min(seconds, 3e-9 * self.dynamics.nanoseconds) + 1e-7  # setting up is most of a small one

    def _pilot(self, seconds_a_sweep: float) -> float:
        """Find the ladder of temperatures, and return the measured seconds for a sweep."""
        sweeps = int(np.clip(_PILOT_SHARE * self._time_left() / seconds_a_sweep, *_PILOT_SWEEPS))
        began = self.control.used()
        style = pilot.usual_style(self.dynamics, sweeps)._replace(goal=self.goal)
        self._hurried = sweeps == _PILOT_SWEEPS[0]
        style = style._replace(repair_share=0) if self._hurried else style
        self.ladder = pilot.climb(self.dynamics, style, sweeps, self.seed, self.control)
        seconds = self.control.used() - began
        for outcome in self.ladder.outcomes:
            self.offer(outcome.best_state, "annealing")
        return seconds / sweeps * min(self.control.threads / len(self.ladder.outcomes), 1)

    def _entrants(self, seconds_a_sweep: float) -> list[Entrant]:
        """Windows of temperature, each in every style. The likeliest come first."""
        top = self.ladder.liveliest
        frozen = self.ladder.frozen
        tops = top / _SPAN ** np.arange(max(1, math.log(top / frozen, _SPAN)))
        windows = [(top, frozen)] + [(hot, max(hot / _SPAN**2, frozen / 2)) for hot in tops]
        return [
            Entrant(hot, cold, style._replace(goal=self.goal), seconds_a_sweep)
            for hot, cold in windows
            for style in ([Style()] if self._hurried else _styles(self.dynamics))
        ]

    def _rounds(self, entrants: list[Entrant]) -> None:
        threads = self.control.threads
        anneals = self._time_left() * threads / (_SHORTEST * entrants[0].seconds_a_sweep)  # that would fit
        entrants = entrants[: max(1, int(anneals / (4 * _REPLICAS)))]
        rounds = max(1 + (len(entrants) > 1), int(math.log2(1 + anneals / (_REPLICAS * len(entrants)))))
        for after in reversed(range(rounds)):  # the rounds after this one
            seconds = self._time_left() / (2 ** (after + 1) - 1)
            kept = _SURVIVORS[after] if after < len(_SURVIVORS) else len(entrants)
            entrants = sorted(entrants, key=lambda entrant: entrant.rank)[:kept]
            ends = self.control.used() + seconds
            # If only one of the longest anneals has reached the best value, the last are fewer and longer.
            still_improving = self._matched == 0 and (
                self.record is None or self.record[1] * 4 > self._longest
            )
            if after == 0 and still_improving:
                self._race(entrants[:threads], seconds * (1 - _REHEAT_SHARE), replicas=1)
                self._reheat(entrants, ends)
            else:
                self._race(entrants, seconds * (1 - _RESTART_SHARE - _REHEAT_SHARE), _REPLICAS)
                self._reheat(entrants, ends - seconds * _RESTART_SHARE)
            self._restart(entrants[0], ends)

    def _new_key(self) -> np.ndarray:
        with self._lock:
            self._started += 1
            return replica_keys(self.seed, self._started, 1)[:, 0]

    def _recipe(self, entrant: Entrant, sweeps: int) -> Recipe:
        rate = max(entrant.style.rate, pilot.least_rate(sweeps))
        return Recipe(
            self.ladder.schedule(entrant.hot, entrant.cold),
            sweeps,
            entrant.style._replace(rate=rate),
            closing=True,
        )

    def _anneal(
        self, entrant: Entrant, recipe: Recipe, initial: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Run one new replica, and return its best state if it finished."""
        outcome = run_replica(self.dynamics, recipe, self._new_key(), self.control, initial)
        if initial is None:
            self.offer(outcome.best_state, "annealing", (entrant, recipe.sweeps))
        else:
            self.offer(outcome.best_state, "reheating")
        return outcome.best_state if outcome.finished else None

    def _race(self, entrants: list[Entrant], seconds: float, replicas: int) -> None:
        """Give each entrant an equal share of the time, and rank them by where their replicas end."""
        threads = self.control.threads
        replicas = math.ceil(threads * math.ceil(replicas * len(entrants) / threads) / len(entrants))
        each = seconds / math.ceil(replicas * len(entrants) / threads)
        recipes = [self._recipe(entrant, _sweeps_in(each, entrant)) for entrant in entrants]
        if replicas < _REPLICAS:  # they give no statistics, but must be cold before the time is up
            recipes = [recipe._replace(seconds=each + 1e-3) for recipe in recipes]
        self._longest = min(recipe.sweeps for recipe in recipes)
        ends: list[list[np.ndarray | None]] = [[None] * replicas for _ in entrants]
        times = np.full((len(entrants), replicas), np.nan)

        def work(job: tuple[int, int]) -> None:
            k, replica = job
            began = self.control.used()
            if self._time_left():
                ends[k][replica] = self._anneal(entrants[k], recipes[k])
                times[job] = self.control.used() - began

        self.control.share(work, [(k, replica) for replica in range(replicas) for k in range(len(entrants))])
        leading = [state for state in ends[0] if state is not None]
        if len(leading) == replicas >= _REPLICAS:
            self.reported = Round(recipes[0], leading, float(np.nansum(times[0])) / threads)
        if self._time_left():
            ranks = _ranks(self.model, np.array(ends).reshape(-1, self.model.size)).reshape(times.shape)
            for entrant, recipe, own_ranks, own_times in zip(entrants, recipes, ranks, times, strict=True):
                entrant.rank = 0.4 * entrant.rank + 0.3 * (own_ranks.mean() + own_ranks.min())
                entrant.seconds_a_sweep = float(np.median(own_times)) / recipe.sweeps

    def _reheat(self, entrants: list[Entrant], until: float) -> None:
        """Warm the best state a little, by varying amounts, and cool it again."""
        each = (until - self.control.used()) / 8

        def step() -> None:
            with self._lock:
                entrant = entrants[self._random.integers(len(entrants))]
                hot = entrant.cold * (entrant.hot / entrant.cold) ** self._random.random()
            recipe = self._recipe(entrant, _sweeps_in(each, entrant))
            self._anneal(
                entrant, recipe._replace(schedule=self.ladder.schedule(hot, entrant.cold)), self.state
            )

        self._repeat(step, until - each / 2)

    def _restart(self, leader: Entrant, until: float) -> None:
        """Repeat the shortest anneal that has reached the best value."""

        def step() -> None:
            entrant, sweeps = self.record or (leader, _SHORTEST)
            sweeps = min(sweeps, max(_sweeps_in(until - self.control.used(), entrant), _PILOT_SWEEPS[0]))
            self._anneal(entrant, self._recipe(entrant, sweeps))

        self._repeat(step, until)

    def _repeat(self, step: Callable[[], None], until: float) -> None:
        def work(_: int) -> None:
            while self._time_left() and self.control.used() < until:
                step()

        self.control.share(work, range(self.control.threads))


def _styles(dynamics: ModelDynamics) -> list[Style]:
    """The styles that differ for these dynamics."""
    styles = [Style()]
    if dynamics.repairs:
        styles = [
            Style(rate=0.1, repair_share=1),
            Style(rate=0.02, fall=1, repair_share=1),
            Style(rate=0.1, repair_share=0.1),
        ]
    elif dynamics.weighted:
        styles = [Style(rate=0.1), Style(rate=0.1, fall=0.02), Style(rate=0.02)]
    return [styles[0]._replace(soft_rate=0.3)] * dynamics.soft + styles


def _sweeps_in(seconds: float, entrant: Entrant) -> int:
    return int(np.clip(seconds / entrant.seconds_a_sweep, 2, SWEEP_LIMIT // 2))


def _ranks(model: Model, states: np.ndarray) -> np.ndarray:
    """The share of the states that are better than each, with ties counting half."""
    scores = model.score(states)
    order = scores.ranking(model.maximize)
    new = np.append(True, (np.diff(scores.values[order]) != 0) | (np.diff(scores.misses[order]) != 0))
    ties = new.cumsum() - 1
    ranks = np.empty(len(states))
    ranks[order] = (np.flatnonzero(new) + np.bincount(ties) / 2)[ties] / len(states)
    return ranks
