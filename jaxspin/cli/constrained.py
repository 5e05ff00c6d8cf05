"""The commands for constrained and higher-order problems. By default they search for ten seconds."""

from typing import Annotated, Any

from typer import Argument, Option

import jaxspin as js

from .annealing import Duplicates, GraphFile, GraphFormat, Header, commands, searching_command

__all__ = ["commands"]  # those of `annealing`, which these join


@searching_command
def solve(
    file: Annotated[str, Argument(help="A model, or - for standard input. It may be compressed.")],
    format: Annotated[
        str | None, Option(help="lp, opb, cnf, wcnf, cqm, dqm, bqm or qbsolv.", show_default="recognised")
    ] = None,
) -> Any:
    """Solve a model file that states its own kind: LP, OPB, CNF, WCNF, dimod's or qbsolv's."""
    return js.read_problem(file, format)


@searching_command
def qap(file: Annotated[str, Argument(help="A QAPLIB file, or - for standard input.")]) -> Any:
    """Put facilities in places, for the least flow times distance. Both count from 1."""
    return js.read_assignment(file)


@searching_command
def color(
    file: GraphFile,
    colors: Annotated[int, Option(help="How many there are.", show_default=False)],
    format: GraphFormat = None,
    header: Header = None,
    duplicates: Duplicates = "merge",
) -> Any:
    """Colour a graph's vertices, so that the fewest edges have ends of one colour. Colours count from 0."""
    return js.Coloring(js.read_graph(file, format, header=header, duplicates=duplicates), colors)
