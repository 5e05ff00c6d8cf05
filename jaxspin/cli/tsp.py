"""The command that sends a salesman round."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .saved import AsJson, Seed, Target, Threads, show
from .sharing import Distributed, shared

commands = typer.Typer()

_QUICK_SECONDS = 3  # after Ctrl-C, a figure is worth running a replica again for this long

Metric = Annotated[
    str | None,
    Option(help="How coordinates give distances: euclidean or geographic.", show_default="by the headings"),
]


def cities(file: str | None, metric: str | None, columns: str | None = None) -> "js.Tsp":
    """The instance in the file, or without a file the ten cities of 1985."""
    if file is not None:
        return js.read_cities(file, metric=metric, columns=columns)
    if metric is not None or columns is not None:
        option = "--columns" if metric is None else "--metric"
        raise ValueError(f"{option} says how to read a file of cities, but there is no file")
    return js.Tsp()


def _classic(meaning: str, default: str, *spellings: str) -> Any:
    """The option for a parameter of the classic network."""
    return Option(*spellings, help=f"Classic: {meaning}.", show_default=default)


@commands.command()
@shared
def tsp(
    file: Annotated[
        str | None,
        Argument(
            help="Coordinates, distances or TSPLIB; - for standard input.",
            show_default="the ten cities of 1985",
        ),
    ] = None,
    metric: Metric = None,
    columns: Annotated[
        str | None, Option(help="Those of the coordinates, by heading or from 1.", show_default="recognised")
    ] = None,
    method: Annotated[str, Option(help="annealed, which needs no tuning, or classic.")] = "annealed",
    replicas: Annotated[int | None, Option(help="Independent runs.", show_default="256")] = None,
    steps: Annotated[
        int | None, Option(help="Time steps.", show_default="2000; more for large instances")
    ] = None,
    a: Annotated[float | None, _classic("one position for each city", "500", "--A", "--a")] = None,
    b: Annotated[float | None, _classic("one city in each position", "500", "--B", "--b")] = None,
    c: Annotated[float | None, _classic("n' neurons on in all", "2000 / cities", "--C", "--c")] = None,
    d: Annotated[float | None, _classic("a short tour", "500", "--D", "--d")] = None,
    n_prime: Annotated[float | None, _classic("n'", "1.5 x cities")] = None,
    u0: Annotated[float | None, _classic("the inverse gain", "0.02")] = None,
    tau: Annotated[float | None, _classic("the time constant of the leak", "1")] = None,
    step: Annotated[float | None, _classic("the time step", "automatic, and never uphill")] = None,
    optimizer: Annotated[str | None, _classic("euler, momentum or adam", "euler")] = None,
    noise: Annotated[
        float | None, Option(help="Annealed: how much replicas differ.", show_default="1")
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Also report the nearest tours of invalid states.")
    ] = False,
    polish: Annotated[bool, Option("--polish", help="Also report the tours after 2-opt and Or-opt.")] = False,
    target: Target = None,
    seed: Seed = None,
    threads: Threads = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds, after which the best tour so far is reported.")
    ] = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, Option(help="Save the best tour, its energy and all lengths as a figure.")
    ] = None,
    plot_settling: Annotated[
        Path | None, Option(help="Save the grid at several moments as a figure.")
    ] = None,
    animate: Annotated[Path | None, Option(help="Save the grid and its tour as a GIF.")] = None,
    solution: Annotated[
        Path | None, Option(metavar="FILE", help="Write the shortest tour, also if polished, as CSV.")
    ] = None,
    out: Annotated[Path | None, Option(help="Save the whole run, for jaxspin report and js.load.")] = None,
) -> None:
    """Find a short tour with a continuous Hopfield-Tank network."""
    from . import parsing

    for figure in filter(None, (plot, plot_settling)):
        parsing.check_figure_path(figure)
    if animate:
        from ..tsp.plots import check_animation_path  # slow to import

        check_animation_path(animate)
    outputs = list(filter(None, (plot, plot_settling, animate, solution, out)))
    for number, output in enumerate(outputs):
        parsing.check_out_path(output, file, *outputs[:number])
    goal = parsing.target(target)
    classic = {"A": a, "B": b, "C": c, "D": d, "n_prime": n_prime, "u0": u0, "tau": tau, "step": step}
    instance = cities(file, metric, columns)
    instance.optimum()  # the report needs it, and Ctrl-C after the run would lose the tours
    result = js.hopfield_tank(
        instance,
        replicas,
        steps,
        method=method,
        repair=repair,
        polish=polish,
        seed=seed,
        time_limit=time_limit,
        threads=threads,
        progress=True,
        distributed=distributed,
        optimizer=optimizer,
        noise=noise,
        **classic,
    )
    interrupted = result.stopped == "interrupt"
    if interrupted or not result.replicas:
        plot = parsing.sparing(plot)
        plot_settling = parsing.sparing(plot_settling)
        animate = parsing.sparing(animate)
        solution = parsing.sparing(solution)
        out = parsing.sparing(out)
    with on_interrupt(lambda: None):  # the work is done, and keeping it takes a moment
        try:
            if out:
                result.save(out)
            if solution and result.shortest_solution:
                result.save_solution(solution)
        finally:  # a full disk must not cost the report too
            show(result, goal, as_json, plot=None)
    replay = not interrupted or result.first_batch.seconds <= _QUICK_SECONDS
    if plot:
        result.plot(plot, goal, energy=replay)
    for path, draw in (plot_settling, result.plot_settling), (animate, result.animate):
        if path and replay:
            draw(path)
        elif path:
            warnings.warn(f"{path} is not drawn: it would take long to run a replica again", stacklevel=1)
    if interrupted:
        raise typer.Exit(130)
    if result.shortest_solution is None:
        advice = "give it more time" if result.stopped else "try more --steps" if repair else "try --repair"
        print(f"jaxspin: the network found no tour: {advice}", file=sys.stderr)
        raise typer.Exit(1)
