"""dimod's binary files."""

import io
from dataclasses import replace

import numpy as np

from ..problems.models import from_bqm
from .contents import Contents
from .entries import Entries, Options


def bqm_file(contents: Contents, options: Options) -> Entries:
    """What `BinaryQuadraticModel.to_file` writes."""
    try:
        import dimod
    except ImportError:
        raise ValueError(f"reading {contents.name} needs dimod: pip install 'jaxspin[dimod]'") from None
    try:
        _check_neighbours(contents.data)
        model = from_bqm(dimod.BinaryQuadraticModel.from_file(contents.data))
    except Exception as error:  # dimod meets a damaged file with errors of every kind
        raise ValueError(f"{contents.name} cannot be read as dimod's binary file: {error}") from None
    pairs = model.network.terms.pairs.tocoo()
    entries = Entries(model.size, pairs.row, pairs.col, pairs.data, lambda _, text: ValueError(text))
    entries.add_linear(model.network.terms.linear)
    kind = "qubo" if model.binary else "ising"
    return replace(entries, labels=model.labels, kind=kind, offset=model.network.constant)


def _check_neighbours(data: bytes) -> None:
    """dimod hands the indices to C++ unchecked, where a damaged one would crash the process."""
    from dimod.serialization.fileview import read_header

    file = io.BytesIO(data)
    header = read_header(file, b"DIMODBQM").data
    size, pairs = header["shape"]
    bias, start, index = (np.dtype(header[name]) for name in ("dtype", "ntype", "itype"))
    linear = np.frombuffer(data, [("start", start), ("bias", bias)], size, file.tell() + bias.itemsize)
    place = file.tell() + bias.itemsize + linear.nbytes
    neighbours = np.frombuffer(data, [("index", index), ("bias", bias)], 2 * pairs, place)["index"]
    degrees = np.diff(linear["start"], append=2 * pairs)
    if (degrees < 0).any() or degrees.sum() != 2 * pairs or ((neighbours < 0) | (neighbours >= size)).any():
        raise ValueError("its lists of neighbours are damaged")
