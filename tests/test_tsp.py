"""Instances and both networks, against enumeration, literal formulas and published figures."""

import itertools
import json

import jax
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import jaxspin as js
from jaxspin.cli import main
from jaxspin.tsp import annealed, classic, classic_weights
from jaxspin.tsp.improve import polish


def random_matrix(seed, size, symmetric):
    d = np.random.default_rng(seed).integers(0, 50, (size, size))
    return js.Tsp(distances=d + d.T if symmetric else d)


@pytest.fixture(scope="module")
def classic_run():
    return js.hopfield_tank(replicas=2048, method="classic", repair=True, polish=True, seed=1)


@given(st.integers(0, 1000), st.integers(1, 7), st.booleans())
def test_held_karp_agrees_with_enumeration(seed, size, symmetric):
    tsp = random_matrix(seed, size, symmetric)
    assert tsp.optimum() == tsp.lengths(np.array(list(itertools.permutations(range(size))))).min()


def test_the_ten_cities_have_their_published_optimum():
    assert js.Tsp().optimum() == pytest.approx(2.690671, abs=5e-7)
    assert random_matrix(0, 19, True).optimum() is None


def test_a_missing_road_is_infinite_and_lengths_stay_integers():
    no = np.inf
    tsp = js.Tsp([[0, 1, no, 9], [1, 0, 2, 1], [no, 2, 0, 3], [9, 1, 3, 0]], origin="roads.csv")
    assert tsp.symmetric and repr(tsp) == "<Tsp: 4 cities, 1 missing road>"
    assert repr((tsp.length([0, 1, 2, 3]), tsp.optimum(), tsp.length([0, 1, 3, 2]))) == "(15, 15, inf)"
    run = js.hopfield_tank(tsp, seed=1)
    assert repr(run.best) == "15" and (run.values[run.valid] == 15).all()
    assert "Read from" in str(run) and run.to_dict()["problem"]["origin"] == "roads.csv"


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(1, 9), st.booleans())
def test_no_move_improves_a_polished_tour(seed, size, symmetric):
    tsp, rough = random_matrix(seed, size, symmetric), np.random.default_rng(seed).permutation(size)
    (tour,) = polish(tsp.distances, rough[None])
    assert sorted(tour) == list(range(size))
    neighbours = [rough]
    for turned in (np.roll(tour, k) for k in range(size)):
        neighbours += [np.r_[turned[:k][::-1], turned[k:]] for k in range(size) if symmetric]
        for length, at, way in itertools.product((1, 2, 3), range(1, size), (1, -1)):
            if length + at < size:
                neighbours.append(np.insert(turned[length:], at, turned[:length][::way]))
    assert tsp.lengths(tour) <= tsp.lengths(np.array(neighbours)).min()


def test_classic_energy_gradient_and_weights_agree_with_the_formulas():
    tsp, n = js.Tsp(), 10
    A, B, C, D, n_prime, d = 500, 400, 200, 300, 15, tsp.distances
    v = np.random.default_rng(1).random((n, n))
    literal, weights = C / 2 * (v.sum() - n_prime) ** 2, np.zeros((n, n, n, n))
    for x, i, y, j in np.ndindex(n, n, n, n):
        beside = (j == (i + 1) % n) + (j == (i - 1) % n)
        coupling = A * (x == y and i != j) + B * (i == j and x != y) + D * d[x, y] * beside
        literal += coupling / 2 * v[x, i] * v[y, j]
        weights[x, i, y, j] = -coupling - C
    w, bias = classic_weights(tsp, A=A, B=B, C=C, D=D)
    np.testing.assert_allclose(w, weights.reshape(100, 100))
    with jax.enable_x64(True):
        both = jax.value_and_grad(lambda v: classic.energy(d, A, B, C, D, n_prime, v)[0])
        value, gradient = jax.jit(both)(v[..., None])
    assert float(value) == pytest.approx(literal)
    np.testing.assert_allclose(np.ravel(gradient), -w @ v.ravel() - bias)


