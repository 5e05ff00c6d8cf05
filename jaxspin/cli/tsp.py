"""The command that sends a salesman round."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from .saved import AsJson, Seed, Target, Threads, show
from .sharing import Distributed, shared

commands = typer.Typer()

Metric = Annotated[
    str | None,
    Option(help="How coordinates give distances: euclidean or geographic.", show_default="by the headings"),
]


def cities(file: str | None, metric: str | None) -> "js.Tsp":
    """The instance in the file, or without a file the ten cities of 1985."""
    if file is not None:
        options = {} if metric is None else {"metric": metric}
        return js.read_cities(file, **options)
    if metric is not None:
        raise ValueError("--metric says how to read a file of cities, but there is no file")
    return js.Tsp()


def _classic(meaning: str, default: str, *spellings: str) -> Any:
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
    step: Annotated[float | None, _classic("the time step", "1e-5 for euler")] = None,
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
        float | None, Option(help="Seconds, after which the finished replicas are kept.")
    ] = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Annotated[Path | None, Option(help="Save the best tour and its energy as a figure.")] = None,
    plot_settling: Annotated[
        Path | None, Option(help="Save the grid at several moments as a figure.")
    ] = None,
    animate: Annotated[Path | None, Option(help="Save the grid and its tour as a GIF.")] = None,
) -> None:
    """Find a short tour with a continuous Hopfield-Tank network."""
    from . import parsing

    for figure in filter(None, (plot, plot_settling)):
        parsing.check_figure_path(figure)
    if animate:
        from ..tsp.plots import check_animation_path  # slow to import

        check_animation_path(animate)
        parsing.check_out_path(animate, file)
    goal = parsing.target(target)
    classic = {"A": a, "B": b, "C": c, "D": d, "n_prime": n_prime, "u0": u0, "tau": tau, "step": step}
    result = js.hopfield_tank(
        cities(file, metric),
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
    show(result, goal, as_json, plot=None)
    if result.stopped == "interrupt":
        raise typer.Exit(130)
    for path, draw in (plot, result.plot), (plot_settling, result.plot_settling), (animate, result.animate):
        if path:
            draw(path)
