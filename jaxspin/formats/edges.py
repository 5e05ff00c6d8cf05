"""Lists of edges, or of a model's terms: `a b [weight]`, under any labels."""

import re
import unicodedata
import warnings
from collections import Counter
from dataclasses import replace
from itertools import filterfalse, islice

import numpy as np

from .contents import Contents
from .entries import Entries, Options
from .headings import END, ID, WEIGHT, is_quantity, names_ends
from .labels import labelled_entries, numbered_entries
from .table import MOST_TITLES, Table, column_names
from .text import counts_up, meant_as_number

VARTYPE = re.compile(r"#.*?vartype[ \t]*[:=][ \t]*(\w*)", re.IGNORECASE)
_SAMPLE = 1000  # rows that show what a column holds
_KINDS = {"SPIN": "ising", "BINARY": "qubo"}
_NO_INDEX = re.compile(r"-[\d.]+|\d*\.\d+")
_ATTRIBUTES = re.compile(r"\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}")  # as networkx writes them


def edge_list(table: Table, options: Options) -> Entries:
    """An edge a row. SNAP lists an undirected edge in both directions, so that counts as one."""
    table.doubt = "a comment or an edge"
    _place_header(table, options)
    names = next((cells for cells in table.headings() if names_ends(cells, table.width)), table.header)
    separated = table.separator or "\t" in "".join(table.rows[: table.start])  # or a wider row is a title
    names = names if len(names) == table.width or (len(names) > table.width and separated) else []
    counts = (2, 3) if options.graph else (3,)
    columns = table.chosen(options.columns, counts) if options.columns else _columns(table, names, counts)
    entries = numbered_entries(table, columns) or labelled_entries(table, columns, len(names))
    if options.header is None:
        _check_first_rows(table, entries)
    entries.notes += table.notes(names, columns)
    if names and columns[2:] and not WEIGHT.fullmatch(names[columns[2]]):
        entries.notes.append(f"the weights are {names[columns[2]][:40]!r}")
    _warn_of_slips(entries)
    return entries


def coo(table: Table, options: Options) -> Entries:
    """dimod's coordinates, `i j bias`. A label with itself is a linear term, and repeats add."""
    entries = edge_list(table, options)
    for index, label in enumerate(entries.labels or ()):
        if _NO_INDEX.fullmatch(str(label)):
            raise entries.error(entries.first_with(index), f"{label} is neither an index nor a name")
    for line, comment in table.comments.items():
        if match := VARTYPE.search(comment):
            if match[1].upper() not in _KINDS or entries.kind not in (None, _KINDS[match[1].upper()]):
                raise table.contents.error(line, "the vartype must be either SPIN or BINARY")
            entries.kind = _KINDS[match[1].upper()]
    return replace(entries, repeats="sum")


def without_attributes(contents: Contents) -> str | None:
    """For an edge list by networkx, the text with a weight in place of each dict of attributes."""
    text = contents.text
    if not (text[-99:].rstrip().endswith("}") and re.search(r"[ \t,;]\{('|\})", text)):
        return None

    def weight(match: re.Match[str]) -> str:
        if not match[1] and (other := re.search(r"('[^']*'): (np\.|-?\d)", match[0])):
            doubt = f"is {other[1]} the weight? Save with write_edgelist(data=[{other[1]}]), or data=False"
            raise contents.error(text.count("\n", 0, match.start()), doubt)
        return match[1] or "1"

    return _ATTRIBUTES.sub(weight, text)


def _place_header(table: Table, options: Options) -> None:
    """Follow the user's word on the header. Rows of words are edges if a word comes again as a label."""
    headed = len(table.header) >= table.width
    if options.header and not headed:
        table.start += 1
    elif options.header is False:
        table.start -= headed
    elif not table.indexed:
        sample = [table.cells(row) for row in range(len(table.rows))[:_SAMPLE]]
        chosen = set(column_names(options.columns or "?"))
        seen = Counter(cell for cells in sample if len(cells) == 2 for cell in cells)
        for row, cells in enumerate(sample[:MOST_TITLES]):
            if len(cells) == table.width == 2 and not options.header and seen[cells[0]] + seen[cells[1]] > 2:
                table.start = min(table.start, row)
                break
            named = names_ends(cells) or chosen <= set(map(str.casefold, cells))
            if named and not any(map(meant_as_number, cells)):
                table.start = max(table.start, row + 1)
                break
    if not table.body:
        raise table.error("no edges follow this header", -1)


