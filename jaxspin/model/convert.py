"""Turn arrays, sparse matrices, dicts and networkx graphs into sparse matrices over ordered labels."""

import itertools
import numbers
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._base import checks
from . import csr

Labels = tuple[Hashable, ...] | None  # None: the spins are known by their index
VectorLike = ArrayLike | Mapping[Any, float]  # a number for each spin: by position, by label, or one for all


class GraphLike(Protocol):
    """The part of a networkx graph that is read."""

    def is_directed(self) -> bool: ...

    @property
    def edges(self) -> Any: ...


# A number for each pair of spins. The keys of a mapping are pairs of labels.
MatrixLike = ArrayLike | sparse.sparray | sparse.spmatrix | Mapping[Any, float] | GraphLike


def usual(source: Any, name: str) -> Any:
    """Turn a pandas object into a dict or an array, and SciPy's DOK into CSR. Anything else is unchanged.

    A DOK matrix is a mapping, and would otherwise be taken for a dict of pairs of labels.
    """
    if sparse.issparse(source) and isinstance(source, Mapping):
        return sparse.csr_array(source)
    if not hasattr(source, "iloc"):
        return source
    labels = [axis.tolist() for axis in source.axes]
    if all(axis == list(range(len(axis))) for axis in labels):
        return source.to_numpy()
    if len(set(labels[0])) < len(source) or (source.ndim == 2 and Counter(labels[0]) != Counter(labels[1])):
        raise ValueError(f"{name} needs distinct labels, the same on each axis; to_numpy() drops them")
    keys = labels[0] if source.ndim == 1 else itertools.product(*labels)
    return dict(zip(keys, source.to_numpy().ravel().tolist(), strict=True))


def labels_of(pairs: Any, name: str, singles: Any = None) -> Labels:
    """The sorted labels of the spins that a matrix and a vector name, or None if they go by position."""
    pairs = usual(pairs, name)
    singles = usual(singles, name)
    found: set[Hashable] = set(singles) if isinstance(singles, Mapping) else set()
    if _is_graph(pairs):
        found.update(pairs.nodes)
    elif isinstance(pairs, Mapping):
        for key in pairs:
            if not (isinstance(key, tuple) and len(key) == 2):
                raise ValueError(f"each key of {name} must be a pair of labels, not {key!r}")
            found.update(key)
    elif pairs is not None or not isinstance(singles, Mapping):
        return None
    if not isinstance(singles, Mapping) and np.ndim(singles) == 1:  # labelled by position, as in dimod
        found.update(range(len(singles)))
    return tuple(sorted_labels(found))


