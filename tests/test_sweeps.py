"""Sweeps: each row is a run that can be repeated, and files resume or are refused."""

import json
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import jaxspin as js
from jaxspin._base import stats
from jaxspin.cli import main
from jaxspin.runtime import devices
from jaxspin.sweeps import rows
from jaxspin.sweeps.ranking import rank
from jaxspin.sweeps.subjects import Annealing
from jaxspin.tsp.batches import Batches

NUMBERS = js.Partition(range(1, 31))
COOLING = {"rule": ["glauber", "metropolis"], "factor": [0.2, 0.6, 0.9]}


def cool(problem=NUMBERS, **keywords):
    return js.sweep(problem, COOLING, 64, **{"start": 500, "sweeps": 20} | keywords)


def untimed(table):
    return table.drop(columns=list(rows.TIMED))


def test_each_row_is_the_run_of_its_own_parameters_and_seed():
    js.hopfield_tank(steps=1, method="classic")
    programs = devices._run._cache_size()
    sweep = js.sweep(
        js.Tsp(), {"A=B": [500, 1000], "steps": [300, 450], "n'": [10, 15]}, 256, by="valid_share", seed=1
    )
    assert devices._run._cache_size() == programs
    assert len(sweep.table) == 8 and sweep.table.seed.is_unique
    for row in sweep.table.to_dict("records"):
        run = js.hopfield_tank(
            steps=row["steps"],
            method="classic",
            A=row["A=B"],
            B=row["A=B"],
            n_prime=row["n_prime"],
            seed=row["seed"],
        )
        assert (row["valid_share"], row["failures"]) == (run.valid_share, run.failure_rate().failures)
        assert row["mean"] == pytest.approx(run.mean, nan_ok=True)
        interval = binomtest(int(run.valid.sum()), 256).proportion_ci()
        assert (row["valid_low"], row["valid_high"]) == pytest.approx(interval)
    assert (sweep.best_point["A=B"], sweep.best_point["n_prime"]) == (1000, 15)
    assert sweep.confirmed.seed not in set(sweep.table.seed) and sweep.confirmed.settings["B"] == 1000


def test_annealing_rows_can_be_repeated():
    sweep = cool(seed=1)
    for row in sweep.table.itertuples():
        schedule = js.Schedule.stepwise(500, row.factor, 30)
        run = js.anneal(NUMBERS, 64, 20, rule=row.rule, schedule=schedule, seed=row.seed)
        assert (row.failures, row.basis) == ((run.values > 1).sum(), "proven")
    assert sweep.table.failure_rate[sweep.winner] == sweep.table.failure_rate.min()
    assert sweep.failure_rate().failures == (sweep.confirmed.values > 1).sum()


def test_without_a_proof_all_rows_face_the_best_of_the_sweep(tmp_path):
    weights = np.triu(np.random.default_rng(1).integers(0, 9, (60, 60)), 1)
    problem = js.MaxCut(weights + weights.T)
    sweep = js.sweep(problem, {"sweeps": [1, 200]}, 32, start=30, end=1, output=tmp_path / "s.csv", seed=1)
    for table in sweep.table, pd.read_csv(tmp_path / "s.csv"):
        assert (table.target == table.best.max()).all() and (table.failure_high == 1).all()
        assert table.failures[0] == 32 > table.failures[1]
    assert sweep.failure_rate().basis == "best-found"
    again = js.sweep(problem, {"sweeps": [1, 200]}, 32, start=30, end=1, output=tmp_path / "s.csv")
    pd.testing.assert_frame_equal(again.table, sweep.table)


def test_a_fresh_run_that_beats_the_sweep_sets_the_target():
    glass = js.generators.sherrington_kirkpatrick(60)
    sweep = js.sweep(glass, {"sweeps": [1]}, 2, temperature=9, seed=1)
    better = js.anneal(glass, 8, 50, seed=1)
    assert replace(sweep, confirmed=better).failure_rate().target == better.best < sweep.table.target[0]


def test_a_random_design_draws_from_ranges_and_lists():
    vary = {"temperature": (0.1, 1000, "log"), "sweeps": (1, 4), "rule": ["glauber", "hopfield"]}
    sweep = js.sweep(NUMBERS, vary, 4, samples=100, seed=1)
    table = sweep.table
    assert table.temperature.between(0.1, 1000).all() and abs((table.temperature < 10).mean() - 0.5) < 0.2
    assert set(table.sweeps) == {1, 2, 3, 4} and set(table.rule) == {"glauber", "hopfield"}
    assert sweep.plot().axes[0].get_xscale() == "log"


