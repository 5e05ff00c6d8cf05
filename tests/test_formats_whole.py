"""No row, column, cell or stated constant is dropped or reinterpreted in silence. `/` marks a line break."""

import io
import itertools
import json
import lzma
import re
import tracemalloc
from collections import defaultdict
from pathlib import Path

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from files import saving_fixture
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse

import jaxspin as js
from jaxspin.cli import main
from jaxspin.formats.patterns import write_patterns

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
saved = saving_fixture()

DATA = Path(__file__).parents[2] / "shared" / "data"
EDGES = [(0, 1, 3), (0, 3, 2), (0, 2, 9), (1, 2, 5), (2, 3, 7)]
Q = np.array([[-5, 2, 4, 0], [2, -3, 1, 0], [4, 1, -8, 5], [0, 0, 5, -6]])
BITS = np.array(list(itertools.product([0, 1], repeat=4)))
VALUES = np.einsum("ri,ij,rj->r", BITS, Q, BITS)
PAIRS = {(i, j): int(Q[i, j]) for i in range(4) for j in range(4)}
ROWS = " / ".join(" ".join(map(str, row)) for row in Q)


@pytest.fixture(scope="module")
def typed(saved):
    return lambda text: saved(text.replace(" / ", "\n") + "\n" if isinstance(text, str) else text)


def matlab(**arrays):
    scipy.io.savemat(file := io.BytesIO(), arrays)
    return file.getvalue()


def edges(graph):
    names = graph.labels or range(1, graph.edges.shape[0] + 1)
    return {(names[a], names[b]): weight for (a, b), weight in graph.edges.todok().items()}


def qubo(path, **options):
    return js.read_model(path, "qubo", **options)


# Graphs


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("index", [None, [7, 3, 9, 4, 11], list("vwxyz")])
@pytest.mark.parametrize("names", ["source target cost", "p q r", "p q", "source target", None])
def test_an_index_is_neither_a_vertex_nor_a_weight(saved, names, index, separator):
    frame = pd.DataFrame(EDGES, index)
    if names:
        frame = frame.iloc[:, : len(names.split())].set_axis(names.split(), axis=1)
    graph = js.read_graph(saved(frame.to_csv(sep=separator)))
    assert edges(graph) == {(a, b): weight if frame.shape[1] == 3 else 1 for a, b, weight in EDGES}
    assert "left out column 1" in graph.origin


@pytest.mark.parametrize(
    ("text", "options", "expected", "note"),
    [
        ("Unnamed: 0,p,q / 0,a,b / 1,b,c", {}, {("a", "b"): 1, ("b", "c"): 1}, "'Unnamed: 0'"),
        ("#,p,q / 1,5,6 / 2,6,7", {}, {(5, 6): 1, (6, 7): 1}, "left out column 1"),
        ('"p" "q" / "1" 5 6 / "2" 6 7', {}, {(5, 6): 1, (6, 7): 1}, "left out column 1"),
        ("id,source,target / 1,5,6 / 2,6,7", {}, {(5, 6): 1, (6, 7): 1}, "'id'"),
        ("Source,Target,Type,Id,km / a,b,road,0,4", {}, {("a", "b"): 4}, "the weights are 'km'"),
        ("source,target,day / a,b,2024-01-05", {}, {("a", "b"): 1}, "'day'"),
        ("from,to,km,toll / a,b,4,9", {"columns": "from,to,toll"}, {("a", "b"): 9}, "'km'"),
        ("1 2 4 99 / 2 3 5 98", {"columns": [1, 2, 3]}, {(1, 2): 4, (2, 3): 5}, "column 4"),
        ("p,q,r / a,b,c / d,e,f", {"columns": "p,r"}, {("a", "c"): 1, ("d", "f"): 1}, "'q'"),
        ("# weight source target / 9 1 2", {}, {(1, 2): 9}, "2 vertices"),
        ('"#ai","#ml",3 / a,b,1', {}, {("#ai", "#ml"): 3, ("a", "b"): 1}, "4 vertices"),
        ("1,2,1 / #2,3,1 / 3,4,1", {}, {(1, 2): 1, (3, 4): 1}, "skipped the comment '#2,3,1'"),
        ("p edge 3 4 / e 1 2 / e 2 3", {}, {(1, 2): 1, (2, 3): 1}, "counts each edge twice"),
        ("p edge 2 1 / e 1 2 / e 2 1", {}, {(1, 2): 1}, "count once"),
        ("%MatrixMarket matrix coordinate real symmetric / 3 3 1 / 2 1 4", {}, {(1, 2): 4}, "Market"),
        ("% me / %%MatrixMarket,matrix,coordinate,pattern,general / 3,3,1 / 2,1", {}, {(1, 2): 1}, "Market"),
        ("3 2 / 0 1 4 / 1 2 5", {}, {(0, 1): 4, (1, 2): 5}, "rudy"),
        ("3 / 0 4 0 / 4 0 5 / 0 5 0", {}, {(1, 2): 4, (2, 3): 5}, "skipped '3'"),
        ("3 3 / 0 4 0 / 4 0 5 / 0 5 0", {}, {(1, 2): 4, (2, 3): 5}, "a matrix"),
        ("4 4 / 0 1 0 0 / 1 0 0 0 / 0 0 0 0 / 0 0 0 0", {}, {(1, 2): 1}, "a matrix"),
        ("3 3 / 1 2 1 / 2 3 1 / 1 3 1", {}, {(1, 2): 1, (2, 3): 1, (1, 3): 1}, "rudy"),
        (",0,1,2 / 0,0,4,0 / 1,4,0,5 / 2,0,5,0", {}, {(0, 1): 4, (1, 2): 5}, "a matrix"),
        (",u,v / u,0,4 / v,4,0", {}, {("u", "v"): 4}, "a matrix"),
        ("{('a', 'b'): 2}", {}, {("a", "b"): 2}, "Python"),
        ("[(1, 2, 5), (2, 3, 6)]", {}, {(1, 2): 5, (2, 3): 6}, "Python"),
    ],
)
def test_graphs(typed, text, options, expected, note):
    graph = js.read_graph(typed(text), **options)
    assert edges(graph) == expected
    assert note in graph.origin


