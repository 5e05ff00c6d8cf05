"""Files of patterns, and the command that recalls them."""

import json

import numpy as np
import pytest
from PIL import Image

import jaxspin as js
from jaxspin.cli import main

PICTURES = np.random.default_rng(0).random((3, 8, 12)) < 0.5


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    with open("patterns.txt", "w", encoding="utf-8", newline="") as file:
        file.write(text)
    return js.read_patterns("patterns.txt", **options)


def run(capsys, line):
    with pytest.raises(SystemExit) as stop:
        main(["recall", *line.split()])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize(
    "text",
    [
        "1 0 0\n0 1 1",
        "\ufeffMy patterns\r\n\r\n1;0;0\r\n;;\r\n0;1;1\r\n",
        "a,b,c\n1, 0, 0\n0,1,1,  # second\n",
        "100\n011  # second\n",
        "1.0\t0.0\t0e0\n0\t+1\t1.",
        "TRUE,FALSE,false\nFalse,True,True",
        "[[1 0 0]\n [0 1 1]]",
    ],
)
def test_text_as_people_write_it(text):
    np.testing.assert_array_equal(read(text), [[1, 0, 0], [0, 1, 1]], strict=True)


@pytest.mark.parametrize("text", ["? ? 1\n0 1 ?", "??1\n01?", "NaN,NA,1\n0,1,nan"])
def test_unknown_values(text):
    np.testing.assert_array_equal(read(text), [[np.nan, np.nan, 1], [0, 1, np.nan]])


def test_rows_as_pictures():
    picture = [[[1, 1, 0], [0, 0, 0]]]
    assert read("1 1 0 0 0 0", shape=(2, 3)).tolist() == picture
    assert read("1 0 1 0 0 0", shape=(2, 3), order="column").tolist() == picture
    assert read("110\n000\n\n110\n000", shape=(2, 3)).tolist() == 2 * picture


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("1 0\n\n1", {}, "line 3: this row has 1 values"),
        ("1 0\n1 2", {}, "line 2: expected -1, 0, 1 or ., found '2'"),
        ("1 0\n1 -1", {}, "line 2: both 0 and -1"),
        ("1,,0\n1,0,", {}, "line 1: a cell is empty"),
        ("1,0;0,0", {}, "decimal marks"),
        ("1 0 1", {"shape": (2, 2)}, "no 2 x 2 pictures"),
        ("1 0 1", {"order": "column"}, "needs the shape"),
    ],
)
def test_bad_text(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("1", "pbm"), ("L", "jpg"), ("P", "GIF"), ("RGB", "bmp"), ("RGBA", "png"), ("I;16", "tif")],
)
def test_a_folder_of_images(mode, suffix, tmp_path):
    for number, picture in zip([1, 2, 10], PICTURES, strict=True):
        image = (
            Image.fromarray(picture * np.uint16(65535))
            if mode == "I;16"
            else Image.fromarray(picture).convert(mode)
        )
        image.save(f"{number}.{suffix}", quality=90) if suffix == "jpg" else image.save(f"{number}.{suffix}")
    np.testing.assert_array_equal(js.read_patterns(tmp_path), PICTURES, strict=True)


def test_ink_on_a_transparent_ground():
    ink = np.zeros((8, 12, 4), np.uint8)
    ink[~PICTURES[0], 3] = 255
    Image.fromarray(ink).save("ink.png")
    assert (js.read_patterns("ink.png") == PICTURES[0]).all()


def test_bad_images(tmp_path):
    Image.new("L", (2, 2), 100).save("grey.png")
    Image.new("1", (2, 2)).save("small.png")
    Image.fromarray(PICTURES[0]).save("wide.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "wide.png").read_bytes()[:50])
    for files, message in (
        ("grey.png", "grey level 100"),
        ("cut.png", "damaged"),
        (["small.png", "wide.png"], "shape"),
    ):
        with pytest.raises(ValueError, match=message):
            js.read_patterns(files)


def test_recall_from_text_in_column_order(capsys):
    rows = np.where(PICTURES.swapaxes(1, 2).reshape(3, 96), 1, -1)
    np.savetxt("patterns.txt", rows)
    np.savetxt("cues.txt", np.where(np.arange(96) < 70, rows, np.nan)[::-1])
    options = "--shape 8x12 --layout column --clamp --rule storkey --seed 1"
    status, out, _ = run(capsys, f"patterns.txt cues.txt {options} --json --out ends.csv --plot ends.png")
    facts = json.loads(out)
    assert (status, facts["best"], facts["replicas"], facts["seed"], facts["pattern"]) == (
        0,
        1,
        3,
        1,
        [2, 1, 0],
    )
    assert facts["solution"] == rows[2].tolist()
    assert facts["failure_rate"]["high"] == pytest.approx(1 - 0.025 ** (1 / 3))
    assert (np.loadtxt("ends.csv", delimiter=",") == rows[::-1]).all()
    assert Image.open("ends.png").format == "PNG"


def test_recall_from_images_and_a_saved_memory(capsys):
    for name, picture in zip("abc", PICTURES, strict=True):
        Image.fromarray(picture).save(f"{name}.png")
    assert run(capsys, "a.png --store b.png --noise 0.1 --rule projection --save memory.npz")[0] == 0
    status, out, _ = run(
        capsys, "memory.npz --store c.png --noise 0.1 --rule glauber --temperature 0.1 --seed 1 --out end.png"
    )
    assert status == 0 and "projection rule" in out and "stored: c.png, overlap 1" in out
    assert (js.read_patterns("end-1.png", "end-2.png", "end-3.png") == PICTURES).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("patterns.txt", "file of cues"),
        ("patterns.txt missing.txt", "missing.txt"),
        ("patterns.txt --noise 5", "at most 1"),
        ("patterns.txt --noise 0 --rule hebb --rule storkey", "one storage rule"),
        ("patterns.txt --noise 0 --shape 4", "HEIGHTxWIDTH"),
        ("patterns.txt --noise 0 --out end.png", "--shape"),
        ("patterns.txt --noise 0 --out patterns.txt", "something else"),
    ],
)
def test_bad_commands(capsys, line, message):
    read("1 0 0 1")
    status, out, error = run(capsys, line)
    assert (status, out) == (2, "") and message in error


def test_the_command_names_pictures_by_their_files_and_spares_them_when_stopped(tmp_path, capsys):
    (tmp_path / "stored").mkdir()
    pictures = np.random.default_rng(0).random((2, 8, 8)) < 0.5
    for name, picture in zip("ab", pictures, strict=True):
        Image.fromarray(picture).save(tmp_path / "stored" / f"{name}.png")
    Image.fromarray(pictures[1]).save(tmp_path / "smudged.png")
    (tmp_path / "out.txt").write_text("earlier")
    arguments = ["recall", str(tmp_path / "stored"), str(tmp_path / "smudged.png")]
    for status, more in enumerate([[], ["--time-limit", "0", "--out", str(tmp_path / "out.txt")]]):
        with pytest.raises(SystemExit, match=str(status)):
            main([*arguments, *more])
    printed = capsys.readouterr().out
    assert "smudged.png, stored: b.png" in printed and "Stopped early" in printed
    assert (tmp_path / "out.txt").read_text() == "earlier"
