"""Which format a file is in. Where several could fit, each is tried, and two that succeed are ambiguous."""

import re
from collections import Counter
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import counted, edges
from .arrays import saved_entries, saved_format
from .bqm import bqm_file
from .contents import Contents
from .entries import Entries, Options
from .headings import names_ends
from .market import BANNER, matrix_market
from .matrices import text_matrix
from .metis import metis
from .table import MOST_TITLES, Table


class Format(NamedTuple):
    """How to read one format."""

    title: str
    view: str  # the attribute of `Reading` that `read` takes
    read: Callable[[Any, Options], Entries]
    suffixes: tuple[str, ...] = ()  # decide between readings that both fit


_EITHER = {
    "rudy": Format("rudy", "numbers", counted.rudy, (".rudy", ".rud", ".mc")),
    "mtx": Format("Matrix Market", "numbers", matrix_market),
    "matrix": Format("a matrix", "table", text_matrix),
    "numpy": Format("NumPy", "contents", saved_entries),
    "mat": Format("MATLAB", "contents", saved_entries),
    "json": Format("JSON or Python", "contents", saved_entries),
}
GRAPH_FORMATS = _EITHER | {
    "metis": Format("METIS", "numbers", metis, (".graph", ".metis", ".mgraph")),
    "dimacs": Format("DIMACS", "contents", counted.dimacs),
    "edges": Format("an edge list", "table", edges.edge_list, (".edges", ".edgelist", ".el")),
}
MODEL_FORMATS = _EITHER | {
    "qbsolv": Format("qbsolv", "contents", counted.qbsolv),
    "biqmac": Format("Biq Mac sparse", "numbers", counted.biqmac, (".sparse", ".qs")),
    "orlib": Format("OR-Library", "numbers", counted.orlib),
    "coo": Format("COO", "table", edges.coo, (".coo",)),
    "bqm": Format("dimod's binary file", "contents", bqm_file),
}
FORMATS = GRAPH_FORMATS | MODEL_FORMATS

_P_LINE = re.compile(r'(?im)^[ \t"]*p[ \t,;"]+(qubo\b|[a-z]+(?=[ \t,;"]+\d+[ \t,;"]+\d))')
_P_GRAPH = re.compile("edges?|col|clq|graph|sp|tw|tdp|ds|cep|mc|(max)?cut|mat")  # of DIMACS and PACE
_HEAD = 2**17  # characters


