"""How the reports of studies name a problem, a method and a target."""

import math
from collections.abc import Mapping
from typing import Any

from .._base.stats import Interval
from .._base.text import counted
from ..constrained import Model
from ..problems import Problem
from ..results.result import Goal

GOALS = {"proven": "the proven optimum", "given": "the given target", "best-found": "the best found"}


def problem_lines(problem: Problem) -> dict[str, str]:
    """The lines that open a report."""
    size = problem.summary() if isinstance(problem, Model) else counted(problem.size, "spin")
    lines = {"Problem": f"{problem.kind}, {size}"}
    return lines | ({"Read from": problem.origin} if problem.origin else {})


def problem_facts(problem: Problem) -> dict[str, object]:
    """The same for JSON."""
    return {
        "kind": problem.kind,
        "size": problem.size,
        "maximize": problem.maximize,
        "hash": problem.fingerprint,
        "origin": problem.origin,
    }


def method(settings: Mapping[str, Any]) -> str:
    """Such as `100 sweeps, glauber rule, random order, geometric(2, 0.1)`."""
    length = (
        counted(settings["sweeps"], "sweep")
        if settings["updates"] is None
        else counted(settings["updates"], "update")
    )
    text = f"{length}, {settings['rule']} rule, {settings['order']} order"
    return (
        text if settings["rule"] == "hopfield" else f"{text}, {settings['schedule'] or 'automatic schedule'}"
    )


def settings_facts(settings: Mapping[str, Any]) -> dict[str, object]:
    """The settings that JSON holds, with the schedule as text."""
    facts = {name: value for name, value in settings.items() if name not in ("initial", "clamp")}
    return facts | {"schedule": str(settings["schedule"] or "automatic")}


def goal(goal: Goal) -> str:
    """Such as `the proven optimum, 0`."""
    if math.isnan(goal.target):
        return "any feasible state, of which none was found"
    return f"{GOALS[goal.basis]}, {goal.target}"


def columns(name: str, interval: Interval) -> dict[str, float]:
    """An interval as three cells of a table's row."""
    return {name: interval.estimate, f"{name}_low": interval.low, f"{name}_high": interval.high}
