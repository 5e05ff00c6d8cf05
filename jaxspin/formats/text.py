"""Text files of numbers, as people type or export them."""

import math
import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .._base import checks
from .contents import Contents, Source

__all__ = [
    "SPREADSHEET_ERROR",
    "Source",
    "TextFile",
    "counts_up",
    "is_title",
    "meant_as_number",
    "number",
    "quick_numbers",
]

_NUMBER = re.compile(r"[-+]?(\d+(?P<real>\.\d*)?|(?P<fraction>\.\d+))(?P<exponent>[eE][-+]?\d+)?", re.ASCII)
_MEANT_AS_NUMBER = re.compile(r"\W*\d|#|[-+]?(nan|n/?a|null|inf|infinity)$", re.IGNORECASE)
SPREADSHEET_ERROR = "N/A|[A-Z/0]+[!?]"  # after a #, as in #REF!
_COMMENT = re.compile(rf"#(?!{SPREADSHEET_ERROR}).*|^[ \t]*%.*", re.MULTILINE)
_CHUNK = 2**14  # rows


class TextFile:
    """The rows of a file that hold data, with commas, semicolons and tabs turned into spaces.

    Empty rows, comments (from # or %) and leading lines of words, which are kept in `titles`, are left out.
    `text` stands in for the file's own text, line for line.
    """

    def __init__(self, source: Source | Contents, text: str | None = None) -> None:
        self.contents = source if isinstance(source, Contents) else Contents(source)
        self.name = self.contents.name
        text = self.contents.text if text is None else text
        plain = max(text.rfind("#"), text.rfind("%"))  # the pattern is slow, so it stops at the last comment
        if plain >= 0:
            plain = text.find("\n", plain) % (len(text) + 1)
            text = _COMMENT.sub("", text[:plain]) + text[plain:]
        self._original = text
        for separator in ',;|"':
            text = text.replace(separator, " ")
        self._lines = text.replace("\u2212", "-").split("\n")  # the typographic minus
        self.rows = list(filter(str.strip, self._lines))
        first = next((k for k, row in enumerate(self.rows) if not is_title(row.split())), len(self.rows))
        if not self.rows:
            raise ValueError(f"{self.name} is empty")
        if first == len(self.rows):
            raise self.contents.error(next(self._filled()), f"expected numbers, found {self.rows[0][:40]!r}")
        titles = [index for _, index in zip(range(first), self._filled(), strict=False)][-10:]
        self.titles = [self._original.split("\n", index + 1)[index] for index in titles]
        self._first = first
        del self.rows[:first]

    @cached_property
    def lines(self) -> list[int]:
        """The line of each row, counted from 0."""
        return list(self._filled())[self._first :]

    def original_rows(self) -> list[str]:
        """The rows with their own separators."""
        lines = self._original.split("\n")
        return [lines[index] for index in self.lines]

    def error(self, row: int, message: str) -> ValueError:
        """An error that points at a row's line."""
        return self.contents.error(self.lines[row], message)

    def numbers(self, row: int) -> list[int | float]:
        """The numbers in a row. Integers stay exact."""
        try:
            return [number(word) for word in self.rows[row].split()]
        except ValueError as error:
            raise self.error(row, str(error)) from None

    def counts(self, row: int, lengths: range, what: str) -> list[int]:
        """A header of whole numbers, the first of which counts spins."""
        header = self.numbers(row)
        if len(header) not in lengths or any(count < 0 or count % 1 for count in header):
            raise self.error(row, f"expected {what}, found {self.rows[row].strip()[:40]!r}")
        if header[0] > checks.SPIN_LIMIT:
            raise self.error(row, f"{header[0]:,} vertices are more than the limit of {checks.SPIN_LIMIT:,}")
        return list(map(int, header))

    def values(self, rows: range, width: int | None = None, what: str = "") -> np.ndarray:
        """All the numbers in these rows, flat. With `width`, each row must hold that many, being `what`.

        NumPy reads them. Only a doubtful stretch is read word by word, to be exact or to name the line.
        """
        parts = [np.empty(0, np.int64)]
        for start in rows[::_CHUNK]:
            chunk = self.rows[start : min(start + _CHUNK, rows.stop)]
            part = quick_numbers(chunk if width else [" ".join(chunk)])
            if part is None or width not in (None, part.shape[1]):
                listed = []
                for row in range(start, start + len(chunk)):
                    listed += (values := self.numbers(row))
                    if width not in (None, len(values)):
                        raise self.error(row, f"expected {what}, but found {len(values)}")
                part = np.array(listed)
            parts.append(part.ravel())
        return np.concatenate(parts)

    def _filled(self) -> Iterator[int]:
        return (index for index, line in enumerate(self._lines) if line.strip())


def number(word: str) -> int | float:
    """A finite number. An integer stays exact."""
    if not (match := _NUMBER.fullmatch(word)) or not math.isfinite(float(word)):
        raise ValueError(f"{word[:40]!r} is not a finite number")
    if any(match.groupdict().values()):
        return float(word)
    if abs(int(word)) > checks.INTEGER_LIMIT:
        raise ValueError(f"{word[:40]} is more than 2**62, the limit for exact integers")
    return int(word)


def quick_numbers(rows: list[str], separator: str | None = None) -> np.ndarray | None:
    """A table, of integers if all are whole; None unless NumPy reads it exactly."""
    try:
        table = np.loadtxt(rows, delimiter=separator, ndmin=2, comments=None)
    except ValueError:
        return None
    if not np.abs(table).max() < 2**53:
        return None
    whole = table.astype(np.int64)
    return whole if (whole == table).all() else table


def meant_as_number(word: str) -> bool:
    """A number, a mistyped one, or the mark of a missing one."""
    return bool(_MEANT_AS_NUMBER.match(word))


def counts_up(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    return any(cells == list(map(str, range(k, k + len(cells)))) for k in (0, 1))


def is_title(words: list[str]) -> bool:
    """Mostly words, so that a row of data with one slip in it is never dropped as a title."""
    numeric = list(map(meant_as_number, words))
    return not numeric[0] and sum(numeric) <= max(1, len(words) // 2)
