"""The command that shows a saved run, and the options that the commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

commands = typer.Typer()

Seed = Annotated[int | None, Option(help="Drawn, and reported, if not given.")]
Threads = Annotated[int | None, Option(help="Threads to use.", show_default="all cores")]
Backend = Annotated[str, Option(help="auto, numba or jax.")]
Target = Annotated[str | None, Option(metavar="VALUE", help="A replica fails if it ends worse than this.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object in place of the report.")]
Plot = Annotated[Path | None, Option(help="Save the histogram, and the trace if taken, as a figure.")]
Solution = Annotated[Path | None, Option(metavar="FILE", help="Write the best solution as CSV.")]


def show(result: Any, target: Any, as_json: bool, plot: Path | None) -> None:
    """Print the report, and draw the figure."""
    given = [] if target is None else [target]
    print(
        json.dumps(result.to_dict(*given), allow_nan=False) if as_json else result.report(*given), flush=True
    )
    if plot:
        result.plot(plot, *given)


@commands.command()
def report(
    file: Annotated[Path, Argument(help="A run that was saved with --out.")],
    target: Target = None,
    as_json: AsJson = False,
    plot: Plot = None,
    solution: Solution = None,
) -> None:
    """Show and plot a saved run."""
    from . import parsing

    if plot:
        parsing.check_figure_path(plot)
    if solution:
        parsing.check_out_path(solution, file, plot)
    goal = parsing.target(target)
    result = js.load(file)
    if isinstance(result, js.Memory):
        raise ValueError(f"{file} holds a memory, not a run: give it to jaxspin recall")
    if not hasattr(result, "save_solution") and (solution or target):
        raise ValueError(f"{file} holds {type(result).__name__}, which has no solution or target")
    show(result, goal, as_json, plot)
    if solution:
        result.save_solution(solution)
