"""The commands of the studies give what the library gives, and spare the user's files."""

import json
from pathlib import Path

import pandas as pd
import pytest
from test_cli import run  # noqa: F401

import jaxspin as js


@pytest.fixture
def jaxspin(request):
    return request.getfixturevalue("run")


def test_exact(jaxspin):
    code, out, _ = jaxspin("exact partition numbers.txt --schedule 9,3 --clamp 1=1 --json --table t.csv")
    chain = js.exact(js.Partition([4, 5, 6, 7, 8]), schedule=[9, 3], clamp={0: 1})
    assert code == 0 and json.loads(out)["failure_rate"]["estimate"] == chain.failure_rate()
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), chain.table)


def test_a_precision_and_a_comparison_of_saved_runs(jaxspin):
    _, out, _ = jaxspin(
        "maxcut ring.txt --sweeps 1 --precision 0.05 --target 4 --seed 1 --out quick.npz --json"
    )
    rate = json.loads(out)["failure_rate"]
    assert rate["high"] - rate["low"] <= 0.1 and rate["replicas"] < 500
    jaxspin("maxcut ring.txt --sweeps 0 --seed 2 --out guess.npz")
    code, out, _ = jaxspin("compare guess.npz quick.npz --json --table both.csv")
    expected = js.compare(js.load("guess.npz"), js.load("quick.npz"))
    assert code == 0 and json.loads(out)["difference"] == expected.difference._asdict()
    assert json.loads(out)["better"] == "quick" and pd.read_csv("both.csv").name.tolist() == [
        "guess",
        "quick",
    ]


def test_a_proof_on_request(jaxspin):
    Path("big.txt").write_text("27 27\n" + "".join(f"{k + 1} {(k + 1) % 27 + 1} 1\n" for k in range(27)))
    rate = json.loads(jaxspin("maxcut big.txt --sweeps 0 --replicas 4 --prove --json")[1])["failure_rate"]
    assert (rate["basis"], rate["target"]) == ("proven", 26)


def test_many_files(jaxspin):
    Path("=odd.txt").write_text("1\n2\n4\n")
    code, out, _ = jaxspin("many partition numbers.txt =odd.txt --sweeps 20 --targets 0,0 --table t.csv")
    table = pd.read_csv("t.csv")
    assert code == 0 and "Never reached     in 1 problem: =odd.txt" in out
    assert table.problem.tolist() == ["numbers.txt", "'=odd.txt"] and table.best.tolist() == [0, 1]


def test_generated_instances_are_those_of_the_library(jaxspin):
    jaxspin("generate random-regular --size 12 --set degree=4 --seed 2 --out graph.txt")
    optima = [js.MaxCut(js.generators.random_regular(12, 4, seed=seed)).optimum() for seed in range(3)]
    assert json.loads(jaxspin("maxcut graph.txt --sweeps 50 --json")[1])["best"] == optima[2]
    _, out, _ = jaxspin(
        "many random random-regular --size 12 --set degree=4 --instances 3 --sweeps 50 --json"
    )
    assert [row["best"] for row in json.loads(out)["table"]] == optima


def test_a_stopped_study_replaces_no_table(jaxspin):
    Path("t.csv").write_text("kept")
    code, out, err = jaxspin("exact partition numbers.txt --time-limit 0 --table t.csv")
    assert code == 0 and "Stopped early" in out and "t.stopped-1.csv" in err
    assert Path("t.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("exact partition numbers.txt --table numbers.txt", "uses it for something else"),
        ("many maxcut ring.txt ring.txt", "named twice"),
        ("many maxcut ring.txt --targets 1,2", "1 problem, but 2 targets"),
        ("generate wishart --size 9 --set rato=1", "Did you mean 'ratio'"),
        ("many random random-cities --size 9", "expected a problem"),
        ("compare numbers.txt ring.txt", "numbers.txt"),
        ("partition numbers.txt --precision 0.1 --replicas 9", "give no replicas"),
    ],
)
def test_bad_input_exits_with_one_message(jaxspin, line, message):
    code, out, err = jaxspin(line)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
