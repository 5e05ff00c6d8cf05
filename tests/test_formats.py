import bz2
import gzip
import lzma
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from files import AS_SAVED, damaged, saving_fixture
from hypothesis import given
from hypothesis import strategies as st

import jaxspin as js

GRAPH = "4 3\n1 2 5\n3 2 -1\n1 3 2\n"
MATRIX = [[0, 5, 2, 0], [5, 0, -1, 0], [2, -1, 0, 0], [0, 0, 0, 0]]
saved = saving_fixture()


@pytest.mark.parametrize("variant", AS_SAVED)
def test_files_as_people_save_them(saved, variant):
    assert js.read_rudy(saved(AS_SAVED[variant](GRAPH))).toarray().tolist() == MATRIX
    assert js.read_numbers(saved(AS_SAVED[variant]("12\n-7\n300\n"))).tolist() == [12, -7, 300]
    assert js.read_numbers(saved(AS_SAVED[variant]("12 7.5 3e2\n"))).tolist() == [12, 7.5, 300]


@pytest.mark.parametrize("variant", AS_SAVED)
@pytest.mark.parametrize("graph", [GRAPH, "4 6\n1 2\n1 3\n1 4\n2 3\n2 4\n3 4\n"])
def test_a_graph_is_no_list_of_numbers(saved, graph, variant):
    with pytest.raises(ValueError, match=r"input\.txt, line \d: this is a graph of 4 vertices .* maxcut"):
        js.read_numbers(saved(AS_SAVED[variant](graph)))


def test_a_title_that_holds_a_number_is_not_dropped_in_silence(saved):
    with pytest.warns(UserWarning, match="'about 12' was taken as a title"):
        assert js.read_numbers(saved("about 12\n7\n")).tolist() == [7]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [None, "weight"])
@pytest.mark.parametrize("numbers", [[17], [17, 500], [0, -4, 250, 9], [1.5, 2.25, 3]])
def test_a_series_saved_with_its_index(saved, name, numbers):
    series = pd.Series(numbers, name=name)
    for keywords in {}, {"sep": ";"}, {"sep": "\t"}, {"quoting": 1, "lineterminator": "\r\n"}:
        assert js.read_numbers(saved(series.to_csv(**keywords))).tolist() == numbers
    assert js.read_numbers(saved(series[::-1].to_csv())).tolist() == numbers[::-1]


@pytest.mark.parametrize("zero", ["0.00", "0.00E+00"])
def test_a_series_whose_column_a_spreadsheet_formatted(saved, zero):
    assert js.read_numbers(saved(f",{zero}\n0,17.00\n1,4.00\n")).tolist() == [17, 4]


def test_a_series_keeps_every_digit(saved):
    long = "1.00000000000000001"
    assert js.read_numbers(saved(f",0\n0,{long}\n1,2\n"), exact=True).tolist() == [Decimal(long), 2]


def test_a_lone_first_0_is_kept_with_a_warning(saved):
    with pytest.warns(UserWarning, match=r"input\.txt, line 1: 0 was read as a number"):
        assert js.read_numbers(saved(pd.Series([17, 4]).to_csv(index=False))).tolist() == [0, 17, 4]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("weights\n0\n17\n", [0, 17]),
        ("0\n1\n1\n", [0, 1, 1]),
        ("3 2\n1 2\n2 3\n", [3, 2, 1, 2, 2, 3]),
        ("3 2\n1 2 5\n2 4 5\n", [3, 2, 1, 2, 5, 2, 4, 5]),
        ("3 9\n1 2 5\n2 3 5\n", [3, 9, 1, 2, 5, 2, 3, 5]),
        ("0 17 4\n", [0, 17, 4]),
        ("\t0\n\t17\n", [0, 17]),
        ("\tweights\n12\t7\n5\t9\n", [12, 7, 5, 9]),
    ],
)
def test_lists_that_resemble_other_files(saved, content, numbers):
    assert js.read_numbers(saved(content)).tolist() == numbers


def test_rudy_weights(saved):
    assert js.read_rudy(saved("3 2\n1 2\n2 3\n")).sum() == 4
    assert js.read_rudy(saved("2 2\n1 2 1e-3\n2 1 1\n"))[0, 1] == 1.001
    assert js.read_rudy(saved(f"2 1\n1 2 {2**60 + 1}\n"))[1, 0] == 2**60 + 1
    assert js.read_rudy(saved("5 0\n")).shape == (5, 5)


