"""What `solve` reaches in its time, beside the best known values and METIS."""

import csv
import math
from pathlib import Path
from statistics import geometric_mean, median

import pymetis
from certainty import PUBLISHED_MS
from common import arguments, heading, row, timed
from widths import WIDTHS, at_each_width

import jaxspin as js


def best_known(data: Path, kind: str) -> dict[Path, int]:
    """The files of one format that `index.csv` gives a value for."""
    if not (data / "index.csv").exists():
        return {}
    with (data / "index.csv").open() as index:
        entries = [
            entry for entry in csv.DictReader(index) if entry["format"] == kind and entry["best_known"]
        ]
    return {data / entry["path"]: int(entry["best_known"]) for entry in entries}


def max_cut(data: Path) -> None:
    heading(
        "Max-cut in 60 s, stopping at the best known cut",
        "Graph",
        "Vertices",
        "Best known",
        "Found",
        "Gap",
        "Seconds",
    )
    for path, best in best_known(data, "rudy").items():
        if path.parent.name == "gset":
            problem = js.MaxCut(js.read_rudy(path))
            result, _, wall = timed(js.solve, problem, 60, target=best)
            row(path.stem, f"{problem.size:,}", best, result.best, f"{1 - result.best / best:.2%}", wall)


def calls(path: Path, best: int, seeds: int) -> list[float]:
    """Wall seconds from a fresh problem to the best known cut, in rising order. A miss counts as infinite."""
    graph = js.read_graph(path)
    outcomes = (timed(js.solve, js.MaxCut(graph), 30, target=best, seed=seed) for seed in range(seeds + 1))
    next(outcomes)  # which may compile
    return sorted(wall if result.best >= best else math.inf for result, _, wall in outcomes)


def whole_calls(data: Path, seeds: int = 20) -> None:
    """Beside the published times of special hardware."""
    columns = [f"{figure}, {width}" for width in WIDTHS for figure in ("Median", "Second slowest")]
    heading(f"Wall ms of a whole call, over {seeds} seeds", "Graph", "Published", *columns)
    cuts = best_known(data, "rudy")
    ratios = []
    for name, published in PUBLISHED_MS.items():
        path = data / "gset" / f"{name}.txt"
        if path not in cuts:
            return print("The instances are missing")
        times = at_each_width(calls, path, cuts[path], seeds)
        row(name, published, *(1000 * figure for each in times for figure in (median(each), each[-2])))
        ratios.append([1000 * each[-2] / published for each in times])
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    row("over published, geometric mean", "", *(cell for mean in means for cell in ("", mean)))


def dense(data: Path, seeds: int = 15) -> None:
    heading(f"Dense graphs: median wall seconds of {seeds} seeds", "Graph", "Best known", *WIDTHS)
    for path, best in best_known(data, "numpy").items():
        row(path.stem, best, *map(median, at_each_width(calls, path, best, seeds)))


def bisection(data: Path) -> None:
    heading("Exact bisection in 10 s", "Graph", "Vertices", "Record", "pymetis", "Found", "Seconds")
    for path, record in best_known(data, "metis").items():
        problem = js.Bisection(js.read_graph(path))
        edges = (problem.network.terms.pairs + problem.network.terms.pairs.T).tocsr()
        metis = pymetis.part_graph(2, pymetis.CSRAdjacency(edges.indptr, edges.indices)).edge_cuts
        result, _, wall = timed(js.solve, problem, 10)
        row(path.stem, f"{problem.size:,}", record, metis, result.best, wall)


SECTIONS = {section.__name__: section for section in (max_cut, whole_calls, dense, bisection)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
