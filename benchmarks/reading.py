"""How long large files take to load, and whether the public instances reach their published values."""

import csv
import gzip
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import arguments, heading, row
from instances import random_edges
from scipy import sparse

import jaxspin as js

VERTICES = 1_000_000
DEGREE = 10
# A fresh process, so that the imports that a format needs are counted.
LOAD = """
import sys, time, jaxspin as js
began = time.process_time()
js.read_model(sys.argv[1], "qubo") if "COO" in sys.argv[1] else js.MaxCut(js.read_graph(sys.argv[1]))
print(time.process_time() - began)
"""


def files() -> Iterator[tuple[str, bytes]]:
    """One random graph of five million edges, listed in random order."""
    rng = np.random.default_rng(0)
    ends = rng.permutation(np.column_stack(random_edges(VERTICES, DEGREE, 0))) + 1
    count = len(ends)
    signs = rng.choice([-1, 1], len(ends))
    reals = rng.normal(size=len(ends))

    def text(header: str, line: str, *columns: np.ndarray) -> bytes:
        lists = [column.tolist() for column in (*ends.T, *columns)]
        return (header + "".join(map(f"{line}\n".format, *lists))).encode()

    yield "rudy", (rudy := text(f"{VERTICES} {count}\n", "{} {} {}", signs))
    yield "rudy, gzipped", gzip.compress(rudy, 1)
    yield "rudy, 17-digit weights", text(f"{VERTICES} {count}\n", "{} {} {}", reals)
    yield "DIMACS", text(f"p edge {VERTICES} {count}\n", "e {} {}")
    banner = "%%MatrixMarket matrix coordinate integer symmetric"
    yield "Matrix Market", text(f"{banner}\n{VERTICES} {VERTICES} {count}\n", "{1} {0} {2}", signs)
    yield "SNAP", text("# FromNodeId\tToNodeId\n", "{}\t{}")
    yield "CSV", text("source,target,weight\n", "{},{},{}", signs)
    yield "CSV, words as labels", text("source,target,weight\n", "v{},v{},{}", signs)
    yield "COO", text("# vartype=BINARY\n", "{} {} {}", signs)
    upper = sparse.csr_array((np.ones(count), ends.T - 1), shape=(VERTICES, VERTICES))
    both = upper + upper.T
    lines = (" ".join(map(str, part.tolist())) for part in np.split(both.indices + 1, both.indptr[1:-1]))
    yield "METIS", "\n".join([f"{VERTICES} {count}", *lines, ""]).encode()


def loading(_: Path) -> None:
    heading("From a file of five million edges to a problem", "format", "MB", "CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files():
            (path := Path(folder, name)).write_bytes(content)
            seconds = subprocess.run([sys.executable, "-c", LOAD, path], stdout=subprocess.PIPE, check=True)
            row(name, len(content) // 10**6, float(seconds.stdout))
            path.unlink()


def published(data: Path) -> None:
    heading("Default settings, seed 1", "file", "instances", "reached", "least share of replicas that do")
    with (data / "index.csv").open() as index:
        entries = [
            entry for entry in csv.DictReader(index) if entry["path"].startswith(("biqmac", "orlib", "qubo"))
        ]
    for entry in entries:
        path = data / entry["path"]
        shares = []
        for instance, value in enumerate(entry["best_known"].split(";"), 1):
            if entry["format"] == "rudy":
                problem = js.MaxCut(js.read_graph(path))
            else:
                unsaid = entry["format"] == "qbsolv" and entry["sense"] == "max"
                problem = js.read_model(path, "qubo", instance=instance, maximize=unsaid or None)
            shares.append(1 - js.anneal(problem, seed=1).failure_rate(float(value)).estimate)
        row(entry["path"], len(shares), np.count_nonzero(shares), min(shares))


if __name__ == "__main__":
    sections = {"loading": loading, "published": published}
    options = arguments(__doc__, sections)
    for section in options.only:
        sections[section](options.data)
