"""What a run on cities promises: exact comparisons, a falling Lyapunov function, and no lost work."""

import itertools
import json
import math
import os
import signal
from fractions import Fraction

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr

import jaxspin as js
from jaxspin.cli import main
from jaxspin.graded.stepping import Stepper
from jaxspin.tsp import classic_weights, improve
from jaxspin.tsp.result import Tours

EVERY_TOUR = np.array([(0, *rest) for rest in itertools.permutations(range(1, 6))])


def exact_lengths(distances, tours):
    return [sum(Fraction(distances[a][b]) for a, b in zip(t, np.roll(t, -1), strict=True)) for t in tours]


def all_tours(distances):
    return Tours.of(js.Tsp(distances=distances), EVERY_TOUR, np.ones(len(EVERY_TOUR), bool))


@given(st.integers(0, 10**6), st.sampled_from([int, float]), st.booleans())
def test_comparisons_agree_with_fractions_over_forty_decades(seed, kind, symmetric):
    """Every tour pays one huge distance twice, and some distances are huge besides."""
    rng = np.random.default_rng(seed)
    if kind is int:
        d = rng.integers(1, 5, (6, 6)) + 10**16 * (rng.random((6, 6)) < 0.2)
        d[0] = d[:, 0] = 10**16
    else:
        d = rng.uniform(1, 9, (6, 6)) * 10.0 ** rng.choice([-20, -20, -20, 15], (6, 6))
        d[0] = d[:, 0] = 10.0 ** rng.integers(-20, 20)
    d = np.triu(d) + np.triu(d).T if symmetric else d
    tours = all_tours(d)
    exact = exact_lengths(d.tolist(), EVERY_TOUR)
    assert exact_lengths(d.tolist(), [tours.tsp.optimal_tour, tours.solution]) == [min(exact)] * 2
    assert tours.failure_rate().failures == sum(length > min(exact) for length in exact)
    if kind is int:
        target = int(sorted(exact)[7])
        assert tours.failure_rate(target).failures == sum(length > target for length in exact)


def test_decimal_distances_tie_as_written():
    tenths = np.random.default_rng(1).integers(1, 4, (6, 6))
    exact = exact_lengths(tenths.tolist(), EVERY_TOUR)
    tours = all_tours(tenths / 10)
    assert tours.failure_rate().failures == sum(length > min(exact) for length in exact)
    for target in set(exact):
        assert tours.failure_rate(int(target) / 10).failures == sum(length > target for length in exact)


@given(st.integers(0, 10**6), st.floats(0.3, 0.9), st.booleans())
def test_no_tour_is_claimed_or_denied_falsely_on_missing_roads(seed, share, symmetric):
    from jaxspin.tsp.roads import obstacle

    rng = np.random.default_rng(seed)
    d = np.where(rng.random((6, 6)) < share, rng.integers(1, 9, (6, 6)), np.inf)
    tsp = js.Tsp(distances=np.triu(d) + np.triu(d).T if symmetric else d)
    shortest = tsp.lengths(EVERY_TOUR).min()
    assert tsp.optimum() == shortest
    assert obstacle(tsp.roads, tsp.ids) is None or shortest == np.inf


def test_mending_finds_a_hidden_ring_of_roads():
    rng = np.random.default_rng(1)
    ring = rng.permutation(40)
    roads = rng.random((40, 40)) < 0.04
    roads[ring, np.roll(ring, 1)] = True
    tsp = js.Tsp(distances=np.where(roads | roads.T, 1, np.inf))
    tour = improve.mend(tsp, np.arange(40))
    assert tsp.length(tour) == 40


def test_the_proven_tour_is_given_where_no_replica_found_it():
    run = js.hopfield_tank(method="classic", n_prime=10, seed=1)
    assert run.solution is None
    assert run.tsp.length(run.optimal_solution) == pytest.approx(2.690671, abs=5e-7)
    assert run.to_dict()["optimal_solution"] == run.optimal_solution
    assert "1, 3, 2, 10, 9, 8, 7, 6, 5, 4" in str(run)


def lyapunov_course(**parameters):
    """From the weight matrix and the leak integral, in float64, at nearly every early step."""
    run = js.hopfield_tank(steps=300, method="classic", seed=1, **parameters)
    v = run.history(0, samples=600).outputs.reshape(-1, 100).astype(float)
    weights = {name: parameters[name] for name in "ABCD" if name in parameters}
    w, bias = classic_weights(run.tsp, **weights)
    leak = run.settings["u0"] / (2 * run.settings["tau"]) * (math.log(2) - entr(v) - entr(1 - v))
    return -((v @ w) * v).sum(axis=1) / 2 - v @ bias + leak.sum(axis=1)


