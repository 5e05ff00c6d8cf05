"""Which format a file is in. Where several could fit, each is tried, and two that succeed are ambiguous."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import counted, edges, matrices
from .bqm import bqm_file
from .contents import Contents
from .entries import Entries, Options
from .labels import named_columns
from .market import matrix_market
from .metis import metis
from .sheet import MOST_TITLES, Sheet
from .text import TextFile


class Format(NamedTuple):
    title: str
    view: str  # the attribute of `Reading` that `read` takes
    read: Callable[[Any, Options], Entries]
    suffixes: tuple[str, ...] = ()  # decide between readings that both fit


_EITHER = {
    "rudy": Format("rudy", "file", counted.rudy, (".rudy", ".rud", ".mc")),
    "mtx": Format("Matrix Market", "file", matrix_market),
    "matrix": Format("a matrix", "sheet", matrices.text_matrix),
    "numpy": Format("NumPy", "contents", matrices.numpy_file),
}
GRAPH_FORMATS = _EITHER | {
    "metis": Format("METIS", "file", metis, (".graph", ".metis", ".mgraph")),
    "dimacs": Format("DIMACS", "contents", counted.dimacs),
    "edges": Format("an edge list", "sheet", edges.edge_list, (".edges", ".edgelist", ".el")),
}
MODEL_FORMATS = _EITHER | {
    "qbsolv": Format("qbsolv", "contents", counted.qbsolv),
    "biqmac": Format("Biq Mac sparse", "file", counted.biqmac, (".sparse",)),
    "orlib": Format("OR-Library", "file", counted.orlib),
    "coo": Format("COO", "sheet", edges.coo, (".coo",)),
    "bqm": Format("dimod's binary file", "contents", bqm_file),
}
FORMATS = GRAPH_FORMATS | MODEL_FORMATS

_MAGIC = {b"\x93NUMPY": "numpy", b"PK\x03\x04": "numpy", b"DIMODBQM": "bqm"}
_P_LINE = re.compile(
    r'^[ \t"]*p[ \t,;"]+(qubo\b|[a-z]+(?=[ \t,;"]+\d+[ \t,;"]+\d))', re.MULTILINE | re.IGNORECASE
)
_HEAD = 2**17  # characters


class Reading:
    """One file on its way to `Entries`. `kind` is what the user asked for: "qubo", "ising" or None."""

    def __init__(self, contents: Contents, options: Options, kind: str | None = None) -> None:
        self.contents, self.options, self.kind = contents, options, kind

    @cached_property
    def file(self) -> TextFile:
        return TextFile(self.contents)

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.contents)

    def read(self, name: str) -> Entries:
        """The file in the named format."""
        return FORMATS[name].read(getattr(self, FORMATS[name].view), self.options)

    def recognise(self) -> tuple[str, Entries]:
        """The one format that fits, and the file in it. If none does, the likeliest one's error is raised."""
        candidates = self._declared() or self._by_shape()
        candidates = [
            name for name in candidates if self.contents.suffix in FORMATS[name].suffixes
        ] or candidates
        if candidates[0] not in (GRAPH_FORMATS if self.options.graph else MODEL_FORMATS):
            holds = "a model, for qubo or ising" if self.options.graph else "a graph, for maxcut or bisect"
            raise ValueError(
                f"{self.contents.name} looks like {FORMATS[candidates[0]].title}, which holds {holds}: "
                "if it is not, give --format"
            )
        fitting, errors = {}, []
        for name in candidates:
            try:
                fitting[name] = self.read(name)
            except ValueError as error:
                errors.append(error)
        if not fitting:
            raise ValueError(f"{errors[0]} (read as {FORMATS[candidates[0]].title})")
        if self.options.header is None and self.contents.suffix not in FORMATS["edges"].suffixes:
            self._doubt_first_edge(fitting)
        if "matrix" in fitting and len(fitting) > 1:
            self._matrix_or_list(fitting)
        if len(fitting) > 1:
            titles = " or as ".join(FORMATS[name].title for name in fitting)
            raise ValueError(
                f"{self.contents.name} can be read as {titles}: give --format {' or '.join(fitting)}"
            )
        return next(iter(fitting.items()))

    @cached_property
    def _head(self) -> str:
        text = self.contents.text
        return text[: text.find("\n", _HEAD) % (len(text) + 1)]

    def _declared(self) -> list[str]:
        """The format that the file names itself."""
        if self.contents.suffix in (".graphml", ".gml", ".gexf", ".net", ".adjlist"):
            raise ValueError(
                f"{self.contents.name} is in a format that only networkx reads: pass its graph in Python"
            )
        if found := [name for magic, name in _MAGIC.items() if self.contents.data.startswith(magic)]:
            return found
        if self._head.lstrip().lower().startswith("%%matrixmarket"):
            return ["mtx"]
        if match := _P_LINE.search(self._head):
            return ["qbsolv" if match[1].lower() == "qubo" else "dimacs"]
        if edges.VARTYPE.search(self._head):
            return ["coo"]
        return ["biqmac"] if self.contents.suffix == ".sparse" else []

    def _by_shape(self) -> list[str]:
        """The formats that the first rows allow, likeliest first."""
        listed = "edges" if self.options.graph else "coo"
        try:
            head = TextFile(self.contents, self._head)
        except ValueError:  # no row begins with a number
            return self._tables(listed)
        header, widths = head.rows[0].split(), [len(row.split()) for row in head.rows[1:]]
        if self.options.header is not None or not all(word.isascii() and word.isdigit() for word in header):
            return self._tables(listed)
        usual, share = Counter(widths or [len(header)]).most_common(1)[0]
        if len(header) == 1 and widths[:2] == [2, 3]:
            return ["orlib"]
        if not self.options.graph:
            if len(header) == 2 and (usual == 3 or not widths):
                return ["rudy" if self.kind == "ising" else "biqmac"] + ["matrix"] * (header == ["0", "1"])
            return self._tables(listed)
        lines = self.contents.text.count("\n")
        lists = ["metis"] * (2 <= len(header) <= 4 and lines < 3 * float(header[0]) + 1000)
        if len(header) == usual:
            counts = usual == 2 and 0 < len(self.sheet.rows) - float(header[1]) <= MOST_TITLES + 1
            others = self._tables(listed) + ["rudy"] * counts
        else:
            others = ["rudy"] * (len(header) == 2) or self._tables(listed)
        even = usual in (3, len(header)) and 3 * share >= 2 * len(widths)
        return others + lists if even else lists + others

    def _tables(self, listed: str) -> list[str]:
        """A list of entries, or a matrix."""
        width, count = self.sheet.width, len(self.sheet.rows)
        if count > width + MOST_TITLES or (self.options.graph and width < 3):
            return [listed]
        if width == 3:
            return [listed, "matrix"]
        return (
            [listed] if any(named_columns(self.sheet.cells(row)) for row in range(count)[:2]) else ["matrix"]
        )

    def _matrix_or_list(self, fitting: dict[str, Entries]) -> None:
        """Three rows of three: a graph's matrix has no diagonal, and a model's is symmetric or a triangle."""
        square = fitting["matrix"]
        if named_columns(self.sheet.cells(0)) or (
            self.options.graph and (square.rows == square.columns).any()
        ):
            del fitting["matrix"]
        elif self.contents.suffix in (".csv", ".tsv"):
            cells = dict(zip(zip(square.rows, square.columns, strict=True), square.weights, strict=True))
            symmetric = all(cells.get((j, i)) == weight for (i, j), weight in cells.items())
            if symmetric or (square.rows <= square.columns).all() or (square.rows >= square.columns).all():
                fitting.pop("coo", None)

    def _doubt_first_edge(self, fitting: dict[str, Entries]) -> None:
        """Among pairs of numbers, the first may be the counts of vertices and edges."""
        listed = fitting.get("edges")
        if listed is None or self.sheet.width != 2 or not isinstance((labels := listed.labels or ())[0], int):
            return
        size, promised, count = labels[listed.rows[0]], labels[listed.columns[0]], len(listed.rows) - 1
        if "rudy" in fitting and (promised > size + 1 or not count):  # too much of a coincidence
            del fitting["edges"]
        elif (
            "metis" not in fitting
            and count
            and (promised == count or (promised > size + 1 and count > 2))
            and labels[np.maximum(listed.rows, listed.columns)[1:].max()] <= size
        ):
            advice = "Give --no-header for an edge, --header to skip it, or --format rudy"
            raise listed.error(0, f"is this line an edge, or the counts of vertices and edges? {advice}")
