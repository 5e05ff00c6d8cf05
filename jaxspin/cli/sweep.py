"""The command that sweeps parameters."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .saved import AsJson, Seed, Target, Threads, show
from .sharing import Distributed, shared
from .tsp import Metric, cities

commands = typer.Typer()

_FILE_KINDS = ("tsp", "partition", "maxcut", "bisect", "qubo", "ising")
_VARY = (
    "NAME=1,2,5 or NAME=LOW:HIGH:COUNT, with :log for equal ratios. With --samples, NAME=LOW:HIGH is a "
    "range. A=B=... varies two as one. For tsp: A, B, C, D, n_prime, u0, tau, step, optimizer, steps, "
    "method, noise. Otherwise: rule, order, sweeps, updates, backend, start, end, factor, hold, temperature. "
    "Also penalty and slack for bisect, and size, instance and its other arguments for a generator."
)


Fixed = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter that is the same throughout.")
]
Output = Annotated[
    Path | None, Option("--output", "--out", help="A CSV file for the rows. The same command resumes it.")
]
TimeLimit = Annotated[float | None, Option(help="Seconds, after which the finished rows are reported.")]


@commands.command()
@shared
def sweep(
    problem: Annotated[str, Argument(help=f"{', '.join(_FILE_KINDS)}, or a generator such as wishart.")],
    file: Annotated[
        str | None, Argument(help="Its file. For tsp, the ten cities of 1985 by default.")
    ] = None,
    metric: Metric = None,
    vary: Annotated[list[str] | None, Option(metavar="NAME=VALUES", help=_VARY)] = None,
    fixed: Fixed = None,
    samples: Annotated[int | None, Option(help="Draw this many random points, in place of a grid.")] = None,
    replicas: Annotated[int, Option(help="Independent runs at each point.")] = 100,
    target: Target = None,
    by: Annotated[
        str,
        Option(help="What makes a point best: failure_rate, valid_share, mean or time_to_solution."),
    ] = "failure_rate",
    output: Output = None,
    seed: Seed = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Annotated[Path | None, Option(help="Save heat maps over the first two parameters.")] = None,
) -> None:
    """Measure a method over a grid, or a random design, of its parameters."""
    from .._base import checks
    from . import parsing

    problem = checks.choice(problem.replace("-", "_"), "problem", [*_FILE_KINDS, *js.generators.__all__])
    if file is None and problem in _FILE_KINDS and problem != "tsp":
        raise ValueError(f"a sweep of {problem} needs a file")
    if file is not None and problem not in _FILE_KINDS:
        raise ValueError(f"{problem} generates its instances, and reads no file")
    if metric is not None and problem != "tsp":
        raise ValueError(f"--metric is for cities, not for a sweep of {problem}")
    if not vary:
        raise ValueError("name a parameter with --vary, such as --vary A=100:1000:10 or --vary sweeps=10,100")
    if plot:
        parsing.check_figure_path(plot)
    if output:
        parsing.check_out_path(output, file, plot)
    axes = {name: values(name, text, samples is not None) for name, text in _pairs(vary, "--vary").items()}
    constants = fixed_values(fixed)
    subject = _subject(
        problem, file, metric, {*"=".join(axes).lower().split("="), *map(str.lower, constants)}
    )
    try:
        result = js.sweep(
            subject,
            axes,
            replicas,
            samples=samples,
            target=parsing.target(target),
            by=by.replace("-", "_"),
            output=output,
            seed=seed,
            time_limit=time_limit,
            threads=threads,
            progress=True,
            distributed=distributed,
            **constants,
        )
    except OSError as error:
        if hasattr(error, "sweep"):  # some of its rows are in no file
            _show(error.sweep, as_json, most_rows=None)
        raise
    with on_interrupt(lambda: None):  # the work is done, and reporting it takes a moment
        _show(result, as_json, most_rows=20)
        if plot:
            result.plot(parsing.sparing(plot) if result.stopped else plot)
    if result.stopped == "interrupt":
        raise typer.Exit(130)
    if result.table.empty:
        raise typer.Exit(1)


def generator(name: str) -> Callable[..., object]:
    """One of `js.generators`, with the maximum cut as the problem on a graph."""
    from ..problems import Graph

    make = getattr(js.generators, name)

    @functools.wraps(make)
    def build(*positional: object, **keywords: object) -> object:
        made = make(*positional, **keywords)
        return js.MaxCut(made) if isinstance(made, Graph) else made

    return build


def fixed_values(items: list[str] | None) -> dict[str, Any]:
    """The value of each parameter that `--set` names."""
    pairs = _pairs(items or [], "--set")
    return {part: _value(text) for name, text in pairs.items() for part in name.split("=")}


def _subject(kind: str, file: str | None, metric: str | None, parameters: set[str]) -> object:
    """The problem, or a function that builds it from some of these parameters."""
    if kind == "tsp":
        return cities(file, metric)
    if file is None:
        return generator(kind)
    if kind == "partition":
        from ..formats.numbers import read_partition

        return read_partition(file)
    if kind in ("qubo", "ising"):
        return js.read_model(file, kind)
    graph = js.read_graph(file)
    if kind == "maxcut":
        return js.MaxCut(graph)
    if parameters & {"penalty", "slack"}:
        return lambda penalty=None, slack=None: js.Bisection(graph, penalty, slack=slack)
    return js.Bisection(graph)


def _show(result: "js.Sweep", as_json: bool, most_rows: int | None) -> None:
    """Print the table and the report, or the JSON."""
    if len(result.table) and not as_json:
        measured = ["valid_share", "failure_rate", "failure_low", "failure_high", "best", "mean"]
        table = result.table[[*result.design.axes, *measured, "seconds", "time_to_solution"]]
        print(table.to_string(max_rows=most_rows, na_rep="-"), end="\n\n")
    show(result, None, as_json, plot=None)


def _pairs(items: list[str], option: str) -> dict[str, str]:
    """The text after each NAME= of a repeated option."""
    pairs: dict[str, str] = {}
    for item in items:
        name, _, text = item.rpartition("=")
        if not (name and text.strip()):
            raise ValueError(f"{option} takes NAME=VALUE, not {item!r}")
        if name in pairs:
            raise ValueError(f"{name} is given twice")
        pairs[name] = text
    return pairs


def _value(word: str) -> Any:
    """A number, a word, or true or false."""
    from . import parsing

    if word.strip().lower() in ("true", "false"):
        return word.strip().lower() == "true"
    return word.strip() if word.strip()[:1].isalpha() else parsing.number(word, "a parameter")


def values(name: str, text: str, random: bool) -> Any:
    """A list of values, or a range for a random design."""
    import numpy as np

    from ..sweeps.design import POINT_LIMIT, Span, is_whole

    if ":" not in text:
        return list(map(_value, text.split(",")))
    words = list(map(_value, text.lower().split(":")))
    logarithmic = words[-1] == "log"
    numbers = words[: len(words) - logarithmic]
    if not any(isinstance(word, str) for word in numbers) and not (logarithmic and min(numbers[:2]) <= 0):
        if random and len(numbers) == 2:
            return tuple(words)
        if len(numbers) == 3 and isinstance(numbers[2], int) and 1 <= numbers[2] <= POINT_LIMIT:
            spaced = Span(numbers[0], numbers[1], logarithmic).at(np.linspace(0, 1, numbers[2]))
            return [round(value) if is_whole(name) else _rounded(value) for value in spaced]
    forms = "LOW:HIGH:COUNT, or LOW:HIGH with --samples; :log after either needs both ends above 0"
    raise ValueError(f"cannot read the range {text!r} of {name}: write {forms}")


def _rounded(value: float) -> int | float:
    """Without the noise of its last digits, and an integer if it is whole, as a generator may need."""
    value = float(f"{value:.12g}")
    return int(value) if value.is_integer() else value
