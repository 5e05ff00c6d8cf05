"""Independent replicas of one schedule, for `anneal`."""

from typing import Any

import numpy as np

from .._base import checks, rules
from .._base.random import replica_keys
from ..model.schedule import Schedule, Timeline
from ..runtime.lifecycle import Call
from . import pilot
from .dynamics import ModelDynamics, dynamics_for
from .models.base import Model
from .replicas import Recipe, run_replica
from .result import ConstrainedResult, scored
from .starts import Starts, check_backend

_PILOT_SWEEPS = 100, 1000  # at least, and at most


def anneal_model(model: Model, settings: dict[str, Any], call: Call) -> ConstrainedResult:
    """Run with the checked settings of `anneal`.

    Under the automatic schedule each replica ends in the best feasible state that it visited.
    """
    _refuse_what_has_no_meaning(model, settings)
    control = call.control
    starts = Starts.checked(model, settings["initial"], settings["clamp"])
    count = settings["replicas"]
    automatic = settings["schedule"] is None
    rule = settings["rule"] if settings["rule"] != "auto" else "metropolis" if automatic else "glauber"
    settings = settings | starts.as_settings(model) | {"rule": rule, "backend": "numba"}
    call.group.check_alike(lambda: [model.fingerprint, *settings.values()])
    checks.fits_in_memory(
        3.0 * count * model.size * model.state_type.itemsize, "this run", "use fewer replicas"
    )
    dynamics = dynamics_for(model, starts.clamp)
    prepared = control.elapsed()
    recipe, seen = _recipe(dynamics, settings, call)
    planned = control.elapsed()

    final = np.zeros((count, model.size), model.state_type)
    visited = np.zeros_like(final)
    done = np.zeros(count, bool)

    def work(replica: int) -> None:
        key = replica_keys(settings["seed"], replica, 1)[:, 0]
        outcome = run_replica(dynamics, recipe, key, control, starts.of(replica))
        if outcome.finished:
            visited[replica] = outcome.best_state
            final[replica] = outcome.best_state if automatic else outcome.state
            done[replica] = True
        else:
            seen.append(outcome.best_state)
        control.progress += call.group.size / count

    call.run_batches(work, call.group.mine(range(count)))
    finished = call.pool(done, final, visited)
    ran = control.elapsed()
    if not (done.any() or seen):
        seen.append(run_replica(dynamics, recipe._replace(sweeps=0), np.zeros(2, np.uint32), control).state)
    candidates = visited[done] if done.any() else call.group.concatenated(np.array(seen, model.state_type))
    return ConstrainedResult(
        problem=model,
        final=scored(model, final[:finished]),
        visited=scored(model, visited[:finished]) if settings["keep_best"] else None,
        best_state=model.compare.leader(candidates),
        repaired=False,
        trace=None,
        settings=settings,
        schedule=recipe.schedule,
        loop=dynamics.moves,
        timings={
            "pilot": planned - prepared,
            "setup": prepared,
            "run": (ran - planned) * (finished / done.sum() if done.any() else 1),
            "total": control.elapsed(),
        },
        stopped=control.reason if finished < count else None,
    )


def _refuse_what_has_no_meaning(model: Model, settings: dict[str, Any]) -> None:
    check_backend(model, settings["backend"])
    if settings["updates"] is not None:
        raise ValueError(f"a {model.kind} runs in whole sweeps: give sweeps, not updates")
    if settings["trace"]:
        raise ValueError(f"a trace is recorded only for spin networks, not for a {model.kind}")
    if settings["order"] == "colored":
        raise ValueError(f"the order for a {model.kind} is 'sequential' or 'random', not 'colored'")


def _recipe(dynamics: ModelDynamics, settings: dict[str, Any], call: Call) -> tuple[Recipe, list[np.ndarray]]:
    """The schedule and style of every replica, and the states that a pilot found."""
    sweeps = settings["sweeps"]
    schedule = Schedule.constant(0) if settings["rule"] == "hopfield" else settings["schedule"]
    style = pilot.usual_style(dynamics, sweeps)._replace(
        softness=float(rules.SOFTNESS[settings["rule"]]), random_order=settings["order"] == "random"
    )
    if schedule is not None:
        updates = max(dynamics.updates, 1)
        if Timeline(schedule, sweeps * updates, updates).within_sweeps:
            raise ValueError(
                f"this problem's temperature holds for whole sweeps, of {updates:,} updates each"
            )
        dynamics.compile()
        return Recipe(schedule, sweeps, style._replace(soft_rate=0), closing=settings["schedule"] is None), []
    ladder = pilot.climb(
        dynamics, style, int(np.clip(sweeps, *_PILOT_SWEEPS)), settings["seed"], call.control
    )
    if dynamics.model.bound is not None:  # a replica that gets there can do no better
        style = style._replace(goal=dynamics.energy(dynamics.model.bound))
    recipe = Recipe(ladder.whole_schedule(), sweeps, style, closing=True)
    return recipe, [outcome.best_state for outcome in ladder.outcomes]