def _columns(table: Table, names: list[str], counts: tuple[int, ...]) -> list[int]:
    """Those of the two ends and of the weight, by their headings or else by their order."""
    columns = list(range(table.indexed, table.width))
    if names_ends(names):
        ends = [k for k, name in enumerate(names) if END.fullmatch(name)]
        others = [k for k in range(table.indexed, len(names)) if k not in ends and not ID.fullmatch(names[k])]
        weights = [k for k in others if WEIGHT.fullmatch(names[k])]
        columns = ends + (weights or [k for k in others if any(map(_is_value, table.column(k, _SAMPLE)))])
        unknown = len(columns) == 3 and 2 in counts and not is_quantity(names[columns[2]])
        if unknown and all(map(str.isdecimal, table.column(columns[2], _SAMPLE))):  # as years and kinds are
            pair, triple = (",".join(str(k + 1) for k in used) for used in (ends, columns))
            advice = f"Give --columns {triple} if so, and otherwise --columns {pair}"
            raise table.error(f"is {names[columns[2]][:40]!r} the weight? {advice}", max(table.start - 1, 0))
        doubtful = False
    elif names:
        telling = any(ID.fullmatch(names[k]) or is_quantity(names[k]) for k in columns)
        doubtful = len(columns) == 3 and telling and not is_quantity(names[columns[2]])
        doubtful &= bool(table.separator) or counts_up(table.column(0, _SAMPLE))  # or this may be a title
        doubtful |= any(WEIGHT.fullmatch(names[k]) for k in columns[:2])
        if len(columns) == 2 and len(names) > table.width:
            doubtful |= any(map(_is_value, table.column(table.width, _SAMPLE)))
    else:  # a header may leave out the weight, or an index
        short = len(table.header) == table.width - 1 and names_ends(table.header)
        doubtful = short and counts_up(table.column(0, _SAMPLE))
    if doubtful or len(columns) > 3:
        raise table.error("which columns hold the two ends and the weight? Give --columns")
    if len(columns) not in counts:
        wanted = "two labels and perhaps a weight" if 2 in counts else "two labels and a weight"
        raise table.error(f"expected {wanted}, but the width of the rows is {table.width}")
    return columns


def _is_value(cell: str) -> bool:
    """A number or a mistyped one, but no date."""
    return meant_as_number(cell) and not re.match(r"\d+[-/:]\d+[-/:]\d", cell)


def _check_first_rows(table: Table, entries: Entries) -> None:
    """Refuse a skipped row that may be a damaged edge, and a first edge that may be a header."""
    labels = entries.labels or ()
    for row in range(table.start):
        cells = table.cells(row)
        if cells and cells[0] and not meant_as_number(cells[0]) and not names_ends(cells, 3):
            known = [cell in labels or (cell.isdecimal() and int(cell) in labels) for cell in cells[:3]]
            ends = 2 if len(cells) == table.width or table.separator else 1
            if all(known) or (len(cells) <= table.width + 1 and any(known[:ends])):
                advice = "correct it, or give --header"
                raise table.error(f"{table.shown(row)} names a vertex, but is no edge: {advice}", row)
    if len(table.body) == 1 or names_ends(table.header) or table.indexed:
        return
    cells = table.cells(table.start)
    first = [entries.rows[0], entries.columns[0]]
    numeric = list(map(meant_as_number, cells))
    words = not numeric[0] if table.width == 2 else not any(numeric) and len(table.header) != table.width
    by_pandas = not table.start and table.separator and counts_up(cells, (0,))  # which numbers the columns
    alone = (words or by_pandas) and not np.isin(first, [entries.rows[1:], entries.columns[1:]]).any()
    if alone or (words and names_ends(cells) and all(cell.isalpha() and cell[1:] for cell in cells)):
        raise table.error(f"is {table.shown(table.start)} a header or an edge? Give --header or --no-header")
    entries.notes += [f"the first line, {table.shown(0)}, is an edge"] * bool(by_pandas)


def _warn_of_slips(entries: Entries) -> None:
    """Warn of labels that look like slips: a word among numbers, or two spellings of one name."""
    if not isinstance((entries.labels or (0,))[0], str):
        return
    labels = list(map(str, entries.labels or ()))
    words = list(islice(filterfalse(str.isdecimal, labels), 3))
    if 0 < len(words) < min(3, len(labels) / 2):
        label = words[0]
        doubt = "is no number, as most labels are"
    else:
        spellings = unicodedata.normalize("NFKC", "\n".join(labels)).casefold().split("\n")
        if len(set(spellings)) == len(spellings):
            return
        common = Counter(spellings).most_common(1)[0][0]
        other, label, *_ = (labels[k] for k, spelling in enumerate(spellings) if spelling == common)
        doubt = f"is spelled much like {other[:40]!r}"
    place = entries.error(entries.first_with(labels.index(label)), f"{label[:40]!r} {doubt}")
    warnings.warn(f"{place}, but counts as a label of its own", stacklevel=2)
