"""How reports write numbers, lists and users' text, for people and for JSON."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any


def printable(text: object) -> str:
    """Users' text with its control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def aligned(lines: dict[str, str]) -> str:
    """Names and texts in two columns, safe for a terminal."""
    width = max(map(len, lines))
    return "\n".join(f"{name:<{width}}  {printable(text)}" for name, text in lines.items())


def assignments(values: dict[str, Any]) -> str:
    """Such as `A = 500, optimizer = euler`."""
    return ", ".join(f"{name} = {value:{'g' * isinstance(value, float)}}" for name, value in values.items())


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as `1 spin` or `2,000 spins`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(items: Sequence[object], separator: str = ", ", width: int = 72) -> str:
    """The items in a row, or as many as fit in about `width` characters, and a count of the rest."""
    shown: list[str] = []
    for item in items:
        if shown and sum(map(len, shown)) + len(separator) * len(shown) + len(str(item)) > width:
            return f"{separator.join(shown)} ... ({len(items) - len(shown):,} more)"
        shown.append(str(item))
    return separator.join(shown)


def percent(share: float) -> str:
    """A share as a percentage, with enough digits that only 0 and 1 print as 0% and 100%."""
    nearest = min(share, 1 - share)
    return f"{share:.{max(1, -math.floor(math.log10(nearest)) - 1) if nearest else 0}%}"


def percent_interval(estimate: float, low: float, high: float) -> str:
    """A share with its interval, such as `12.5% (95% interval 10.1% to 15.2%)`."""
    return f"{percent(estimate)} (95% interval {percent(low)} to {percent(high)})"


def duration(seconds: float) -> str:
    """A time in the unit that suits it, such as `3.2 ms`."""
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def plain_label(label: object) -> str | int:
    """A spin's label as a string or an int, which JSON can hold."""
    return (
        label if isinstance(label, str | int) else int(label) if isinstance(label, Integral) else str(label)
    )


def finite(value: object) -> Any:
    """The value, or a nested dict of values, with None for each NaN or infinity, which JSON cannot hold."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
