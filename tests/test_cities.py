"""Tables of cities as people save them, and TSPLIB."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxspin as js
from jaxspin.formats.tsplib import read_tour

DATA = Path(__file__).parents[2] / "shared" / "data"
BOX = [[0, 3, 5, 4], [3, 0, 4, 5], [5, 4, 0, 3], [4, 5, 3, 0]]
NUMBERS, NAMES = (1, 2, 3, 4), ("New York", "b", "c", "d")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "cities").write_bytes(text.encode())
        return js.read_cities(tmp_path / "cities")

    return read


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0,0\n3,0\n3,4\n0,4", NUMBERS),
        ("\ufeffMy 4 cities\r\n\r\nX;Y\r\n0;0\r\n;\r\n3;0\r\n3;4\r\n0;4\r\n", NUMBERS),
        ("4\n0  0\n3\t0\n 3 4\n0 4\n", NUMBERS),
        ("0,0,1\n3,0,1\n3,4,1\n0,4,1", NUMBERS),
        ("1 0 0\n2 3 0\n3 3 4\n4 0 4", NUMBERS),
        ("id,x,y\n7,0,0\n5,3,0\n9,3,4\n2,0,4", (7, 5, 9, 2)),
        ("New York,0,0\nb,3,0\nc,3,4\nd,0,4", NAMES),
        ('"New York" 0 0\nb 3 0\nc 3 4\nd 0 4', NAMES),
        ("0,0,New York\n3,0,b\n3,4,c\n0,4,d", NAMES),
        ("people,y (km),x (km),City\n9,0,0,New York\n8,0,3,b\n,4,3,c\n1,4,0,d", NAMES),
        ("a,0,0\na,3,0\nc,3,4\nd,0,4", ("a", "a (2)", "c", "d")),
        ("0 3 5 4\n3 0 4 5\n5 4 0 3\n4 5 3 0", NUMBERS),
        (",3,5,4\n3,,4,5\n5,4,,3\n4,5,3,", NUMBERS),
        ("-,3,5,4\n3,-,4,5\n5,4,-,3\n4,5,3,-", NUMBERS),
        ("inf,3,5,4\n3,inf,4,5\n5,4,inf,3\n4,5,3,inf", NUMBERS),
        (pd.DataFrame(BOX, NAMES, NAMES).iloc[:, ::-1].to_csv(), NAMES),
        (pd.DataFrame(BOX).to_csv(), (0, 1, 2, 3)),
        (pd.DataFrame(BOX).to_csv(index=False), (0, 1, 2, 3)),
        (pd.DataFrame(BOX, NAMES, NAMES).to_csv(), NAMES),
        (pd.DataFrame(BOX, NAMES, NAMES).to_csv(index=False), NAMES),
        (pd.DataFrame([[0, 0], [3, 0], [3, 4], [0, 4]]).to_csv(), (0, 1, 2, 3)),
    ],
)
def test_every_form_gives_the_same_cities(read, text, ids):
    tsp = read(text)
    assert (tsp.distances.tolist(), tsp.ids) == (BOX, ids)


@pytest.mark.parametrize(
    ("text", "length"),
    [("x,y\n1,2", 0), ("1,2", 0), ("0", 0), ("0,0\n3,4", 10), ("0,7\n7,0", 14), ("a,0,0\nb,3,4", 10),
     ("0,3,5\n3,0,4\n5,4,0", 12), ("0,1,2\n1,0,3\n2,3,0", 6),
     ("1,0,0\n2,3,0\n3,3,4", 12), (",a,b\na,0,7\nb,7,0", 14)],
)  # fmt: skip
def test_one_two_or_three_cities(read, text, length):
    assert read(text).optimum() == length


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ids", [NAMES, (0, 1, 2, 3), (7, 5, 9, 2)])
@pytest.mark.parametrize("gap", ["", "-", "NA"])
@pytest.mark.parametrize("half", [np.tri(4), np.tri(4, k=-1), np.tri(4).T, np.tri(4, k=-1).T])
def test_a_triangle_saved_by_pandas(read, half, gap, ids):
    table = pd.DataFrame(BOX, ids, ids).where(half > 0)
    for kept in table, table.dropna(how="all").dropna(how="all", axis=1):
        tsp = read(kept.to_csv(na_rep=gap))
        assert (tsp.distances.tolist(), tsp.ids) == (BOX, ids)
    tsp = read(table.to_csv(na_rep=gap, header=False, index=False))
    assert (tsp.distances.tolist(), tsp.ids) == (BOX, NUMBERS)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0\n3 0\n5 4 0\n4 5 3 0", NUMBERS),
        ("3\n5 4\n4 5 3", NUMBERS),
        ("4\n3 5 4\n4 5\n3", NUMBERS),
        ("My 4 cities\n0 3 5 4\n0 4 5\n0 3\n0", NUMBERS),
        ("  1 2 3\n2 3\n3 5 4\n4 4 5 3", NUMBERS),
        ("4\na\nb 3\nc 5 4\nd 4 5 3", tuple("abcd")),
        ("Distances\na;0\nb;3;0\nc;5;4;0\nd;4;5;3;0", tuple("abcd")),
        ("a,b,c,d\n0,3,5,4\n,0,4,5\n,,0,3\n,,,0", tuple("abcd")),
    ],
)
def test_a_triangle_as_typed(read, text, ids):
    tsp = read(text)
    assert (tsp.distances.tolist(), tsp.ids) == (BOX, ids)


def test_distances_that_recur_are_no_header(read):
    assert read("0\n3 0\n3 4 0\n3 5 6 0").distances[3].tolist() == [3, 5, 6, 0]


def test_a_small_triangle_is_not_one_city_under_titles(read):
    assert read("a\nb 3\nc 5 4").optimum() == 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n3 0\n5 4 0\n4 5 3 0\n1 2 3 4 0\n1 2 3 4 0", "line 6: .* should have length 6, not 5"),
        ("0,3,oops,4\n0,4,5\n0,3\n0", "line 1: 'oops'"),
        ("99\n3 99\n5 4 99\n4 5 3 99", "line 1: does this triangle have a diagonal"),
        ("0\n3 0\n5 4 1\n4 5 3 0", "line 1: does this triangle have a diagonal"),
        ("4 5 3 0\n5 4 0\n3 0\n0", "line 1: does this triangle have a diagonal"),
        ("1\n2 3\n3 5 4\n4 4 5 3", "line 1: 1, 2, 3 could be labels"),
        ("a 3 5 4\nb 4 5\nc 3", "line 1: this triangle has distances for 4 cities: name each"),
        (",d,c,b,a\na,4,5,3\nb,5,4\nc,3\nd", "line 1: the rows and columns of this triangle differ"),
        ('"a\nz",0,3,5\nb,,0,4\nc,,,0', "line 2: a quotation mark is left open"),
        ("3\n5 4", "line 1: .* triangle of 3 cities needs its diagonal"),
    ],
)
def test_doubtful_triangles_are_refused(read, text, message):
    with pytest.raises(ValueError, match=f"cities, {message}"):
        read(text)


def test_latitude_and_longitude_give_great_circles(read):
    tsp = read("name,Longitude,Latitude\na,0,0\nb,90,0\npole,10,90")
    assert tsp.optimum() == pytest.approx(3 * 6371.0088 * np.pi / 2)


def tsplib(kind, body, size=2):
    return f"NAME : t\nTYPE: TSP (x)\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE : {kind}\n{body}\n"


@pytest.mark.parametrize(
    ("kind", "point", "distance"),
    [("EUC_2D", "1.5 2", 3), ("CEIL_2D", "1 1", 2), ("MAN_2D", "1.3 -2.3", 4), ("MAX_2D", "1 -2.5", 3),
     ("EUC_3D", "1 2 2", 3), ("MAN_3D", "1 2 2", 5), ("MAX_3D", "1 2 -4", 4), ("ATT", "1e1 0", 4),
     ("GEO", "0 1.30", 167), ("XRAY1", "350 2 3", 1000), ("XRAY2", "350 15 3", 1000)],
)  # fmt: skip
def test_each_weight_type(read, kind, point, distance):
    tsp = read(tsplib(kind, f"NODE_COORD_SECTION\n5 {'0 ' * len(point.split())}\n9 {point}\nEOF"))
    assert (tsp.distances.tolist(), tsp.ids) == ([[0, distance], [distance, 0]], (5, 9))


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [("FULL_MATRIX", "9 1 2 3 1 9 4 5 2 4 9 6 3 5 6 9"), ("UPPER_ROW", "1 2 3\n4 5 6"),
     ("LOWER_ROW", "1 2 4 3 5 6"),
     ("UPPER_COL", "1 2 4 3 5 6"), ("LOWER_COL", "1 2 3 4 5 6"), ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
     ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"), ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
     ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0")],
)  # fmt: skip
def test_each_matrix_layout(read, layout, numbers):
    tsp = read(tsplib("EXPLICIT", f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}", 4))
    assert tsp.distances.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_an_asymmetric_matrix_keeps_its_directions(read):
    body = "EDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION\n9999 1\n2 9999"
    assert read(tsplib("EXPLICIT", body)).distances.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("city,x,y\na,,0\nb,1,1\nc,2,2", "line 2: ''"),
        ("a,0,1\nb,1,1\nTotal,1,2", "line 3: 'Total'"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\nd,1,1,1", "no column for 'd'"),
        (",a,b,c\na,0,1,2\nb,1,0,3", "no row for 'c'"),
        ("x,y", "expected coordinates"),
        ("x,y\n0,0\n1,nan\n2,2", "line 3: 'nan'"),
        ("nan,0\n1,1\n2,2", "line 1: 'nan'"),
        ("oops,0\n1,1\n2,2", "line 1: 'oops'"),
        ("x,y\n0,0\n1\n2,2", "line 3: rows of unequal"),
        ("0,3,5,4\n3,0,4\n5,4,0,3\n4,5,3,0", "line 2: rows of unequal"),
        ("0,3,5,4,1\n3,0,4,5,1\n5,4,0,3,1", "neither coordinates nor"),
        ("x;y\n0,5;1\n2;3", "line 2: .*decimals with a point"),
        ("7,0,0\n5,3,0\n9,3,4\n2,0,4", "ids or x"),
        ("lat,lon\n95,0\n0,0", "line 2: the latitude"),
        pytest.param("1,2\n" * 3000, "2,000 cities", id="too many"),
        (tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0", 10**9), "line 3: .*2,000 cities"),
        (tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0"), "DIMENSION is 2, but"),
        (tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0\n2 nan 1"), "line 7: 'nan'"),
        (tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0\n1 1 1"), "several cities"),
        (tsplib("EUC_2D", "FIXED_EDGES_SECTION\n1 2\n-1"), "edges fixed"),
        (tsplib("SPECIAL", "NODE_COORD_SECTION"), "line 4: unknown EDGE_WEIGHT_TYPE"),
        (tsplib("EXPLICIT", "EDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n1 2"), "but there are 2"),
    ],
)
def test_bad_files_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.skipif(not DATA.exists(), reason="the public benchmark files are not here")
def test_public_instances_score_their_published_lengths():
    with (DATA / "index.csv").open() as index:
        entries = [entry for entry in csv.DictReader(index) if entry["format"] in ("tsplib", "tsplib-atsp")]
    for entry in entries:
        tsp, tour = js.read_cities(DATA / entry["path"]), (DATA / entry["path"]).with_suffix(".opt.tour")
        assert tsp.size == int(entry["n"])
        assert tsp.optimum() in (None, int(entry["best_known"]))
        assert not tour.exists() or tsp.length(read_tour(tour)) == int(entry["best_known"])
    assert (js.read_cities(DATA / "ht" / "hopfield_tank_10.csv").distances == js.Tsp().distances).all()


@pytest.mark.parametrize(
    "content",
    [
        "city,east,north,population\nAa,0,0,0\nBb,3,0,1000\nCc,3,4,4000\nDd,0,4,9\nEe,1,7,5\n",
        "from,to,distance\n1,2,3\n1,3,5\n1,4,4\n2,3,4\n2,4,5\n3,4,3\n",
        "name,x,y\n#1,0,0\nc,3,4\nd,0,4\ne,1,7\n",
    ],
)
def test_tables_that_would_need_a_guess_are_refused(tmp_path, content):
    (tmp_path / "cities.csv").write_text(content)
    with pytest.raises(ValueError, match=r"line \d: (which of|is this a city)"):
        js.read_cities(tmp_path / "cities.csv")


@pytest.mark.parametrize("content", ["0,1\n0.5,0\n3,0\n3,4\n", "0,3,5,4\n0,0,4,5\n0,0,0,3\n0,0,0,0\n"])
def test_likely_slips_draw_a_warning(tmp_path, content):
    (tmp_path / "cities.csv").write_text(content)
    with pytest.warns(UserWarning, match=r"header|triangle"):
        js.read_cities(tmp_path / "cities.csv")


def test_prefixed_headings_of_degrees(tmp_path):
    (tmp_path / "stops.csv").write_text("stop_name,stop_lat,stop_lon\nA,0,0\nB,0,90\n")
    assert js.read_cities(tmp_path / "stops.csv").distances[0, 1] == pytest.approx(10_007.6, abs=0.1)


def test_a_pandas_table_keeps_its_labels():
    matrix = pd.DataFrame([[0, 3, 5], [3, 0, 4], [5, 4, 0]], index=list("abc"), columns=list("abc"))
    tsp = js.Tsp(matrix.iloc[:, ::-1])
    assert (tsp.ids, tsp.optimum()) == (("a", "b", "c"), 12)
    with pytest.raises(ValueError, match="coordinates"):
        js.Tsp(pd.DataFrame({"id": [1, 2], "x": [0, 3], "y": [0, 4]}))


def test_the_metric_can_be_given(tmp_path):
    (path := tmp_path / "cities.csv").write_text("lat,lon\n0,0\n0,90\n")
    assert js.read_cities(path, metric="euclidean").distances[0, 1] == 90
    path.write_text("0,0\n0,90\n")
    assert js.read_cities(path, metric="geographic").distances[0, 1] == pytest.approx(10_007.6, abs=0.1)