@given(st.lists(st.integers(-(2**62), 2**62), min_size=1) | st.lists(st.floats(-1e300, 1e300), min_size=1))
def test_numbers_come_back_exactly(saved, numbers):
    assert js.read_numbers(saved("\n".join(map(repr, numbers)))).tolist() == numbers


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (js.read_rudy, "", " is empty"),
        (js.read_rudy, "hello world\n", ", line 1: expected numbers"),
        (js.read_rudy, "3 2\n1 2 1\n", ", line 1: the header promises 2 edges, but the file lists 1"),
        (js.read_rudy, "3 1\n1 2 1\n2 3 1\n", ", line 1: the header promises 1"),
        (js.read_rudy, "3 2\n1 2 1\n\n2 4 1\n", ", line 4: vertex 4"),
        (js.read_rudy, "3 1\n0 2 1\n", ", line 2: vertex 0"),
        (js.read_rudy, "3 1\n1.5 2 1\n", ", line 2: vertex 1.5"),
        (js.read_rudy, "3 1\n1 2 nan\n", ", line 2: 'nan'"),
        (js.read_rudy, "3 2\n1 2 1\n2 3\n", ", line 3: expected an edge"),
        (js.read_rudy, "3 1\n1;2;0,5\n", ", line 2: expected an edge"),
        (js.read_rudy, "1 2 1\n2 3 1\n", ", line 1: expected the counts"),
        (js.read_rudy, "1000000000000 1\n1 2 1\n", ", line 1: 1,000,000,000,000 vertices"),
        (js.read_numbers, "1\n2\nthree\n", ", line 3: 'three'"),
        (js.read_numbers, "1O\n2\n", ", line 1: '1O'"),
        (js.read_numbers, "x 1 2 3\n4\n", ", line 1: 'x'"),
        (js.read_numbers, "NaN\n2\n", ", line 1: 'NaN'"),
        (js.read_numbers, "n/a\n2\n", ", line 1: 'n/a'"),
        (js.read_numbers, "1\n#DIV/0!\n", ", line 2: '#DIV/0!'"),
        (js.read_numbers, "1\n1e999\n", ", line 2: '1e999'"),
        (js.read_numbers, f"1\n{2**63}\n", ", line 2: .* more than 2"),
        (js.read_numbers, "12\n1,500\n", ", line 2: '1,500' could be one number or several"),
        (js.read_numbers, "1,5;2,5\n", ", line 1: '1,5' could be"),
        (js.read_numbers, "id,weight,size\n7,20,3\n8,30,4\n", ", line 2: this is a table"),
        (js.read_numbers, "1 50\n2 60\n3 80\n", ", line 1: this is a table"),
        (js.read_numbers, ",0\n0,\n1,4\n", ", line 2: expected an index and one number"),
        (js.read_numbers, ",0\n0,17\n1,\n2,4\n", ", line 3: expected an index and one number"),
        (js.read_numbers, ',0\n0,17\n1,"1,5"\n', ", line 3: '1,5'"),
        (js.read_numbers, ",0,1\n0,17,3\n1,4,5\n", ", line 2: this is a table"),
        (js.read_numbers, b"1\n\xff\xfe", ", line 2: this is not UTF-8"),
    ],
)
def test_errors_name_the_file_and_the_line(saved, read, content, message):
    with pytest.raises(ValueError, match=rf"input\.txt{message}"):
        read(saved(content))


@given(damaged(GRAPH))
def test_a_damaged_graph_gives_a_graph_or_a_message(saved, content):
    try:
        graph = js.read_rudy(saved(content))
    except ValueError as error:
        assert "input.txt" in str(error)
    else:
        assert np.isfinite(graph.data).all()
        assert not (graph != graph.T).nnz


@pytest.mark.parametrize("packing", [gzip, bz2, lzma])
def test_compressed_files(saved, packing):
    packed = packing.compress(GRAPH.encode())
    assert js.read_rudy(saved(packed)).toarray().tolist() == MATRIX
    for broken in packed[:-9], packed[:20] + bytes(9) + packed[29:]:
        with pytest.raises(ValueError, match=r"input\.txt is a damaged compressed file"):
            js.read_rudy(saved(broken))


def test_reading_a_graph_waits_for_no_import_of_jax():
    code = "import sys, jaxspin.formats; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