def test_a_graph_of_the_suitesparse_collection(saved):
    adjacency = nx.to_scipy_sparse_array(nx.petersen_graph(), format="csc", dtype=float)
    graph = js.read_graph(saved(matlab(Problem={"name": "Gset/G0", "A": adjacency, "id": 1})))
    assert not (graph.adjacency != adjacency).nnz


# Models


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("indent", [None, 2])
def test_dimod_json(saved, vartype, indent):
    bqm = dimod.BQM({"z": 1, ("a", 1): -2, 7: 0}, {("z", ("a", 1)): 0.5, (7, "z"): -3}, 7.25, vartype)
    model = js.read_model(saved(json.dumps(bqm.to_serializable(), indent=indent)))
    states = np.array(list(itertools.product(sorted(bqm.vartype.value), repeat=3)))
    assert model.value(states).tolist() == bqm.energies((states, list(model.labels))).tolist()


@pytest.mark.parametrize(
    ("content", "offset"),
    [
        (str(PAIRS), 0),
        (f"# mine / Q = {PAIRS}".replace("), ", "),\n"), 0),
        (str(defaultdict(int, {pair: np.float64(weight) for pair, weight in PAIRS.items()})), 0),
        (str(dimod.BQM(Q, "BINARY", offset=3).to_qubo()), 3),
        (json.dumps({str(pair): weight for pair, weight in PAIRS.items()}), 0),
        (json.dumps({"Q": Q.tolist(), "offset": -2.5}), -2.5),
        (json.dumps(Q.tolist()), 0),
        (str(dimod.BQM(Q, "BINARY", offset=3)), 3),
        (repr(Q), 0),
        (matlab(Q=Q, offset=4), 4),
        (matlab(anything=sparse.csc_array(Q.astype(float))), 0),
        (f"4 / {ROWS}", 0),
        (f"My model / 4 4 / {ROWS}", 0),
        (f"4 / a b c d / {ROWS}", 0),
        (f"# offset = 1e1 / {ROWS}", 10),
        (f"Constant: -7 / {ROWS}", -7),
        (f"{ROWS} / % offset 2", 2),
        (f"# large scale 100 node instance / {ROWS}", 0),
        ("# vartype=BINARY, offset=3 / " + " / ".join(f"{i} {j} {w}" for (i, j), w in PAIRS.items()), 3),
        (pd.DataFrame(Q, range(1, 5), range(1, 5)).to_csv(), 0),
        (pd.DataFrame(Q, columns=list("abcd")).to_csv(), 0),
        (pd.DataFrame(Q).rename_axis("i").to_csv(sep="\t"), 0),
    ],
    ids=itertools.count(),
)
def test_one_qubo_in_many_forms(typed, content, offset):
    assert qubo(typed(content)).value(BITS).tolist() == (VALUES + offset).tolist()


