"""The settings of a run, checked before any work begins."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks, rules
from .._base.random import SWEEP_LIMIT
from .._base.seeds import Seed, chosen_seed
from ..constrained import Model
from ..engines import BACKENDS
from ..model import convert
from ..model.network import as_spins
from ..model.ordering import ORDERS
from ..model.schedule import Schedule, ScheduleLike
from ..problems import Problem
from ..problems.base import StatesLike

DEFAULT_REPLICAS = 1024
DEFAULT_SWEEPS = 1000
TRACES = ("sweep", "update")

ClampLike = Mapping[Any, int] | Iterable[Hashable]  # as users give it
Clamp = dict[Hashable, int] | list[Hashable]  # labels with their ±1, or labels to hold at the initial state


@dataclass(frozen=True)
class Settings:
    """Everything that decides how a run goes, under the keywords of `anneal`."""

    replicas: int
    sweeps: int | None  # either this or `updates`
    updates: int | None
    rule: str
    order: str
    schedule: Schedule | None
    initial: np.ndarray | None  # ±1, one state or a row for each replica
    clamp: Clamp | None
    keep_best: bool
    trace: str | None
    seed: int
    backend: str

    @classmethod
    def checked(
        cls,
        problem: Problem,
        *,
        replicas: int | None = None,
        sweeps: int | None = None,
        updates: int | None = None,
        rule: str = "auto",
        order: str = "sequential",
        schedule: ScheduleLike | None = None,
        initial: StatesLike | None = None,
        clamp: ClampLike | None = None,
        keep_best: bool = False,
        trace: str | bool | None = None,
        seed: Seed = None,
        backend: str = "auto",
    ) -> "Settings":
        """Fill in the defaults, and refuse what is wrong."""
        spins = None if initial is None else problem.spins(initial, "initial")
        if sweeps is not None and updates is not None:
            raise ValueError("give sweeps or updates, not both")
        if schedule is not None and not isinstance(schedule, Schedule):
            schedule = _a_temperature_each_sweep(schedule, sweeps, updates)
            sweeps = len(schedule.parameters)
        if updates is None:
            sweeps = checks.whole(DEFAULT_SWEEPS if sweeps is None else sweeps, "sweeps", 0)
        settings = cls(
            replicas=_replicas(replicas, spins),
            sweeps=sweeps,
            updates=None if updates is None else checks.whole(updates, "updates", 0),
            rule=rules.named(rule, "auto"),
            order=checks.choice(order, "order", ORDERS),
            schedule=schedule,
            initial=spins,
            clamp=checked_clamp(problem, clamp, spins is not None),
            keep_best=bool(keep_best),
            trace=checks.choice("sweep" if trace is True else trace, "trace", TRACES) if trace else None,
            seed=chosen_seed(seed),
            backend=checks.choice(backend, "backend", BACKENDS),
        )
        if settings.length(problem.size) > SWEEP_LIMIT * problem.size:
            raise ValueError(f"a run can have at most {SWEEP_LIMIT:,} sweeps")
        return settings

    def described(self) -> list[object]:
        """Arrays, and values whose `repr` leaves nothing out."""
        return list((vars(self) | {"schedule": self.schedule and vars(self.schedule)}).values())

    def length(self, free: int) -> int:
        """The updates in each replica's run, where `free` spins are not clamped."""
        return (self.updates or (self.sweeps or 0) * free) if free else 0


def _replicas(replicas: int | None, initial: np.ndarray | None) -> int:
    """As given, or one for each row of the initial states, or the default."""
    rows = len(initial) if initial is not None and initial.ndim == 2 else None
    if replicas is None:
        replicas = DEFAULT_REPLICAS if rows is None else rows
    replicas = checks.whole(replicas, "replicas", 1)
    if rows not in (None, replicas):
        raise ValueError(f"initial has {rows} rows, but replicas is {replicas}")
    return replicas


def _a_temperature_each_sweep(
    given: ArrayLike | Callable[[int], float], sweeps: int | None, updates: int | None
) -> Schedule:
    """The schedule for a list of temperatures, or for a function of the sweep's number."""
    if callable(given):
        if updates is not None:
            raise ValueError("a function as schedule gives one temperature a sweep: give sweeps, not updates")
        return Schedule.from_function(given, DEFAULT_SWEEPS if sweeps is None else sweeps)
    schedule = Schedule.through(given)
    listed = len(schedule.parameters)
    if updates is not None or sweeps not in (None, listed):
        raise ValueError(f"a schedule of {listed} temperatures sets sweeps to {listed}: give no other length")
    return schedule


def checked_clamp(problem: Problem, clamp: Any, has_initial: bool) -> Clamp | None:
    """The spins to hold, from a dict of values, a list of labels or a mask."""
    if clamp is None or isinstance(problem, Model):  # which checks its own
        return clamp
    if isinstance(clamp, str) or not isinstance(clamp, Iterable):
        raise TypeError(
            f"clamp must be a dict from spins to values, a list of spins or a mask, not {clamp!r}"
        )
    clamp = convert.usual(clamp, "clamp")
    chosen = list(clamp)
    if isinstance(clamp, Mapping):
        values = as_spins(list(clamp.values()), len(clamp), "clamp", problem.binary)
        clamp = dict(zip(chosen, values.tolist(), strict=True))
    elif not has_initial:
        raise ValueError(
            "a list of spins to clamp needs initial states to hold them at; or give a dict of values"
        )
    elif chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != problem.size:
            raise ValueError(f"a clamp mask must have {problem.size} entries, not {len(chosen)}")
        clamp = [
            label for label, held in zip(problem.labels or range(problem.size), chosen, strict=True) if held
        ]
    else:
        clamp = chosen
    if len(set(convert.positions(clamp, "clamp", problem.labels, problem.size))) < len(clamp):
        raise ValueError("clamp names a spin twice; if it is meant as a mask, give it booleans")
    return clamp or None