@pytest.mark.parametrize("parameters", [{}, {"A": 1e5, "C": 3e4}, {"u0": 1e-4}, {"u0": 50, "tau": 0.01}])
def test_the_default_step_never_raises_the_lyapunov_function(parameters):
    course = lyapunov_course(**parameters)
    assert np.diff(course).max() <= 1e-6 * np.abs(course).max()
    assert course[-1] < course[0]


def test_a_given_step_runs_as_given():
    run = js.hopfield_tank(steps=1, method="classic", step=1e-5, seed=1)
    before, after = run.history(0).outputs.reshape(2, 100).astype(float)
    w, bias = classic_weights(run.tsp)
    u = 0.02 * np.arctanh(2 * before - 1)
    np.testing.assert_allclose(
        after, (1 + np.tanh((u + 1e-5 * (w @ before + bias - u)) / 0.02)) / 2, atol=1e-4
    )
    assert np.diff(lyapunov_course(step=1e-5)).max() > 1000  # the step of 1985 is unstable


def signal_at_the_third_leg(monkeypatch, number):
    advance = Stepper._after
    legs = itertools.count(1)

    def signalling(*given):
        if next(legs) == 3:
            os.kill(os.getpid(), number)
        return advance(*given)

    monkeypatch.setattr(Stepper, "_after", signalling)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_gives_a_tour_and_keeps_older_files(number, tmp_path, monkeypatch, capsys):
    (figure := tmp_path / "tour.png").write_text("finished")
    signal_at_the_third_leg(monkeypatch, number)
    with pytest.raises(SystemExit, match="130"):
        main(["tsp", "--repair", "--polish", "--threads", "1", "--json", "--plot", str(figure)])
    facts = json.loads(capsys.readouterr().out)
    assert (facts["replicas"], facts["stopped"], facts["best_is_rescued"]) == (0, "interrupt", True)
    assert js.Tsp().length(facts["solution"]) == facts["best"] == facts["polished"]["best"] < 2.8
    assert facts["valid_share"] is None
    assert figure.read_text() == "finished" and (tmp_path / "tour.stopped-1.png").exists()


def test_a_time_limit_gives_a_tour_that_enters_no_statistic():
    run = js.hopfield_tank(steps=10**8, time_limit=0.05, seed=1)
    assert (run.stopped, run.replicas, run.failure_rate().replicas) == ("time limit", 0, 0)
    assert run.tsp.length(run.solution) == run.best < 2.8 and "rescued" in str(run)


def test_no_tour_is_a_failure_of_the_command(capsys):
    words = ["tsp", "--method", "classic", "--n-prime", "10", "--seed", "1"]
    with pytest.raises(SystemExit, match="1"):
        main(words)
    assert "try --repair" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--repair"])


def test_a_saved_run_loads_whole_and_the_commands_show_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = "tsp --method classic --repair --polish --seed 1 --out run.npz --solution tour.csv"
    with pytest.raises(SystemExit, match="0"):
        main(words.split())
    shown = capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        main(["report", "run.npz", "--solution", "again.csv"])
    assert capsys.readouterr().out == shown
    tour = pd.read_csv("tour.csv")
    assert tour.equals(pd.read_csv("again.csv")) and tour.position.tolist() == list(range(1, 11))
    assert js.Tsp().length(tour.city) == pytest.approx(tour.distance.sum()) == 2.690670637009414

    loaded = js.load("run.npz")
    again = js.hopfield_tank(loaded.tsp, repair=True, polish=True, **loaded.settings)
    assert loaded.to_pandas().equals(again.to_pandas())
    row = loaded.to_pandas().loc[loaded.best_replica]
    assert (row[range(1, 11)].tolist(), row.length) == (loaded.solution, loaded.best)
    assert loaded.plot().axes[1].get_xscale() == "symlog" and "Best length" in loaded._repr_html_()


def test_saving_keeps_missing_roads_large_integers_ids_and_a_rescued_tour(tmp_path):
    d = np.full((10, 10), 2**57 + 1, object)
    d[0, 1] = d[1, 0] = math.inf
    run = js.hopfield_tank(js.Tsp(d, ids=[("city", k) for k in range(10)]), steps=10**8, time_limit=0.01)
    run.save(tmp_path / "run.npz")
    loaded = js.load(tmp_path / "run.npz")
    assert loaded.best == 10 * (2**57 + 1) and loaded.solution == run.solution
    assert loaded.to_dict() == run.to_dict()


def test_a_key_or_a_generator_is_a_seed():
    tours = js.hopfield_tank(method="classic", steps=300, seed=7).tours
    assert (js.hopfield_tank(method="classic", steps=300, seed=jax.random.key(7)).tours == tours).all()
    drawn = [js.hopfield_tank(time_limit=0, seed=np.random.default_rng(1)).seed for _ in range(2)]
    assert drawn[0] == drawn[1]