@pytest.mark.parametrize("samples", [None, 4])
@pytest.mark.parametrize(("target", "rate"), [(-1, 1), (1000, 0)])
def test_the_colour_bar_of_equal_rates_runs_from_0_to_1(samples, target, rate):
    sweep = cool(samples=samples, target=target, seed=1)
    assert (sweep.table.failure_rate == rate).all()
    _, _, rates, _ = sweep.plot().axes
    assert rates.get_ylim() == (0, 1)


@pytest.mark.parametrize("cut", [0.1, 0.3, 0.7, 0.99])
def test_a_killed_sweep_resumes_to_the_same_file(tmp_path, cut):
    path = tmp_path / "s.csv"
    cool(output=path, seed=5)
    whole = path.read_bytes()
    table = pd.read_csv(path)
    header = whole.index(b"\n") + 1
    path.write_bytes(whole[: header + int(cut * (len(whole) - header))])
    cool(output=path, seed=5 if cut < 0.2 else None)
    assert untimed(pd.read_csv(path)).equals(untimed(table))


def test_ctrl_c_keeps_the_rows_and_only_the_rest_runs_later(tmp_path, monkeypatch):
    path, calls, run = tmp_path / "s.csv", [], Annealing.run

    def counted(self, runs, control):
        calls.append(len(path.read_text().splitlines()))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(self, runs, control)

    monkeypatch.setattr(Annealing, "run", counted)
    with pytest.warns(UserWarning, match="2 of 6"):
        partial = cool(output=path)
    assert partial.to_dict()["stopped"] == "interrupt" and "Stopped early" in str(partial)
    assert len(cool(output=path).table) == 6
    assert calls == [0, 2, 3, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    "change", [{"seed": 2}, {"sweeps": 21}, {"target": 3}, {"problem": js.Partition(range(2, 32))}]
)
def test_a_file_of_other_settings_is_refused_and_kept(tmp_path, change):
    path = tmp_path / "s.csv"
    cool(output=path, seed=1)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another problem, seed"):
        cool(output=path, **change)
    assert path.read_bytes() == before


