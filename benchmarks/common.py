"""How the benchmarks time and print."""

import argparse
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

SWEEPS = 1000


def parser(description: str, sections: Iterable[str] = ()) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="a folder that holds gset/"
    )
    if sections:
        options.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    return options


def arguments(description: str, sections: Iterable[str] = ()) -> argparse.Namespace:
    return parser(description, sections).parse_args()


def timed(work: Callable[..., Any], *positional: Any, **keywords: Any) -> tuple[Any, float, float]:
    """The answer, with the CPU seconds of all threads and the wall seconds."""
    cpu = time.process_time()
    wall = time.perf_counter()
    answer = work(*positional, **keywords)
    return answer, time.process_time() - cpu, time.perf_counter() - wall


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
