"""Sweeps over a function that builds the problem, times to solution, and scaling."""

import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import jaxspin as js
from jaxspin.cli import main
from jaxspin.sweeps.ranking import rank_by_time
from jaxspin.sweeps.subjects import TOUR_PARAMETERS
from jaxspin.tsp.batches import METHODS

GLASS = js.generators.sherrington_kirkpatrick
COOLING = {"start": 2, "end": 0.1}


def test_each_row_is_a_run_of_its_own_problem_against_its_own_optimum():
    sweep = js.sweep(GLASS, {"size": [6, 9], "seed": [0, 1], "sweeps": [1, 9]}, 64, seed=1, **COOLING)
    assert sweep.problems == sweep.table.problem.nunique() == 4
    for row in sweep.table.itertuples():
        problem = GLASS(row.size, row.instance)
        optimum = problem.value(np.array(list(itertools.product([-1, 1], repeat=row.size)))).min()
        run = js.anneal(problem, 64, row.sweeps, schedule=js.Schedule.geometric(2, 0.1), seed=row.seed)
        assert (row.target, row.failures) == (pytest.approx(optimum), (run.values > optimum + 1e-9).sum())
        runs = math.log(0.01) / math.log(max(row.failure_rate, 0.01))
        assert row.time_to_solution == pytest.approx(row.seconds / 64 * runs)
        assert 0 < row.time_to_solution_low <= row.time_to_solution <= row.time_to_solution_high
    assert sweep.failure_rate().target == sweep.table.target[sweep.winner]


def test_without_a_proof_only_rows_of_one_problem_share_a_target():
    table = js.sweep(GLASS, {"instance": [0, 1], "sweeps": [1, 99]}, 32, size=60, seed=1, **COOLING).table
    assert table.target.tolist() == [table.best[1]] * 2 + [table.best[3]] * 2
    assert np.isinf(table.time_to_solution).tolist() == [True, False] * 2


def test_penalties_of_one_bisection_share_a_target(tmp_path, capsys):
    edges = js.generators.random_regular(60).edges.tocoo()
    (path := tmp_path / "g.csv").write_text(
        "".join(f"v{a},v{b}\n" for a, b in zip(*edges.coords, strict=True))
    )
    with pytest.raises(SystemExit, match="0"):
        main(["sweep", "bisect", str(path), "--vary", "penalty=0.1,50", "--set", "sweeps=50", "--json"])
    mild, harsh = json.loads(capsys.readouterr().out)["table"]
    assert mild["target"] == harsh["target"] == mild["best"] < harsh["best"]


def test_a_model_with_constraints_may_be_built():
    def choice(count):
        return js.Constrained({(k, k): k for k in range(6)}).require(dict.fromkeys(range(6), 1), "==", count)

    table = js.sweep(choice, {"count": [2, 4]}, 4, sweeps=20, seed=1).table
    assert table.target.tolist() == table.best.tolist() == [0 + 1, 0 + 1 + 2 + 3]


def test_a_memory_fails_beyond_its_capacity():
    def memory(load):
        return js.Memory(np.random.default_rng(1).choice([-1, 1], (round(200 * load), 200)))

    sweep = js.sweep(memory, {"load": [0.02, 0.4]}, 50, noise=0.1, seed=1)
    assert sweep.table.failure_rate.tolist() == [0, 1]
    assert sweep.best_point == {"load": 0.02} and sweep.to_dict()["best"] == 1


def test_cities_may_be_built():
    row = js.sweep(lambda D: js.Tsp(), {"D": [7]}, 256, steps=300, seed=1).table.to_dict("records")[0]
    run = js.hopfield_tank(steps=300, method="classic", seed=row["seed"])  # D went to the function
    assert row["valid_share"] == run.valid_share and row["seconds"] > 0


