"""The settings of a run, checked before any work begins."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base import checks, rules
from .._base.random import SWEEP_LIMIT
from ..engines import BACKENDS
from ..model import convert
from ..model.network import as_spins
from ..model.ordering import ORDERS
from ..model.schedule import Schedule
from ..problems import Problem
from ..runtime.process_group import ALONE, ProcessGroup

DEFAULT_REPLICAS = 1024
DEFAULT_SWEEPS = 1000
TRACES = ("sweep", "update")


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
    clamp: Any  # a dict from labels to ±1, a list of labels, or None
    keep_best: bool
    trace: str | None
    seed: int
    backend: str

    @classmethod
    def checked(cls, problem: Problem, **given: Any) -> "Settings":
        """Fill in the defaults, and refuse what is wrong."""
        given = (
            dict.fromkeys(cls.__annotations__)
            | {"rule": "auto", "order": "sequential", "backend": "auto"}
            | given
        )
        initial = None if given["initial"] is None else problem.spins(given["initial"], "initial")
        rows = len(initial) if initial is not None and initial.ndim == 2 else None
        replicas = (
            given["replicas"] if given["replicas"] is not None else DEFAULT_REPLICAS if rows is None else rows
        )
        replicas = checks.whole(replicas, "replicas", 1)
        if rows not in (None, replicas):
            raise ValueError(f"initial has {rows} rows, but replicas is {replicas}")

        sweeps, updates, schedule = given["sweeps"], given["updates"], given["schedule"]
        if sweeps is not None and updates is not None:
            raise ValueError("give sweeps or updates, not both")
        if schedule is not None and not isinstance(schedule, Schedule):
            schedule = Schedule.through(schedule)
            listed = len(schedule.parameters)
            if updates is not None or sweeps not in (None, listed):
                raise ValueError(
                    f"a schedule of {listed} temperatures sets sweeps to {listed}: give no other length"
                )
            sweeps = listed
        if updates is None:
            sweeps = checks.whole(DEFAULT_SWEEPS if sweeps is None else sweeps, "sweeps", 0)

        trace, seed = given["trace"], given["seed"]
        settings = cls(
            replicas=replicas,
            sweeps=sweeps,
            updates=None if updates is None else checks.whole(updates, "updates", 0),
            rule=rules.named(given["rule"], "auto"),
            order=checks.choice(given["order"], "order", ORDERS),
            schedule=schedule,
            initial=initial,
            clamp=_clamp(problem, given["clamp"], initial is not None),
            keep_best=bool(given["keep_best"]),
            trace=checks.choice("sweep" if trace is True else trace, "trace", TRACES) if trace else None,
            seed=chosen_seed(seed),
            backend=checks.choice(given["backend"], "backend", BACKENDS),
        )
        if settings.length(problem.size) > SWEEP_LIMIT * problem.size:
            raise ValueError(f"a run can have at most {SWEEP_LIMIT:,} sweeps")
        return settings

    def described(self) -> list[Any]:
        """Arrays, and values whose `repr` leaves nothing out."""
        return list((vars(self) | {"schedule": self.schedule and vars(self.schedule)}).values())

    def length(self, free: int) -> int:
        """The updates in each replica's run, where `free` spins are not clamped."""
        return (self.updates or (self.sweeps or 0) * free) if free else 0


def chosen_seed(seed: int | None, group: ProcessGroup = ALONE) -> int:
    """The given seed, or a drawn one of 53 bits, which JSON holds exactly."""
    drawn = group.gathered(secrets.randbits(53))[0]
    return drawn if seed is None else checks.whole(seed, "seed", 0)


def _clamp(problem: Problem, clamp: Any, has_initial: bool) -> Any:
    if clamp is None:
        return None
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
