"""`read_problem` and `read_assignment`: files of constrained and higher-order problems."""

import re
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from .._base import checks
from ..constrained import Assignment, Program
from ..constrained.models import from_dimod
from ..problems.models import QuadraticModel
from .clauses import read_clauses
from .contents import Contents, Source
from .lp import LpFile
from .opb import read_opb
from .readers import read_model
from .table import Table


def read_problem(source: Source, format: str | None = None) -> Program | QuadraticModel:
    """Read any model file that states its own kind. The problem's `origin` says how it was read.

    Args:
        source: a path, or "-" for standard input. It may be compressed.
        format: "lp", "opb", "cnf", "wcnf", "cqm", "dqm", or one that `read_model` takes. Recognised by
            default. LP and dimod's files need the `dimod` extra.

    Returns:
        A problem for `solve` or `anneal`, whose values have the file's sense and constant.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("small.cnf").write_text("p cnf 2 2\\n1 2 0\\n-1 0\\n")
        >>> read_problem("small.cnf")
        <MaxSat: 2 variables, 2 clauses>
    """
    contents = Contents(source)
    name = _recognised(contents) if format is None else format.lower()
    if name not in _FORMATS:
        if format is not None:
            checks.choice(format, "format", [*_FORMATS, "qbsolv", "biqmac", "orlib", "coo", "bqm"])
        return read_model(contents, None, format)
    problem = _FORMATS[name].read(contents)
    problem.origin = f"{contents.name}, as {_FORMATS[name].title}"
    return problem


def read_assignment(source: Source) -> Assignment:
    """Read a QAPLIB file: the size n, and then two matrices of n x n numbers.

    Args:
        source: a path, or "-" for standard input. It may be compressed.

    Returns:
        The `Assignment` whose flow is the first matrix, and whose distance is the second.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("small.dat").write_text("2\\n0 3\\n3 0\\n\\n0 1\\n1 0\\n")
        >>> int(read_assignment("small.dat").value([0, 1]))
        6
    """
    file = Table(Contents(source), only_numbers=True)
    numbers = file.values(file.body)
    size = numbers[0].item()
    if size < 1 or size % 1:
        raise ValueError(f"{file.name} must begin with the number of facilities, not {size}")
    size = int(size)
    # Some collections put the best known value after the size.
    first = 2 if len(file.cells(file.body[0])) == 2 and len(numbers) == 2 + 2 * size**2 else 1
    if len(numbers) != first + 2 * size**2:
        raise ValueError(
            f"{file.name} is for {size} facilities, so {2 * size**2:,} numbers must follow, "
            f"not {len(numbers) - 1:,}"
        )
    problem = Assignment(*numbers[first:].reshape(2, size, size))
    problem.origin = f"{file.name}, as QAPLIB"
    return problem


def _recognised(contents: Contents) -> str | None:
    """The format that a file's first bytes, its suffix or its keywords state."""
    if contents.data.startswith(b"DIMOD"):
        return contents.data[5:8].decode("latin-1").lower()
    if contents.suffix[1:] in _FORMATS:
        return contents.suffix[1:]
    for name, pattern in (
        ("cnf", rb"^\s*p\s+cnf\s"),
        ("wcnf", rb"^\s*(p\s+wcnf|h\s+-?\d)"),
        ("lp", rb"^\s*(subject to|such that|s\.?t\.?|end)\s*$"),
        ("opb", rb"^\s*(min|max)\s*:|=\s*[-+]?\d+\s*;"),
    ):
        if re.search(pattern.replace(rb"^\s*", rb"^(\xef\xbb\xbf)?[ \t]*"), contents.data, re.I | re.M):
            return name
    return None


def _dimod(contents: Contents) -> ModuleType:
    try:
        import dimod  # optional, and slow to import
    except ImportError:
        raise ValueError(f"reading {contents.name} needs dimod: pip install 'jaxspin[dimod]'") from None
    return dimod


def _read_lp(contents: Contents) -> Program:
    file = LpFile(contents, _dimod(contents).lp.loads)
    with contents.naming_errors():
        return from_dimod.constrained(file.model, file.maximize, file.constants)


def _read_saved(contents: Contents, kind: str) -> Program:
    read = getattr(_dimod(contents), kind).from_file
    try:
        model = read(contents.data)
    except MemoryError:
        raise
    except Exception as error:  # dimod lets through whatever its unpacking raises
        raise ValueError(f"{contents.name} is not a {kind} that dimod can read: {error}") from None
    with contents.naming_errors():
        return from_dimod.program(model)


class _Format(NamedTuple):
    title: str
    read: Callable[[Contents], Program]


_FORMATS = {
    "lp": _Format("LP", _read_lp),
    "opb": _Format("OPB", read_opb),
    "cnf": _Format("DIMACS CNF", lambda contents: read_clauses(contents, weighted=False)),
    "wcnf": _Format("WCNF", lambda contents: read_clauses(contents, weighted=True)),
    "cqm": _Format("dimod's CQM", lambda contents: _read_saved(contents, "ConstrainedQuadraticModel")),
    "dqm": _Format("dimod's DQM", lambda contents: _read_saved(contents, "DiscreteQuadraticModel")),
}