def test_a_functions_values_keep_their_types_and_stay_text_in_the_file(tmp_path):
    names = ["A,b", "=1+1", "007", "$\\x$", None, 3]
    seen = []

    def build(name):
        seen.append(name)
        return js.Partition([1, 2, 4 + names.index(name)])

    for _ in range(2):  # the second call resumes
        sweep = js.sweep(build, {"name": names}, 4, sweeps=1, output=tmp_path / "s.csv")
        assert sweep.table.name.tolist() == names
    assert set(seen) == set(names) and ",'=1+1," in (tmp_path / "s.csv").read_text()
    sweep.plot(tmp_path / "s.png")


def test_a_file_of_another_function_is_refused_and_kept(tmp_path):
    keywords = {"vary": {"size": [5, 6]}, "sweeps": 1, "output": tmp_path / "s.csv"}
    js.sweep(GLASS, **keywords)
    before = (tmp_path / "s.csv").read_text()
    with pytest.raises(ValueError, match="another problem at point 0"):
        js.sweep(GLASS, couplings="bimodal", **keywords)
    assert (tmp_path / "s.csv").read_text() == before


@pytest.mark.parametrize(
    ("build", "vary", "message"),
    [
        (lambda k: js.Partition(np.random.default_rng().random(5)), {"k": range(20)}, "seed it"),
        (lambda best: GLASS(5), {"best": [1]}, "its own column best"),
        (lambda k: [GLASS(5), js.Tsp()][k], {"k": [0, 1]}, "of one kind"),
        (lambda k: GLASS(5), {"k": [[1, 2]]}, "numbers or words"),
        (GLASS, {"size": [5], "u0": [1]}, "unknown parameter 'u0'"),
        (GLASS, {"size": [5, 1]}, "size must be at least 2"),
        (GLASS, {"instance": [0]}, "needs its size: vary it"),
        (lambda size, seed: GLASS(size, seed), {"size": [5]}, "needs its seed: vary or fix it as instance"),
        (lambda **given: GLASS(5, **given), {"instance": [0]}, "vary seed in its place"),
    ],
)
def test_bad_functions_are_named(build, vary, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.sweep(build, vary)


def timed_rows(failures, seconds):
    table = pd.DataFrame({"failures": failures, "seconds": seconds, "replicas": 100})
    rates = (js.FailureRate.of(np.arange(100) < count, 0, "given") for count in failures)
    times = [rate.time_to_solution(time / 100).estimate for rate, time in zip(rates, seconds, strict=True)]
    return table.assign(time_to_solution=times)


def test_short_runs_that_fail_more_often_can_be_the_soonest():
    ranking = rank_by_time(timed_rows([100, 45, 40, 0], [0.1, 1, 1.3, 100]))
    assert (ranking.winner, ranking.tied, bool(ranking.telling)) == (1, [0, 2], True)
    assert not rank_by_time(timed_rows([0, 0], [1, 1.2])).telling


def test_a_sweep_ranks_by_time_and_draws_it():
    keywords = {"vary": {"sweeps": [10, 20_000], "rule": ["glauber", "metropolis"]}, "seed": 1, **COOLING}
    sweep = js.sweep(GLASS(12), by="time_to_solution", **keywords)
    assert (sweep.by, sweep.winner) == ("time_to_solution", sweep.table.time_to_solution.idxmin())
    assert sweep.plot().axes[2].get_title().startswith("time to solution")


def test_a_time_limit_keeps_whole_rows_and_the_file_resumes(tmp_path):
    keywords = {"vary": {"sweeps": [1, 10**8]}, "replicas": 8, "output": tmp_path / "s.csv", **COOLING}
    nothing = js.sweep(GLASS(12), time_limit=0, **keywords)
    assert (len(nothing.table), nothing.to_dict()["best_point"]) == (0, None) and "time limit" in str(nothing)
    assert nothing.plot().get_suptitle() == "No point finished"
    js.sweep(GLASS(12), {"sweeps": [1]}, 8, **COOLING)  # compiles
    some = js.sweep(GLASS(12), time_limit=1, **keywords)
    assert (some.stopped, some.table.sweeps.tolist(), some.confirmed) == ("time limit", [1], None)


def known_scaling(rng, instances=20, exponent=0.1, sweeps=(10, 100, 1000)):
    """Instances whose median time at 100 sweeps is 1000 exp(exponent x size), and thrice that otherwise."""
    rows = []
    for instance, size in itertools.product(range(instances), [10, 20, 30]):
        time = 1000 * math.exp(exponent * size + rng.normal(0, 0.5))
        rows += [(instance, size, n, 0.01 ** (n / (time * (1 if n == 100 else 3)))) for n in sweeps]
    runs = pd.DataFrame(rows, columns=["instance", "size", "sweeps", "failure_rate"])
    runs = runs.assign(replicas=1000, failures=1000 * runs.failure_rate, basis="proven")
    return js.Scaling(runs, sweeps, "sweeps", 1000, 1, None)


def test_the_intervals_of_a_scaling_cover_the_truth():
    rng = np.random.default_rng(1)
    studies = [known_scaling(rng) for _ in range(40)]
    exponents = np.array([study.exponent for study in studies])
    tables = pd.concat(study.table for study in studies)
    truth = 1000 * np.exp(0.1 * tables["size"])
    for missed in (exponents[:, 1] > 0.1) | (exponents[:, 2] < 0.1), ~truth.between(tables.low, tables.high):
        assert binomtest(int(missed.sum()), len(missed), 0.05, "greater").pvalue > 1e-4
    assert exponents[:, 0].mean() == pytest.approx(0.1, abs=0.005) and np.ptp(exponents, axis=1).max() < 0.1
    assert (tables.sweeps == 100).all() and "Edge" not in str(studies[0])


def test_a_scaling_says_what_it_cannot_know():
    rng = np.random.default_rng(1)
    assert "longest tried at size 10, 20, 30" in str(known_scaling(rng, sweeps=(10, 100)))
    assert "shortest tried" in str(known_scaling(rng, sweeps=(100, 1000)))
    assert known_scaling(rng, instances=3).exponent[1:] == (-math.inf, math.inf)
    hard = known_scaling(rng, exponent=1.4)  # at size 30 every replica fails
    assert hard.fit().sizes.tolist() == [10, 20] and "not solved" in str(hard)
    assert json.loads(json.dumps(hard.to_dict(), allow_nan=False))["table"][2]["median"] is None


def test_the_scaling_command_gives_the_medians_of_its_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "scaling wishart --sizes 8,16 --sweeps 2,20 --instances 7 --replicas 64 --cost sweeps --json"
    fixed = "--set ratio=2 --set start=2 --set end=0.1"
    with pytest.raises(SystemExit, match="0"):
        main([*words.split(), *fixed.split(), "--out", "runs.csv", "--plot", "s.png"])
    facts = json.loads(capsys.readouterr().out)
    runs = pd.read_csv("runs.csv")
    assert runs.target[0] == pytest.approx(js.generators.wishart(8, 2).optimum())
    times = runs.sweeps * np.log(100) / np.abs(np.log(runs.failure_rate.clip(0.01)))
    medians = times.groupby([runs["size"], runs.sweeps]).median().unstack().min(axis=1)
    assert [row["median"] for row in facts["table"]] == pytest.approx(medians.tolist())
    assert facts["exponent"]["estimate"] == pytest.approx(np.log(medians[16] / medians[8]) / 8)
    assert (tmp_path / "s.png").stat().st_size


def test_a_scaling_that_had_no_time_still_reports():
    empty = js.scaling(GLASS, [8, 16], time_limit=0)
    assert "time limit" in str(empty) and empty.to_dict()["table"] == []
    assert empty.plot().get_suptitle() == "No size was solved"


def test_commands_without_cities_wait_for_no_import_of_jax():
    code = """if True:
        import sys, jaxspin as js, jaxspin.generators.files
        js.sweep(js.Partition([1, 2]), {"sweeps": [1]}, 1, time_limit=0)
        sys.exit("jax" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_listed_parameters_are_those_of_the_tsp_networks():
    declared = {name for way in METHODS.values() for name in (*way.PARAMETERS, *way.OPTIONS)}
    assert set(TOUR_PARAMETERS) == {"method", *declared}
