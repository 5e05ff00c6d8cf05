"""The commands that anneal a problem from a file."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

commands = typer.Typer()

_SCHEDULES = (
    "geometric:START,END, linear:START,END, stepwise:START,FACTOR,HOLD, constant:T, or a temperature for "
    "each sweep, separated by commas."
)


def _anneal(
    build: Callable[[], Any],
    replicas: Annotated[int | None, Option(help="Independent runs.", show_default="1024")] = None,
    sweeps: Annotated[int | None, Option(help="Updates for each spin.", show_default="1000")] = None,
    updates: Annotated[int | None, Option(help="Single-spin updates, in place of --sweeps.")] = None,
    rule: Annotated[str, Option(help="auto, metropolis, glauber (boltzmann, gibbs) or hopfield.")] = "auto",
    order: Annotated[str, Option(help="sequential, random or colored.")] = "sequential",
    schedule: Annotated[str, Option(help=_SCHEDULES)] = "auto",
    target: Annotated[
        str | None, Option(metavar="VALUE", help="A replica fails if it ends worse than this.")
    ] = None,
    initial: Annotated[Path | None, Option(help="A file with one state, or one for each replica.")] = None,
    clamp: Annotated[str | None, Option(help="Spins to hold, counted from 1, such as 3=1,7=-1.")] = None,
    keep_best: Annotated[bool, Option("--keep-best", help="Keep each replica's best visited state.")] = False,
    trace: Annotated[
        str | None, Option(help="Record energy and temperature at every sweep or update.")
    ] = None,
    seed: Annotated[int | None, Option(help="Drawn, and reported, if not given.")] = None,
    backend: Annotated[str, Option(help="auto, numba or jax.")] = "auto",
    threads: Annotated[int | None, Option(help="Threads to use.", show_default="all cores")] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds, after which the finished replicas are kept.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object in place of the report.")] = False,
    plot: Annotated[
        Path | None, Option(help="Save the histogram, and the trace if taken, as a figure.")
    ] = None,
) -> None:
    from . import parsing

    if plot:
        parsing.check_figure_path(plot)
    goal = None if target is None else parsing.number(target, "--target")
    temperatures, problem = parsing.schedule(schedule), build()
    result = js.anneal(
        problem,
        replicas,
        sweeps,
        updates=updates,
        rule=rule,
        order=order,
        schedule=temperatures,
        initial=initial and parsing.states(initial, problem.size),
        clamp=clamp and parsing.clamp(clamp, problem.size),
        keep_best=keep_best,
        trace=trace,
        seed=seed,
        backend=backend,
        time_limit=time_limit,
        threads=threads,
        progress=True,
    )
    print(json.dumps(result.to_dict(goal), allow_nan=False) if as_json else result.report(goal), flush=True)
    if plot:
        result.plot(plot, goal)
    if result.stopped == "interrupt":
        raise typer.Exit(130)


def _annealing_command(build: Callable[..., Any]) -> None:
    """Make a command from a function that builds a problem: it gains the options of `_anneal`."""
    own = inspect.signature(build).parameters

    @functools.wraps(build)
    def command(**given: Any) -> None:
        _anneal(functools.partial(build, **{name: given.pop(name) for name in own}), **given)

    parameters = [*own.values(), *list(inspect.signature(_anneal).parameters.values())[1:]]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    commands.command()(command)


GraphFile = Annotated[str, Argument(help="A graph in rudy format, or - for standard input.")]


@_annealing_command
def partition(file: Annotated[str, Argument(help="A list of numbers, or - for standard input.")]) -> Any:
    """Split numbers into two sets of nearly equal sum."""
    return js.Partition(js.read_numbers(file))


@_annealing_command
def maxcut(file: GraphFile) -> Any:
    """Find the heaviest cut of a graph."""
    return js.MaxCut(js.read_rudy(file))


@_annealing_command
def bisect(
    file: GraphFile,
    penalty: Annotated[
        float | None, Option(help="The weight of imbalance squared.", show_default="automatic")
    ] = None,
) -> Any:
    """Find the lightest cut into two equal halves."""
    return js.Bisection(js.read_rudy(file), penalty)