def test_a_foreign_file_is_refused_and_kept(tmp_path):
    (path := tmp_path / "s.csv").write_text("my notes")
    with pytest.raises(ValueError, match="not the table of a sweep"):
        cool(output=path)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize(
    ("problem", "vary", "fixed", "message"),
    [
        (js.Tsp(), {"u0": [0.02, -1]}, {}, "u0 must be"),
        (js.Tsp(), {"E": [1]}, {}, "unknown parameter"),
        (js.Tsp(), {"A": []}, {}, "no values"),
        (js.Tsp(), {"A=B": [1]}, {"B": 2}, "B is given twice"),
        (js.Tsp(), dict.fromkeys("ABCD", range(100)), {}, "more than the limit"),
        (js.Tsp(), {"u0": (0, 1, "log")}, {"samples": 3}, "above 0"),
        (NUMBERS, {"start": [1]}, {}, "a schedule takes"),
        (NUMBERS, {"sweeps": [1, 2.5]}, {}, "whole number"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tmp_path, problem, vary, fixed, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.sweep(problem, vary, output=tmp_path / "s.csv", **fixed)
    assert not list(tmp_path.iterdir())


def test_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "sweep tsp --vary a=b=250:1000:3:log --vary D=300,500 --set steps=300"
    with pytest.raises(SystemExit, match="0"):
        main([*words.split(), "--output", "s.csv", "--json", "--plot", "s.png"])
    facts = json.loads(capsys.readouterr().out)
    assert {"best", "solution", "replicas", "seed", "failure_rate", "best_point"} <= facts.keys()
    assert (
        [row["A=B"] for row in facts["table"]]
        == pd.read_csv("s.csv")["A=B"].tolist()
        == [250, 250, 500, 500, 1000, 1000]
    )
    assert (tmp_path / "s.png").stat().st_size
    with pytest.raises(SystemExit, match="2"):
        main(["sweep", "tsp", "--vary", "A=1:2"])
    assert "LOW:HIGH:COUNT" in capsys.readouterr().err


def test_the_command_keeps_every_digit_of_a_partition(tmp_path, capsys):
    (path := tmp_path / "numbers.txt").write_text("1.00000000000000001\n1.00000000000000004\n")
    with pytest.raises(SystemExit, match="0"):
        main(["sweep", "partition", str(path), "--vary", "sweeps=5", "--seed", "1", "--json"])
    assert json.loads(capsys.readouterr().out)["best"] == 3e-17


def test_the_size_of_a_block_changes_no_row(monkeypatch):
    """Narrow batches round their floats differently, and the classic network is chaotic."""
    vary, widths, start = {"D": [300, 400, 500, 600, 700]}, set(), Batches.start
    monkeypatch.setattr(Batches, "start", lambda self, *given: widths.add(self.width) or start(self, *given))
    whole = js.sweep(js.Tsp(), vary, 16, seed=1).table
    monkeypatch.setattr("jaxspin.sweeps.touring._BLOCK_NEURONS", 1)
    assert untimed(js.sweep(js.Tsp(), vary, 16, seed=1).table).equals(untimed(whole))
    assert widths == {128}


def test_a_file_of_the_first_release_resumes(tmp_path):
    """Never regenerate sweep-1.csv."""
    released = (Path(__file__).parent / "data/sweep-1.csv").read_text()
    (path := tmp_path / "rows.csv").write_text(released)
    resumed = js.sweep(js.Partition(range(1, 9)), {"sweeps": [1, 2, 3]}, 20, output=path)
    assert (len(resumed.table), resumed.seed) == (3, 4)
    assert path.read_text().startswith(released)


def test_a_classic_sweep_of_an_earlier_release_keeps_its_step(tmp_path):
    """Never regenerate sweep-classic-1.csv. Release 0.2.0 wrote it, and its default step was 1e-5."""
    released = (Path(__file__).parent / "data/sweep-classic-1.csv").read_text()
    (path := tmp_path / "rows.csv").write_text(released)
    with pytest.warns(UserWarning, match="step that it began with"):
        resumed = js.sweep(js.Tsp(), {"A=B": [500, 750, 1000]}, 256, steps=300, output=path)
    last = resumed.table.to_dict("records")[2]
    run = js.hopfield_tank(steps=300, method="classic", A=1000, B=1000, step=1e-5, seed=last["seed"])
    assert last["mean"] == pytest.approx(run.mean)
    assert resumed.confirmed.settings["step"] == 1e-5 and path.read_text().startswith(released)


def test_the_table_keeps_every_digit_of_a_parameter():
    sweep = js.sweep(NUMBERS, {"temperature": (1e-9, 1000, "log")}, 2, samples=20, sweeps=1, seed=1)
    assert sweep.table.temperature.tolist() == [sweep.design.point(k, 1)["temperature"] for k in range(20)]


def test_a_penalty_that_is_never_paid_hides_no_difference_between_rows():
    rng = np.random.default_rng(1)
    q = np.triu(rng.normal(size=(60, 60)))
    q[0, 1] = 1e18 / 3
    sweep = js.sweep(js.Qubo(q), {"sweeps": [1, 200]}, 16, start=3, end=0.1, seed=1)
    assert sweep.table.best[0] > sweep.table.best[1] + 1e-6
    assert sweep.table.failures[0] == 16 > sweep.table.failures[1]


def rows_of(failures, valid, rng):
    """A table of points with 100 replicas, whose valid ones all have one distribution of values."""
    means = [stats.mean(rng.normal(size=count)) for count in valid]
    table = pd.DataFrame(means, columns=["mean", "mean_low", "mean_high"])
    return table.assign(replicas=100, failures=failures, failure_rate=failures / 100, valid_share=valid / 100)


def test_equal_points_are_seldom_told_apart():
    rng = np.random.default_rng(1)
    tables = (rows_of(rng.binomial(100, 0.9, 12), rng.binomial(100, 0.5, 12), rng) for _ in range(60))
    told = sum(bool(rank(table, "failure_rate", False).telling) for table in tables)
    assert binomtest(told, 60, 0.05, "greater").pvalue > 1e-4


def test_one_lucky_hit_does_not_make_the_best_point():
    table = rows_of(np.array([99, 100, 100]), np.array([20, 95, 90]), np.random.default_rng(1))
    ranking = rank(table, "failure_rate", False)
    assert (ranking.winner, ranking.by, ranking.tied) == (1, "valid_share", [2])


def test_a_sweep_says_when_it_cannot_tell_and_stars_nothing():
    sweep = js.sweep(NUMBERS, {"start": [500, 500.1], "end": [1, 1.001]}, 64, sweeps=20, seed=1)
    assert not sweep.decisive and "cannot tell the points apart" in str(sweep)
    rates = sweep.plot().axes[0]
    assert not rates.lines and rates.images[0].get_clim() == (0, 1)


def test_sigterm_keeps_the_rows_and_an_older_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("n.txt").write_text("4 5 6 7 8")
    Path("s.png").write_text("finished")
    run = Annealing.run

    def signalling(self, runs, *rest):
        if runs[0]["sweeps"] == 3:
            os.kill(os.getpid(), signal.SIGTERM)
        return run(self, runs, *rest)

    monkeypatch.setattr(Annealing, "run", signalling)
    with pytest.raises(SystemExit, match="130"):
        main(["sweep", "partition", "n.txt", "--vary", "sweeps=1:4:4", "--out", "s.csv", "--plot", "s.png"])
    assert pd.read_csv("s.csv").sweeps.tolist() == [1, 2] and "Stopped early" in capsys.readouterr().out
    assert Path("s.png").read_text() == "finished" and Path("s.stopped-1.png").exists()