def test_ising_models_with_fields_and_an_offset(typed):
    bqm = dimod.BQM({0: 1, 1: -2}, {(0, 1): 4}, 3, "SPIN")
    for content in (
        str(bqm.to_ising()),
        str(bqm),
        '{"h": {"0": 1, "1": -2}, "J": {"0,1": 4}, "offset": 3}',
        matlab(h=[1, -2], J=[[0, 4], [0, 0]], offset=3),
    ):
        assert js.read_model(typed(content)).value([[1, 1], [-1, 1]]).tolist() == [6, -4]


def test_stated_constants(typed):
    model = js.read_model(typed("# ObjectiveOffset 9 / 2 3 / 1 1 -5 / 1 2 2 / 2 2 -8"))
    assert model.optimum() == 0 and "plus the offset 9" in model.origin
    text = "c id : 0 / c scale : 2.0 / c offset : 5.0 / p qubo 0 2 2 1 / 0 0 -1 / 1 1 -2 / 0 1 4"
    for maximize, optimum in (False, 2 * (-2 + 5)), (True, 2 * (1 + 5)):
        assert js.read_model(typed(text), maximize=maximize).optimum() == optimum
    assert "did not apply 'offset = 4'" in qubo(typed(f"# the old offset = 4 is gone / {ROWS}")).origin
    with pytest.warns(UserWarning, match="offset 9 .* no part of a cut"):
        js.read_graph(typed("# offset 9 / 2 1 / 1 2 1"))


@pytest.mark.skipif(not DATA.exists(), reason="the public instances are not at hand")
def test_qoblib_reaches_its_published_value():
    assert js.read_model(DATA / "qoblib" / "ms_03_050_002.qs.xz").optimum() == 0


@pytest.mark.parametrize(
    ("text", "optimum", "numbering"),
    [
        ("3 3 / 0 0 1 / 0 1 -2 / 1 2 3", -6, "numbered from 0 to 2"),
        ("3 3 / 1 1 1 / 1 2 -2 / 2 3 3", -6, "numbered from 1 to 3"),
        ("3 1 / 1 2 3", -3, "neither 0 nor 3 occurs.*numbered from 1 to 3"),
        ("5 7 1 / 7 9 1", -2, "named by their labels"),
    ],
)
def test_the_origin_says_how_spins_are_numbered(typed, text, optimum, numbering):
    model = js.read_model(typed(text), "ising")
    assert model.optimum() == optimum
    assert re.search(numbering, model.origin)


# Numbers, cities and patterns


@pytest.mark.parametrize(
    ("content", "options", "numbers"),
    [
        ("100 200 300 / 400 500 600", {}, [100, 200, 300, 400, 500, 600]),
        ("12 500 7 / 250 3 90", {}, [12, 500, 7, 250, 3, 90]),
        ("12 500", {}, [12, 500]),
        ("name,kg,price / a,12,3 / b,7,4", {"columns": "KG"}, [12, 7]),
        ("[12, 7.5]", {}, [12, 7.5]),
        (matlab(w=[[12], [7]]), {}, [12, 7]),
    ],
    ids=itertools.count(),
)
def test_numbers(typed, content, options, numbers):
    assert js.read_numbers(typed(content), **options).tolist() == numbers


def test_a_count_above_numbers_draws_a_warning(typed):
    with pytest.warns(UserWarning, match="line 1: 3 was read as a number"):
        assert js.read_numbers(typed("3 / 17 4 9")).tolist() == [3, 17, 4, 9]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("city,latitude_deg,longitude_deg / a,60,0 / b,60,180", {}),
        ("city;Long.;Lat. / a;0;60 / b;180;60", {}),
        ("Country,CapitalName,CapitalLatitude,CapitalLongitude / a,p,60,0 / b,q,60,180", {}),
        ("name,lat,lon / ,deg,deg / a,60,0 / b,60,180", {}),
        ("name,lat,lon / text,°N,°E / a,60,0 / b,60,180", {}),
        ("name,LAT (°),LNG (°),elevation / a,60,0,5 / b,60,180,900", {}),
        ("long name,lat,long / a,60,0 / b,60,180", {}),
        ("# name lat lon / a 60 0 / b 60 180", {}),
        ("a,Norway,60,0 / b,Russia,60,180", {"metric": "geographic"}),
        ("a,60,0,5 / b,60,180,900", {"metric": "geographic"}),
        ("name,x,y / a,0,60 / b,180,60", {"metric": "geographic"}),
        (
            "Ort,Länge,Breite,Höhe / a,0,60,1 / b,180,60,2",
            {"metric": "geographic", "columns": "Breite,Länge"},
        ),
        ("name,lat,lon,old_lat,old_lon / a,60,0,1,1 / b,60,180,2,2", {"columns": "lon,lat"}),
    ],
)
def test_degrees_give_km_on_the_globe(typed, text, options):
    tsp = js.read_cities(typed(text), **options)
    assert tsp.ids == ("a", "b")
    assert tsp.distances[0, 1] == pytest.approx(6371.0088 * np.pi / 3)  # over the pole
    assert "great-circle distances in km" in tsp.origin


