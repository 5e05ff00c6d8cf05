"""The one reader of text in rows and cells. It finds comments, the separator, titles and the header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress

import numpy as np

from .contents import Contents
from .headings import INDEX, is_no_prose
from .text import counts_up, is_number, meant_as_number, number, quick_numbers, with_blanks

Columns = str | Sequence[str | int]  # headings, or places counted from 1; a string separates them by commas
MOST_TITLES = 10  # rows above a list or a matrix that recognition allows for

_SEPARATORS = ("\t", ";", ",", "|")  # the first that a row holds separates it; otherwise blanks do
_NO_DATA = re.compile(r'\n(?!\w)(?:(?:[^\S\n]|[,;|"])*$|[^\S\n]*(?:[#%]|"[#%](?=[ "%])).*)', re.MULTILINE)
_NO_NUMBERS = re.compile(r"\n[^\S\n]*(?:$|[#%].*)", re.MULTILINE)
_LATE_COMMENT = re.compile(r'#(?<=[ \t]#)(?![^ \t\n])[^"\n]*$', re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(  # and a cell too narrow for its number
    r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!|##+(?=[,;])|(?<=\d[,;\t]#)##+(?!\S))"
)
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

    doubt = "a comment or a row"  # how a reader words that question

    def __init__(self, contents: Contents, text: str | None = None, only_numbers: bool = False) -> None:
        self.contents = contents
        self.name = contents.name
        self.only_numbers = only_numbers
        self.comments: dict[int, str] = {}
        self.text = (contents.text if text is None else text).replace("\u2212", "-")
        if "#" in self.text and (match := _SPREADSHEET_ERROR.search(self.text)):
            raise self.error_at(match.start(), f"{match[0]!r} is a spreadsheet's error")
        if only_numbers:
            self.text = with_blanks(self.text)
        self._lines = self.text.split("\n")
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
        self._size_line: tuple[int, int] | None = None  # its row, and the size
        self.skip_headings()
        self._refuse_cut_labels()

    def _remove(self, pattern: re.Pattern[str]) -> None:
        """Cut what matches off the ends of the lines. This is far quicker than a look at every line."""
        line = place = 0
        first = pattern.match("\n" + self._lines[0])  # which no line end precedes
        for match in chain([first] if first else [], pattern.finditer(self.text)):
            if match is not first:
                line += self.text.count("\n", place, match.start() + 1)
                place = match.start() + 1
            if self._lines[line]:
                self._lines[line] = self._lines[line].removesuffix(match[0].lstrip("\n"))
                if with_blanks(match[0]).strip():
                    self.comments[line] = match[0].strip()

    def _usual_separator(self, sample: list[str]) -> str | None:
        separator = Counter(map(_separator, sample)).most_common(1)[0][0]
        if separator == "," and (doubtful := next(filter(_DECIMAL_COMMA.fullmatch, sample), None)):
            raise self.error("this comma could be a decimal mark: write a point", self.rows.index(doubtful))
        empty_corner = any(row[0] == "\t" for row in self.rows[:MOST_TITLES]) and sample[0][0] != "\t"
        return separator or ("\t" if empty_corner and " " not in sample[0].strip() else None)

    def _refuse_cut_labels(self) -> None:
        """Where cells may hold blanks, ` # ` after a word may go on with that label, as in `Store # 1`."""
        for line, comment in () if self.only_numbers else self.comments.items():
            before = self._lines[line].rstrip()
            if not before or before[-1] in ',;|"' or is_number(self.split(before)[-1]):
                continue
            if (self.separator and line >= self.lines[self.start]) or re.search(r"\S[,;|\t]\S", comment):
                advice = "Put the label in quotes, or the comment on a line of its own"
                raise self.contents.error(line, f"is {comment[:40]!r} a comment or in a label? {advice}")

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
        rows = (self.rows[row][: None if column else 1000] for row in self.body[:most])  # rows may be long
        return ["".join(self.split(row)[column : column + 1]) for row in rows]

    def numbers(self, row: int, cells: list[str] | None = None, infinite: bool = False) -> list[int | float]:
        """The numbers in a row, or in these of its cells. Integers stay exact."""
        cells = self.cells(row) if cells is None else cells
        if len(cells) > _SAMPLE and (quick := quick_numbers(["\0".join(cells)], "\0")) is not None:
            return quick[0].tolist()
        try:
            return [number(cell, infinite) for cell in cells]
        except ValueError as error:
            raise self.error(str(error), row) from None

    def values(self, rows: range, width: int | None = None, what: str = "", skip: int = 0) -> np.ndarray:
        """All the numbers in these rows after `skip` cells, flat. Each row must hold `width`, being `what`.

        NumPy reads them. Only a doubtful stretch is read row by row, to be exact or to name the line.
        """
        parts = [np.empty(0, np.int64)]
        for start in rows[::_CHUNK]:
            chunk = self.rows[start : min(start + _CHUNK, rows.stop)]
            part = None if skip else quick_numbers(chunk if width else [" ".join(chunk)], self.separator)
            if part is None or width not in (None, part.shape[1]):
                listed = []
                for row in range(start, start + len(chunk)):
                    listed += (values := self.numbers(row, self.cells(row)[skip:]))
                    if width not in (None, len(values)):
                        raise self.error(f"expected {what}, but found {len(values)}", row)
                part = np.array(listed)
            parts.append(part.ravel())
        return np.concatenate(parts)

    def require_cells(self, rows: dict[int, list[str]], least: int, most: int) -> None:
        """Refuse the first of these rows that has too few cells, or too many."""
        for row, cells in rows.items():
            if not least <= len(cells) <= most:
                raise self.error(f"rows of unequal length: expected {most} values, found {len(cells)}", row)

    def require_closed_quotes(self) -> None:
        """Refuse a cell that runs over several lines."""
        for row in self.body:
            if self.rows[row].count('"') % 2:
                raise self.error("a quotation mark is left open: keep each row on one line", row)

    # Titles and the header

    def skip_headings(self) -> None:
        """Move `start` past titles and the header."""
        while self.start < len(self.rows) and self._is_heading(self.start):
            self.start += 1
        if self.start == len(self.rows):
            raise self.error(f"expected numbers, found {self.shown(0)}", 0)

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
        words = [sum(not meant_as_number(cell) for cell in found) for found in (cells, self.cells(-1))]
        if len(cells) != self.width or not cells[0] or words[0] > words[1] + 1:
            return True
        below = self.cells(min(row + 1, len(self.rows) - 1))
        if 0 in self.numeric_columns and len(below) == self.width and not any(map(meant_as_number, below)):
            return True  # a title above the header
        return 2 * len(self.numeric_columns.intersection(fits)) < len(self.numeric_columns)

    def skip_size_line(self) -> None:
        """Skip a first line `n` or `n n` that about counts the rows below it. `notes` checks it exactly."""
        words = with_blanks(self.rows[self.start]).split()
        widths = [len(self.cells(row)) for row in [*self.body[:3], -1]]
        counts = len(set(words)) == 1 and words[0] in [str(len(self.body) - k) for k in range(3)]
        if counts and len(words) < min(3, max(widths)) and widths[:3] != [1, 2, 3]:  # a triangle's tip
            self._size_line = (self.start, int(words[0]))
            self.start += 1
            self.skip_headings()

    @property
    def header(self) -> list[str]:
        """The cells of the row above the data."""
        return self._heading(self.start - 1) if self.start else []

    def _heading(self, row: int) -> list[str]:
        """The cells of a row above the data. R's and those that pandas prints get one for the index."""
        cells = self.cells(row)
        if len(cells) != self.width - 1 or not self.body:
            return cells
        quoted = len(cells) > 1 and self.rows[row][0] == self.rows[-1][0] == '"'
        ends = [[word.end() for word in re.finditer(r"\S+", self.rows[k])] for k in (row, self.start)]
        aligned = not self.separator and self.rows[row][0] == " " and ends[0] == ends[1][1:]
        aligned = aligned and len(set(index := self.column(0, _SAMPLE))) == len(index)
        return ["", *cells] if aligned or (quoted and counts_up(self.column(0, _SAMPLE), (1,))) else cells

    def headings(self, any_comment: bool = False) -> list[list[str]]:
        """What may name the columns, nearest first: the rows above the data, and a comment above those.

        The comment must have a cell for each column, and be no prose unless `any_comment`.
        """
        rows = [self._heading(row) for row in range(self.start - 1, -1, -1)[: MOST_TITLES + 1]]
        first = next(line for line, text in enumerate(self._lines) if text)
        cells = self.split(self.comments.get(first - 1, " ")[1:])
        named = any_comment or cells[:1] == [""] or is_no_prose(cells, bool(self.separator))  # "#,p,q"
        return [*rows, cells] if named and len(cells) == self.width else rows

    def above(self, columns: list[int]) -> str:
        """All that the headings say of these columns."""
        return " ".join(cells[k] for cells in self.headings() for k in columns if k < len(cells))

    @property
    def indexed(self) -> bool:
        """Whether the first column is an index, under a heading that pandas, R or a spreadsheet gives one."""
        header = next((cells for cells in self.headings() if len(cells) >= self.width), [])
        fits = self.separator or len(header) == self.width
        return len(header) > 1 and bool(fits and INDEX.fullmatch(header[0]) and header[1])

    def chosen(self, columns: Columns, counts: tuple[int, ...]) -> list[int]:
        """The places of the columns that the user names, of which there must be one of `counts`."""
        headings = [[cell.casefold() for cell in cells] for cells in self.headings(any_comment=True)]
        places = []
        for name in column_names(columns):
            if name.isdecimal() and 1 <= int(name) <= self.width:
                places.append(int(name) - 1)
            elif cells := next((cells for cells in headings if cells.count(name) == 1), None):
                places.append(cells.index(name))
            else:
                raise self.error(f"no column is headed {name!r}: give a heading, or 1 to {self.width}", 0)
        if len(places) not in counts or len(set(places)) < len(places):
            raise ValueError(f"--columns takes {' or '.join(map(str, counts))} different columns here")
        return places

    def notes(self, header: Sequence[str] = (), used: Sequence[int] = (), size: int = 0) -> list[str]:
        """What was not read: rows above the data, rows commented out, and any columns besides those `used`.

        Refuses a size line that is not `size`, and a comment that may be a row whose label begins with #.
        """
        if self._size_line and self._size_line[1] != size:
            raise self.error(f"this line gives another size than the {size} below it", self._size_line[0])
        notes = [f"skipped {self.shown(k)}" for k in range(self.start)]
        weighed = self.numeric_columns - {0}
        for line, comment in () if self.only_numbers else self.comments.items():
            cells = self.split(comment)
            wide = len(cells) == self.width or (len(cells) > self.width and self.separator)
            among_rows = self.separator and line > self.lines[0]
            ends_alike = all(meant_as_number(cells[k]) for k in sorted(weighed)[-1:] if k < len(cells))
            fits = wide and (among_rows or ends_alike)
            if self._lines[line] or not fits or self.split(comment[1:]) == header:
                continue
            close = not re.match(r'[#%](\s|$)|"' if weighed else r'\W+(\s|$)|"', comment)  # to its mark
            if close and not (0 in self.numeric_columns and meant_as_number(cells[0])):
                advice = "Put the label in quotes, or begin the comment with '# '"
                raise self.contents.error(line, f"is this {self.doubt}? {advice}")
            if close or (self.separator and weighed):
                notes.append(f"skipped the comment {comment[:40]!r}")
        notes[5:] = [f"and {len(notes) - 5:,} more lines"] if notes[6:] else notes[5:]
        names = {k: repr(name) for k, name in enumerate(header) if name}
        unread = [names.get(k, str(k + 1)) for k in range(max(self.width, len(header))) if k not in used]
        return [*notes, f"left out column {', '.join(unread):.200}"] if used and unread else notes

    # Messages

    @cached_property
    def lines(self) -> list[int]:
        """The line of each row, counted from 0."""
        return list(compress(range(len(self._lines)), self._lines))

    def shown(self, row: int) -> str:
        """The start of a row, in quotes."""
        return repr(self.rows[row].strip()[:40])

    def error(self, message: str, row: int | None = None) -> ValueError:
        """An error that points at a row's line; by default at the first row of data."""
        return self.contents.error(self.lines[self.start if row is None else row], message)

    def error_at(self, place: int, message: str) -> ValueError:
        """An error that points at the line of a place in `text`."""
        return self.contents.error(self.text.count("\n", 0, place), message)


def column_names(columns: Columns) -> list[str]:
    """The headings or places that a user gave, in small letters."""
    names = columns.split(",") if isinstance(columns, str) else columns
    return [str(name).strip().casefold() for name in names]


def _separator(row: str) -> str | None:
    """Tabs between numbers count as blanks, since people mix the two."""
    bare = re.sub(r'"[^"]*"', "x", row).strip()
    separator = next((mark for mark in _SEPARATORS if mark in bare), None)
    only_tabs = separator == "\t" and not any(mark in bare for mark in ",;")
    return None if only_tabs and all(map(meant_as_number, bare.split())) else separator