def matrix(source: Any, name: str, labels: Labels, size: int = 0) -> sparse.csr_array:
    """Any `MatrixLike` as a checked, square CSR matrix over `labels`, without explicit zeros.

    None stands for a matrix of zeros, which has `size` rows if there are no labels.
    """
    source = usual(source, name)
    if labels is not None:
        size = len(labels)
    if source is None:
        return sparse.csr_array((size, size), dtype=np.int64)
    if labels is not None:
        if _is_graph(source):
            entries = list(source.edges(data="weight", default=1))
        else:
            entries = [(a, b, weight) for (a, b), weight in source.items()]
        index = {label: k for k, label in enumerate(labels)}
        rows, columns = (np.array([index[entry[k]] for entry in entries], np.int64) for k in (0, 1))
        values = _scalars([entry[2] for entry in entries], name)
        return assemble(values, rows, columns, size, name)
    if not sparse.issparse(source):
        source = checks.number_array(source, name)
        source = source.reshape(0, 0) if source.shape == (0,) else source
    if source.ndim != 2 or source.shape[0] != source.shape[1]:
        raise ValueError(
            f"{name} must be a square matrix, a dict of pairs or a graph, not of shape {source.shape}"
        )
    size = checks.spin_count(source.shape[0])
    if not sparse.issparse(source):
        checks.within_limit(checks.absolute_sum(source) // 2, name)
        return sparse.csr_array(source)
    listed = sparse.coo_array(source)
    return assemble(checks.number_array(listed.data, name), listed.row, listed.col, size, name)


def vector(source: Any, name: str, labels: Labels, size: int) -> np.ndarray:
    """One number for each spin, from a scalar, a sequence or a dict. Missing labels get zero."""
    source = usual(source, name)
    if source is None:
        return np.zeros(size, np.int64)
    if not isinstance(source, Mapping):
        values = checks.number_array(source, name)
        if values.ndim == 0:
            return np.full(size, values)
        if values.ndim != 1 or (labels is None and len(values) != size):
            raise ValueError(
                f"{name} must hold one number for each of the {size} spins, not shape {values.shape}"
            )
        if labels is None:
            return values
        source = dict(enumerate(values.tolist()))
    values = _scalars(list(source.values()), name)
    result = np.zeros(size, values.dtype)
    result[positions(source, name, labels, size)] = values
    return result


def positions(chosen: Collection[Hashable], name: str, labels: Labels, size: int) -> np.ndarray:
    """The index of each chosen label."""
    index = {label: k for k, label in enumerate(range(size) if labels is None else labels)} if chosen else {}
    try:
        return np.array([index[label] for label in chosen], np.int64)
    except KeyError as error:
        raise ValueError(f"{name} names {error.args[0]!r}, which is not one of the {size} spins") from None


def summed_pairs(square: sparse.csr_array) -> sparse.csr_array:
    """The strict upper triangle of A + A': both orders of a pair count."""
    return _upper(square) + _upper(square.T)


def symmetric_pairs(square: sparse.csr_array, source: Any, name: str, labels: Labels) -> sparse.csr_array:
    """The strict upper triangle of a symmetric matrix. A dict or undirected graph may give a pair once."""
    upper = _upper(square)
    lower = _upper(square.T)
    if _is_graph(source) and not source.is_directed():
        return upper + lower
    if isinstance(source := usual(source, name), Mapping):
        lone = {(b, a): weight for (a, b), weight in source.items() if (b, a) not in source}
        square = square + matrix(lone, name, labels)
        upper = _upper(square)
        lower = _upper(square.T)
    difference = upper - lower
    if not difference.nnz:
        return upper
    # The rounding in a computed matrix, such as a projection, is forgiven.
    rounding = 1e-6 if getattr(source, "dtype", None) == np.float32 else 1e-13
    slack = rounding * abs(square.data).max() if square.dtype.kind == "f" else 0
    excess = abs(difference).tocoo()
    worst = excess.data.argmax()
    if excess.data[worst] > slack:
        i = int(excess.row[worst])
        j = int(excess.col[worst])
        a, b = (i, j) if labels is None else (labels[i], labels[j])
        raise ValueError(
            f"{name} must be symmetric, but {(a, b)} is {upper[i, j]} and {(b, a)} is {lower[i, j]}"
        )
    return (upper + lower) / 2


def _upper(square: sparse.sparray) -> sparse.csr_array:
    """The strict upper triangle."""
    square = square.tocsr()
    above = np.flatnonzero(square.indices > csr.rows_of(square))
    starts = above.searchsorted(square.indptr).astype(square.indptr.dtype)
    return csr.of(square.data[above], square.indices[above], starts)


def _scalars(values: list[Any], name: str) -> np.ndarray:
    """The values of a dict, or the weights of a graph's edges, as a checked vector."""
    array = checks.number_array(values, name)
    if array.ndim != 1:
        raise TypeError(f"each value of {name} must be one number")
    return array


def assemble(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int, name: str
) -> sparse.csr_array:
    """The square matrix with these entries. Those at the same place add up."""
    checks.within_limit(checks.absolute_sum(values) // 2, name)
    result = sparse.csr_array((values, (rows, columns)), shape=(size, size))
    result.eliminate_zeros()
    return result


def _is_graph(source: object) -> bool:
    """Whether this is a networkx graph, which is told without importing networkx."""
    return hasattr(source, "is_directed") and hasattr(source, "edges")


def sorted_labels(labels: Collection[Hashable]) -> list[Any]:
    """Labels of any types, even mixed ones, in the order in which their spins are numbered."""
    if {type(label) for label in labels} in ({int}, {str}):
        return sorted(labels)  # type: ignore[type-var]
    return sorted(labels, key=_sort_key)


def _sort_key(label: Hashable) -> tuple[Any, ...]:
    """Orders labels of mixed types: numbers, then strings, tuples, sets, and the rest by their repr."""
    if isinstance(label, numbers.Real):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple):
        return 2, [_sort_key(part) for part in label]
    if isinstance(label, frozenset):
        return 3, sorted(_sort_key(part) for part in label)
    return 4, type(label).__qualname__, repr(label)
