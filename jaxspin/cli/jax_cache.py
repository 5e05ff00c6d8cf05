"""The folder in which commands keep JAX's compiled programs."""

import os
from contextlib import suppress
from pathlib import Path

_CACHE_BYTES = 2**27


def enable() -> Path | None:
    """Have JAX, should a command import it, cache on disk. Return the folder, unless the user set one up."""
    if any(name.startswith(("JAX_COMPILATION_CACHE", "JAX_ENABLE_COMPILATION_CACHE")) for name in os.environ):
        return None
    with suppress(OSError, RuntimeError):  # then each command compiles afresh
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxspin")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ.update(
                JAX_COMPILATION_CACHE_DIR=str(folder), JAX_COMPILATION_CACHE_MAX_SIZE=str(_CACHE_BYTES)
            )
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
            return folder
    return None


def is_damage(warning: str) -> bool:
    """Whether a warning is JAX's about an entry that it could not read or write."""
    return "persistent compilation cache entry" in warning


def clear(folder: Path) -> None:
    """Delete all entries. JAX never replaces a damaged one, and its warning does not say which that is."""
    for entry in [*folder.glob("*-cache"), *folder.glob("*-atime")]:
        with suppress(OSError):
            entry.unlink()
