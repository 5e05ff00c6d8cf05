"""`read_graph` and `read_model`: from a file in any format to what the problems take."""

import warnings

import numpy as np
from scipy import sparse

from .._base import checks
from ..problems import Graph, Ising, Qubo
from ..problems.models import QuadraticModel
from .contents import Contents, Source
from .entries import DUPLICATES, Entries, Options
from .recognition import FORMATS, GRAPH_FORMATS, MODEL_FORMATS, Reading
from .table import Columns

_KINDS: dict[str, type[QuadraticModel]] = {"qubo": Qubo, "ising": Ising}
_ALIASES = {"edgelist": "edges", "snap": "edges", "matrix-market": "mtx", "npy": "numpy", "npz": "numpy"}
_ALIASES |= {"sparse": "biqmac", "qs": "biqmac", "matlab": "mat", "python": "json", "dict": "json"}


def read_graph(
    source: Source,
    format: str | None = None,
    *,
    header: bool | None = None,
    duplicates: str | None = None,
    columns: Columns | None = None,
) -> Graph:
    r"""Read a graph for `MaxCut` or `Bisection`.

    Args:
        source: a path, or "-" for standard input. It may be compressed.
        format: "rudy", "metis", "dimacs", "mtx", "edges", "matrix", "numpy", "mat" or "json". Recognised by
            default.
        header: whether the first line is a header, where the file leaves that open.
        duplicates: an edge that is listed twice is one ("merge") or two ("sum"). By default the format
            decides, and where it does not the file is refused.
        columns: those of an edge list's two ends and perhaps its weight, by heading or counted from 1.

    Returns:
        The graph. Its `origin` says how the file was read.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("roads.csv").write_text("from,to,km,toll\nOslo,Bergen,463,9\n")
        >>> read_graph("roads.csv", columns="from,to,km").adjacency.toarray().tolist()
        [[0, 463], [463, 0]]
    """
    return _graph(source, format, duplicates, Options(graph=True, header=header, columns=columns))


def read_rudy(source: Source) -> sparse.csr_array:
    r"""Read a line `n m` and m lines `i j w`, with vertices counted from 1.

    Without a third column every weight is 1. An edge that is listed twice is two edges: the weights add.

    Args:
        source: a path, or "-" for standard input. It may be compressed.

    Returns:
        The symmetric adjacency matrix.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("path.txt").write_text("3 2\n1 2 5\n2 3 7\n")
        >>> read_rudy("path.txt").toarray()[1].tolist()
        [5, 0, 7]
    """
    return _graph(source, "rudy", None, Options(graph=True, first=1)).adjacency


