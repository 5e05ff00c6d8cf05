"""Formats that count their entries and then list `i j w`: rudy, Biq Mac, OR-Library, DIMACS and qbsolv."""

import re
from dataclasses import replace

import numpy as np

from .._base import checks
from .contents import Contents
from .entries import Entries, Options
from .text import TextFile

_COUNTS = "the counts of vertices and edges"
_UNUSED = "cdvxs"  # comments, and DIMACS's lines for geometry, parameters and a known solution
_LETTERED = re.compile(r"\n[ \t\"]*([A-Za-z])(.*)")


def rudy(file: TextFile, options: Options) -> Entries:
    """A line `n m`, then m lines `i j w`, counted from 1. Without a third column every weight is 1."""
    size, promised = file.counts(0, range(2, 3), _COUNTS)
    return listed(file, 0, len(file.rows), size, promised, weighted=not options.graph)


def biqmac(file: TextFile, options: Options) -> Entries:
    """The layout of rudy, for one triangle of a symmetric Q."""
    return replace(rudy(file, options), kind="qubo", doubled=True, repeats="refuse")


def orlib(file: TextFile, options: Options) -> Entries:
    """A count of problems, then each in Biq Mac's layout. They are to be maximised."""
    (count,) = file.counts(0, range(1, 2), "the count of problems")
    blocks, row = list[tuple[int, int, int, int]](), 1
    while row < len(file.rows):
        size, promised = file.counts(row, range(2, 3), f"the counts that begin problem {len(blocks) + 1}")
        blocks.append((row, min(row + 1 + promised, len(file.rows)), size, promised))
        row += 1 + promised
    if len(blocks) != count or not count:
        raise file.error(0, f"the header promises {count:,} problems, but the file lists {len(blocks):,}")
    if options.instance is None and count > 1:
        raise file.error(0, f"this file holds {count} problems: choose one with --instance 1 to {count}")
    if (instance := options.instance or 1) > count:
        raise file.error(0, f"this file holds {count} problems, so there is no instance {instance}")
    entries = listed(file, *blocks[instance - 1], weighted=True)
    entries.notes.append(f"problem {instance} of {count}")
    return replace(entries, kind="qubo", doubled=True, repeats="refuse", maximize=True)


def dimacs(contents: Contents, options: Options) -> Entries:
    """A line `p edge n m`, lines `e i j` with or without weights, and perhaps lines `n i weight`."""
    file, nodes = _without_letters(contents, "ea", "n")
    entries = replace(rudy(file, options), repeats="merge")
    if nodes:
        weighed = TextFile(contents, nodes)
        table = weighed.values(range(len(weighed.rows)), 2, "two numbers, a vertex and its weight")
        vertices, weights = indices(weighed, 0, table.reshape(-1, 2)[:, :1], entries.size)[:, 0], table[1::2]
        if (again := np.setdiff1d(np.arange(len(vertices)), np.unique(vertices, return_index=True)[1])).size:
            raise weighed.error(again[0], "this vertex has a weight already")
        if (weights < 0).any():
            raise weighed.error(int(weights.argmin()), "a vertex cannot weigh less than 0")
        entries.vertex_weights = np.ones((entries.size, 1), weights.dtype)
        entries.vertex_weights[vertices, 0] = weights
    return entries


def qbsolv(contents: Contents, options: Options) -> Entries:
    """A line `p qubo topology n diagonals couplers`, then lines `i j w`, counted from 0."""
    file, _ = _without_letters(contents, "", "")
    size, diagonals, couplers = file.counts(0, range(3, 4), "the counts of nodes, diagonals and couplers")
    entries = listed(file, 0, len(file.rows), size, diagonals + couplers, first=0, weighted=True)
    checks.fits_in_memory(200 * size, f"{file.name}, with {size:,} variables,", "it is too large")
    return replace(entries, kind="qubo", repeats="refuse", labels=tuple(range(size)))


def listed(
    file: TextFile, header: int, stop: int, size: int, promised: int, first: int = 1, weighted: bool = False
) -> Entries:
    """The entries between a header row and row `stop`, whose vertices are counted from `first`."""
    rows = range(header + 1, stop)
    width = 3 if weighted or any(len(file.rows[row].split()) != 2 for row in [*rows[:9], *rows[-9:]]) else 2
    what = "an edge as three numbers, i j w" if width == 3 else "an edge as two numbers, i j"
    table = file.values(rows, width, what).reshape(-1, width)
    if len(table) != promised:
        raise file.error(header, f"the header promises {promised:,} edges, but the file lists {len(table):,}")
    ends = indices(file, rows.start, table[:, :2], size, first)
    weights = table[:, 2] if width == 3 else np.ones(promised, np.int64)
    return Entries(size, ends[:, 0], ends[:, 1], weights, lambda k, text: file.error(rows[k], text))


def indices(file: TextFile, start: int, ends: np.ndarray, size: int, first: int = 1) -> np.ndarray:
    """The vertices in the leading columns of the rows from `start`, counted from 0."""
    wrong = (ends < first) | (ends >= size + first)
    if ends.dtype.kind == "f":
        wrong |= ends != np.rint(ends)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        found = file.rows[start + row].split()[column]
        raise file.error(start + row, f"vertex {found} is not one of {first} to {size + first - 1}")
    return ends.astype(np.int32) - first


def _without_letters(contents: Contents, edges: str, nodes: str) -> tuple[TextFile, str]:
    """The numbers of the `p` line and of the edges; and apart, line for line, those of the nodes."""
    text = "\n" + contents.text
    for letter in edges:  # far quicker than the pattern
        text = text.replace(f"\n{letter} ", "\n ")
    found: list[str] = []
    line, place, last_found, begun = -1, 0, 0, False

    def numbers(match: re.Match[str]) -> str:
        nonlocal line, place, last_found, begun
        line, place = line + text.count("\n", place, match.end()), match.end()
        letter, words = match[1].lower(), re.sub(r'[,;"]', " ", match[2]).split()
        if letter == "p" and not begun and not match[2][:1].isalpha():
            begun = True
            return "\n" + " ".join(words[1 if edges else 2 :])
        if letter in edges and begun:
            return "\n" + match[2]
        if letter in nodes and begun:
            found.append("\n" * (line - last_found) + match[2])
            last_found = line
        elif letter not in _UNUSED and begun:
            raise contents.error(line, f"{match[0].strip()[:40]!r} does not belong in this format")
        return "\n"

    plain = _LETTERED.sub(numbers, text)[1:]
    if not begun:
        raise ValueError(f"{contents.name} has no line that begins with p and gives its counts")
    return TextFile(contents, plain), "".join(found)
