"""The commands for the exact chain, for a comparison of saved runs, and for many problems at once."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from . import constrained  # noqa: F401  # fills MODEL_BUILDERS
from .annealing import (
    MODEL_BUILDERS,
    NETWORK_BUILDERS,
    Clamp,
    Initial,
    Order,
    Prove,
    Replicas,
    Rule,
    ScheduleText,
    Sweeps,
    Updates,
    add_command,
)
from .saved import AsJson, Backend, Seed, Target, Threads, show
from .sweep import fixed_values, generator

if TYPE_CHECKING:
    from ..results.face import Reportable

commands = typer.Typer()
_exact_commands = typer.Typer(
    no_args_is_help=True, help="Compute a failure rate exactly, for up to 22 spins."
)
_many_commands = typer.Typer(no_args_is_help=True, help="Anneal many problems, and tabulate how they fail.")
commands.add_typer(_exact_commands, name="exact")
commands.add_typer(_many_commands, name="many")

Files = Annotated[list[str], Argument(metavar="FILE...", help="A file for each problem.")]
Figure = Annotated[Path | None, Option(help="Save the figure. The suffix sets its format.")]
Table = Annotated[Path | None, Option(metavar="FILE", help="Write the table as CSV.")]
TimeLimit = Annotated[float | None, Option(help="Stop after this many seconds, and keep what is done.")]
Ensemble = Annotated[str, Argument(help="A generator, such as sherrington-kirkpatrick or random-regular.")]
Size = Annotated[
    int, Option(help="The number of spins, vertices or cities; a lattice's side.", show_default=False)
]
Arguments = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A further argument of the generator.")
]


@commands.command()
def generate(
    ensemble: Ensemble,
    size: Size,
    fixed: Arguments = None,
    seed: Annotated[int, Option(help="Which instance.")] = 0,
    out: Annotated[Path | None, Option(help="The file to write.", show_default="standard output")] = None,
) -> None:
    """Write a random instance, in a format that the other commands read."""
    from .._base import output
    from ..generators.files import as_text

    if out:
        output.check_writable(out)
    name, arguments = _generator_call(ensemble, fixed)
    text = as_text(getattr(js.generators, name)(size, seed=seed, **arguments))
    if out is None:
        print(text, end="")
        return
    with output.replacing(out) as file:
        file.write(text.encode())


def random(
    ensemble: Ensemble,
    size: Size,
    instances: Annotated[int, Option(help="How many. Their seeds are 0, 1, 2...")] = 100,
    fixed: Arguments = None,
) -> Iterable[object]:
    """Generate the problems. The problem on a graph is its heaviest cut."""
    name, arguments = _generator_call(ensemble, fixed)
    return [generator(name)(size, seed=seed, **arguments) for seed in range(instances)]


def _generator_call(ensemble: str, fixed: list[str] | None) -> tuple[str, dict[str, object]]:
    """The name of a generator, and the checked arguments that `--set` gives it."""
    from .._base import checks

    name = checks.choice(ensemble.replace("-", "_"), "generator", js.generators.__all__)
    known = [
        word
        for word in inspect.signature(getattr(js.generators, name)).parameters
        if word not in ("size", "seed")
    ]
    arguments = fixed_values(fixed)
    if arguments and not known:
        raise ValueError(f"{ensemble} takes no --set")
    return name, {checks.choice(word, "argument", known): value for word, value in arguments.items()}


@commands.command()
def compare(
    first: Annotated[Path, Argument(help="A run that was saved with --out.")],
    second: Annotated[Path, Argument(help="Another, of the same problem.")],
    target: Target = None,
    as_json: AsJson = False,
    plot: Figure = None,
    table: Table = None,
) -> None:
    """Tell whether one saved run fails less often, or succeeds sooner, than another."""
    from . import parsing

    check_outputs(plot, table, first, second)
    goal = parsing.target(target)
    runs = [js.load(path) for path in (first, second)]
    for path, run in zip((first, second), runs, strict=True):
        if not isinstance(run, js.Result):
            raise ValueError(f"{path} holds a {type(run).__name__}, not a run of an anneal")
    names = (first.stem, second.stem) if first.stem != second.stem else ("A", "B")
    show_study(js.compare(runs[0], runs[1], goal, names=names), None, as_json, plot, table)


def _exact(
    build: Callable[[], "js.Problem"],
    file: str,
    sweeps: Sweeps = None,
    updates: Updates = None,
    rule: Rule = None,
    order: Order = None,
    schedule: ScheduleText = "auto",
    target: Target = None,
    initial: Initial = None,
    clamp: Clamp = None,
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
    plot: Figure = None,
    table: Table = None,
) -> None:
    from . import parsing

    check_outputs(plot, table, file, initial)
    method = _method(sweeps, updates, rule, order, schedule)
    goal = parsing.target(target)
    problem = build()
    result = js.exact(
        problem,
        **parsing.starts(problem, initial, clamp),
        target=goal,
        time_limit=time_limit,
        progress=True,
        **method,
    )
    show_study(result, result.stopped, as_json, plot, table)


def _many(
    build: Callable[..., Any],
    files: list[str] | None,
    replicas: Replicas = None,
    sweeps: Sweeps = None,
    updates: Updates = None,
    rule: Rule = None,
    order: Order = None,
    schedule: ScheduleText = "auto",
    targets: Annotated[
        str | None, Option(metavar="LIST", help="A target for each problem, separated by commas.")
    ] = None,
    prove: Prove = False,
    seed: Seed = None,
    backend: Backend = "auto",
    threads: Threads = None,
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
    plot: Figure = None,
    table: Table = None,
) -> None:
    from . import parsing

    check_outputs(plot, table, *files or ())
    method = _method(sweeps, updates, rule, order, schedule)
    goals = None if targets is None else [parsing.number(word, "--targets") for word in targets.split(",")]
    if repeated := [file for file, count in Counter(files).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is named twice")
    problems = build() if files is None else {file: build(file=file) for file in files}
    result = js.anneal_many(
        problems,
        replicas,
        targets=goals,
        prove=prove,
        seed=seed,
        backend=backend,
        threads=threads,
        time_limit=time_limit,
        progress=True,
        **method,
    )
    show_study(result, result.stopped, as_json, plot, table)


def _method(
    sweeps: int | None, updates: int | None, rule: str | None, order: str | None, schedule: str
) -> dict[str, Any]:
    """The keywords of `anneal` for those of these options that are given."""
    from . import parsing

    method = {"sweeps": sweeps, "updates": updates, "rule": rule, "order": order}
    given = {name: value for name, value in method.items() if value is not None}
    return given | {"schedule": parsing.schedule(schedule)}


def check_outputs(plot: Path | None, table: Path | None, *inputs: Path | str | None) -> None:
    """Refuse, before the work, a file that could not be written or that the command reads."""
    from . import parsing

    if plot:
        parsing.check_figure_path(plot)
        parsing.check_out_path(plot, *inputs)
    if table:
        parsing.check_out_path(table, plot, *inputs)


def show_study(
    result: "Reportable", stopped: str | None, as_json: bool, plot: Path | None, table: Path | None
) -> None:
    """Print the report, and write the table and the figure. Work that was cut short replaces no file."""
    from .._base.output import write_csv
    from . import parsing

    with on_interrupt(lambda: None):  # the work is done, and keeping it takes a moment
        show(result, None, as_json, plot=None)
        if table := parsing.sparing(table) if stopped else table:
            write_csv(table, result.to_pandas().to_dict("list"))
        if plot := parsing.sparing(plot) if stopped else plot:
            result.plot(plot)
    if stopped == "interrupt":
        raise typer.Exit(130)


for _build in NETWORK_BUILDERS:
    add_command(_exact_commands, _build, _exact)
for _build in NETWORK_BUILDERS + MODEL_BUILDERS:
    add_command(_many_commands, _build, _many, Files)
add_command(_many_commands, random, _many)
