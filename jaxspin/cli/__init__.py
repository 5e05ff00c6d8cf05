"""The command line. It imports the library only once a command runs, so that help is instant."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from .._base.text import printable
from ..runtime.signals import raising_interrupts
from . import constrained, jax_cache, recall, saved, scaling, studies, sweep, thermodynamics, tsp

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in constrained, tsp, recall, sweep, scaling, studies, thermodynamics, saved:
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Anneal thousands of replicas of a spin network at once, and measure how often they fail."""
    if version:
        print(f"jaxspin {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits 2 with one message."""
    if arguments is None:  # the process is the command's own
        _collect_less_garbage()
    cache_folder = jax_cache.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal cannot encode

    def show_warning(message: Warning | str, *_: object) -> None:
        if cache_folder and jax_cache.is_damage(str(message)):
            jax_cache.clear(cache_folder)
        else:
            _say(f"warning: {message}")

    with warnings.catch_warnings(), raising_interrupts():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        try:
            app(arguments, prog_name="jaxspin")
        except (ValueError, TypeError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.filename:
                _say(f"error: {error.filename}: {error.strerror}")
            else:
                _say(f"error: {str(error) or 'out of memory'}")
            sys.exit(2)


def _collect_less_garbage() -> None:
    """Python searches all of Numba's objects for cycles, often and again at exit: a third of a short call."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _say(message: str) -> None:
    print("jaxspin:", printable(message), file=sys.stderr)
