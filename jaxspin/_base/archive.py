"""The one format for what users store: a NumPy `.npz` of arrays and a JSON header. Nothing is pickled."""

import json
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .output import Destination, replacing

FORMAT = "jaxspin"
VERSION = 1
# What NumPy and zipfile raise on a damaged file.
DAMAGE = (
    *(ValueError, TypeError, KeyError, AttributeError, EOFError, OSError, SyntaxError, RuntimeError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def write(path: Destination, kind: str, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Store facts that JSON holds, and named arrays, in place of whatever was at the path."""
    header = json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, "facts": facts}).encode()
    # NumPy's own savez_compressed is many times slower on random spins, for no gain.
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, array in (arrays | {"header": np.frombuffer(header, np.uint8)}).items():
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: Destination) -> tuple[str, dict[str, Any], dict[str, np.ndarray]]:
    """The kind, the facts and the arrays that `write` stored. A damaged or newer file raises ValueError."""
    with Path(path).open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] == FORMAT and header["version"] <= VERSION:
                return header["kind"], header["facts"], arrays
            version = header["version"] if header["format"] == FORMAT else None
        except DAMAGE:
            version = None
    if version is None:
        raise ValueError(f"{path} was not saved by jaxspin, or is damaged")
    raise ValueError(f"{path} has format version {version}, which needs a newer jaxspin")
