"""Formats that count their entries and then list `i j w`: rudy, Biq Mac, OR-Library, DIMACS and qbsolv."""

import re
from dataclasses import replace

import numpy as np

from .contents import Contents
from .entries import Entries, Options, size_fault
from .table import Table
from .text import with_blanks

_UNUSED = "dvxs"  # DIMACS's lines for geometry, parameters and a known solution
_LETTERED = re.compile(r"\n[ \t\"]*([A-Za-z])(.*)")


def rudy(table: Table, options: Options) -> Entries:
    """A line `n m`, then m lines `i j w`, counted from 1. Without a third column every weight is 1."""
    size, promised = counts(table, table.start, (2,), "the counts of vertices and edges")
    return listed(table, table.body, size, promised, options.first, weighted=not options.graph)


def biqmac(table: Table, options: Options) -> Entries:
    """The layout of rudy, for one triangle of a symmetric Q. QOBLIB's `.qs` files have it too."""
    return replace(rudy(table, options), kind="qubo", doubled=True, repeats="refuse")


def orlib(table: Table, options: Options) -> Entries:
    """A count of problems, then each in Biq Mac's layout. They are to be maximised."""
    (count,) = counts(table, table.start, (1,), "the count of problems")
    blocks: list[tuple[range, int, int]] = []
    rows = table.body[1:]
    while rows:
        size, promised = counts(table, rows[0], (2,), f"the counts that begin problem {len(blocks) + 1}")
        blocks.append((rows[: 1 + promised], size, promised))
        rows = rows[1 + promised :]
    if len(blocks) != count or not count:
        fault = f"the header promises {count:,} problems, but the file lists {len(blocks):,}"
    elif options.instance is None and count > 1:
        fault = f"this file holds {count} problems: choose one with --instance 1 to {count}"
    elif (instance := options.instance or 1) > count:
        fault = f"this file holds {count} problems, so there is no instance {instance}"
    else:
        entries = listed(table, *blocks[instance - 1], first=1, weighted=True)
        entries.notes.append(f"problem {instance} of {count}")
        return replace(entries, kind="qubo", doubled=True, repeats="refuse", maximize=True)
    raise table.error(fault)


def dimacs(contents: Contents, options: Options) -> Entries:
    """A line `p edge n m`, lines `e i j` with or without weights, and perhaps lines `n i weight`."""
    table, nodes = _without_letters(contents, graph=True)
    size, promised = counts(table, table.start, (2,), "the counts of vertices and edges")
    count = len(table.body) - 1
    halved = count > 0 and promised == 2 * count  # many files count an edge from both its ends
    mirrored = count == 2 * promised  # and some list it from both
    entries = listed(table, table.body, size, count if halved or mirrored else promised, first=1)
    pairs = (entries.rows, entries.columns)
    if mirrored and np.unique(np.sort(pairs, axis=0), axis=1).shape[1] != promised:
        raise table.error(f"the header promises {promised:,} edges, but the file lists {count:,}")
    entries.notes += [f"the header's {promised:,} counts each edge twice"] * halved
    unused = [line for line in table.comments.values() if line.startswith("%%")]
    entries.notes += [f"skipped {len(unused):,} lines that begin with d, v, x or s"] * bool(unused)
    if nodes:
        weighed = Table(contents, nodes, only_numbers=True)
        rows = range(len(weighed.rows))
        values = weighed.values(rows, 2, "two numbers, a vertex and its weight").reshape(-1, 2)
        vertices = _indices(weighed, 0, values[:, :1], size, 1)[:, 0]
        if (again := np.setdiff1d(rows, np.unique(vertices, return_index=True)[1])).size:
            raise weighed.error("this vertex has a weight already", again[0])
        if (values[:, 1] < 0).any():
            raise weighed.error("a vertex cannot weigh less than 0", int(values[:, 1].argmin()))
        entries.vertex_weights = np.ones((size, 1), values.dtype)
        entries.vertex_weights[vertices, 0] = values[:, 1]
    return replace(entries, repeats="merge")


