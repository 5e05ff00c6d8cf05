"""Graphs in every format, against the edges that were written."""

import gzip
import io
import re
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.io
from files import AS_SAVED, damaged, saving_fixture
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js

saved = saving_fixture()

EDGES = {(1, 2): 5, (2, 3): -1, (1, 3): 0.001, (3, 5): 7, (5, 6): 2}  # vertex 4 is isolated
LINES = "".join(f"{a} {b} {weight}\n" for (a, b), weight in EDGES.items()).replace("0.001", "1e-3")
SAMPLES = {
    "rudy": "6 5\n" + LINES,
    "METIS": "6 5 1\n2 5 3 1e-3\n1 5 3 -1\n% a comment\n1 1e-3 2 -1 5 7\n\n3 7 6 2\n5 2\n",
    "DIMACS": "c a comment\np edge 6 6\n" + re.sub(r"(?m)^(?=.)", "e ", LINES) + "e 2 1 5\ns 3\n",
    "Matrix Market": "%%MatrixMarket matrix coordinate real symmetric\n% a comment\n6 6 5\n" + LINES,
    "an edge list": LINES,
    "an edge list with names": "source target weight\n" + LINES,
    "an edge list of words": re.sub(r"(?m)^(\d) (\d)", r"v\1 v\2", LINES),
}


def edges(graph):
    """Under the file's own names."""
    names = graph.labels or range(1, graph.edges.shape[0] + 1)
    return {(names[a], names[b]): weight for (a, b), weight in graph.edges.todok().items()}


