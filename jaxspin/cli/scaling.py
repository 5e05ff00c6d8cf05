"""The command that measures how the time to solution grows with size."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .saved import AsJson, Seed, Threads, show
from .sharing import Distributed, shared
from .sweep import Fixed, Output, TimeLimit, fixed_values, generator, values

commands = typer.Typer()


@commands.command()
@shared
def scaling(
    ensemble: Annotated[
        str, Argument(help="A generator, such as sherrington-kirkpatrick, edwards-anderson or wishart.")
    ],
    sizes: Annotated[
        str, Option(metavar="LIST", help="16,24,32 or LOW:HIGH:COUNT, with :log for equal ratios.")
    ],
    sweeps: Annotated[
        str, Option(metavar="LIST", help="The lengths of run to try.")
    ] = "3,10,30,100,300,1000",
    instances: Annotated[int, Option(help="Of each size.")] = 20,
    replicas: Annotated[int, Option(help="For each instance and length.")] = 1024,
    fixed: Fixed = None,
    cost: Annotated[str, Option(help="Measure time in seconds or in sweeps.")] = "seconds",
    law: Annotated[str, Option(help="The fit in the figure: exponential or power.")] = "exponential",
    output: Output = None,
    seed: Seed = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Annotated[Path | None, Option(help="Save time to solution against size as a figure.")] = None,
) -> None:
    """Measure the median time to solution against size, and fit its exponent."""
    from .._base import checks
    from ..sweeps.growth import LAWS
    from . import parsing

    ensemble = checks.choice(ensemble.replace("-", "_"), "generator", js.generators.__all__)
    law = checks.choice(law, "law", LAWS)
    if plot:
        parsing.check_figure_path(plot)
    if output:
        parsing.check_out_path(output, plot)
    result = js.scaling(
        generator(ensemble),
        values("size", sizes, random=False),
        values("sweeps", sweeps, random=False),
        instances,
        replicas,
        cost=cost,
        output=output,
        seed=seed,
        time_limit=time_limit,
        threads=threads,
        progress=True,
        distributed=distributed,
        **fixed_values(fixed),
    )
    with on_interrupt(lambda: None):  # the work is done, and reporting it takes a moment
        show(result, None, as_json, plot=None)
        if plot:
            result.plot(parsing.sparing(plot) if result.stopped else plot, law)
    if result.stopped == "interrupt":
        raise typer.Exit(130)
    if result.table.empty:
        raise typer.Exit(1)
