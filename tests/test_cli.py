import errno
import json
import os
import pty
import re
import signal
import subprocess
import sys
from unittest import mock

import pytest

import jaxspin as js
from jaxspin.cli import main

JAXSPIN = [sys.executable, "-m", "jaxspin"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numbers.txt").write_text("4\n5\n6\n7\n8\n")
    (tmp_path / "ring.txt").write_text("6 6\n" + "".join(f"{k + 1} {(k + 1) % 6 + 1} 1\n" for k in range(6)))
    (tmp_path / "state.txt").write_text("1 1 -1 1 -1\n")

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("command", "best"), [("partition numbers.txt", 0), ("maxcut ring.txt", 6), ("bisect ring.txt", 2)]
)
def test_json(run, command, best):
    code, out, err = run(f"{command} --replicas 50 --seed 3 --json")
    facts = json.loads(out)
    assert (code, err, facts["best"], facts["replicas"], facts["seed"]) == (0, "", best, 50, 3)
    assert set(facts["solution"]) == {-1, 1}
    assert facts["failure_rate"].keys() >= {"estimate", "low", "high", "target", "basis"}
    assert (facts["failure_rate"]["basis"], facts["failure_rate"]["target"]) == ("proven", best)


def test_report_and_plot(run, tmp_path):
    code, out, _ = run(
        "partition numbers.txt --rule gibbs --order random --schedule stepwise:40,0.9,2 "
        "--updates 99 --keep-best --trace update --target 2 --plot out.svg"
    )
    assert code == 0
    for words in "Karmarkar-Karp", "given target, 2", "Never visited", "99 updates", "stepwise(40, 0.9, 2)":
        assert words in out
    assert "temperature" in (tmp_path / "out.svg").read_text()


def test_models(run, tmp_path):
    (tmp_path / "model.txt").write_text("a,a,1\nb,b,-2\na,b,4\nb,c,1e-3\n")
    for line, best in ("qubo", -2), ("qubo --maximize", 3.001), ("ising --minimize --format coo", -7.001):
        facts = json.loads(run(f"{line} model.txt --replicas 20 --json")[1])
        assert (facts["best"], facts["labels"]) == (pytest.approx(best), ["a", "b", "c"])
    assert "model.txt, as COO: 3 variables" in run("qubo model.txt --replicas 20")[1]


def test_labels_name_the_solution_and_the_clamped_spins(run, tmp_path):
    (tmp_path / "people.csv").write_text("source,target\nAnn,Bo\x1b[2J\nAnn,Cy\n")
    out = run("maxcut people.csv --clamp Ann=-1 --replicas 20")[1]
    assert re.search(r"Solution, \+1 +Bo\\x1b\[2J, Cy\nSolution, -1 +Ann\n", out)


def test_bisect_balances_the_weights_in_the_file(run, tmp_path):
    (tmp_path / "path.graph").write_text("4 3 10\n3 2\n1 1 3\n1 2 4\n1 3\n")
    assert re.search("Vertex weights +3 and 3", run("bisect path.graph --replicas 50 --seed 1")[1])


def test_long_decimals_stay_exact(run, tmp_path):
    (tmp_path / "long.txt").write_text("1000000000000000.01\n-1000000000000000.04\n0.02\n")
    facts = json.loads(run("partition long.txt --replicas 20 --json --out run.npz")[1])
    assert (facts["best"], facts["failure_rate"]["target"]) == (0.01, 0.01)
    assert json.loads(run("report run.npz --json")[1]) == facts


def test_a_saved_run_gives_the_same_report(run, tmp_path):
    first = run("bisect ring.txt --replicas 20 --trace sweep --target 2 --out run")
    assert run("report run --target 2 --plot run.svg") == first
    assert "temperature" in (tmp_path / "run.svg").read_text()


def test_initial_and_clamp(run):
    _, out, _ = run("partition numbers.txt --initial state.txt --clamp 2=-1 --sweeps 0 --json")
    assert json.loads(out)["solution"] == [1, -1, -1, 1, -1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("maxcut missing.txt", "missing.txt: No such file"),
        ("maxcut numbers.txt", "numbers.txt, line 1"),
        ("maxcut ring.txt --replicas 0", "replicas"),
        ("maxcut ring.txt --rule metroplis", "Did you mean"),
        ("maxcut ring.txt --target nan", "--target"),
        ("maxcut ring.txt --schedule linear:1", "linear:START,END"),
        ("maxcut ring.txt --schedule 2,-1", "at least 0"),
        ("maxcut ring.txt --clamp 7=1", "1 to 6"),
        ("maxcut ring.txt --initial state.txt", "5 values"),
        ("maxcut ring.txt --plot nowhere/out.png", "cannot write"),
        ("maxcut ring.txt --sweeps 1000000000 --out nowhere/run", "cannot write"),
        ("maxcut ring.txt --out .", "cannot write"),
        ("maxcut ring.txt --out ring.txt", "uses it for something else"),
        ("maxcut ring.txt --format metis", "ring.txt, line"),
        ("maxcut ring.txt --format qbsolv", "unknown format"),
        ("report ring.txt", "ring.txt was not saved by jaxspin"),
        ("maxcut ring.txt --plot ring.txt", "figure format"),
        ("maxcut \x1b[31m", r"\x1b[31m"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, line, message):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *JAXSPIN[1:], "maxcut", "--help"], capture_output=True, text=True
    )
    assert "--time-limit" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_spares_an_earlier_one(stop, tmp_path):
    (earlier := tmp_path / "run.npz").write_text("finished")
    screen, terminal = pty.openpty()
    command = [*JAXSPIN, "partition", "-", "--sweeps", "1000000000", "--json", "--time-limit", "120"]
    command += ["--out", earlier]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as job:
        os.close(terminal)
        job.stdin.write(b"3 1 4 1 5")
        job.stdin.close()
        shown = b""
        while b"Running" not in shown:
            shown += os.read(screen, 4096)
        job.send_signal(stop)
        facts = json.loads(job.stdout.read())
    os.close(screen)
    assert (job.returncode, facts["stopped"], facts["replicas"], len(facts["solution"])) == (
        130,
        "interrupt",
        0,
        5,
    )
    assert earlier.read_text() == "finished"
    assert js.load(tmp_path / "run.stopped-1.npz").best == facts["best"] == 0


def test_a_label_that_the_terminal_cannot_encode_is_spelled_out(tmp_path):
    done = subprocess.run(
        [*JAXSPIN, "maxcut", "-"],
        input="source,target\nZoë,東京\n".encode(),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert done.returncode == 0
    assert rb"Zo\xeb" in done.stdout


@pytest.mark.parametrize("option", ["--out", "--plot"])
def test_a_full_disk_costs_neither_the_old_file_nor_the_report(run, tmp_path, monkeypatch, option):
    (tmp_path / "old.png").write_text("old")
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    code, out, err = run(f"maxcut ring.txt --replicas 9 {option} old.png")
    assert (code, err) == (2, "jaxspin: error: old.png: No space left\n")
    assert "Best cut" in out
    assert (tmp_path / "old.png").read_text() == "old"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("more", "method"), [("", "annealing"), ("--sweeps 5", None), ("--replicas 9", None)]
)
def test_a_time_limit_alone_searches(run, more, method):
    code, out, _ = run(f"maxcut ring.txt --time-limit 60 --json --out run.npz {more}")
    facts = json.loads(out)
    assert (code, facts["best"], facts["method"]) == (0, 6, method)
    assert json.loads(run("report run.npz --json")[1]) == facts
