"""Option values that are more than one number or word."""

import inspect
import itertools
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._base import checks, output
from ..formats import read_numbers
from ..model.schedule import Schedule

_KINDS = ("geometric", "linear", "stepwise", "constant")


def number(text: str, option: str) -> int | float:
    """An exact integer where the text is one."""
    try:
        return int(text) if re.fullmatch(r"\s*[-+]?\d+\s*", text) else checks.real(float(text), option)
    except ValueError:
        raise ValueError(f"{option} takes finite numbers, not {text!r}") from None


def target(text: str | None) -> int | float | None:
    """The value of `--target`, if it is given."""
    return None if text is None else number(text, "--target")


def schedule(text: str) -> Any:
    """`kind:a,b`, `kind(a, b)`, a list of temperatures, or `auto`."""
    kind, *words = re.split(r"[\s:,()]+", text.strip(" ()"))
    if kind.lower() == "auto":
        return None
    if not kind[:1].isalpha():
        return [number(word, "--schedule") for word in [kind, *words]]
    kind = checks.choice(kind, "schedule", _KINDS)
    build = getattr(Schedule, kind)
    names = list(inspect.signature(build).parameters)
    if len(words) != len(names):
        raise ValueError(f"write a {kind} schedule as {kind}:{','.join(names).upper()}, not {text!r}")
    return build(*(number(word, "--schedule") for word in words))


def states(path: Path, size: int) -> Any:
    """One state, or one after another for each replica."""
    values = read_numbers(path)
    if not size or len(values) % size:
        raise ValueError(
            f"{path} holds {len(values)} values, which is no whole number of states of {size} spins"
        )
    return values if len(values) == size else values.reshape(-1, size)


def clamp(text: str, size: int, labels: tuple[Any, ...] | None = None) -> dict[Any, int | float]:
    """`3=1,7=-1`, with spins named as in the file: by their labels, or counted from 1."""
    named = {str(label): label for label in labels or ()}
    held = {}
    for item in text.split(","):
        spin, _, value = (part.strip() for part in item.rpartition("="))
        if not (spin in named if labels else spin.isdecimal() and 1 <= int(spin) <= size):
            spins = "the file's labels" if labels else f"spins from 1 to {size}"
            raise ValueError(f"--clamp takes SPIN=VALUE with {spins}, not {item!r}")
        key = named[spin] if labels else int(spin) - 1
        if key in held:
            raise ValueError(f"--clamp names {spin!r} twice")
        held[key] = number(value, "--clamp")
    return held


def starts(problem: Any, initial: Path | None, held: str | None) -> dict[str, Any]:
    """`--initial` and `--clamp`, which count as the report does, as arguments of `anneal` and `solve`."""
    first = getattr(problem, "counted_from", 0)

    def entry(option: str, column: int, value: int | float) -> int | float:
        """What a state holds for a value. A wrong one is named here, where positions count from 1."""
        low = int(problem.low[column]) + first
        high = int(problem.high[column]) + first
        if value % 1 or not low <= value <= high:
            raise ValueError(
                f"{option} gives {value} to {column + 1}, which must be a whole number from {low} to {high}"
            )
        return value - first

    given = states(initial, problem.size) if initial else None
    values = clamp(held, problem.size, problem.labels) if held else None
    if hasattr(problem, "counted_from") and problem.labels is None:
        if given is not None:
            for position, value in enumerate(given.ravel().tolist()):
                entry("--initial", position % problem.size, value)
            given = given - first
        if values:
            values = {column: entry("--clamp", column, value) for column, value in values.items()}
    return {"initial": given, "clamp": values}


def check_out_path(path: Path, *others: Path | str | None) -> None:
    """Refuse, before the run, an archive that could not be saved, or that is one of the run's other files."""
    output.check_writable(path)
    if any(other and Path(other).resolve() == path.resolve() for other in others):
        raise ValueError(f"cannot write {path}: this command uses it for something else")


def check_figure_path(path: Path) -> None:
    """Refuse, before the run, a figure that could not be saved after it."""
    from matplotlib.backend_bases import FigureCanvasBase  # slow to import

    formats = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}  # which needs LaTeX
    checks.choice(path.suffix[1:], "figure format", sorted(formats))
    output.check_writable(path)


def sparing(path: Path | None, written: Callable[[Path], list[Path]] = lambda path: [path]) -> Path | None:
    """Where a run that was cut short may write: beside a file that is there already, and never over it.

    `written` gives the files that one path stands for.
    """
    if path is None or not any(map(Path.exists, written(path))):
        return path
    names = (path.with_stem(f"{path.stem}.stopped-{number}") for number in itertools.count(1))
    beside = next(name for name in names if not any(map(Path.exists, written(name))))
    warnings.warn(f"the run was cut short, so {path} is kept, and this one goes to {beside}", stacklevel=1)
    return beside