def test_columns_that_are_no_coordinates_are_named(typed):
    origin = js.read_cities(typed("Towns / name,x,y,people / a,0,0,5 / b,3,4,6")).origin
    assert all(part in origin for part in ("straight-line", "skipped 'Towns'", "left out column 'people'"))


SQUARE = "TYPE: TSP / DIMENSION: 4 / EDGE_WEIGHT_TYPE: EUC_2D / EDGE_DATA_FORMAT: {} / NODE_COORD_SECTION / "
SQUARE += "1 0 0 / 2 3 0 / 3 3 4 / 4 0 4 / EDGE_DATA_SECTION / {} / EOF"


@pytest.mark.parametrize(
    "content",
    [
        SQUARE.format("EDGE_LIST", "1 3 / 1 4 / 2 3 / 4 2 / 3 4 / -1"),
        SQUARE.format("ADJ_LIST", "1 3 4 -1 / 2 3 4 -1 / 3 4 -1 / -1"),
        "0 inf 5 4 / inf 0 4 5 / 5 4 0 3 / 4 5 3 0",
        "inf,Inf,5,4 / Inf,inf,4,5 / 5,4,inf,3 / 4,5,3,inf",
        ",a,b,c,d / a,0,∞,5,4 / b,∞,0,4,5 / c,5,4,0,3 / d,4,5,3,0",
        "0 / inf 0 / 5 4 0 / 4 5 3 0",
        "0,inf,5,4 / ,0,4,5 / ,,0,3 / ,,,0",
        matlab(D=[[0, np.inf, 5, 4], [np.inf, 0, 4, 5], [5, 4, 0, 3], [4, 5, 3, 0]]),
    ],
    ids=itertools.count(),
)
def test_a_tour_takes_only_the_roads_that_exist(typed, content):
    tsp = js.read_cities(typed(content))
    assert (tsp.optimum(), tsp.missing_roads) == (18, 2)


@pytest.mark.parametrize(
    "text",
    ["0 3 5 / inf 0 4 / inf inf 0", "inf inf inf / 3 inf inf / 5 4 inf", "3 3 / 0 3 5 / 3 0 4 / 5 4 0"],
)
def test_infinity_as_the_other_half_and_a_size_line(typed, text):
    assert js.read_cities(typed(text)).distances.tolist() == [[0, 3, 5], [3, 0, 4], [5, 4, 0]]


def test_tsplib_rounds_by_its_own_formula(typed):
    text = "DIMENSION: 2 / EDGE_WEIGHT_TYPE: EUC_2D / NODE_COORD_SECTION / 1 347.42 278.65 / 2 461.42 193.15"
    tsp = js.read_cities(typed(text + " / DEMAND_SECTION / 1 0 / 2 5"))
    assert tsp.distances[0, 1] == 143 and "skipped DEMAND_SECTION" in tsp.origin


@pytest.mark.parametrize("columns", [None, list("abc")])
@pytest.mark.parametrize("options", [{}, {"sep": "\t"}, {"index": False}])
def test_a_table_of_patterns_loses_its_index(saved, columns, options):
    patterns = [[1, 0, 0], [0, 1, 1]]
    assert (
        js.read_patterns(saved(pd.DataFrame(patterns, None, columns).to_csv(**options))).tolist() == patterns
    )


def test_patterns_under_names_and_as_arrays(typed):
    with pytest.warns(UserWarning, match="first column"):
        assert js.read_patterns(typed("label,a,b / 0,1,0 / 1,0,1")).tolist() == [[1, 0], [0, 1]]
    for content in "[[1, 0], [0, 1]]", matlab(X=np.eye(2)):
        assert js.read_patterns(typed(content)).tolist() == [[1, 0], [0, 1]]


