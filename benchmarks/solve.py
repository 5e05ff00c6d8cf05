"""What `solve` reaches in its time, beside the best known values and METIS."""

import csv
from pathlib import Path
from statistics import geometric_mean, median

import pymetis
from certainty import PUBLISHED_MS
from common import arguments, heading, row, timed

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


def whole_calls(data: Path, seeds: int = 20) -> None:
    """From a fresh problem to the best known cut, beside the published times of special hardware."""
    heading(f"Wall ms of a whole call, over {seeds} seeds", "Graph", "Median", "Second slowest", "Published")
    cuts = best_known(data, "rudy")
    ratios = []
    for name, published in PUBLISHED_MS.items():
        path = data / "gset" / f"{name}.txt"
        graph = js.read_rudy(path)
        calls = [timed(js.solve, js.MaxCut(graph), target=cuts[path], seed=k) for k in range(seeds + 1)]
        times = sorted(1000 * wall for *_, wall in calls[1:])
        row(name, median(times), times[-2], published)
        ratios.append(times[-2] / published)
    print(f"\nSecond slowest over published, geometric mean: {geometric_mean(ratios):.2f}")


def dense(data: Path, seeds: int = 15, limit: float = 30) -> None:
    heading(f"Dense graphs, {seeds} seeds of at most {limit} s", "Graph", "Best known", "Reached", "Median s")
    for path, best in best_known(data, "numpy").items():
        graph = js.read_graph(path)
        calls = [timed(js.solve, js.MaxCut(graph), limit, target=best, seed=k) for k in range(seeds)]
        row(path.stem, best, sum(call[0].best >= best for call in calls), median(call[2] for call in calls))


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
