"""`read_graph` and `read_model`: from a file in any format to what the problems take."""

import numpy as np
from scipy import sparse

from .._base import checks
from ..problems import Graph, Ising, Qubo
from ..problems.models import QuadraticModel
from .contents import Contents, Source
from .entries import DUPLICATES, Entries, Options
from .recognition import FORMATS, GRAPH_FORMATS, MODEL_FORMATS, Reading

_KINDS: dict[str, type[QuadraticModel]] = {"qubo": Qubo, "ising": Ising}
_ALIASES = {
    "edgelist": "edges",
    "snap": "edges",
    "matrix-market": "mtx",
    "npy": "numpy",
    "npz": "numpy",
    "sparse": "biqmac",
}


def read_graph(
    source: Source, format: str | None = None, *, header: bool | None = None, duplicates: str | None = None
) -> Graph:
    """A graph for `MaxCut` or `Bisection`. Its `origin` says how the file was read.

    Args:
        source: a path, or "-" for standard input. It may be gzipped.
        format: "rudy", "metis", "dimacs", "mtx", "edges", "matrix" or "numpy". Recognised by default.
        header: whether an edge list's first line is a header, where the file leaves that open.
        duplicates: an edge that is listed twice is one ("merge") or two ("sum"). By default the format
            decides, and where it does not the file is refused.
    """
    reading = Reading(Contents(source), Options(graph=True, header=header))
    name, entries, loops, edges = _read(reading, format, duplicates)
    if loops.any():
        entries.notes.append(f"{np.count_nonzero(loops):,} self-loops left out")
    if entries.vertex_weights is not None:
        entries.notes.append("with vertex weights")
    origin = _origin(reading, name, f"{entries.size:,} vertices, {edges.nnz:,} edges", entries)
    return Graph(edges, entries.labels, entries.vertex_weights, origin)


def read_model(
    source: Source,
    kind: str | None = None,
    format: str | None = None,
    *,
    maximize: bool | None = None,
    instance: int | None = None,
    header: bool | None = None,
    duplicates: str | None = None,
) -> QuadraticModel:
    """A `Qubo` or an `Ising`. Its `origin` says how the file was read.

    Args:
        source: a path, or "-" for standard input. It may be gzipped.
        kind: "qubo" or "ising". Needed where the file does not say.
        format: "qbsolv", "biqmac", "orlib", "coo", "bqm", "rudy", "mtx", "matrix" or "numpy". Recognised by
            default.
        maximize: by default only OR-Library's problems are maximised.
        instance: which problem of an OR-Library file, counted from 1.
        header, duplicates: as for `read_graph`.
    """
    kind = None if kind is None else checks.choice(kind, "kind", _KINDS)
    instance = None if instance is None else checks.whole(instance, "instance", 1)
    reading = Reading(Contents(source), Options(graph=False, header=header, instance=instance), kind)
    name, entries, linear, pairs = _read(reading, format, duplicates)
    file, title = reading.contents.name, FORMATS[name].title
    if instance not in (None, 1) and name != "orlib":
        raise ValueError(f"{file} holds one problem, so there is no instance {instance}")
    if kind and entries.kind not in (None, kind):
        raise ValueError(f"{file}, read as {title}, holds a model for {entries.kind}, not for {kind}")
    if not (kind := kind or entries.kind):
        raise ValueError(f"{file} does not say what its variables are: give the kind, 'qubo' or 'ising'")
    if entries.doubled:
        checks.within_limit(2 * checks.absolute_sum(pairs.data), f"the weights in {file}")
        pairs = 2 * pairs
    whole = (
        "both halves of the matrix count" if name in ("matrix", "numpy", "mtx") else "each term counts once"
    )
    entries.notes.append("each pair counts twice" if entries.doubled else whole)
    if kind == "ising" and linear.any() and name != "bqm":
        entries.notes.append("the diagonal holds the fields")
    maximize = entries.maximize if maximize is None else maximize
    entries.notes.append("maximised" if maximize else "minimised")
    model = _KINDS[kind].of(linear, pairs, entries.labels, entries.offset, maximize)
    model.origin = _origin(reading, name, f"{entries.size:,} variables, {pairs.nnz:,} couplings", entries)
    return model


def read_rudy(source: Source) -> sparse.csr_array:
    """The symmetric adjacency matrix from a line `n m` and m lines `i j w`, with vertices counted from 1.

    Without a third column every weight is 1. An edge that is listed twice is two edges: the weights add.
    """
    return read_graph(source, "rudy").adjacency


def _read(
    reading: Reading, format: str | None, duplicates: str | None
) -> tuple[str, Entries, np.ndarray, sparse.csr_array]:
    """The format, the entries, and their diagonal and upper triangle."""
    graph = reading.options.graph
    duplicates = None if duplicates is None else checks.choice(duplicates, "rule for duplicates", DUPLICATES)
    if format is None:
        name, entries = reading.recognise()
    else:
        aliases = _ALIASES | {"csv": "edges" if graph else "matrix"}
        known = GRAPH_FORMATS if graph else MODEL_FORMATS
        name = checks.choice(aliases.get(str(format).lower(), format), "format", known)
        entries = reading.read(name)
    if reading.options.header is not None and FORMATS[name].view != "sheet":
        raise ValueError(f"{reading.contents.name} is {FORMATS[name].title}, whose header is not optional")
    if FORMATS[name].view == "file":
        entries.notes += [f"skipped {title.strip()[:40]!r}" for title in reading.file.titles]
    return name, entries, *entries.settle(reading.contents.name, duplicates)


def _origin(reading: Reading, name: str, size: str, entries: Entries) -> str:
    return "; ".join([f"{reading.contents.name}, as {FORMATS[name].title}: {size}", *entries.notes])