def test_annealed_gradient_is_that_of_its_formula_on_asymmetric_distances():
    tables = annealed.tables(random_matrix(1, 6, False))
    d, v = tables.even + tables.odd, np.random.default_rng(1).random((6, 6, 1), np.float32)
    network = annealed.Softassign(tables, None, None, None)

    def literal(v):  # at the end of a run, where c = 2 and γ = 0.3 + 0.14 n
        pairs = v * jax.numpy.einsum("xy,yir->xir", d, jax.numpy.roll(v, -1, 1) + v)
        return (pairs + 1.14 / 2 * v * (1 - v)).sum()

    ours = jax.jit(jax.value_and_grad(lambda v: network.energy(v)[0]))(v)
    for found, expected in zip(ours, jax.jit(jax.value_and_grad(literal))(v), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_classic_matches_an_independent_simulation(classic_run):
    """That had 4,000 runs. Margins are four standard errors of the difference, plus its rounding."""
    assert abs(classic_run.valid_share - 0.17) < 0.046
    stiff = js.hopfield_tank(replicas=1024, method="classic", A=1000, B=1000, seed=1)
    assert abs(stiff.valid_share - 0.97) < 0.029
    assert abs(stiff.mean / js.Tsp().optimum() - 1.49) < 0.03
    empty = js.hopfield_tank(method="classic", n_prime=10, seed=1)
    assert (empty.best, empty.solution, empty.failure_rate().estimate) == (None, None, 1)


def test_failures_are_split_and_repairs_are_kept_apart(classic_run):
    run, failures = classic_run, classic_run.failures()
    assert failures.settled_invalid + failures.moving_invalid == (~run.valid).sum()
    assert failures.too_long == (run.values[run.valid] > 2.6907).sum()
    assert sum(failures) == run.failure_rate().failures
    assert (run.tours[~run.valid] == -1).all() and np.isinf(run.values[~run.valid]).all()
    assert (np.sort(run.repaired.tours) == np.arange(10)).all()
    assert (run.repaired.tours[run.valid] == run.tours[run.valid]).all()
    assert (run.polished.values <= run.repaired.values + 1e-12).all()
    assert run.tsp.length(run.solution) == run.best


def test_a_diverged_replica_is_never_a_tour():
    run = js.hopfield_tank(steps=300, method="classic", step=10, repair=True, seed=1)
    assert run.failures().diverged == 256
    assert not run.valid.any() and not run.repaired.valid.any()


def test_classic_takes_any_unit_and_any_optax_optimiser():
    usual = js.hopfield_tank(method="classic", seed=1)
    scaled = js.hopfield_tank(js.Tsp(js.Tsp().coordinates * 2.0**40), method="classic", seed=1)
    assert (usual.tours == scaled.tours).all()
    own = js.hopfield_tank(method="classic", optimizer=optax.sgd(1e-5), seed=1)
    assert (own.tours == js.hopfield_tank(method="classic", step=1e-5, seed=1).tours).all(
        axis=1
    ).mean() > 0.95
    assert own.to_dict()["settings"]["optimizer"] == "optax"


def test_annealed_solves_the_ten_cities():
    run = js.hopfield_tank(seed=1)
    assert run.valid_share >= 0.99
    assert run.failure_rate().basis == "proven" and run.failure_rate().estimate <= 0.1


@pytest.mark.parametrize("spread", [0, 0.001, 0.03, 1])
def test_annealed_copes_with_clusters_and_repeated_cities(spread):
    rng = np.random.default_rng(1)
    tsp = js.Tsp(rng.random((4, 2))[np.arange(16) % 4] + spread * rng.normal(size=(16, 2)))
    run = js.hopfield_tank(tsp, 128, seed=1)
    assert run.valid_share >= 0.95 and run.best <= 1.01 * tsp.optimum()


def test_annealed_follows_one_way_streets_and_avoids_forbidden_edges():
    order = np.random.default_rng(1).permutation(16)
    d = np.random.default_rng(2).choice([20, 30, 10**9], (16, 16))
    d[order, np.roll(order, -1)] = 1
    assert js.hopfield_tank(js.Tsp(d), 128, seed=1).best == 16


@pytest.mark.parametrize(
    ("method", "size", "length"),
    [("annealed", 1, 0), ("annealed", 2, 6), ("classic", 1, 0), ("classic", 3, 12)],
)
def test_one_two_or_three_cities(method, size, length):
    run = js.hopfield_tank(js.Tsp([[0, 0], [3, 0], [3, 4]][:size]), 16, method=method, polish=True, seed=1)
    assert (run.best, run.solution, run.polished.best) == (length, list(range(size)), length)


def test_a_seed_decides_the_run_and_history_replays_it(classic_run):
    again = js.hopfield_tank(threads=1, **classic_run.settings)
    assert (again.tours == classic_run.tours).all()
    replica = int(np.flatnonzero(again.valid)[-1])
    history = again.history(replica)
    assert history.outputs[0] == pytest.approx(0.1, abs=0.02)
    assert again.tsp.lengths(history.outputs[-1].argmax(axis=0)) == pytest.approx(again.values[replica])
    assert history.energy[-1] < history.energy[0]


def test_a_time_limit_counts_no_unfinished_replica():
    run = js.hopfield_tank(time_limit=0, repair=True, polish=True)
    assert (run.replicas, run.stopped, run.best) == (0, "time limit", None)
    assert json.loads(json.dumps(run.to_dict(), allow_nan=False))["valid_share"] is None
    assert "0 of 256" in str(run)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: js.Tsp([[0, 0], [1, np.nan], [2, 2]]), "finite"),
        (lambda: js.Tsp([[0, 1, 2], [1, 0]]), "unequal length"),
        (lambda: js.Tsp(np.zeros((2001, 2))), "2,000 cities"),
        (lambda: js.Tsp([]), "from 1 to"),
        (lambda: js.Tsp(np.ones((5, 4))), "2 or 3 coordinates"),
        (lambda: js.Tsp(distances=-np.ones((4, 4))), "negative"),
        (lambda: js.Tsp(ids="aabcdefghi"), "several cities"),
        (lambda: js.Tsp("cities.csv"), "read_cities"),
        (lambda: js.Tsp().length([1, 2]), "each of the 10 ids"),
        (lambda: js.hopfield_tank(A=3), "belongs to the classic"),
        (lambda: js.hopfield_tank(method="classic", u0=0), "u0 must be above 0"),
        (lambda: js.hopfield_tank(random_matrix(1, 5, False), method="classic"), "symmetric"),
        (lambda: js.hopfield_tank(np.zeros((4, 2))), "expected a Tsp"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_command_prints_the_files_ids_and_draws(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.csv").write_text("city,x,y\n$\\bad$,0,0\nb,3,4\nc\x1b,3,0\nd,0,4\n")
    with pytest.raises(SystemExit, match="0"):
        main(["tsp", "c.csv", "--replicas", "8", "--json", "--plot", "a.png", "--plot-settling", "b.png"])
    facts = json.loads(capsys.readouterr().out)
    assert (facts["best"], facts["valid_share"], facts["replicas"]) == (14, 1, 8)
    assert facts["solution"] == ["$\\bad$", "c\x1b", "b", "d"]
    assert facts["failure_rate"]["basis"] == "proven" and facts["polished"] is None
    assert Image.open("a.png").width and Image.open("b.png").width
    run = js.hopfield_tank(js.Tsp(js.read_cities("c.csv").distances, ids="ab\x1bd"), 8, seed=1)
    run.animate("c.gif", frames=4)
    assert Image.open("c.gif").n_frames > 1 and "\x1b" not in str(run)
