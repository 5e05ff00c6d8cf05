"""What `solve` reaches in its time, beside the best known values and METIS."""

import csv
from pathlib import Path

import pymetis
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


def bisection(data: Path) -> None:
    heading("Exact bisection in 10 s", "Graph", "Vertices", "Record", "pymetis", "Found", "Seconds")
    for path, record in best_known(data, "metis").items():
        problem = js.Bisection(js.read_graph(path))
        edges = (problem.network.terms.pairs + problem.network.terms.pairs.T).tocsr()
        metis = pymetis.part_graph(2, pymetis.CSRAdjacency(edges.indptr, edges.indices)).edge_cuts
        result, _, wall = timed(js.solve, problem, 10)
        row(path.stem, f"{problem.size:,}", record, metis, result.best, wall)


SECTIONS = {section.__name__: section for section in (max_cut, bisection)}

if __name__ == "__main__":
    options = arguments(__doc__, SECTIONS)
    for section in options.only:
        SECTIONS[section](options.data)
