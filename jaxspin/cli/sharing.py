"""`--distributed`: one command in many processes."""

import functools
import io
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Option

Distributed = Annotated[
    bool, Option("--distributed", help="Share the work among the tasks of srun or mpirun. The first reports.")
]
_OUTPUTS = ("out", "output", "save", "solution", "plot", "plot_settling", "animate")


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """The processes join before anything can fail in one of them, and only the first prints or writes."""

    @functools.wraps(command)
    def run(*positional: Any, **options: Any) -> None:
        from ..runtime.process_group import ProcessGroup

        group = ProcessGroup.of(options["distributed"])
        with group.together():
            if not group.rank:
                return command(*positional, **options)
            with redirect_stdout(io.StringIO()):
                command(*positional, **options | dict.fromkeys(options.keys() & _OUTPUTS))

    return run
