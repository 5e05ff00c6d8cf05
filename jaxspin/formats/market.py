"""Matrix Market files. SciPy's reader is not used: it takes `1,5`, or `1e-3` among integers, for 1."""

import re
from dataclasses import replace

import numpy as np

from .counted import counts, listed
from .entries import Entries, Options, from_matrix
from .table import Table
from .text import with_blanks

BANNER = re.compile(r'^[ \t"]*[%#]*[ \t]*MatrixMarket\b(?=.*\bmatrix\b)(.*)', re.IGNORECASE | re.MULTILINE)
_WORDS = [
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric"),
]


def matrix_market(table: Table, options: Options) -> Entries:
    """A square matrix. A symmetric one is stored as one triangle."""
    if not (banner := BANNER.search(table.text)):
        raise table.error("expected the banner %%MatrixMarket matrix above this line", 0)
    words = with_blanks(banner[1]).lower().split()
    for word, known in zip([*words, *[""] * 4], _WORDS, strict=False):
        if word not in known:
            fault = f"expected {' or '.join(known)} in the banner, found {word[:40]!r}"
            raise table.error_at(banner.end(), fault)
    sparse = words[1] == "coordinate"
    symmetric = words[3] == "symmetric"
    size, columns, *count = counts(table, table.start, (2 + sparse,), "the shape of the matrix")
    if size != columns:
        raise table.error(f"the matrix must be square, not {size:,} x {columns:,}")
    if sparse:
        entries = listed(table, table.body, size, count[0], first=1, weighted=words[2] != "pattern")
        if symmetric:
            return replace(entries, doubled=True, repeats="refuse")
        return replace(entries, repeats="mirror" if options.graph else "sum", whole_matrix=True)
    values = table.values(table.body[1:])
    if len(values) != (promised := size * (size + 1) // 2 if symmetric else size**2):
        raise table.error(f"the header promises {promised:,} numbers, but the file lists {len(values):,}")
    if not symmetric:
        return from_matrix(values.reshape(size, size).T, table.name, options)
    square = np.zeros((size, size), values.dtype)
    upper = np.triu_indices(size)
    square[upper] = square.T[upper] = values
    return from_matrix(square, table.name, options)
