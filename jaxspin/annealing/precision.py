"""As many replicas as a failure rate needs to reach a given precision.

A run that stops as soon as its interval looks narrow stops most often when it is wrong, and its interval
then covers too seldom. So a first sample, with random numbers of its own, only decides the number of
replicas, and is left out of the result. That result is an ordinary run of a fixed size.
"""

import bisect
import math
from dataclasses import replace

from .._base import checks, stats
from .._base.seeds import derived_seed
from ..problems import Problem
from ..results.result import Result
from ..runtime.lifecycle import Call
from .execution import execute
from .settings import Settings

_FIRST_SAMPLE = 5  # replicas, over the precision: about the least work in all where the rate is near 0 or 1
_RISK = 1e-4  # on each side, that the rate lies beyond what the first sample allows
_MARGIN = 2  # standard deviations, by which the result's own count may be less favourable than that


def execute_to_precision(
    problem: Problem, settings: Settings, call: Call, precision: float, target: float | None
) -> Result:
    """Anneal so many replicas that half the width of the failure rate's interval is at most `precision`."""
    if not 1e-6 <= checks.real(precision, "precision") <= 0.5:
        raise ValueError(f"precision is a half-width between 1e-06 and 0.5, such as 0.01, not {precision}")
    precision = float(precision)
    target = None if target is None else checks.value(target, "target")
    began = call.control.elapsed()
    replicas = replicas_for(0.5, precision)
    if sample := first_sample(precision):
        first = execute(
            problem, replace(settings, replicas=sample, seed=derived_seed(settings.seed, 0)), call
        )
        if first.stopped:
            return first
        replicas = replicas_after(first.failure_rate(target).failures, sample, precision)
    while True:
        call.control.progress = 0
        result = execute(problem, replace(settings, replicas=replicas), call)
        if sample and result.replicas < sample and result.stopped:  # the first sample then tells more
            result = replace(first, stopped=result.stopped, settings=first.settings | {"replicas": replicas})
        failures = result.failure_rate(target).failures
        if result.stopped or half_width(failures, replicas) <= precision:
            break
        # The first sample misled, or a better best value has changed what fails.
        replicas = max(replicas + 1, replicas_after(failures, replicas, precision))
    total = call.control.elapsed() - began
    result.timings["pilot"] += total - result.timings["total"]
    result.timings["total"] = total
    return result


def first_sample(precision: float) -> int:
    """The size of the first sample, or 0 if it could save too little."""
    sample = math.ceil(_FIRST_SAMPLE / precision)
    return sample if 3 * sample < replicas_for(0.5, precision) else 0


def replicas_after(failures: int, sample: int, precision: float) -> int:
    """Enough replicas for the least favourable rate that this sample allows."""
    rarer = min(failures, sample - failures)
    return replicas_for(stats.proportion(rarer, sample, _RISK).high, precision)


def replicas_for(rate: float, precision: float) -> int:
    """About the fewest replicas that reach the precision at a rate of at most a half, with a margin."""

    def suffice(replicas: int) -> bool:
        count = math.ceil(replicas * rate + _MARGIN * math.sqrt(replicas * rate))
        return half_width(min(count, replicas // 2), replicas) <= precision

    return bisect.bisect_left(range(math.ceil(2 / precision**2)), True, 1, key=suffice)


def half_width(failures: int, replicas: int) -> float:
    """Half the width of the 95% interval of a failure rate."""
    _, low, high = stats.proportion(failures, replicas)
    return (high - low) / 2