def read_model(
    source: Source | Contents,
    kind: str | None = None,
    format: str | None = None,
    *,
    maximize: bool | None = None,
    instance: int | None = None,
    header: bool | None = None,
    duplicates: str | None = None,
    columns: Columns | None = None,
) -> QuadraticModel:
    r"""Read a QUBO or an Ising model, with the offset and the scale that its file states.

    Args:
        source: a path, or "-" for standard input. It may be compressed.
        kind: "qubo" or "ising". Needed where the file does not say.
        format: "qbsolv", "biqmac", "orlib", "coo", "bqm", "rudy", "mtx", "matrix", "numpy", "mat" or "json".
            Recognised by default.
        maximize: by default as the file states; if it does not, only OR-Library's problems are maximised.
        instance: which problem of an OR-Library file, counted from 1.
        header, duplicates, columns: as for `read_graph`.

    Returns:
        A `Qubo` or an `Ising`. Its `origin` says how the file was read.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("small.qs").write_text("# ObjectiveOffset 9\n2 3\n1 1 -5\n1 2 2\n2 2 -8\n")
        >>> read_model("small.qs").optimum()
        0
    """
    kind = None if kind is None else checks.choice(kind, "kind", _KINDS)
    instance = None if instance is None else checks.whole(instance, "instance", 1)
    contents = source if isinstance(source, Contents) else Contents(source)
    file = contents.name
    name, entries = _entries(Reading(contents, Options(False, header, instance, columns, kind=kind)), format)
    if instance not in (None, 1) and name != "orlib":
        raise ValueError(f"{file} holds one problem, so there is no instance {instance}")
    if kind and entries.kind not in (None, kind):
        title = FORMATS[name].title
        raise ValueError(f"{file}, read as {title}, holds a model for {entries.kind}, not for {kind}")
    if not (kind := kind or entries.kind):
        raise ValueError(f"{file} does not say what its variables are: give the kind, 'qubo' or 'ising'")
    linear, pairs = entries.settle(file, _rule(duplicates))
    factor = entries.scale * (1 + entries.doubled)  # of the pairs
    total = checks.absolute_sum(linear) + (1 + entries.doubled) * checks.absolute_sum(pairs.data)
    checks.within_limit(abs(entries.scale) * total, f"the weights in {file}")
    counted = "both halves of the matrix count" if entries.whole_matrix else "each term counts once"
    entries.notes.append("each pair counts twice" if entries.doubled else counted)
    if kind == "ising" and not entries.kind and linear.any():
        entries.notes.append("the diagonal holds the fields")
    entries.notes += [f"plus the offset {entries.offset}"] * bool(entries.offset)
    entries.notes += [f"all times the scale {entries.scale}"] * (entries.scale != 1)
    maximize = entries.maximize if maximize is None else maximize
    entries.notes += [_numbering(entries), "maximised" if maximize else "minimised"]
    offset = entries.scale * entries.offset
    model = _KINDS[kind].of(entries.scale * linear, factor * pairs, entries.labels, offset, maximize)
    model.origin = _origin(file, name, f"{entries.size:,} variables, {pairs.nnz:,} couplings", entries)
    return model


def _graph(source: Source, format: str | None, duplicates: str | None, options: Options) -> Graph:
    contents = Contents(source)
    name, entries = _entries(Reading(contents, options), format)
    if entries.kind:
        raise ValueError(f"{contents.name} holds a model, not a graph: give it to {entries.kind}")
    loops, edges = entries.settle(contents.name, _rule(duplicates))
    if entries.offset or entries.scale != 1:
        entries.notes.append(f"the offset {entries.offset} and scale {entries.scale} are no part of a cut")
        warnings.warn(f"{contents.name}: {entries.notes[-1]}", stacklevel=3)
    entries.notes += [f"{np.count_nonzero(loops):,} self-loops left out"] * bool(loops.any())
    entries.notes += ["with vertex weights"] * (entries.vertex_weights is not None)
    origin = _origin(contents.name, name, f"{entries.size:,} vertices, {edges.nnz:,} edges", entries)
    return Graph(edges, entries.labels, entries.vertex_weights, origin)


def _entries(reading: Reading, format: str | None) -> tuple[str, Entries]:
    """The format, as given or recognised, and the file in it."""
    options = reading.options
    if format is None:
        name, entries = reading.recognise()
    else:
        aliases = _ALIASES | {"csv": "edges" if options.graph else "matrix"}
        known = GRAPH_FORMATS if options.graph else MODEL_FORMATS
        name = checks.choice(aliases.get(str(format).lower(), format), "format", known)
        entries = reading.read(name)
    said = f"{reading.contents.name} is {FORMATS[name].title}"
    if options.header is not None and FORMATS[name].view != "table":
        raise ValueError(f"{said}, whose header is not optional")
    if options.columns and name not in ("edges", "coo"):
        raise ValueError(f"{said}, which has no columns to choose from")
    return name, entries


def _rule(duplicates: str | None) -> str | None:
    return None if duplicates is None else checks.choice(duplicates, "rule for duplicates", DUPLICATES)


def _numbering(entries: Entries) -> str:
    """Which variable of the file each place of a solution stands for."""
    if not entries.labels:
        return f"numbered from 1 to {entries.size}"
    first = entries.labels[0]
    if isinstance(first, int) and entries.labels == tuple(range(first, first + entries.size)):
        return f"numbered from {first} to {entries.labels[-1]}"
    return "named by their labels"


def _origin(file: str, name: str, size: str, entries: Entries) -> str:
    return "; ".join([f"{file}, as {FORMATS[name].title}: {size}", *entries.notes])
