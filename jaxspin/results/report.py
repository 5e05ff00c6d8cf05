"""A result as text or a table for people, and as a dict for programs."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.text import counted, duration, finite, plain_label
from ..problems import Bisection, Problem

if TYPE_CHECKING:
    from .result import Result

_QUANTILES = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}


def as_lines(result: "Result", target: float | None) -> dict[str, str]:
    """The facts of the report, each under its heading."""
    problem = result.problem
    settings = result.settings
    rate = result.failure_rate(target)
    lines = {"Problem": f"{problem.kind}, {counted(problem.size, 'spin')}"}
    if isinstance(problem, Bisection):
        lines["Problem"] += f", penalty {problem.penalty:.4g}"
    if problem.origin:
        lines["Read from"] = problem.origin
    if result.stopped and not result.method:
        lines["Stopped early"] = (
            f"{result.stopped}: {result.replicas:,} of {settings['replicas']:,} replicas finished"
        )
    note = " (repaired: no replica was valid)" if result.repaired else ""
    lines[f"Best {problem.quantity}"] = f"{result.best}{note}" + (
        "" if result.replicas or result.method else " (the best state so far, cooled quickly)"
    )
    if result.method:
        lines["Found by"] = f"{result.method} (ended by the {result.stopped})"
    for name, value in problem.baselines().items():
        lines[name] = f"{value}" + (" (better than annealing)" if value < result.best else "")
    if problem.size:
        lines |= _solution(problem, result.best_state, "Solution")
    if (optimal := result.optimal_state) is not None and _missed(result, optimal):
        lines["Proven optimum"] = f"{problem.value(optimal)}, which no replica reached"
        lines |= _solution(problem, optimal, "Optimum")
    if isinstance(problem, Bisection) and problem.weighted:
        lines["Vertex weights"] = "; ".join(
            f"{weights[result.best_state > 0].sum():.12g} and {weights[result.best_state < 0].sum():.12g} "
            f"(may differ by {slack:.12g})"
            for weights, slack in zip(problem.weights.T, problem.slack, strict=True)
        )
    if result.method and not result.replicas:
        return lines | {"Time": duration(result.timings["total"])}
    if result.method:
        lines["Plain annealing"] = "the lines below describe its longest round"
    lines["Failure rate"] = str(rate)
    if result.visited is not None:
        lines["Never visited"] = str(result.failure_rate(target, visited=True))
    if invalid := int((~result.valid).sum()):
        lines["Invalid"] = f"{counted(invalid, 'replica')}, counted as failures"
    if result.valid.any():
        low, median, high = result.quantiles([0, 0.5, 1]).tolist()
        lines["Final values"] = f"mean {result.mean:.8g}, median {median}, from {low} to {high}"
    if result.replicas and not math.isnan(rate.low):
        time, low, high = result.time_to_solution(target)
        name = "Time to best found" if rate.basis == "best-found" else "Time to solution"
        lines[name] = (
            f"{duration(time)} for 99% certainty (95% interval {duration(low)} to {duration(high)})"
            if math.isfinite(time)
            else f"more than {duration(low)}: no replica reached the target"
        )
    length = (
        counted(settings["sweeps"], "sweep")
        if settings["updates"] is None
        else counted(settings["updates"], "update")
    )
    lines["Run"] = (
        f"{counted(result.replicas, 'replica')} x {length}, {result.rule} rule, {settings['order']} order"
    )
    if (schedule := _schedule_facts(result)) and result.rule != "hopfield":
        automatic = "automatic, T from {:.4g} to {:.4g}, then descent"
        lines["Schedule"] = (
            automatic.format(*schedule["parameters"])
            if schedule["kind"] == "automatic"
            else str(result.schedule)
        )
    lines["Engine"] = f"{result.backend} ({result.loop}), seed {result.seed}"
    lines["Time"] = (
        f"{duration(result.timings['total'])}, of which annealing {duration(result.timings['run'])}"
    )
    return lines


def _missed(result: "Result", optimal: np.ndarray) -> bool:
    """Whether the best answer is worse than this optimal state."""
    best = result.best_state[None]
    problem = result.problem
    return bool(problem.compare.worse_than(best, problem.value(best), optimal, problem.value(optimal))[0])


def _solution(problem: Problem, state: np.ndarray, title: str) -> dict[str, str]:
    """The lines for one state, with the title before the name of each part."""
    return {f"{title}, {part}" if part else title: text for part, text in problem.describe(state).items()}


def as_dict(result: "Result", target: float | None) -> dict[str, Any]:
    """The facts of the report and the settings, for JSON. Unknown or infinite numbers become None."""
    problem = result.problem
    (counts, edges) = result.histogram()
    *_, repeats = result._distinct()  # without the labelled solutions, which are slow to build
    facts = {
        "best": result.best,
        "solution": result.best_state.tolist(),
        "optimal_solution": None if result.optimal_state is None else result.optimal_state.tolist(),
        "labels": problem.labels and list(map(plain_label, problem.labels)),
        "repaired": result.repaired,
        "method": result.method,
        "replicas": result.replicas,
        "seed": result.seed,
        "failure_rate": asdict(result.failure_rate(target)),
        "never_visited": None
        if result.visited is None
        else asdict(result.failure_rate(target, visited=True)),
        "time_to_solution": result.time_to_solution(target)._asdict(),
        "invalid": int((~result.valid).sum()),
        "mean": result.mean,
        "quantiles": dict(zip(_QUANTILES, result.quantiles(list(_QUANTILES.values())).tolist(), strict=True)),
        "histogram": {"counts": counts.tolist(), "edges": edges.tolist()},
        "distinct_solutions": len(repeats),
        "baselines": problem.baselines(),
        "stopped": result.stopped,
        "problem": {
            "kind": problem.kind,
            "size": problem.size,
            "maximize": problem.maximize,
            "hash": result.problem_hash,
            "origin": problem.origin,
        },
        "settings": {
            name: value
            for name, value in result.settings.items()
            if name not in ("schedule", "initial", "clamp")
        },
        "schedule": _schedule_facts(result),
        "backend": result.backend,
        "loop": result.loop,
        "timings": result.timings,
        "version": result.version,
    }
    if result.trace is not None and result.replicas:
        energy, temperature, updates = result.trace
        facts["trace"] = {
            "updates": updates.tolist(),
            "temperature": temperature.tolist(),
            "mean_energy": (energy / len(energy)).sum(axis=0).tolist(),
        }
    return finite(facts)


def _schedule_facts(result: "Result") -> dict[str, Any] | None:
    """The schedule's kind and parameters. Of the automatic one, which a rerun finds again, only the ends."""
    if result.schedule is None:
        return None
    kind = result.schedule.kind
    parameters = list(result.schedule.parameters)
    if result.settings["schedule"] is None and kind == "through":
        kind = "automatic"
        parameters = [parameters[0], parameters[-1]]
    return {"kind": kind, "parameters": parameters}
