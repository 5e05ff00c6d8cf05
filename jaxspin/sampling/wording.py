"""The texts that the reports of samples and of thermodynamics share."""

import math

from .._base.stats import Interval
from .._base.text import counted
from ..problems import Problem

ROUNDED_AWAY = "some terms matter at this temperature, but are too small to hold beside the largest"


def problem_lines(problem: Problem, stopped: str | None) -> dict[str, str]:
    """The lines that open a report."""
    lines = {"Problem": f"{problem.kind}, {counted(problem.size, 'spin')}"}
    if problem.origin:
        lines["Read from"] = problem.origin
    if stopped:
        lines["Stopped early"] = stopped
    return lines


def with_interval(interval: Interval) -> str:
    """Such as `-6.51 (95% interval -6.55 to -6.47)`, with digits enough to tell the bounds apart."""
    estimate, low, high = interval
    if math.isnan(low):
        return f"{estimate:.6g}"
    digits = _significant_digits(estimate, high - low)
    return f"{estimate:.{digits}g} (95% interval {low:.{digits}g} to {high:.{digits}g})"


def with_margin(interval: Interval) -> str:
    """Such as `-6.512 ±0.041`, with the longer side of the interval."""
    estimate, low, high = interval
    if math.isnan(estimate):
        return "unknown"
    margin = max(high - estimate, estimate - low)
    if 1e-6 < margin < 100 and abs(estimate) < 1e9:
        places = 1 - math.floor(math.log10(margin))
        return f"{estimate:.{places}f} ±{margin:.{places}f}"
    return f"{estimate:.{_significant_digits(estimate, margin)}g} ±{margin:.2g}"


def _significant_digits(value: float, margin: float) -> int:
    """How many digits of a value reach to the second digit of its margin."""
    if not (0 < abs(value) < math.inf and 0 < margin < math.inf):
        return 6
    return min(15, max(2, 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(margin))))