def test_a_grey_picture_takes_a_threshold(tmp_path, capsys):
    Image.fromarray(np.array([[10, 100], [150, 240]], np.uint8)).save(path := tmp_path / "grey.png")
    with pytest.raises(ValueError, match="--threshold"):
        js.read_patterns(path)
    for threshold, white in (90, [0, 1, 1, 1]), (0.5, [0, 0, 1, 1]), (150, [0, 0, 0, 1]):
        assert js.read_patterns(path, threshold=threshold).ravel().tolist() == white
    with pytest.raises(SystemExit):
        main(["recall", str(path), str(path), "--threshold", "90", "--json"])
    assert json.loads(capsys.readouterr().out)["solution"] == [0, 1, 1, 1]


@pytest.mark.parametrize("name", ["old.txt", "old.npy", "old.png"])
def test_a_failed_write_keeps_the_old_patterns(tmp_path, monkeypatch, name):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_patterns(tmp_path / name, np.ones((1, 2, 2), int))
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_patterns(tmp_path / name, np.zeros((1, 2, 2), int))
    assert js.read_patterns(tmp_path).sum() == 4


# Refusals


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (js.read_graph, "#ai,#ml,3 / a,b,1 / b,c,2", "line 1: is this a comment or an edge"),
        (js.read_graph, "1 2 1 / 2 3 1 /   %x 3 1", "line 3: is this a comment or an edge"),
        (js.read_graph, "#ai,#ml,3", "empty but for comments"),
        (js.read_graph, "source,target,km,toll / 1,2,3,4", "--columns"),
        (js.read_graph, "id,p,q / 0,0,1 / 1,0,3", "--columns"),
        (js.read_graph, ",target,weight / 5,6,2 / 6,7,3", "--columns"),
        (js.read_graph, "source,target,cost / a,b,2 / b,c, / c,d,", "line 3: expected 3 cells"),
        (js.read_graph, "0 1 {'cost': 3}", "line 1: is 'cost' the weight"),
        (js.read_graph, "p cnf 3 2 / 1 2 0 / 2 3 0", "line 1: .*'p cnf'.*jaxspin solve"),
        (qubo, "p wcnf 3 1 9 / 1 2 0", "line 1: .*'p wcnf'"),
        (js.read_graph, "p edge 4 1 / e 1 2 / e 3 4", "promises 1 edges"),
        (js.read_graph, "3 3 2 / 2 1 4 / 3 1 5", "line 1: .* the size of a matrix, or an entry"),
        (qubo, "3 3 4 / 1 1 1 / 2 1 4 / 3 1 5 / 2 2 1", "line 1: .* the size of a matrix, or an entry"),
        (qubo, ROWS.replace(" / ", "\n").replace(" ", ",")[2:], "line 1: is a number missing.*--header"),
        (qubo, ROWS.replace(" / ", "\n").replace(" ", "\t")[2:], "line 1: is a number missing"),
        (qubo, ",1,2,3 / 4,5,6,7 / 8,9,1,2 / 3,4,5,6", "line 1: '' is not a finite number"),
        (qubo, f"5 / {ROWS}", "line 1: .* another size than the 4"),
        (qubo, "3 3 / 1 2 1 / 2 3 1 / 1 4 1", "--format matrix"),
        (qubo, "3 3 / 0 0 1 / 0 1 -2 / 1 2 3", "--format rudy if a pair counts once"),
        (qubo, f"# offset: 1,5 / {ROWS}", "line 1: the offset '1,5'"),
        (qubo, f"# offset 1 / # constant 2 / {ROWS}", "line 2: the offset is stated again"),
        (qubo, '{"name": "mine", "size": 3}', "holds name, size"),
        (qubo, '{"Q": [[1]], "penalty": 3}', "holds Q, penalty"),
        (qubo, "{}", "holds nothing"),
        (qubo, "{(0, 1): 1, (0, 1): 2}", r"the key \(0, 1\) occurs twice"),
        (qubo, "{(0, 1): 1, / (1, 1): nan}", "line 2 has nan"),
        (qubo, "{(0, 1): 1,", "cannot be read as JSON or Python"),
        (qubo, matlab(a=Q, b=Q), "holds a, b"),
        (qubo, matlab(Q=Q)[:176] + b"\xff" + matlab(Q=Q)[177:], "cannot be read as MATLAB"),
        (js.read_cities, ",3,5,4 / 3,0,4,5 / 5,4,0,3 / 4,5,3,0", "line 1: is a number missing"),
        (js.read_graph, "source,target / source,a / a,target", "line 1: .* a header or an edge"),
        (js.read_patterns, "a,b,c / ,1,0 / ,0,1", "line 2: a cell is empty"),
        (qubo, matlab(Q=Q)[:150], "cannot be read as MATLAB"),
        (qubo, b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "save it with -v7"),
        (js.read_graph, json.dumps(dimod.BQM(Q, "SPIN").to_serializable()), "give it to ising"),
        (js.read_numbers, "amount / 12 500 / 7 250 / 3 900 / 1 300", "line 2: '12 500' could be one number"),
        (js.read_numbers, "950 / 1500 / 1 200 300.5", "line 3: .* could be one number"),
        (js.read_numbers, "12 500;7 250", "line 1: .* could be one number"),
        (js.read_numbers, "name,kg / a,1 / b,2", "--columns"),
        (js.read_cities, "name,lat,lon,old_lat,old_lon / a,1,2,3,4", "line 1: .*--columns"),
        (js.read_cities, "lat_rad,lon_rad / 1,0 / 0,1", "radians"),
        (js.read_cities, "x (km),y (m) / 1,0 / 0,1", "different units"),
        (js.read_cities, "lat,ns,lon,ew / 1,N,5,E / 2,S,6,E", "minus signs"),
        (js.read_cities, "name,x,y / a,, / b,1,1 / c,2,2", "line 2: 'a,,' has no coordinates"),
        (js.read_cities, SQUARE.format("EDGE_LIST", "1 5"), "line 11: there is no city 5"),
        (js.read_cities, SQUARE.format("EDGE_LIST", "1 2") + " / 3 4", "line 13: more data follow EOF"),
        (lambda path: js.read_cities(path, "geographic"), "0 1 / 1 0", "leave out --metric"),
        (js.read_patterns, "a,b,label / 0,1,0 / 1,0,1", "'label' is no neuron"),
    ],
    ids=itertools.count(),
)
def test_refusals(typed, read, content, message):
    with pytest.raises(ValueError, match=rf"input\.txt.*{message}"):
        read(typed(content))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (js.read_graph, "90000000 1 / 1 2 1"),
        (js.read_graph, "90000000 1 / 2 / 1"),
        (js.read_graph, "p edge 90000000 1 / n 1 2 / e 1 2"),
        (js.read_graph, "%%MatrixMarket matrix coordinate real general / 90000000 90000000 1 / 1 2 1"),
        (qubo, "90000000 1 / 1 2 1"),
        (qubo, "p qubo 0 90000000 0 1 / 0 1 1"),
    ],
)
def test_a_wild_count_is_refused_before_it_takes_memory(typed, read, text):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"line \d: 90,000,000 vertices are declared"):
            read(typed(text))
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()


