"""A result on cities as text for people, and as a dict for programs."""

from collections.abc import Hashable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from .. import __version__
from .._base.text import aligned, counted, duration, finite, plain_label, printable

if TYPE_CHECKING:
    from .result import TourResult, Tours

SHARE = "{:.1%} (95% interval {:.1%} to {:.1%})"
_SHOWN_CITIES = 60
_RESCUED = "rescued by repair and polish, which is not the network's own result"
_CAUSES = ("settled but invalid", "still moving and invalid", "diverged", "valid but too long")


def as_text(result: "TourResult", target: Any) -> str:
    """One fact a line."""
    settings, rate = result.settings, result.failure_rate(target)
    lines = {"Problem": repr(result.tsp).strip("<>").replace(":", ",")}
    if result.tsp.origin:
        lines["Read from"] = result.tsp.origin
    if result.stopped:
        lines["Stopped early"] = (
            f"{result.stopped}: {result.replicas:,} of {settings['replicas']:,} replicas finished"
        )
    lines["Best length"] = _lengths(result)
    if result.solution and result.tsp.size <= _SHOWN_CITIES:
        lines["Tour"] = _listed(result.solution)
    if result.rescued and not result.best_is_rescued:
        lines["After the stop"] = f"{_number(result.rescued.best)}, {_RESCUED}"
    if result.optimal_solution and result.failure_rate().failures == result.replicas:
        optimum = f"{_number(result.tsp.optimum())}, by Held and Karp's recursion: no replica reached it"
        lines["Optimal length"] = optimum
        lines["Optimal tour"] = _listed(result.optimal_solution)
    if result.replicas:
        lines["Valid tours"] = SHARE.format(*result.validity)
        lines["Failure rate"] = "100%, since no replica gave a tour" if rate.target is None else str(rate)
    if rate.failures:
        causes = zip(result.failures(target), _CAUSES, strict=True)
        lines["Failures"] = ", ".join(f"{count:,} {cause}" for count, cause in causes if count)
    for name, tours in ("After repair", result.repaired), ("After polish", result.polished):
        if tours is not None:
            lines[name] = _lengths(tours, ", which is not the network's own result")
    lines["Run"] = (
        f"{counted(result.replicas, 'replica')} x {counted(settings['steps'], 'step')}, "
        f"{settings['method']} network, seed {result.seed}"
    )
    said = "method", "replicas", "seed", "steps"
    shown = {name: "automatic" if value is None else value for name, value in _plain(settings).items()}
    lines["Parameters"] = assignments({name: value for name, value in shown.items() if name not in said})
    lines["Time"] = duration(result.seconds)
    return aligned(lines)


def assignments(values: dict[str, Any]) -> str:
    """Such as `A = 500, optimizer = euler`."""
    return ", ".join(f"{name} = {value:{'g' * isinstance(value, float)}}" for name, value in values.items())


def as_dict(result: "TourResult", target: Any) -> dict[str, Any]:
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
            "settings": _plain(result.settings),
            "timings": {"run": result.seconds},
            "version": __version__,
        }
    )


def _facts(tours: "Tours", target: Any) -> dict[str, Any]:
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
    if tours.best is None:
        unsure = tours.tsp.missing_roads and tours.tsp.optimal_tour is None
        return "none: no valid tour" + ", and the roads may allow none" * bool(unsure)
    if tours.best_is_rescued:
        return f"{_number(tours.best)}, {_RESCUED}"
    return f"{_number(tours.best)} (mean {tours.mean:.7g}){remark}"


def _number(length: int | float | None) -> str:
    return f"{length:.10g}" if isinstance(length, float) else str(length)


def _listed(solution: list[Hashable]) -> str:
    return ", ".join(map(printable, solution))


def _labels(solution: list[Hashable] | None) -> list[str | int] | None:
    return None if solution is None else list(map(plain_label, solution))


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    """An optax transformation has no name of its own."""
    return {name: "optax" if isinstance(value, tuple) else value for name, value in settings.items()}
