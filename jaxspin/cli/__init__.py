"""The command line. It imports the library only once a command runs, so that help is instant."""

import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from ..display import printable
from . import annealing, recall, saved, sweep, tsp

_CACHE_BYTES = 2**27

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in annealing, tsp, recall, sweep, saved:
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Anneal thousands of replicas of a spin network at once, and measure how often they fail."""
    if version:
        print(f"jaxspin {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits 2 with one message."""
    _keep_compiled_programs()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _say(f"warning: {message}")  # type: ignore[assignment,misc]
        try:
            app(arguments, prog_name="jaxspin")
        except (ValueError, TypeError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.filename:
                _say(f"error: {error.filename}: {error.strerror}")
            else:
                _say(f"error: {str(error) or 'out of memory'}")
            sys.exit(2)


def _keep_compiled_programs() -> None:
    """Have JAX, should a command import it, cache on disk; unless the user has set that up already."""
    if any(name.startswith(("JAX_COMPILATION_CACHE", "JAX_ENABLE_COMPILATION_CACHE")) for name in os.environ):
        return
    with suppress(OSError, RuntimeError):  # then each command compiles afresh
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxspin")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ.update(
                JAX_COMPILATION_CACHE_DIR=str(folder), JAX_COMPILATION_CACHE_MAX_SIZE=str(_CACHE_BYTES)
            )
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _say(message: str) -> None:
    print("jaxspin:", printable(message), file=sys.stderr)
