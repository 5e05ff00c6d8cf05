"""The cache of compiled kernels on disk. A stale, damaged or unwritable cache costs only a compilation.

Numba's own cache notices changes only in a kernel's own file, and raises on a damaged entry.
"""

import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from .output import replacing

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """One kernel's cache. Numba chooses the folder and serialises the code, and `_CacheFiles` stores it."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, f"{function.__module__}.{function.__name__}")
        self._cache_file = _CacheFiles(stem, Path(function.__code__.co_filename))

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError, ValueError):  # the disk is full, or the file read-only
            super().save_overload(signature, compiled)


class _CacheFiles:
    """Stores each compiled form of one kernel in a file, compressed so as to gain zlib's checksum."""

    def __init__(self, stem: Path, source: Path) -> None:
        self.stem = stem
        self.source = source

    def load(self, key: object) -> object | None:
        """The compiled code, or None if it is missing, damaged or older than its sources."""
        try:
            stamp, _, entry = zlib.decompress(self._path(key).read_bytes()).partition(b"\n")
        except (OSError, zlib.error):
            return None
        return pickle.loads(entry) if stamp == source_stamp(self.source) else None

    def save(self, key: object, entry: object) -> None:
        with replacing(self._path(key)) as file:
            file.write(zlib.compress(source_stamp(self.source) + b"\n" + dumps(entry), 1))

    def _path(self, key: object) -> Path:
        """The file for a key, which holds the argument types, the processor and a hash of the bytecode."""
        digest = hashlib.sha256(repr((key, numba.__version__, sys.version)).encode()).hexdigest()
        return Path(f"{self.stem}-{digest[:20]}.nbc")


@cache
def source_stamp(source: Path) -> bytes:
    """A hash of a source file and of all the package's files that it imports, directly or not."""
    digest = hashlib.sha256()
    files = [source]
    for file in files:  # the list grows as imports are found
        text, imported = _read(file)
        digest.update(text.encode())
        files += [other for other in imported if other not in files]
    return digest.hexdigest().encode()


@cache
def _read(source: Path) -> tuple[str, list[Path]]:
    """The text of a source file, and the files that its relative imports name."""
    text = source.read_text("utf-8")
    imported = []
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        base = source.parents[len(dots) - 1].joinpath(*module.split("."))
        for stem in base, *(base / name for name in re.findall(r"\w+", names)):
            imported += [file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    return text, imported