@settings(max_examples=60)
@given(
    st.lists(
        st.text("ab1#% é", min_size=1, max_size=3).filter(lambda s: s == s.strip()),
        min_size=4,
        max_size=7,
        unique=True,
    )
)
@example(labels=["%", "#", "a", "1"])
@pytest.mark.filterwarnings("ignore:.*label of its own")
def test_any_labels_give_every_edge_or_a_message(saved, labels):
    path = list(zip(labels, labels[1:], itertools.count(2), strict=False))
    text = pd.DataFrame(path, columns=["source", "target", "weight"]).to_csv(index=False)
    try:
        graph = js.read_graph(saved(lzma.compress(text.encode(), preset=0)))
    except ValueError as error:
        assert "input.txt" in str(error)
    else:
        found = {(frozenset(map(str, pair)), weight) for pair, weight in edges(graph).items()}
        assert found == {(frozenset((a, b)), weight) for a, b, weight in path} or "comment" in graph.origin


@pytest.mark.parametrize(
    ("command", "text", "columns", "best"),
    [
        ("maxcut", "from,to,km,toll / a,b,4,9", "from,to,toll", 9),
        ("partition", "name,kg / a,12 / b,7", "kg", 5),
    ],
)
def test_the_commands_take_columns(typed, capsys, command, text, columns, best):
    with pytest.raises(SystemExit):
        main([command, str(typed(text)), "--columns", columns, "--replicas", "64", "--json"])
    assert json.loads(capsys.readouterr().out)["best"] == best


# What only resembles a header, a weight, a comment or a matrix

RING = {(5, 6): 1, (6, 7): 1, (7, 8): 1, (5, 8): 1}
RING_FRAME = pd.DataFrame({"source": [5, 6, 7, 8], "target": [6, 7, 8, 5]})
PROSE = ["source and target", "index offset 1", "x and y", "lat lon unused", "lat lon are not used here"]


