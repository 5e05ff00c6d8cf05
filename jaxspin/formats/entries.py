"""What every format comes down to: a list of (i, j, weight), and the rule for a pair that is listed twice."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from .._base import checks
from ..model import convert
from .table import Columns, Table
from .text import number

# sum: repeats add. merge: they are one, and must agree. refuse: the format gives them no meaning.
# mirror: they are one if every pair is listed once in each direction, and otherwise ambiguous.
Repeats = Literal["sum", "merge", "refuse", "mirror"]
DUPLICATES = ("sum", "merge")  # the rules that users may ask for

_MOST_UNUSED = 10_000_000  # declared vertices that no entry names
_VERTEX_BYTES = 100  # that even one replica takes
_CONSTANT = re.compile(
    r"\b(?:(?:objective|obj|energy|global)[ _]?)?(offset|const(?:ant)?|scale)(?:[ _](?:term|factor))?\b"
    r"(?:[\s\",;]*(?:[:=]|is\b|of\b))?[\s\",;]*([-+.\d]\S*?)[\",;]*(?=[\s:)}]|$|[,;][A-Za-z])",
    re.IGNORECASE,
)
_SENSE = re.compile(
    r"\b(?:(?:(?:obj(?:ective)?[ _]?)?sense|objective|direction)[\s\",;:=]*|(?=m..imi[sz]))"
    r"(max|min)(?:imum|imi[sz](?:e|ed|ing|ation))?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Options:
    """What users can say about a file that does not say it itself."""

    graph: bool  # it should hold a graph, not a model
    header: bool | None = None
    instance: int | None = None
    columns: Columns | None = None
    first: int | None = None  # the number of the first vertex, below a line of counts
    kind: str | None = None  # "qubo" or "ising"


def size_fault(size: int, entries: int) -> str | None:
    """What is wrong with the number of vertices that a file declares, before any memory goes to them."""
    if size > checks.SPIN_LIMIT:
        return f"{size:,} vertices are more than the limit of {checks.SPIN_LIMIT:,}"
    if size - 2 * entries > _MOST_UNUSED:
        advice = "correct the count, or list the entries without it"
        return f"{size:,} vertices are declared, but at most {2 * entries:,} occur: {advice}"
    try:
        checks.fits_in_memory(_VERTEX_BYTES * size, f"a problem of {size:,} vertices", "it is too large")
    except ValueError as error:
        return str(error)
    return None


@dataclass
class Entries:
    """The entries of a square matrix as a file lists them, counted from 0."""

    size: int
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    error: Callable[[int, str], ValueError]  # points at the place of an entry
    repeats: Repeats = "sum"
    labels: convert.Labels = None
    vertex_weights: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)  # on how the file was read
    # Of a model, where its format says:
    kind: str | None = None  # "qubo" or "ising"
    doubled: bool = False  # each pair stands for both halves of a symmetric matrix
    maximize: bool = False
    whole_matrix: bool = False  # both (i, j) and (j, i) count
    offset: float = 0
    scale: float = 1  # the value is scale * (terms + offset)

    def add_linear(self, linear: np.ndarray) -> None:
        """Put a term for each variable on the diagonal."""
        self.rows = np.append(self.rows, np.arange(self.size))
        self.columns = np.append(self.columns, np.arange(self.size))
        self.weights = np.append(self.weights, linear)

    def take_constants(self, table: Table, graph: bool = False) -> None:
        """Take the offset, scale and sense that comments and titles state, as QOBLIB and bqpjson do."""
        titles = {table.lines[row]: table.rows[row] for row in range(table.start)}
        stated: dict[str, float] = {}
        for line, text in (table.comments | titles).items():
            # A statement stands alone, or among others such as vartype=SPIN. In a sentence it is only noted.
            rest = re.sub(r"\w+\s*[:=]\s*[^\s|]+", "", _SENSE.sub("|", _CONSTANT.sub("|", text)))
            for match in [*_CONSTANT.finditer(text), *(() if graph else _SENSE.finditer(text))]:
                word = match[1].lower()
                name = "sense" if match.re is _SENSE else "scale" if word == "scale" else "offset"
                if re.search(r"\w", rest):
                    if name != "sense" or (word == "max") != self.maximize:
                        self.notes.append(f"did not apply {match[0]!r}, in line {line + 1}")
                    continue
                try:
                    value = word == "max" if name == "sense" else number(match[2])
                except ValueError as error:
                    raise table.contents.error(line, f"the {name} {error}") from None
                if stated.setdefault(name, value) != value:
                    raise table.contents.error(line, f"the {name} is stated again, with another value")
        self.offset = stated.get("offset", self.offset)
        self.scale = stated.get("scale", self.scale)
        self.maximize = bool(stated.get("sense", self.maximize))

    def first_with(self, index: int) -> int:
        """The first entry in that row or column."""
        return int(((self.rows == index) | (self.columns == index)).argmax())

    def settle(self, name: str, duplicates: str | None = None) -> tuple[np.ndarray, sparse.csr_array]:
        """The diagonal, and the strict upper triangle with the repeats settled."""
        name = f"the weights in {name}"
        rule = duplicates or self.repeats
        weights = checks.number_array(self.weights, name)
        checks.within_limit(checks.absolute_sum(weights), name)
        low = np.minimum(self.rows, self.columns).astype(np.int32, copy=False)
        high = np.maximum(self.rows, self.columns).astype(np.int32, copy=False)
        square = sparse.csr_array((weights, (low, high)), shape=(self.size, self.size))
        if repeated := len(weights) - square.nnz:
            if rule == "sum":
                self.notes += [f"{repeated:,} repeated pairs added up"] * (not self.whole_matrix)
            else:
                square.data = weights[self._first_listings(low.astype(np.int64) * self.size + high, rule)]
        diagonal = square.diagonal()
        square.data[square.indices == np.repeat(np.arange(self.size), np.diff(square.indptr))] = 0
        square.eliminate_zeros()
        return diagonal, square

    def _first_listings(self, keys: np.ndarray, rule: str) -> np.ndarray:
        """One entry for each pair, in the order of the keys, if the rule makes its repeats one."""
        order = np.argsort(keys)
        again = np.flatnonzero(np.diff(keys[order]) == 0)
        ones = order[again]
        others = order[again + 1]
        clashes = self.weights[ones] != self.weights[others]
        if rule == "mirror":
            paired = 2 * len(again) == np.count_nonzero(self.rows != self.columns)
            clashes |= (self.rows[ones] == self.rows[others]) | (not paired or (np.diff(again) == 1).any())
        if rule == "refuse" or clashes.any():
            later = np.maximum(ones, others)
            entry = int((later if rule == "refuse" else later[clashes]).min())
            ends = self.labels and (self.labels[self.rows[entry]], self.labels[self.columns[entry]])
            again_said = f"the pair {ends!r:.80} is listed again" if ends else "this pair is listed again"
            if (self.weights[ones] != self.weights[others])[later == entry].any():
                raise self.error(entry, f"{again_said} with another weight: --duplicates sum adds them")
            raise self.error(entry, f"{again_said}: is it one or two? Give --duplicates merge or sum")
        mirrored = "each edge is listed in both directions and counts once"
        self.notes.append(mirrored if rule == "mirror" else f"{len(again):,} repeated pairs count once")
        return np.delete(order, again + 1)


def from_matrix(square: np.ndarray | sparse.sparray, name: str, options: Options) -> Entries:
    """Both halves of a model's matrix count. A graph's must be symmetric, or only one triangle."""
    listed = convert.matrix(square, f"the matrix in {name}", None).tocoo()

    def error(entry: int, message: str) -> ValueError:
        return ValueError(f"{name}, row {listed.row[entry] + 1}, column {listed.col[entry] + 1}: {message}")

    repeats: Repeats = "mirror" if options.graph else "sum"
    return Entries(listed.shape[0], listed.row, listed.col, listed.data, error, repeats, whole_matrix=True)
