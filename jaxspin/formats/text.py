"""Numbers as files write them."""

import math
import re
import warnings
from contextlib import suppress

import numpy as np

from .._base import checks

_NUMBER = re.compile(r"[-+]?(\d+(?P<real>\.\d*)?|(?P<fraction>\.\d+))(?P<exponent>[eE][-+]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_MEANT_AS_NUMBER = re.compile(r"\W*\d|[-+]?(nan|n/?a|null|inf|infinity|∞)$", re.IGNORECASE)


def number(word: str, infinite: bool = False) -> int | float:
    """A finite number, or with `infinite` also `inf`. An integer stays exact."""
    if infinite and word.lower().removeprefix("+") in ("inf", "infinity", "∞"):
        return math.inf
    if not (match := _NUMBER.fullmatch(word)) or not math.isfinite(float(word)):
        advice = ": write decimals with a point, and no thousands marks" * ("," in word)
        raise ValueError(f"{word[:40]!r} is not a finite number{advice}")
    if any(match.groupdict().values()):
        return float(word)
    if abs(int(word)) > checks.INTEGER_LIMIT:
        raise ValueError(f"{word[:40]} is more than 2**62, the limit for exact integers")
    return int(word)


def quick_numbers(rows: list[str], separator: str | None = None) -> np.ndarray | None:
    """The rows as a table, of integers if all are whole; None unless NumPy reads it exactly."""
    for kind in np.int64, np.float64:
        # NumPy 2.2 only warns where it cuts a fraction down to an integer.
        with warnings.catch_warnings(action="error"), suppress(ValueError, Warning):
            table = np.loadtxt(rows, kind, delimiter=separator, ndmin=2, comments=None)
            if not -(2**53) < table.min() <= table.max() < 2**53:
                return None
            whole = table.astype(np.int64, copy=False)
            return whole if whole is table or (whole == table).all() else table
    return None


def as_labels(words: list[str]) -> list[int] | list[str]:
    """Integers if all are written as such, and otherwise the words themselves: 007 is a name."""
    return list(map(int, words)) if all(map(_WHOLE.fullmatch, words)) else words


def is_number(word: str) -> bool:
    """Whether a word is a number, or `nan` or `inf`."""
    return bool(_NUMBER.fullmatch(word)) or word.lower() in ("nan", "inf")


def meant_as_number(word: str) -> bool:
    """Whether a word is a number, a mistyped one, or the mark of a missing one."""
    return bool(_MEANT_AS_NUMBER.match(word))


def counts_up(cells: list[str], firsts: tuple[int, ...] = (0, 1)) -> bool:
    """Whether the cells are whole numbers that count up from one of `firsts`."""
    values = [float(cell) if _NUMBER.fullmatch(cell) else None for cell in cells]
    return any(values == list(range(first, first + len(cells))) for first in firsts)


def with_blanks(text: str) -> str:
    """The text with a blank for every separator and quotation mark, for formats that hold only numbers."""
    for mark in ',;|"':
        text = text.replace(mark, " ")
    return text