class Reading:
    """One file on its way to `Entries`."""

    def __init__(self, contents: Contents, options: Options) -> None:
        self.contents = contents
        self.options = options

    @cached_property
    def numbers(self) -> Table:
        """The file as rows of nothing but numbers."""
        return Table(self.contents, only_numbers=True)

    @cached_property
    def table(self) -> Table:
        """The file as rows whose cells may be labels."""
        return Table(self.contents, edges.without_attributes(self.contents))

    def read(self, name: str) -> Entries:
        """The file in the named format, with the constants that it states."""
        view = copy(getattr(self, FORMATS[name].view))  # a reader may move a table's start
        entries = FORMATS[name].read(view, self.options)
        if isinstance(view, Table):
            entries.notes += view.notes() if view.only_numbers else []
            entries.take_constants(view, self.options.graph)
        return entries

    def recognise(self) -> tuple[str, Entries]:
        """The one format that fits, and the file in it. If none does, the likeliest one's error is raised."""
        declared = self._declared()
        candidates = [declared] if declared else self._by_shape()
        suffixed = [name for name in candidates if self.contents.suffix in FORMATS[name].suffixes]
        candidates = suffixed or candidates
        title = FORMATS[candidates[0]].title
        if candidates[0] not in (GRAPH_FORMATS if self.options.graph else MODEL_FORMATS):
            holds = "a model, for qubo or ising" if self.options.graph else "a graph, for maxcut or bisect"
            advice = "if it is not, give --format"
            raise ValueError(f"{self.contents.name} looks like {title}, which holds {holds}: {advice}")
        fitting = {}
        errors = []
        for name in candidates:
            try:
                fitting[name] = self.read(name)
            except ValueError as error:
                errors.append(str(error))
        if not declared:
            self._weigh(fitting, "edges" in candidates)
            if list(fitting) == ["biqmac"] and fitting["biqmac"].labels:
                advice = "give --format rudy if a pair counts once, or biqmac if twice"
                raise self.numbers.error(f"unlike Biq Mac, this counts from 0: {advice}")
        if not fitting:
            raise ValueError(errors[0] if title in errors[0] else f"{errors[0]} (read as {title})")
        if len(fitting) > 1:
            titles = " or as ".join(FORMATS[name].title for name in fitting)
            advice = f"give --format {' or '.join(fitting)}"
            raise ValueError(f"{self.contents.name} can be read as {titles}: {advice}")
        return next(iter(fitting.items()))

    @cached_property
    def _head(self) -> str:
        text = self.contents.text
        return text[: text.find("\n", _HEAD) % (len(text) + 1)]

    def _declared(self) -> str | None:
        """The format that the file names itself."""
        name = self.contents.name
        if self.contents.suffix in (".graphml", ".gml", ".gexf", ".net", ".adjlist"):
            raise ValueError(f"{name} is in a format that only networkx reads: pass its graph in Python")
        if self.contents.data.startswith(b"DIMODBQM"):
            return "bqm"
        if saved := saved_format(self.contents):
            return saved
        if BANNER.search(self._head):
            return "mtx"
        if match := _P_LINE.search(self._head):
            if (kind := match[1].lower()) == "qubo" or _P_GRAPH.fullmatch(kind):
                return "qbsolv" if kind == "qubo" else "dimacs"
            advice = "give it to jaxspin solve" if kind.endswith("cnf") else "if it is, give --format dimacs"
            line = self._head.count("\n", 0, match.start())
            raise self.contents.error(line, f"'p {kind[:20]}' begins neither a graph nor a QUBO: {advice}")
        if edges.VARTYPE.search(self._head):
            return "coo"
        return "biqmac" if self.contents.suffix in FORMATS["biqmac"].suffixes else None

    def _by_shape(self) -> list[str]:
        """The formats that the first rows allow, likeliest first."""
        try:
            head = Table(self.contents, self._head, only_numbers=True)
        except ValueError:  # no row begins with a number
            return self._tables()
        header = head.cells(head.start)
        widths = [len(head.cells(row)) for row in head.body[1:]]
        told = self.options.header is not None or self.options.columns
        labelled = widths == [len(header) + 1] * len(header) and self.table.width == widths[0]
        labelled = labelled and not self.table.cells(head.start)[0]  # a matrix with an empty corner
        if told or labelled or not all(word.isascii() and word.isdigit() for word in header):
            return self._tables()
        usual, share = Counter(widths or [len(header)]).most_common(1)[0]
        if len(header) == 1 and widths[:2] == [2, 3]:
            return ["orlib"]
        sized = ["matrix"] * (header == [str(usual)] * 2 and len(widths) <= usual + 1 and usual > 2)
        if not self.options.graph:
            if len(header) == 2 and (usual == 3 or not widths):
                counts = "rudy" if self.options.kind == "ising" else "biqmac"
                return [counts] + (sized or ["matrix"] * (header == ["0", "1"]))
            return self._tables()
        lines = self.contents.text.count("\n")
        lists = ["metis"] * (2 <= len(header) <= 4 and lines < 3 * float(header[0]) + 1000)
        if len(header) == usual:
            fits = usual == 2 and 0 < len(self.table.rows) - float(header[1]) <= MOST_TITLES + 1
            others = self._tables() + ["rudy"] * fits
        else:
            others = (["rudy"] * (len(header) == 2 and (usual == 3 or not sized)) + sized) or self._tables()
        even = sized or (usual in (3, len(header)) and 3 * share >= 2 * len(widths))
        return others + lists if even else lists + others

    def _tables(self) -> list[str]:
        """A list of entries, or a matrix."""
        listed = "edges" if self.options.graph else "coo"
        table = self.table
        if len(table.body) > table.width + MOST_TITLES or (self.options.graph and table.width < 3):
            return [listed]
        if self.options.columns or any(map(names_ends, [*table.headings(), table.cells(table.start)])):
            return [listed, "matrix"][: 1 + (table.header[1:] == table.column(0))]
        return [listed, "matrix"] if table.width - table.indexed in (2, 3) and table.width > 2 else ["matrix"]

    def _weigh(self, fitting: dict[str, Entries], may_be_edges: bool) -> None:
        """Drop the readings that fit only by chance, and refuse those that rest on a guess."""
        if self.options.header is None and self.contents.suffix not in FORMATS["edges"].suffixes:
            self._doubt_first_entry(fitting)
        if (square := fitting.get("matrix")) is None or square.size > 3:
            return
        cells = dict(zip(zip(square.rows, square.columns, strict=True), square.weights, strict=True))
        symmetric = all(cells.get((j, i)) == weight for (i, j), weight in cells.items())
        usual = symmetric or (square.rows <= square.columns).all() or (square.rows >= square.columns).all()
        sized = square.size == 3 and len(self.table.body) == 4 and len(self.table.cells(self.table.start)) < 3
        unlikely = (sized and not symmetric) or (self.options.graph and any(i == j for i, j in cells))
        if (
            square.labels
            and (self.table.header or self.table.cells(0))[1:] == self.table.column(0)[-square.size :]
        ):
            fitting.clear()
            fitting["matrix"] = square
        elif unlikely and (len(fitting) > 1 or may_be_edges):
            del fitting["matrix"]
        elif sized and not usual:
            raise self.table.error("are these entries, or a matrix? Correct them, or give --format matrix")
        elif usual and self.contents.suffix in (".csv", ".tsv"):
            fitting.pop("coo", None)

    def _doubt_first_entry(self, fitting: dict[str, Entries]) -> None:
        """The first row of a list may be the counts of vertices and edges, or Matrix Market's size line."""
        listed = fitting.get("edges") or fitting.get("coo")
        labels: tuple[Any, ...] = (listed and listed.labels) or ("",)
        if listed is None or not isinstance(labels[0], int):
            return
        size = labels[listed.rows[0]]
        promised = labels[listed.columns[0]]
        count = len(listed.rows) - 1
        if size == promised == labels[-1] and listed.weights[0] == count > 1:
            raise listed.error(0, "is this the size of a matrix, or an entry? Give --header or --no-header")
        if self.table.width != 2:
            return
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