@pytest.mark.parametrize("comment", [*PROSE, "no weights", "from, to, and so on"])
@pytest.mark.parametrize("separator", [" ", ","])
def test_prose_in_a_comment_names_no_columns(typed, comment, separator):
    def under_comment(*rows):
        return typed(" / ".join([f"# {comment}", *(row.replace(" ", separator) for row in rows)]))

    graph = js.read_graph(under_comment("1 2 5", "2 3 6", "7 9 1", "9 1 2"))
    assert edges(graph) == {(1, 2): 5, (2, 3): 6, (7, 9): 1, (1, 9): 2}
    assert edges(js.read_graph(under_comment("5 6", "6 7", "7 8", "8 5"))) == RING
    assert js.read_cities(under_comment("0 0", "3 4", "6 0", "9 9")).distances[0, 1] == 5
    assert js.read_cities(under_comment("1 0 0", "2 3 4", "3 6 0", "4 9 9")).distances[0, 1] == 5
    assert qubo(under_comment("1 1 -1", "1 2 4", "2 2 -2", "2 3 1")).optimum() == -2


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (RING_FRAME.to_string(), {}, RING),
        (RING_FRAME.set_axis([30, 4, 100, 2]).to_string(), {}, RING),
        (RING_FRAME.set_axis(["p", "q"], axis=1).to_string(), {}, RING),
        (RING_FRAME.rename_axis("i").to_string(), {}, RING),
        (RING_FRAME.to_string(index=False), {}, RING),
        (RING_FRAME.assign(weight=2).to_string(), {}, dict.fromkeys(RING, 2)),
        (RING_FRAME.to_csv(index_label=False), {"columns": "2,3"}, RING),
        (nx.to_pandas_edgelist(nx.MultiGraph(list(RING)), edge_key="key").to_csv(index=False), {}, RING),
        ("Edges from A to B / 5 6 2 / 7 6 3", {}, {(5, 6): 2, (6, 7): 3}),
        ("Index of all edges / 5 6 2 / 7 6 3", {}, {(5, 6): 2, (6, 7): 3}),
        ("My edge list / 5 6 2 / 7 6 3", {}, {(5, 6): 2, (6, 7): 3}),
        ("source target / 5 6 2 / 6 7 3", {}, {(5, 6): 2, (6, 7): 3}),
        ("edge,from,to / 1,a,b / 2,b,c / 3,a,c", {}, {("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}),
        ("source,target,year / a,b,2020", {"columns": "1,2"}, {("a", "b"): 1}),
        ("source,target,TravelCost (EUR) / a,b,3", {}, {("a", "b"): 3}),
        ("source,target,rho / a,b,0.5", {}, {("a", "b"): 0.5}),
        ("# from to km tax / a b 3 4", {"columns": "from,to,tax"}, {("a", "b"): 4}),
        ('source,target / Depot,"Store # 1" # new', {}, {("Depot", "Store # 1"): 1}),
        ("a,b,3 # new / b,c,4", {}, {("a", "b"): 3, ("b", "c"): 4}),
        ("a b # new, since May / b c", {}, {("a", "b"): 1, ("b", "c"): 1}),
        (",10,20,30 / 10,0,5,6 / 20,5,0,8 / 30,6,8,0", {}, {(10, 20): 5, (10, 30): 6, (20, 30): 8}),
        (",10,20 / 10,0,5 / 20,5,0", {}, {(10, 20): 5}),
        (",20,10 / 20,0,5 / 10,5,0", {"header": True}, {(20, 10): 5}),
        ("id,p,q / 1,5,6 / 2,6,7 / 3,7,8", {"columns": "p,q"}, {(5, 6): 1, (6, 7): 1, (7, 8): 1}),
    ],
    ids=itertools.count(),
)
def test_the_right_columns_make_the_graph(typed, text, options, expected):
    assert edges(js.read_graph(typed(text), **options)) == expected


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (js.read_graph, "source,target / Depot,Store # 1 / Hub,Store # 2", "line 2: .*label in quotes"),
        (js.read_graph, "source,target / Big Store # 1,Depot / Big Shop # 2,Hub", "line 2: .*in quotes"),
        (js.read_cities, "x,y,name / 0,0,Gate # 1 / 3,4,Gate # 2", "line 2: .*label in quotes"),
        (js.read_graph, RING_FRAME.to_csv(index_label=False), "--columns"),
        (js.read_graph, "source,target,year / a,b,2020", "'year' the weight.*1,2,3 if so.*--columns 1,2"),
        (js.read_graph, "line,from,to / 7,a,b", "'line' the weight.*2,3,1 if so.*--columns 2,3"),
        (js.read_graph, "a,b,key / 5,6,0 / 6,7,0", "--columns"),
        (js.read_graph, "id,p,q / 1,5,6 / 2,6,7 / 3,7,8", "--columns"),
        (js.read_graph, "cost,p,q / 1,5,6 / 2,6,7 / 3,7,8", "--columns"),
        (js.read_graph, "id,p,q,r / 1,5,6,1 / 2,6,7,1 / 3,7,8,1 / 4,8,5,1", "--columns"),
        (qubo, "id,p,q / 1,5,6 / 2,6,7 / 3,7,8", "--columns"),
        (
            js.read_graph,
            ",30,10,20 / 30,0,5,6 / 10,5,0,8 / 20,6,8,0",
            "line 1: is a number missing.*--header",
        ),
        (js.read_numbers, "amount / unknown / missing / 3 / 5", "line 2: 'unknown' stands where"),
        (js.read_numbers, "amount / pending / 3 / 5", "line 2: is 'pending' a header.*--columns"),
        (js.read_numbers, 'amount / 3 / "" / 5', "line 3: .* stands where a number should"),
        (js.read_numbers, '"" / 3 / 5', "line 1: .* stands where a number should"),
        (js.read_numbers, "amount / 3 / ######## / 5", "line 3: .* stands where a number should"),
        (
            lambda path: js.read_numbers(path, columns="kg"),
            "name,kg / a,lost / b,3 / c,4",
            "line 2: is 'a,lost'",
        ),
        (js.read_numbers, "3,####,5", "line 1: '####' is a spreadsheet's error"),
        (qubo, f"# maximize / # sense: min / {ROWS}", "line 2: the sense is stated again"),
    ],
    ids=itertools.count(),
)
def test_doubts_name_what_settles_them(typed, read, text, message):
    with pytest.raises(ValueError, match=rf"input\.txt.*{message}"):
        read(typed(text))


