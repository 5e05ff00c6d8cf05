"""Text files of numbers, as people type or export them."""

import math
import os
import re
import sys
from pathlib import Path

from .. import checks

Source = str | os.PathLike[str]  # "-" is standard input

_SEPARATORS = str.maketrans(',;|"\u2212', "    -")  # and the typographic minus
_NUMBER = re.compile(r"[-+]?(\d+(?P<real>\.\d*)?|(?P<fraction>\.\d+))(?P<exponent>[eE][-+]?\d+)?", re.ASCII)
_MEANT_AS_NUMBER = re.compile(r"\W*\d|#|[-+]?(nan|n/?a|null|inf|infinity)$", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*|^[ \t]*%.*", re.MULTILINE)  # but not a spreadsheet's #REF!


class TextFile:
    """The rows of a file that hold data, with commas, semicolons and tabs turned into spaces.

    Empty rows, comments (from # or %) and leading lines of words, which are kept in `titles`, are left out.
    """

    def __init__(self, source: Source) -> None:
        self.name = "standard input" if source == "-" else os.fspath(source)
        try:
            text = (sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()).decode(
                "utf-8-sig"
            )
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(f"{self.name}, line {line}: this is not UTF-8 text") from None
        text = _COMMENT.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
        self._original, lines = text, text.translate(_SEPARATORS).split("\n")
        filled = [index for index, line in enumerate(lines) if line and not line.isspace()]
        first = next(
            (k for k, index in enumerate(filled) if not _is_title(lines[index].split())), len(filled)
        )
        if first == len(filled):
            found = (
                f", line {filled[0] + 1}: expected numbers, found {lines[filled[0]][:40]!r}"
                if filled
                else " is empty"
            )
            raise ValueError(self.name + found)
        self._indices = filled[first:]
        self.titles = [text.split("\n", index + 1)[index] for index in filled[:first][-10:]]
        self.rows = [lines[index] for index in self._indices]

    def original_rows(self) -> list[str]:
        """The rows with their own separators."""
        lines = self._original.split("\n")
        return [lines[index] for index in self._indices]

    def error(self, row: int, message: str) -> ValueError:
        """An error that points at a row's line."""
        return ValueError(f"{self.name}, line {self._indices[row] + 1}: {message}")

    def numbers(self, row: int) -> list[int | float]:
        """The numbers in a row. Integers stay exact."""
        values: list[int | float] = []
        for word in self.rows[row].split():
            if not (match := _NUMBER.fullmatch(word)) or not math.isfinite(float(word)):
                raise self.error(row, f"{word[:40]!r} is not a finite number")
            values.append(float(word) if any(match.groupdict().values()) else int(word))
            if isinstance(values[-1], int) and abs(values[-1]) > checks.INTEGER_LIMIT:
                raise self.error(row, f"{word[:40]} is more than 2**62, the limit for exact integers")
        return values


def _is_title(words: list[str]) -> bool:
    """Mostly words, so that a row of data with one slip in it is never dropped as a title."""
    numeric = [bool(_MEANT_AS_NUMBER.match(word)) for word in words]
    return not numeric[0] and sum(numeric) <= max(1, len(words) // 2)
