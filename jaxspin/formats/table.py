"""The one reader of text in rows and cells. It finds comments, the separator, titles and the header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .contents import Contents
from .text import counts_up, meant_as_number, number, quick_numbers, with_blanks

Columns = str | Sequence[str | int]  # headings, or places counted from 1; a string separates them by commas
MOST_TITLES = 10  # rows above a list or a matrix that recognition allows for
ID_HEADING = re.compile(r"((edge|row|pattern)[ _]?)?(id|idx|no\.?|nr\.?|number)|row", re.IGNORECASE)

_SEPARATORS = ("\t", ";", ",", "|")  # the first that a row holds separates it; otherwise blanks do
_NO_DATA = re.compile(r'\n(?!\w)(?:(?:[^\S\n]|[,;|"])*$|[^\S\n]*(?:[#%]|"[#%](?=[ "%])).*)', re.MULTILINE)
_NO_NUMBERS = re.compile(r"\n[^\S\n]*(?:$|[#%].*)", re.MULTILINE)
_LATE_COMMENT = re.compile(r'#(?<=[ \t]#)(?![^ \t\n])[^"\n]*$', re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!)")
_INDEX_HEADING = re.compile(r"|#|index|level_0|unnamed: \d+", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r'\s*([^\s,"]+\s+){2,}[-+]?\d+,\d+\s*')  # in the last of several columns
_SAMPLE = 20  # rows from each end
_CHUNK = 2**14  # rows


class Table:
    """The rows of a text file, without empty rows and comments.

    Args:
        contents: the file.
        text: stands in for the file's own text, line for line.
        only_numbers: the data hold no labels, so all separators are alike and any # begins a comment.

    Attributes:
        rows: the text of each row.
        start: the first row of data. Titles and the header stand above it.
        separator: that of most rows; None for blanks.
        width: the number of cells in most rows.
        comments: the text of the comment on each line that has one.
    """

    def __init__(self, contents: Contents, text: str | None = None, only_numbers: bool = False) -> None:
        self.contents = contents
        self.name = contents.name
        self.only_numbers = only_numbers
        self.comments: dict[int, str] = {}
        self.text = "\n" + (contents.text if text is None else text).replace("\u2212", "-")
        if "#" in self.text and (match := _SPREADSHEET_ERROR.search(self.text)):
            raise self.error_at(match.start(), f"{match[0]!r} is a spreadsheet's error")
        if only_numbers:
            self.text = with_blanks(self.text)
        self._lines = self.text.split("\n")[1:]
        self._remove(_NO_NUMBERS if only_numbers else _NO_DATA)
        if "#" in self.text:
            self._remove(re.compile("#.*") if only_numbers else _LATE_COMMENT)
        self.rows = list(filter(None, self._lines))
        if not self.rows:
            advice = " but for comments: put labels that begin with # or % in quotes" * bool(self.comments)
            raise ValueError(f"{self.name} is empty{advice}")
        count = len(self.rows)
        sample = [*self.rows[: -_SAMPLE - 1 : -1], *self.rows[1 : max(min(_SAMPLE, count - _SAMPLE), 0)]]
        self.separator = None if only_numbers else self._usual_separator(sample)
        cells = [self.split(row) for row in sample]
        self.width = Counter(map(len, cells)).most_common(1)[0][0]
        lowest = cells[: min((count + 1) // 2, _SAMPLE)]
        hits = Counter(k for row in lowest for k, cell in enumerate(row) if meant_as_number(cell))
        self.numeric_columns = {column for column in hits if 2 * hits[column] > len(lowest)}
        self.start = 0
        self.skip_headings()

    def _remove(self, pattern: re.Pattern[str]) -> None:
        """Cut what matches off the ends of the lines. This is far quicker than a look at every line."""
        line = -1
        place = 0
        for match in pattern.finditer(self.text):
            line += self.text.count("\n", place, match.start() + 1)
            place = match.start() + 1
            if self._lines[line]:
                self._lines[line] = self._lines[line].removesuffix(match[0].lstrip("\n"))
                if with_blanks(match[0]).strip():
                    self.comments[line] = match[0].strip()

    def _usual_separator(self, sample: list[str]) -> str | None:
        separator = Counter(map(_separator, sample)).most_common(1)[0][0]
        if separator == "," and (doubtful := next(filter(_DECIMAL_COMMA.fullmatch, sample), None)):
            raise self.error(self.rows.index(doubtful), "this comma could be a decimal mark: write a point")
        empty_corner = any(row[0] == "\t" for row in self.rows[:MOST_TITLES]) and sample[0][0] != "\t"
        return separator or ("\t" if empty_corner and " " not in sample[0].strip() else None)

    # Rows and cells

    def split(self, row: str) -> list[str]:
        """The cells of any text, without quotes, blanks around them, or empty cells at the end."""
        if self.only_numbers:
            return row.split()
        try:
            row = row if self.separator else row.replace("\t", " ").strip()
            cells = next(csv.reader([row], delimiter=self.separator or " ", skipinitialspace=True))
        except csv.Error:  # a cell of enormous length
            return [row]
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def cells(self, row: int) -> list[str]:
        """The cells of a row."""
        return self.split(self.rows[row])

    @property
    def body(self) -> range:
        """The rows of data."""
        return range(self.start, len(self.rows))

    def column(self, column: int, most: int | None = None) -> list[str]:
        """The cells of the data in a column, or the first `most` of them."""
        return ["".join(self.cells(row)[column : column + 1]) for row in self.body[:most]]

    def numbers(self, row: int, cells: list[str] | None = None, infinite: bool = False) -> list[int | float]:
        """The numbers in a row, or in these of its cells. Integers stay exact."""
        try:
            return [number(cell, infinite) for cell in (self.cells(row) if cells is None else cells)]
        except ValueError as error:
            raise self.error(row, str(error)) from None

    def values(self, rows: range, width: int | None = None, what: str = "") -> np.ndarray:
        """All the numbers in these rows, flat. With `width`, each row must hold that many, being `what`.

        NumPy reads them. Only a doubtful stretch is read cell by cell, to be exact or to name the line.
        """
        parts = [np.empty(0, np.int64)]
        for start in rows[::_CHUNK]:
            chunk = self.rows[start : min(start + _CHUNK, rows.stop)]
            part = quick_numbers(chunk if width else [" ".join(chunk)], self.separator)
            if part is None or width not in (None, part.shape[1]):
                listed = []
                for row in range(start, start + len(chunk)):
                    listed += (values := self.numbers(row))
                    if width not in (None, len(values)):
                        raise self.error(row, f"expected {what}, but found {len(values)}")
                part = np.array(listed)
            parts.append(part.ravel())
        return np.concatenate(parts)

    # Titles and the header

    def skip_headings(self) -> None:
        """Move `start` past titles and the header."""
        while self.start < len(self.rows) and self._is_heading(self.start):
            self.start += 1
        if self.start == len(self.rows):
            raise self.error(0, f"expected numbers, found {self.shown(0)}")

    def _is_heading(self, row: int) -> bool:
        """Whether a row has words where the data have numbers. A row with one slip in it is data."""
        cells = self.cells(row) or [""]
        numeric = list(map(meant_as_number, cells))
        if self.separator and not cells[0] and counts_up(cells[1:]):  # as pandas numbers the columns
            below = [(self.cells(k) or [""])[0] for k in range(row + 1, len(self.rows))[:_SAMPLE]]
            indexed = counts_up(cells[1:], (0,)) and len(set(below)) == len(below) > 0
            return len(cells) <= self.width and (indexed or below == cells[1 : _SAMPLE + 1])
        if meant_as_number(next(filter(None, cells), "")) or sum(numeric) > max(1, len(cells) // 2):
            return False
        if self.only_numbers:
            return True
        fits = [k for k, cell in enumerate(cells) if numeric[k] and " " not in cell]
        if self.separator and any(k in self.numeric_columns or k >= self.width for k in fits):
            return False
        if len(cells) != self.width or not cells[0]:
            return True
        return 2 * len(self.numeric_columns.intersection(fits)) < len(self.numeric_columns)

    def skip_size_line(self) -> None:
        """Skip a first line `n` or `n n` that counts the rows below it, and any header under it."""
        words = with_blanks(self.rows[self.start]).split()
        below = len(self.body) - 1
        if 0 < len(words) < min(3, self.width) and len(set(words)) == 1 and below:
            self.start += 1
            start = self.start
            self.skip_headings()
            if words[0] != str(len(self.body)):
                self.start = start - 1

    @property
    def header(self) -> list[str]:
        """The cells of the row above the data. R's header, which leaves out the row names, is filled up."""
        cells = self.cells(self.start - 1) if self.start else []
        quoted = cells and self.rows[self.start - 1][0] == self.rows[-1][0] == '"'
        by_r = quoted and len(cells) == self.width - 1 > 1 and counts_up(self.column(0, _SAMPLE), (1,))
        return ["", *cells] if by_r else cells

    def headings(self) -> list[list[str]]:
        """What may name the columns, nearest first: the header, the rows above it, and a comment above."""
        rows = [self.header, *map(self.cells, range(self.start - 2, -1, -1)[:MOST_TITLES])]
        first = next(line for line, text in enumerate(self._lines) if text)
        return [*rows, self.split(self.comments.get(first - 1, " ")[1:])]

    @property
    def indexed(self) -> bool:
        """Whether the first column is an index, under a heading that pandas, R or a spreadsheet gives one."""
        header = self.header or self.headings()[-1]
        return 1 < len(header) >= self.width and bool(_INDEX_HEADING.fullmatch(header[0]) and header[1])

    def chosen(self, columns: Columns, counts: tuple[int, ...]) -> list[int]:
        """The places of the columns that the user names, of which there must be one of `counts`."""
        headings = [[cell.casefold() for cell in cells] for cells in self.headings()]
        places = []
        for name in column_names(columns):
            if name.isdecimal() and 1 <= int(name) <= self.width:
                places.append(int(name) - 1)
            elif cells := next((cells for cells in headings if cells.count(name) == 1), None):
                places.append(cells.index(name))
            else:
                raise self.error(0, f"no column is headed {name!r}: give a heading, or 1 to {self.width}")
        if len(places) not in counts or len(set(places)) < len(places):
            raise ValueError(f"--columns takes {' or '.join(map(str, counts))} different columns here")
        return places

    def refuse_rows_as_comments(
        self, what: str = "a comment or a row", header: Sequence[str] = ()
    ) -> list[str]:
        """Refuse a comment that may be a row whose label begins with # or %. Note rows commented out."""
        notes = []
        for line, comment in self.comments.items():
            cells = self.split(comment)
            numeric = [
                meant_as_number(cell) for k, cell in enumerate(cells) if k and k in self.numeric_columns
            ]
            wide = len(cells) == self.width or (len(cells) > self.width and self.separator)
            if self._lines[line] or not wide or not all(numeric) or self.split(comment[1:]) == header:
                continue
            marked = not re.match(r"[#%](\s|$)|\"" if numeric else r"\W+(\s|$)|\"", comment)
            if marked and not (0 in self.numeric_columns and meant_as_number(cells[0])):
                advice = f"Put the label in quotes, or a blank after the {comment[0]}"
                raise self.contents.error(line, f"is this {what}? {advice}")
            notes += [f"skipped the comment {comment[:40]!r}"] * bool(marked or (self.separator and numeric))
        return notes[:3] + [f"and {len(notes) - 3:,} more"] * (len(notes) > 3)

    def notes(self, headings: Sequence[str] = (), used: Sequence[int] = ()) -> list[str]:
        """What was not read: the rows above the data, and any columns besides those `used`."""
        notes = [f"skipped {self.shown(row)}" for row in range(self.start)]
        names = dict(enumerate(headings))
        unread = [k for k in range(max(self.width, len(headings))) if k not in used]
        if used and unread:
            listed = ", ".join(repr(names[k]) if names.get(k) else str(k + 1) for k in unread)
            notes.append(f"left out column{'s' * (len(unread) > 1)} {listed:.200}")
        return notes

    # Messages

    @cached_property
    def lines(self) -> list[int]:
        """The line of each row, counted from 0."""
        return [line for line, text in enumerate(self._lines) if text]

    def shown(self, row: int) -> str:
        """The start of a row, in quotes."""
        return repr(self.rows[row].strip()[:40])

    def error(self, row: int, message: str) -> ValueError:
        """An error that points at a row's line."""
        return self.contents.error(self.lines[row], message)

    def error_at(self, place: int, message: str) -> ValueError:
        """An error that points at the line of a place in `text`."""
        return self.contents.error(self.text.count("\n", 1, place), message)


def column_names(columns: Columns) -> list[str]:
    """The headings or places that a user gave, in small letters."""
    return [
        str(name).strip().casefold() for name in (columns.split(",") if isinstance(columns, str) else columns)
    ]


def _separator(row: str) -> str | None:
    """Tabs between numbers count as blanks, since people mix the two."""
    bare = re.sub(r'"[^"]*"', "x", row).strip()
    separator = next((mark for mark in _SEPARATORS if mark in bare), None)
    numeric = all(map(meant_as_number, bare.split()))
    return None if separator == "\t" and numeric and not any(mark in bare for mark in ",;") else separator
