"""Saved results."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxspin as js
from jaxspin._base import archive

VERSION_1 = Path(__file__).parent / "data" / "result-1.npz"  # never to be written again
LABELS = [7, 2.5, "a", ("b", (1, None)), frozenset({1, "c"}), b"d"]
RING = {(LABELS[k - 1], LABELS[k]): k + 1 for k in range(6)}
PROBLEMS = {
    "partition": js.Partition({"a": 0.1, "b": -0.2, "c": 0.35}),
    "large partition": js.Partition([2**60 + 1, 2**60, 3]),
    "empty": js.Partition([]),
    "maxcut": js.MaxCut(RING),
    "bisection": js.Bisection(nx.petersen_graph()),
    "weighted bisection": js.Bisection(RING, 0.5, weights=[[1, 2], [2, 1]] * 3, slack=2),
    "ising": js.Ising({7: 0.5}, RING | {(7, 7): 3}, maximize=True),
    "qubo": js.Qubo([[1, -3], [0, 1]], maximize=True),
    "network": js.Network(np.eye(3) + 1, 0.5, factors=[1, 2, 3], strengths=-2),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_loaded_result_is_the_same_and_runs_again(name, tmp_path):
    result = js.anneal(PROBLEMS[name], 9, 5, keep_best=True, trace=True)
    result.save(tmp_path / "run")
    loaded = js.load(tmp_path / "run")
    assert (loaded.to_dict(), str(loaded)) == (result.to_dict(), str(result))
    assert (loaded.problem.labels, loaded.schedule) == (result.problem.labels, result.schedule)
    np.testing.assert_array_equal(loaded.trace.energy, result.trace.energy)
    np.testing.assert_array_equal(js.anneal(loaded.problem, **loaded.settings).states, result.states)


def test_any_settings_are_kept(tmp_path):
    given = {"initial": [1] * 6, "clamp": {LABELS[3]: -1}, "schedule": js.Schedule.stepwise(9, 0.5, 2)}
    result = js.anneal(PROBLEMS["maxcut"], 3, 5, **given)
    settings = result.settings | {"ladder": (1.5, np.inf), "nested": {"$array": [np.arange(3)]}}
    replace(result, settings=settings).save(tmp_path / "run")
    np.testing.assert_equal(js.load(tmp_path / "run").settings, settings)


def test_labels_that_the_format_lacks_are_saved_as_text(tmp_path):
    with pytest.warns(UserWarning, match="complex"):
        js.anneal(js.Ising({1j: 1}), 1, 1).save(tmp_path / "run")
    assert js.load(tmp_path / "run").solution == {"1j": -1}


def test_a_file_of_the_first_version_opens():
    result = js.load(VERSION_1)
    assert (result.best, result.solution, result.replicas, result.seed) == (-2, {"a": 0, ("b", 1): 1}, 4, 1)
    assert result.problem.value([[1, 0], [1, 1]]).tolist() == [-1, 1]
    assert result.trace.temperature.tolist() == [2, 1, 0]
    assert "proven optimum" in result.report()


def test_numpy_alone_opens_the_file(tmp_path):
    result = js.anneal(PROBLEMS["maxcut"], 3, 5)
    result.save(tmp_path / "run")
    with np.load(tmp_path / "run", allow_pickle=False) as file:
        assert json.loads(file["header"].tobytes())["version"] == 1
        np.testing.assert_array_equal(file["final.states"], result.states)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "run").write_text("old")
    with pytest.raises(ValueError, match="pickle"):
        archive.write(path, "result", {}, {"fine": np.arange(3), "not": np.array([{}])})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_newer_and_foreign_files_are_named(tmp_path, monkeypatch):
    np.savez(tmp_path / "foreign.npz", a=[1])
    archive.write(tmp_path / "hollow", "result", {}, {})
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 2)
        archive.write(tmp_path / "newer", "result", {}, {})
    for name, message in (
        ("foreign.npz", "not saved by jaxspin"),
        ("hollow", "damaged"),
        ("newer", "version 2"),
    ):
        with pytest.raises(ValueError, match=message):
            js.load(tmp_path / name)


@given(st.data())
def test_a_damaged_file_gives_the_result_or_a_message(tmp_path_factory, data):
    content, path = bytearray(VERSION_1.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        result = js.load(path)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert result.to_dict() == js.load(VERSION_1).to_dict()
