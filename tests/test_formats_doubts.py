"""Files that could be read in two ways, or that hold a slip where a title might stand."""

import numpy as np
import pytest
from PIL import Image

import jaxspin as js


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (js.read_graph, "1 2 1,5\n2 3 2,5\n3 1 0,5\n", "decimal mark"),
        (js.read_graph, "0,1\n10,11\n11,12\n", "a header or an edge"),
        (js.read_graph, "a,b,\nb,c,2\nc,d,3\nd,e,1\n", "line 1"),
        (js.read_numbers, "1,000, 2,500, 300\n", "one number or several"),
        (lambda path: js.read_model(path, "qubo"), "0,0,-1\n1,1,-2\n0,1,4\n", "give --format"),
    ],
)
def test_doubtful_files_are_refused(tmp_path, read, content, message):
    (tmp_path / "input.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "input.csv")


def test_a_mistyped_first_pattern_draws_a_warning(tmp_path):
    (tmp_path / "patterns.txt").write_text("l011\n1001\n")
    with pytest.warns(UserWarning, match="taken as a title"):
        js.read_patterns(tmp_path / "patterns.txt")


def test_an_image_of_0_and_1_is_a_mask(tmp_path):
    Image.fromarray(np.eye(3, dtype=np.uint8)).save(tmp_path / "mask.png")
    np.testing.assert_array_equal(js.read_patterns(tmp_path / "mask.png")[0], np.eye(3))
