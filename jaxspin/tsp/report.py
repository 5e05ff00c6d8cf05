"""A result on cities as text for people, and as a dict for programs."""

from collections.abc import Hashable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from .._base.text import (
    assignments,
    counted,
    duration,
    finite,
    percent_interval,
    plain_label,
    printable,
    shortened,
)

if TYPE_CHECKING:
    from .result import TourResult, Tours

OPTAX = "optax"  # stands for a transformation, which has no name of its own
_RESCUED = "rescued by repair and polish, which is not the network's own result"
_CAUSES = ("settled but invalid", "still moving and invalid", "diverged", "valid but too long")


def as_lines(result: "TourResult", target: float | None) -> dict[str, str]:
    """One fact under each heading."""
    settings = result.settings
    rate = result.failure_rate(target)
    lines = {"Problem": repr(result.tsp).strip("<>").replace(":", ",")}
    if result.tsp.origin:
        lines["Read from"] = result.tsp.origin
    if result.stopped:
        lines["Stopped early"] = (
            f"{result.stopped}: {result.replicas:,} of {settings['replicas']:,} replicas finished"
        )
    lines["Best length"] = _lengths(result)
    if result.solution:
        lines["Tour"] = _listed(result.solution)
    if result.rescued and not result.best_is_rescued:
        lines["After the stop"] = f"{_number(result.rescued.best)}, {_RESCUED}"
    if result.optimal_solution and result.failure_rate().failures == result.replicas:
        optimum = f"{_number(result.tsp.optimum())}, by Held and Karp's recursion: no replica reached it"
        lines["Optimal length"] = optimum
        lines["Optimal tour"] = _listed(result.optimal_solution)
    if result.replicas:
        lines["Valid tours"] = percent_interval(*result.validity)
        lines["Failure rate"] = "100%, since no replica gave a tour" if rate.target is None else str(rate)
    if rate.failures:
        causes = zip(result.failures(target), _CAUSES, strict=True)
        lines["Failures"] = ", ".join(f"{count:,} {cause}" for count, cause in causes if count)
    for name, tours in ("After repair", result.repaired), ("After polish", result.polished):
        if tours is not None:
            lines[name] = _lengths(tours, ", which is not the network's own result")
    if (shortest := result.shortest_solution) and result.tsp.length(shortest) != result.best:
        lines["Shortest of these"] = _listed(shortest)
    lines["Run"] = (
        f"{counted(result.replicas, 'replica')} x {counted(settings['steps'], 'step')}, "
        f"{settings['method']} network, seed {result.seed}"
    )
    said = ["method", "replicas", "seed", "steps"]
    if plain_settings(settings).get("optimizer") == OPTAX and settings["step"] is None:
        said.append("step")  # the optimiser has its own
    shown = {
        name: "automatic" if value is None else value for name, value in plain_settings(settings).items()
    }
    lines["Parameters"] = assignments({name: value for name, value in shown.items() if name not in said})
    lines["Time"] = duration(result.seconds)
    return lines


def as_dict(result: "TourResult", target: float | None) -> dict[str, Any]:
    """Numbers that are unknown become None."""
    tsp = result.tsp
    return finite(
        _facts(result, target)
        | {
            "replicas": result.replicas,
            "seed": result.seed,
            "failures": result.failures(target)._asdict(),
            "settled": int(result.settled.sum()),
            "repaired": result.repaired and _facts(result.repaired, target),
            "polished": result.polished and _facts(result.polished, target),
            "optimal_solution": _labels(result.optimal_solution),
            "stopped": result.stopped,
            "rescued": result.rescued
            and {"best": result.rescued.best, "solution": _labels(result.rescued.solution)},
            "problem": {
                "kind": "Tsp",
                "size": tsp.size,
                "symmetric": tsp.symmetric,
                "hash": tsp.fingerprint,
                "origin": tsp.origin,
            },
            "settings": plain_settings(result.settings),
            "timings": {"run": result.seconds, "steps": result.stepping_seconds},
            "version": result.version,
        }
    )


def _facts(tours: "Tours", target: float | None) -> dict[str, Any]:
    """The figures that the network's own, the repaired and the polished tours each have."""
    return {
        "best": tours.best,
        "solution": _labels(tours.solution),
        "best_is_rescued": tours.best_is_rescued,
        "valid_share": tours.valid_share,
        "validity": tours.validity._asdict(),
        "mean": tours.mean,
        "failure_rate": asdict(tours.failure_rate(target)),
    }


def _lengths(tours: "Tours", remark: str = "") -> str:
    """The best and the mean length, or why there is none."""
    if tours.best is None:
        unsure = tours.tsp.missing_roads and tours.tsp.optimal_tour is None
        return "none: no valid tour" + ", and the roads may allow none" * bool(unsure)
    if tours.best_is_rescued:
        return f"{_number(tours.best)}, {_RESCUED}"
    return f"{_number(tours.best)} (mean {tours.mean:.7g}){remark}"


def _number(length: int | float | None) -> str:
    return f"{length:.10g}" if isinstance(length, float) else str(length)


def _listed(solution: list[Hashable]) -> str:
    """The first ids of a tour. Those of a proven tour, which has few, nearly always fit."""
    return shortened(list(map(printable, solution)), width=200)


def _labels(solution: list[Hashable] | None) -> list[str | int] | None:
    return None if solution is None else list(map(plain_label, solution))


def plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings in types that JSON holds."""
    return {name: OPTAX if isinstance(value, tuple) else value for name, value in settings.items()}