def qbsolv(contents: Contents, options: Options) -> Entries:
    """A line `p qubo topology n diagonals couplers`, then lines `i j w`, counted from 0."""
    table, _ = _without_letters(contents, graph=False)
    what = "the counts of nodes, diagonals and couplers"
    size, diagonals, couplers = counts(table, table.start, (3,), what)
    entries = listed(table, table.body, size, diagonals + couplers, first=0, weighted=True)
    entries.take_constants(table)
    return replace(entries, kind="qubo", repeats="refuse")


def counts(table: Table, row: int, lengths: tuple[int, ...], what: str) -> list[int]:
    """A row of whole numbers, of one of these lengths."""
    header = table.numbers(row)
    if len(header) not in lengths or any(count < 0 or count % 1 for count in header):
        raise table.error(f"expected {what}, found {table.shown(row)}", row)
    return list(map(int, header))


def listed(
    table: Table, block: range, size: int, promised: int, first: int | None, weighted: bool = False
) -> Entries:
    """The entries below the row of counts that begins a block of rows.

    Their vertices are counted from `first`. If that is None, they count from 0 where 0 occurs and n does not.
    """
    rows = block[1:]
    if fault := size_fault(size, len(rows)):
        raise table.error(fault, block[0])
    width = 3 if weighted or any(len(table.cells(row)) != 2 for row in [*rows[:9], *rows[-9:]]) else 2
    what = "an edge as three numbers, i j w" if width == 3 else "an edge as two numbers, i j"
    values = table.values(rows, width, what).reshape(-1, width)
    if len(rows) != promised:
        fault = f"the header promises {promised:,} edges, but the file lists {len(rows):,}"
        raise table.error(fault, block[0])
    doubt = ""
    if first is None:
        reaches_size = values[:, :2].max(initial=0) >= size
        first = 1 if reaches_size or values[:, :2].all() else 0
        if first and not reaches_size:
            doubt = f"neither 0 nor {size} occurs: if the file counts from 0, its 1 is first in a solution"
    ends = _indices(table, rows.start, values[:, :2], size, first)
    weights = values[:, 2] if width == 3 else np.ones(promised, np.int64)
    entries = Entries(size, ends[:, 0], ends[:, 1], weights, lambda k, text: table.error(text, rows[k]))
    entries.labels = None if first else tuple(range(size))
    entries.notes += [doubt] * bool(doubt)
    return entries


def _indices(table: Table, start: int, ends: np.ndarray, size: int, first: int) -> np.ndarray:
    """The vertices in the leading columns of the rows from `start`, counted from 0."""
    wrong = (ends < first) | (ends >= size + first)
    if ends.dtype.kind == "f":
        wrong |= ends != np.rint(ends)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        found = table.cells(start + row)[column]
        raise table.error(f"vertex {found} is not one of {first} to {size + first - 1}", start + row)
    return ends.astype(np.int32) - first


def _without_letters(contents: Contents, graph: bool) -> tuple[Table, str]:
    """The numbers of the `p` line and of the edges; and apart, line for line, those of the nodes."""
    text = "\n" + contents.text
    if graph:  # far quicker than the pattern
        text = text.replace("\ne ", "\n").replace("\na ", "\n")
    nodes: list[str] = []
    line = -1
    place = last_node = 0
    begun = False

    def numbers(match: re.Match[str]) -> str:
        nonlocal line, place, last_node, begun
        line += text.count("\n", place, match.end())
        place = match.end()
        letter = match[1].lower()
        if letter == "p" and not begun and not match[2][:1].isalpha():
            begun = True
            return "\n" + " ".join(with_blanks(match[2]).split()[1 if graph else 2 :])
        if letter == "c" or not begun:
            return "\n# " + re.sub(r"^\W*[cC]\b", "", match[0][1:])
        if letter in _UNUSED and graph:
            return "\n%%"
        if letter not in "ean" or not graph:
            raise contents.error(line, f"{match[0].strip()[:40]!r} does not belong in this format")
        if letter != "n":
            return "\n" + match[2]
        nodes.append("\n" * (line - last_node) + match[2])
        last_node = line
        return "\n"

    plain = _LETTERED.sub(numbers, text)[1:]
    if not begun:
        raise ValueError(f"{contents.name} has no line that begins with p and gives its counts")
    return Table(contents, plain, only_numbers=True), "".join(nodes)
