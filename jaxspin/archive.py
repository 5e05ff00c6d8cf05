"""The one format for what users store: a NumPy `.npz` of arrays and a JSON header. Nothing is pickled."""

import json
import os
import secrets
import shutil
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

FORMAT = "jaxspin"
VERSION = 1
# What NumPy and zipfile raise on a damaged file.
DAMAGE = (
    *(ValueError, TypeError, KeyError, AttributeError, EOFError, OSError, SyntaxError, RuntimeError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)

Destination = str | os.PathLike[str]


def check_writable(path: Destination) -> None:
    """Refuse a path that `write` could not replace, before the work that it should keep."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no such folder")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise ValueError(f"cannot write {path}: it is read-only, or is not an ordinary file")
    try:
        (draft := _draft(target)).touch()
        draft.unlink()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None


def write(path: Destination, kind: str, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Store the facts and arrays, in place of whatever was there."""
    check_writable(path)
    header = json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, "facts": facts}).encode()
    # NumPy's own savez_compressed is many times slower on random spins, for no gain.
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, array in (arrays | {"header": np.frombuffer(header, np.uint8)}).items():
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def replacing(path: Destination) -> Iterator[IO[bytes]]:
    """A new file that takes the path's place at once when the block ends. A failure leaves what was there."""
    path = Path(path).resolve()
    draft = _draft(path)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Destination) -> tuple[str, dict[str, Any], dict[str, np.ndarray]]:
    """(kind, facts, arrays), as they were written."""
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


def _draft(path: Path) -> Path:
    return path.with_name(f".jaxspin-{secrets.token_hex(8)}.draft")
