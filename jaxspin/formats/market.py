"""Matrix Market files. SciPy's reader is not used: it takes `1,5`, or `1e-3` among integers, for 1."""

from dataclasses import replace

import numpy as np

from .counted import listed
from .entries import Entries, Options
from .matrices import from_matrix
from .text import TextFile

_BANNER = [
    ("%%matrixmarket",),
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric"),
]


def matrix_market(file: TextFile, options: Options) -> Entries:
    """A square matrix. A symmetric one is stored as one triangle."""
    words = file.contents.text.lstrip().partition("\n")[0].lower().split()
    for word, known in zip([*words, *[""] * 5], _BANNER, strict=False):
        if word not in known:
            raise file.contents.error(0, f"expected {' or '.join(known)} in the banner, found {word[:40]!r}")
    sparse, symmetric = words[2] == "coordinate", words[4] == "symmetric"
    size, columns, *count = file.counts(0, range(2 + sparse, 3 + sparse), "the shape of the matrix")
    if size != columns:
        raise file.error(0, f"the matrix must be square, not {size:,} x {columns:,}")
    if sparse:
        entries = listed(file, 0, len(file.rows), size, count[0], weighted=words[3] != "pattern")
        if symmetric:
            return replace(entries, doubled=True, repeats="refuse")
        return replace(entries, repeats="mirror" if options.graph else "sum")
    values = file.values(range(1, len(file.rows)))
    if len(values) != (promised := size * (size + 1) // 2 if symmetric else size**2):
        raise file.error(0, f"the header promises {promised:,} numbers, but the file lists {len(values):,}")
    if symmetric:
        upper, square = np.triu_indices(size), np.empty((size, size), values.dtype)
        square[upper] = square.T[upper] = values
    else:
        square = values.reshape(size, size).T
    return from_matrix(square, file.name, options)
