"""The command that estimates ln Z and the usual averages over a range of temperatures."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .annealing import NETWORK_BUILDERS, add_command
from .saved import AsJson, Backend, Seed, Threads
from .studies import Figure, Table, TimeLimit, check_outputs, show_study
from .sweep import values

commands = typer.Typer()
_kinds = typer.Typer(no_args_is_help=True, help="Estimate ln Z, entropy, specific heat and more against T.")
commands.add_typer(_kinds, name="thermodynamics")


def _thermodynamics(
    build: Callable[[], "js.Problem"],
    file: str,
    *,
    temperatures: Annotated[
        str, Option(metavar="LIST", help="1,2,4 or LOW:HIGH:COUNT, with :log for equal ratios.")
    ],
    method: Annotated[str, Option(help="population or tempering.")] = "population",
    replicas: Annotated[
        int | None, Option(help="States to measure at each temperature.", show_default="automatic")
    ] = None,
    sweeps: Annotated[
        int | None, Option(help="Between two steps or draws.", show_default="automatic")
    ] = None,
    ground_states: Annotated[bool, Option(help="Cool on, to count the states of lowest energy.")] = True,
    seed: Seed = None,
    backend: Backend = "auto",
    threads: Threads = None,
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
    plot: Figure = None,
    table: Table = None,
    out: Annotated[Path | None, Option(help="Save the result, for jaxspin report and js.load.")] = None,
) -> None:
    from . import parsing

    check_outputs(plot, table, file)
    if out:
        parsing.check_out_path(out, file, plot, table)
    asked = values("--temperatures", temperatures, random=False)
    result = js.thermodynamics(
        build(),
        asked,
        method=method,
        replicas=replicas,
        sweeps=sweeps,
        ground_states=ground_states,
        seed=seed,
        backend=backend,
        threads=threads,
        time_limit=time_limit,
        progress=True,
    )
    try:
        with on_interrupt(lambda: None):  # the work is done, and keeping it takes a moment
            if out := parsing.sparing(out) if result.stopped else out:
                result.save(out)
    finally:  # a full disk must not cost the report too
        show_study(result, result.stopped, as_json, plot, table)


for _build in NETWORK_BUILDERS:
    add_command(_kinds, _build, _thermodynamics)
