"""The commands that anneal a problem from a file."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .saved import AsJson, Backend, Plot, Seed, Solution, Target, Threads, show
from .sharing import Distributed, shared

commands = typer.Typer()

_SCHEDULES = (
    "geometric:START,END, linear:START,END, stepwise:START,FACTOR,HOLD, constant:T, or a temperature for "
    "each sweep, separated by commas."
)
_OF_AN_ANNEAL = (
    "replicas",
    "precision",
    "sweeps",
    "updates",
    "rule",
    "order",
    "schedule",
    "keep_best",
    "trace",
)
_TIME_LIMIT = (
    "Seconds. Alone, it searches for the best answer in that time. With --sweeps, --replicas, --rule or the "
    "like, it stops that anneal and keeps the finished replicas."
)

Replicas = Annotated[int | None, Option(help="Independent runs.", show_default="1024")]
Sweeps = Annotated[int | None, Option(help="Updates for each spin.", show_default="1000")]
Updates = Annotated[int | None, Option(help="Single-spin updates, in place of --sweeps.")]
Rule = Annotated[
    str | None, Option(help="metropolis, glauber (boltzmann, gibbs) or hopfield.", show_default="auto")
]
Order = Annotated[str | None, Option(help="sequential, random or colored.", show_default="sequential")]
ScheduleText = Annotated[str, Option(help=_SCHEDULES)]
Prove = Annotated[bool, Option("--prove", help="First prove the optimum, for up to 36 spins.")]
Initial = Annotated[Path | None, Option(help="A file with one state, or one for each replica.")]
Clamp = Annotated[str | None, Option(help="Spins to hold, named as in the file, such as 3=1,7=-1.")]

# For each command, what reads its problem from a file.
NETWORK_BUILDERS: list[Callable[..., Any]] = []
MODEL_BUILDERS: list[Callable[..., Any]] = []


@shared
def _anneal(
    build: Callable[[], Any],
    file: str,
    replicas: Replicas = None,
    precision: Annotated[
        float | None, Option(help="In place of --replicas: the half-width of the failure rate's interval.")
    ] = None,
    sweeps: Sweeps = None,
    updates: Updates = None,
    rule: Rule = None,
    order: Order = None,
    schedule: ScheduleText = "auto",
    target: Target = None,
    prove: Prove = False,
    initial: Initial = None,
    clamp: Clamp = None,
    keep_best: Annotated[bool, Option("--keep-best", help="Keep each replica's best visited state.")] = False,
    trace: Annotated[
        str | None, Option(help="Record energy and temperature at every sweep or update.")
    ] = None,
    seed: Seed = None,
    backend: Backend = "auto",
    threads: Threads = None,
    time_limit: Annotated[float | None, Option(help=_TIME_LIMIT)] = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Plot = None,
    solution: Solution = None,
    out: Annotated[Path | None, Option(help="Save the whole run, for jaxspin report and js.load.")] = None,
) -> None:
    from . import parsing

    if plot:
        parsing.check_figure_path(plot)
    if out:
        parsing.check_out_path(out, file, initial, plot)
    if solution:
        parsing.check_out_path(solution, file, initial, plot, out)
    goal = parsing.target(target)
    temperatures = parsing.schedule(schedule)
    problem = build()
    if prove:
        if not isinstance(problem, js.Problem):
            raise ValueError(f"--prove is for spin networks, not for a {problem.kind}")
        problem.prove(threads)
    dynamics: dict[str, Any] = {
        "replicas": replicas,
        "precision": precision,
        "target": None if precision is None else goal,
        "sweeps": sweeps,
        "updates": updates,
        "rule": rule,
        "order": order,
        "schedule": temperatures,
        **parsing.starts(problem, initial, clamp),
        "keep_best": keep_best or None,
        "trace": trace,
    }
    dynamics = {name: value for name, value in dynamics.items() if value is not None}
    common: dict[str, Any] = {"seed": seed, "backend": backend, "threads": threads, "progress": True}
    if time_limit is None or dynamics.keys() - {"initial", "clamp"}:
        result = js.anneal(problem, time_limit=time_limit, distributed=distributed, **dynamics, **common)
    elif distributed:
        raise ValueError("a search cannot be distributed: add --replicas or --sweeps to make this an anneal")
    else:
        result = js.solve(problem, time_limit, target=goal, **dynamics, **common)
    if result.stopped == "interrupt" or not (result.replicas or result.method):
        out = parsing.sparing(out)
        plot = parsing.sparing(plot)
        solution = parsing.sparing(solution)
    with on_interrupt(lambda: None):  # the work is done, and keeping it takes a moment
        try:
            if out:
                result.save(out)
            if solution:
                result.save_solution(solution)
        finally:  # a full disk must not cost the report too
            show(result, goal, as_json, plot)
    if result.stopped == "interrupt":
        raise typer.Exit(130)


def add_command(
    group: typer.Typer, build: Callable[..., Any], action: Callable[..., None], files: object = None
) -> None:
    """Make a command with the options of `build`, which reads a problem, and then those of `action`.

    `action` gets `build` with its options filled in, and the file. `files` is another annotation for that.
    """
    own = dict(inspect.signature(build).parameters)
    if files:
        own["file"] = own["file"].replace(annotation=files)

    @functools.wraps(build)
    def command(**given: Any) -> None:
        taken = {name: given.pop(name) for name in own}
        action(functools.partial(build, **taken), taken.get("file"), **given)

    parameters = [*own.values(), *list(inspect.signature(action).parameters.values())[2:]]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    group.command()(command)


def _annealing_command(build: Callable[..., Any]) -> None:
    """Make a command from a function that builds a problem: it gains the options of `_anneal`."""
    NETWORK_BUILDERS.append(build)
    add_command(commands, build, _anneal)


def searching_command(build: Callable[..., Any]) -> None:
    """The same, but it searches for ten seconds unless an option describes an anneal."""

    @functools.wraps(_anneal)
    def search(build: Callable[[], Any], file: str, **given: Any) -> None:
        anneals = any(str(given[name]) not in ("None", "False", "auto") for name in _OF_AN_ANNEAL)
        if given["time_limit"] is None and not anneals:
            given["time_limit"] = 10
        _anneal(build, file, **given)

    MODEL_BUILDERS.append(build)
    add_command(commands, build, search)


GraphFile = Annotated[str, Argument(help="A graph, or - for standard input. It may be compressed.")]
GraphFormat = Annotated[
    str | None,
    Option(help="rudy, metis, dimacs, mtx, edges, matrix, numpy, mat or json.", show_default="recognised"),
]
ModelFile = Annotated[str, Argument(help="A model, or - for standard input. It may be compressed.")]
ModelFormat = Annotated[
    str | None,
    Option(
        help="qbsolv, biqmac, orlib, coo, bqm, rudy, mtx, matrix, numpy, mat or json.",
        show_default="recognised",
    ),
]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header", help="Whether a list's first line is a header.", show_default="recognised"
    ),
]
Columns = Annotated[
    str | None,
    Option(
        help="The columns of a table to read, by heading or from 1, such as from,to,cost.",
        show_default="recognised",
    ),
]
Duplicates = Annotated[
    str | None,
    Option(help="A pair that is listed twice is one (merge) or two (sum).", show_default="the format's rule"),
]


@_annealing_command
def partition(
    file: Annotated[str, Argument(help="A list of numbers, or - for standard input.")],
    columns: Columns = None,
) -> Any:
    """Split numbers into two sets of nearly equal sum."""
    from ..formats.numbers import read_partition

    return read_partition(file, columns=columns)


@_annealing_command
def maxcut(
    file: GraphFile,
    format: GraphFormat = None,
    header: Header = None,
    duplicates: Duplicates = None,
    columns: Columns = None,
) -> Any:
    """Find the heaviest cut of a graph."""
    return js.MaxCut(js.read_graph(file, format, header=header, duplicates=duplicates, columns=columns))


@_annealing_command
def bisect(
    file: GraphFile,
    format: GraphFormat = None,
    header: Header = None,
    duplicates: Duplicates = None,
    columns: Columns = None,
    penalty: Annotated[
        float | None, Option(help="The weight of imbalance squared.", show_default="automatic")
    ] = None,
    slack: Annotated[
        float | None, Option(help="How far the weights of the halves may differ.", show_default="automatic")
    ] = None,
) -> Any:
    """Find the lightest cut into two halves of equal size, or of equal vertex weight."""
    return js.Bisection(
        js.read_graph(file, format, header=header, duplicates=duplicates, columns=columns),
        penalty,
        slack=slack,
    )


def _model_command(kind: str, summary: str) -> None:
    def build(
        file: ModelFile,
        format: ModelFormat = None,
        maximize: Annotated[
            bool | None, Option("--maximize/--minimize", help="The sense.", show_default="the format's")
        ] = None,
        instance: Annotated[int | None, Option(help="Which problem of an OR-Library file, from 1.")] = None,
        header: Header = None,
        duplicates: Duplicates = None,
        columns: Columns = None,
    ) -> Any:
        return js.read_model(
            file,
            kind,
            format,
            maximize=maximize,
            instance=instance,
            header=header,
            duplicates=duplicates,
            columns=columns,
        )

    build.__name__ = kind
    build.__doc__ = summary
    _annealing_command(build)


_model_command("qubo", "Minimise or maximise x'Qx over x = 0 or 1.")
_model_command("ising", "Minimise or maximise h's + s'Js over spins s = -1 or +1.")
