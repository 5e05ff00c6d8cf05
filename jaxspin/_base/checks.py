"""Checks of user input. Each returns the clean value or raises one error that names the cause.

`name` is always what the message calls the value, such as "replicas" or "the edge weights".
"""

import difflib
import math
import numbers
import os
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

INTEGER_LIMIT = 2**62
SPIN_LIMIT = 100_000_000
_ALWAYS_FITS = 2**27  # bytes, up to which the system is not asked how much memory there is


def whole(value: object, name: str, least: int) -> int:
    """The value as an int, if it is an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def real(value: object, name: str, least: float = -math.inf) -> float:
    """The value as a float, if it is a finite number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    if float(value) < least:
        raise ValueError(f"{name} must be at least {least:g}, not {value}")
    return float(value)


def value(number: object, name: str) -> int | float:
    """A finite number as a float, or as an int if it is an integer, so that it stays exact."""
    return int(number) if isinstance(number, numbers.Integral) else real(number, name)


def choice(value: object, name: str, options: Collection[str]) -> str:
    """The one of `options` that the value names, in any letter case."""
    if isinstance(value, str) and value.lower() in options:
        return value.lower()
    hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(str(value), options, 1))
    raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(options)}.{hint}")


def number_array(values: Any, name: str) -> np.ndarray:
    """The values as an array of finite numbers: int64 if all are integers, and otherwise float64."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: fill them first")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length") from None
    if array.dtype.kind == "f" and not hasattr(values, "dtype") and (np.abs(array) >= 2.0**53).any():
        array = np.asarray(values, object)  # NumPy may have turned large Python integers into floats
    if array.dtype == object:
        for item in array.flat:
            if not isinstance(item, numbers.Real | Decimal):
                raise TypeError(f"{name} must hold numbers, not {item!r:.60}")
        if not all(isinstance(item, numbers.Integral) or _is_small_integer(item) for item in array.flat):
            array = array.astype(float)
    if array.dtype.kind in "Oiub":
        within_limit(max(int(array.max(initial=0)), -int(array.min(initial=0))), name)
        return array.astype(np.int64)
    if array.dtype.kind != "f":
        raise TypeError(
            f"{name} must hold real numbers, not {'text' if array.dtype.kind in 'US' else array.dtype}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    if absolute_sum(array) <= 2**53 and (array == np.rint(array)).all():
        return array.astype(np.int64)
    return array.astype(np.float64)


def _is_small_integer(number: float) -> bool:
    """Whether a number is whole and exact as a float, so that a 1.0 need not turn integers into floats."""
    return math.isfinite(number) and abs(number) < 2**53 and number % 1 == 0


def absolute_sum(values: np.ndarray) -> Any:
    """The sum of magnitudes: exact for integers, and infinite where floats overflow."""
    sizes = np.abs(values)
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(sizes.sum(dtype=float))
    sizes = sizes.astype(np.uint64)  # right even for a sum that wrapped around to -2**63
    if int(sizes.max(initial=0)) * sizes.size < 2**64:
        return int(sizes.sum())
    return (int((sizes >> 31).sum()) << 31) + int((sizes & (2**31 - 1)).sum())


def within_limit(total: float, name: str) -> None:
    """Refuse coefficients whose magnitudes total more than exact integers, or floats, can hold."""
    if isinstance(total, int) and total > INTEGER_LIMIT:
        raise ValueError(f"the magnitudes of {name} total more than 2**62, the limit for exact integers")
    if total > 1e307:
        raise ValueError(f"the magnitudes of {name} total more than 1e307, the limit for floats")


def spin_count(size: int) -> int:
    """The number of spins, if it is within the limit."""
    if size > SPIN_LIMIT:
        raise ValueError(f"{size:,} spins are more than the limit of {SPIN_LIMIT:,}")
    return size


def fits_in_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse work that needs more bytes than this machine, or its container, has."""
    if needed > _ALWAYS_FITS and needed > (available := _usable_memory()):
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"but there are {available / 1e9:,.1f} GB: {remedy}"
        )


def _usable_memory() -> float:
    """The bytes that this process may use: the least of the machine's, the container's and its own limit."""
    if not hasattr(os, "sysconf"):
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)