@pytest.mark.parametrize(
    ("text", "options", "notes"),
    [
        ("My parcels / kg / 3 / 5", [], "skipped 'My parcels'; skipped 'kg'"),
        ("Parcels / kg / 3 / 5", ["--columns", "kg"], "skipped 'Parcels'; skipped 'kg'"),
        ("name,kg / a,3 / b,5", ["--columns", "kg"], "skipped 'name,kg'; left out column 'name'"),
        ("3 / ##### / # heavy / ##### / 5", [], "skipped 3 comments"),
        (pd.DataFrame({"kg": [3, 5]}, [9, 4]).to_string(), [], "skipped 'kg'; left out column 1"),
        ('My parcels / "" / kg / 3 / 5', [], "skipped 'My parcels'; skipped 'kg'"),
        ("sep=, / kg / 3 / 5", [], "skipped 'sep=.*'; skipped 'kg'"),
        ("3,,5", [], "skipped empty cells"),
    ],
)
def test_partition_says_how_it_read_the_file(typed, capsys, text, options, notes):
    with pytest.raises(SystemExit):
        main(["partition", str(typed(text)), *options, "--replicas", "64"])
    report = " ".join(capsys.readouterr().out.split())
    assert re.search(f"Read from .* as a list: 2 numbers; {notes}", report)


@pytest.mark.parametrize(
    ("comment", "optimum", "note"),
    [
        ("const 5", 3, "plus the offset 5"),
        ('{"offset": 5}', 3, "plus the offset 5"),
        ("the offset is 5", -2, "did not apply 'offset is 5'"),
        ("with an offset of 5", -2, "did not apply 'offset of 5'"),
        ("offset 5 (already included)", -2, "did not apply 'offset 5'"),
        ("scale 1:100", -2, "did not apply 'scale 1'"),
        ("ObjectiveSense Maximize", 1, "maximised"),
        ("maximize", 1, "maximised"),
        ("sense=max, offset=5", 6, "maximised"),
        ("Problem: maximize the cut", -2, "did not apply 'maximize'"),
        ("max degree 3", -2, "couplings; both halves"),
    ],
)
def test_a_stated_constant_or_sense_is_applied_or_noted(typed, comment, optimum, note):
    path = typed(f"# {comment} / -1 4 / 0 -2")
    assert qubo(path).optimum() == optimum
    assert note in qubo(path).origin
    assert "minimised" in qubo(path, maximize=False).origin