def numbered(graph):
    return {tuple(int(str(end).lstrip("v")) for end in pair): weight for pair, weight in edges(graph).items()}


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_format_is_recognised_gzipped_and_from_standard_input(saved, monkeypatch, sample):
    packed = gzip.compress(SAMPLES[sample].encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    for source in saved(SAMPLES[sample]), "-":
        graph = js.read_graph(source)
        assert numbered(graph) == EDGES
        assert f"as {' '.join(sample.split()[:3])}:" in graph.origin


@pytest.mark.parametrize("variant", AS_SAVED)
@pytest.mark.parametrize("sample", [name for name in SAMPLES if name not in ("METIS", "Matrix Market")])
def test_graphs_as_people_save_them(saved, sample, variant):
    assert numbered(js.read_graph(saved(AS_SAVED[variant](SAMPLES[sample])))) == EDGES


@given(st.integers(0, 10**6), st.integers(4, 12), st.booleans())
def test_what_other_libraries_write(saved, seed, size, symmetric):
    graph = nx.connected_watts_strogatz_graph(size, 4, 0.5, seed=seed)
    for index, (a, b) in enumerate(graph.edges):
        graph.edges[a, b]["weight"] = (index + 1) / 7
    expected = nx.to_scipy_sparse_array(graph, range(size))
    symmetry = "symmetric" if symmetric else "general"
    for write in (
        lambda file: nx.write_edgelist(graph, file),
        lambda file: nx.write_weighted_edgelist(graph.to_directed(), file, delimiter=";"),
        lambda file: nx.to_pandas_edgelist(graph).to_csv(file, index=symmetric),
        lambda file: scipy.io.mmwrite(file, expected, symmetry=symmetry),
        lambda file: scipy.io.mmwrite(file, expected.toarray(), symmetry=symmetry),
        lambda file: np.savetxt(file, expected.toarray()),
        lambda file: np.savetxt(file, nx.to_pandas_edgelist(graph)),
        lambda file: sparse.save_npz(file, expected),
    ):
        write(file := io.BytesIO())
        assert not (js.read_graph(saved(file.getvalue())).adjacency != expected).nnz


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("# SNAP\n0\t90\n90\t0\n7\t7\n", {}, {(0, 90): 1}),
        ("1 2\n2 1\n2 3\n", {"duplicates": "merge"}, {(1, 2): 1, (2, 3): 1}),
        ("1 2 4\n2 1 4\n", {"duplicates": "sum"}, {(1, 2): 8}),
        ("3 2\n1 2\n1 3\n", {"format": "rudy"}, {(1, 2): 1, (1, 3): 1}),
        ("3 2\n0 1\n1 2\n", {"header": True}, {(0, 1): 1, (1, 2): 1}),
        ("3 2\n1 2\n1 3\n", {"header": False}, {(1, 2): 1, (1, 3): 1, (2, 3): 1}),
        ("4 6\n1 2\n1 3\n1 4\n2 3\n2 4\n3 4\n", {}, dict.fromkeys(nx.complete_graph([1, 2, 3, 4]).edges, 1)),
        ("foo,bar\n1,2\n2,3\n", {}, {(1, 2): 1, (2, 3): 1}),
        ("My graph\nSource Target\na b\nc d\n", {}, {("a", "b"): 1, ("c", "d"): 1}),
        ("node1,node2\nnode2,node3\n", {}, {("node1", "node2"): 1, ("node2", "node3"): 1}),
        ("a,b\nc,d\n", {"header": False}, {("a", "b"): 1, ("c", "d"): 1}),
        ("a,b\nc,d\n", {"header": True}, {("c", "d"): 1}),
        (
            'New York , "Paris, TX"\nNA,C#\nNA,New York\n',
            {},
            {("New York", "Paris, TX"): 1, ("C#", "NA"): 1, ("NA", "New York"): 1},
        ),
        ("007 7\n7 8\n8 9\n", {}, {("007", "7"): 1, ("7", "8"): 1, ("8", "9"): 1}),
        ("a 1\n1 2\n2 a\n", {}, {("1", "a"): 1, ("1", "2"): 1, ("2", "a"): 1}),
        (f"-1 {2**53 + 1} {2**60 + 1}\n", {}, {(-1, 2**53 + 1): 2**60 + 1}),
        ("Weight,Source,Target,Type\n3,a,b,Undirected\n", {}, {("a", "b"): 3}),
        ("source,target,note\n1,2,checked\n", {}, {(1, 2): 1}),
        ("from,to,km\n1,2,9\n", {}, {(1, 2): 9}),
        ("a b\nb c\n1 2\n", {}, {("a", "b"): 1, ("b", "c"): 1, ("1", "2"): 1}),
        (
            "Zoë,a long name of many bytes 1\nZoë,a long name of many bytes 2\n",
            {},
            {("Zoë", f"a long name of many bytes {k}"): 1 for k in (1, 2)},
        ),
        ("4 1\n2\n1\n", {}, {(1, 2): 1}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*label of its own")
def test_readings(saved, content, options, expected):
    assert edges(js.read_graph(saved(content), **options)) == expected


@pytest.mark.parametrize(
    ("content", "doubt"),
    [("1 2\n2 3\n3 NaN\n", "line 3: 'NaN' is no number"), ("Ann Bo\nBo ann\n", "line 2: 'ann' .* 'Ann'")],
)
def test_labels_that_look_like_slips_warn(saved, content, doubt):
    with pytest.warns(UserWarning, match=doubt):
        js.read_graph(saved(content))


def test_vertex_weights(saved):
    metis = js.read_graph(saved("3 1 111 2\n9 1 2 2 5\n9 3 4 1 5\n9 0 6\n"))
    assert (metis.vertex_weights.tolist(), edges(metis)) == ([[1, 2], [3, 4], [0, 6]], {(1, 2): 5})
    dimacs = js.read_graph(saved("p edge 3 1\nn 3 7\ne 1 2\nn 1 2\n"))
    assert js.Bisection(dimacs).weights.tolist() == [[2], [1], [7]]


def test_a_suffix_decides_between_two_readings(tmp_path):
    for name in "ring.txt", "ring.graph":
        (tmp_path / name).write_text("4 4\n2 4\n1 3\n2 4\n1 3\n")
    with pytest.raises(ValueError, match=r"can be read as .* METIS: give --format"):
        js.read_graph(tmp_path / "ring.txt")
    assert edges(js.read_graph(tmp_path / "ring.graph")).keys() == {(1, 2), (2, 3), (3, 4), (1, 4)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n2 3\n\n2 1\n", r", line 4: the pair \(2, 1\) is listed again: is it one or two"),
        ("1 2 1\n2 1 3\n", ", line 2: .* another weight"),
        ("5 2\n1 2\n2 3\n", ", line 1: is this line an edge, or the counts"),
        ("3 2\n0 1\n1 2\n", ", line 1: is this line an edge, or the counts"),
        ("4 9\n1 2\n2 3\n3 4\n", ", line 1: is this line an edge, or the counts"),
        ("a b\nc d\n", ", line 1: is 'a b' a header or an edge"),
        ("source,target\n", ", line 1: no edges follow"),
        ("a b x\nb c 1\nc a 2\n", ", line 1: 'a b x' names a vertex"),
        ("a b\n#c d\nb c\n", ", line 2: is this a comment or an edge"),
        ("a;b;1\nb;c;0,5\nc;d;1\n", ", line 2: '0,5' is not a finite number: write decimals with a point"),
        ("1,2,1\n2,3,\n3,4,1\n4,5,1\n", ", line 2: expected 3 cells"),
        ("1,2\n#N/A,3\n", ", line 2: '#N/A'"),
        ("0 1 1\n1 0 1\n1 1 0\n", " can be read as an edge list or as a matrix"),
        ("4 2\n2\n1 3\n1\n\n", ", line 4: vertices 1 and 3 do not list each other"),
        ("4 3\n2\n1 3\n2\n\n", ", line 1: the header promises 3 edges"),
        ("p edge 3 2\ne 1 2\ne 2 4\n", ", line 3: vertex 4"),
        ("p edge 3 1\ne 1 2\nc\nn 4 1\n", ", line 4: vertex 4"),
        ("p edge 3 1\ne 1 2\nq 1\n", ", line 3: 'q 1' does not belong"),
        ("%%MatrixMarket matrix coordinate complex general\n2 2 0\n", ", line 1: .* found 'complex'"),
        ("p qubo 0 2 0 1\n0 1 1\n", " looks like qbsolv"),
        (gzip.compress(LINES.encode(), mtime=0)[:-9], " is a damaged compressed file"),
    ],
)
def test_ambiguous_and_wrong_files(saved, content, message):
    with pytest.raises(ValueError, match=rf"input\.txt{message}"):
        js.read_graph(saved(content))


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.filterwarnings("ignore:.*label of its own")
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_graph_gives_its_other_edges_or_a_message(saved, sample, data):
    content = data.draw(damaged(SAMPLES[sample]))
    try:
        graph = js.read_graph(saved(content))
    except ValueError as error:
        assert re.search(r"input\.txt(, line \d+:| can be read as| looks like)", str(error))
    else:
        found = {(*sorted(str(end).lstrip("v") for end in pair), w) for pair, w in edges(graph).items()}
        intact = {(str(a), str(b), weight) for (a, b), weight in EDGES.items()}
        assert len(intact - found) <= 2  # the damage touches two lines at most
