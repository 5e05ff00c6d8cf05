"""Text in columns, whose cells may be words: the layout of edge lists and of matrices."""

import csv
import re
from collections import Counter
from itertools import compress

from .contents import Contents
from .text import SPREADSHEET_ERROR, meant_as_number, number

_SEPARATORS = ("\t", ";", ",", "|")  # the first that a row holds separates it; otherwise blanks do
_BLANK = ' \t,;|"'
_UNUSUAL_START = re.compile(r"\n(?!\w)")
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_COMMENT = re.compile(r'^"#(?=[ "])', re.MULTILINE)
_NOT_A_COMMENT = re.compile(rf"#({SPREADSHEET_ERROR})")
_ATTRIBUTES = re.compile(r"\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}")  # as networkx writes them
_DECIMAL_COMMA = re.compile(r'\s*([^\s,"]+\s+){2,}[-+]?\d+,\d+\s*')  # in the last of several columns
_SAMPLE = 20  # rows from each end
MOST_TITLES = 10  # rows


class Sheet:
    """The rows of a file, without empty rows and without lines that begin with # or %."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.name = contents, contents.name
        self.text = contents.text.replace("\u2212", "-")
        if self.text[-99:].rstrip().endswith("}") and re.search(r"[ \t,;]\{('|\})", self.text):
            self.text = _ATTRIBUTES.sub(lambda match: match[1] or "1", self.text)
        if "#" in self.text and (match := _NOT_A_COMMENT.search(self.text)):
            raise self.error_at(match.start(), f"{match[0]!r} is a spreadsheet's error")
        if '"#' in self.text:
            self.text = _QUOTED_COMMENT.sub("#", self.text)
        self._lines = self.text.split("\n")
        self._kept = [_holds_data(self._lines[0]), *[True] * (len(self._lines) - 1)]
        line = place = 0
        for match in _UNUSUAL_START.finditer(self.text):  # far quicker than a look at every line
            line, place = line + self.text.count("\n", place, match.end()), match.end()
            self._kept[line] = _holds_data(self._lines[line])
        self.rows = list(compress(self._lines, self._kept))
        if not self.rows:
            raise ValueError(f"{self.name} is empty")
        sample = [*self.rows[: -_SAMPLE - 1 : -1], *self.rows[1 : min(_SAMPLE, len(self.rows) - _SAMPLE)]]
        self.separator = Counter(map(_separator, sample)).most_common(1)[0][0]
        if self.separator == "," and (doubtful := next(filter(_DECIMAL_COMMA.fullmatch, sample), None)):
            raise self.error(self.rows.index(doubtful), "this comma could be a decimal mark: write a point")
        self.width = Counter(len(self.split(row)) for row in sample).most_common(1)[0][0]

    def cells(self, row: int) -> list[str]:
        """Without quotes, blanks around them, empty cells at the end, or a comment after them."""
        return self.split(self.rows[row])

    def number(self, row: int, cell: str) -> int | float:
        """The number in a cell of this row."""
        try:
            return number(cell)
        except ValueError as error:
            advice = ": write decimals with a point, and no thousands marks" * ("," in cell)
            raise self.error(row, f"{error}{advice}") from None

    def wordy(self, row: int) -> bool:
        """Whether a row begins with a word, as a title or a line of column names does."""
        return not meant_as_number(next(filter(None, self.cells(row)), ""))

    def error(self, row: int, message: str) -> ValueError:
        """An error that points at a row's line."""
        return self.contents.error(list(compress(range(len(self._kept)), self._kept))[row], message)

    def error_at(self, place: int, message: str) -> ValueError:
        """An error that points at the line of a place in `text`."""
        return self.contents.error(self.text.count("\n", 0, place), message)

    def split(self, row: str) -> list[str]:
        """The cells of any text."""
        row = row.partition(" # ")[0] if '"' not in row else row
        try:
            if self.separator is None:
                row = row.replace("\t", " ").strip()
            cells = next(csv.reader([row], delimiter=self.separator or " ", skipinitialspace=True))
        except csv.Error:  # a cell of enormous length
            return [row]
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells


def _holds_data(line: str) -> bool:
    return bool(line.strip().strip(_BLANK)) and not line.lstrip().startswith(("#", "%"))


def _separator(row: str) -> str | None:
    bare = _QUOTED.sub("x", row).partition(" # ")[0].strip()
    separator = next((mark for mark in _SEPARATORS if mark in bare), None)
    numeric = all(map(meant_as_number, bare.split()))
    return None if separator == "\t" and numeric and not any(mark in bare for mark in ",;") else separator
