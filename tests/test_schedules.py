"""Explicit schedules, and the automatic one."""

import networkx as nx
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js
from jaxspin.model.schedule import Timeline


def test_explicit_schedules_include_both_ends():
    np.testing.assert_allclose(js.Schedule.geometric(1e300, 1e-300).temperatures(3), [1e300, 1, 1e-300])
    assert js.Schedule.linear(3, 0).temperatures(4).tolist() == [3, 2, 1, 0]
    assert js.Schedule.constant(2).temperatures(2).tolist() == [2, 2]
    assert js.Schedule.stepwise(8, 0.5, 6).temperatures(5, size=3).tolist() == [8, 8, 4, 4, 2]


@given(st.integers(1, 30), st.integers(1, 9), st.integers(0, 50), st.integers(1, 50))
def test_any_leg_of_a_stepwise_schedule(hold, sweep, start, length):
    course = Timeline(js.Schedule.stepwise(5, 0.5, hold), 100, sweep)
    expected = [5 * 0.5 ** (update // hold) for update in range(start, start + length)]
    assert np.repeat(*course.phases(start, start + length, 1)).tolist() == expected


@pytest.mark.parametrize(
    "build",
    [
        lambda: js.Schedule.geometric(1, 0),
        lambda: js.Schedule.linear(1, -1),
        lambda: js.Schedule.constant(float("inf")),
        lambda: js.Schedule.stepwise(1, -0.5, 1),
        lambda: js.Schedule.stepwise(1, 0.5, 0),
    ],
)
def test_bad_schedules_are_refused(build):
    with pytest.raises(ValueError, match=r"temperature|factor|hold"):
        build()


def automatic(problem):
    return js.anneal(problem, 1).schedule.temperatures(50)


@pytest.mark.parametrize("kind", ["whole", "real"])
@pytest.mark.parametrize("scale", [1e-300, 0.003, 7, 1e300])
def test_automatic_schedule_follows_the_scale(kind, scale):
    weights, bias = truth.random_network(60, 1, kind, 0.15)
    scaled = automatic(js.Network(weights * scale, bias * scale))
    np.testing.assert_allclose(scaled / scale, automatic(js.Network(weights, bias)), rtol=1e-6)


@pytest.mark.parametrize("kind", ["whole", "real"])
def test_automatic_schedule_is_the_same_in_spin_and_binary_form(kind):
    couplings, fields = truth.random_network(60, 2, kind, 0.15)
    qubo = 4 * couplings + np.diag(2 * fields - 4 * couplings.sum(axis=1))
    np.testing.assert_allclose(automatic(js.Qubo(qubo)), automatic(js.Ising(fields, couplings)), rtol=1e-6)


@pytest.mark.parametrize("kind", ["whole", "real"])
@pytest.mark.parametrize("size", [10, 200])
def test_automatic_schedule_ignores_one_tiny_coupling(kind, size):
    weights, bias = truth.random_network(size, 3, kind, 6 / size)
    weights, bias = np.pad(weights.astype(float), (0, 1)), np.pad(bias, (0, 1))
    expected = automatic(js.Network(weights, bias))
    weights[0, -1] = weights[-1, 0] = 1e-12
    np.testing.assert_allclose(automatic(js.Network(weights, bias)), expected, rtol=0.01)


@pytest.mark.parametrize("order", ["sequential", "random", "colored"])
def test_default_runs_end_in_local_minima(backend, order):
    weights, bias = truth.random_network(80, 4, "real", 0.1)
    states = js.anneal(js.Network(weights, bias), 100, 3, order=order, seed=1, backend=backend).states
    assert (states * (states @ weights + bias) >= 0).all()


def test_an_explicit_schedule_has_no_descent():
    states = js.anneal(js.Ising(np.ones(100)), 100, schedule=[1e9], seed=1).states
    truth.assert_share((states > 0).sum(), states.size, 0.5)


def test_defaults_order_a_ring():
    result = js.anneal(js.Network(nx.cycle_graph(1000)), 256, seed=1)
    assert result.rule == "glauber"
    assert result.mean < -950


def test_defaults_order_a_chain_inside_a_spin_glass():
    glass = -nx.to_scipy_sparse_array(nx.random_regular_graph(6, 6000, seed=1))
    weights = sparse.block_diag([nx.to_scipy_sparse_array(nx.path_graph(1001)), glass], "lil")
    weights[0, 2000] = weights[2000, 0] = weights[1000, 3000] = weights[3000, 1000] = 1
    chain = js.anneal(js.Network(weights), 128, seed=1).states[:, :1001].astype(int)
    assert (chain[:, 1:] * chain[:, :-1]).sum(axis=1).mean() > 950


def test_pilot_finds_metropolis_better_on_a_spin_glass():
    assert js.anneal(js.MaxCut(nx.random_regular_graph(6, 1000, seed=1)), 1).rule == "metropolis"


def test_costs_far_below_a_penalty_are_annealed_too():
    """The heaviest independent set of a path, whose optimum dynamic programming gives."""
    gains = np.random.default_rng(5).integers(1, 10, 60)
    taken = skipped = 0
    for gain in gains:
        taken, skipped = skipped + gain, max(taken, skipped)
    result = js.anneal(js.Qubo(np.diag(-gains) + 10**9 * np.eye(60, k=1)), 256, seed=1)
    assert result.best == -max(taken, skipped)


def test_the_closing_descent_also_spreads_against_the_visiting_order():
    """Each spin follows its right neighbour, so forward sweeps alone would need one for every spin."""
    chain = js.Network(sparse.diags_array([np.arange(1.0, 5000)] * 2, offsets=[1, -1]))
    assert js.anneal(chain, 64, 10, seed=1).values.tolist() == [-4999 * 5000 // 2] * 64


@pytest.mark.parametrize("kind", ["clamped", "faint fields", "strong fields"])
def test_spins_that_need_no_annealing_do_not_take_the_sweeps(kind):
    weights, _ = truth.random_network(100, 6, "whole", 0.06)
    others = truth.random_network(900, 7, "whole", 0.01)[0] * (1000 if kind == "clamped" else 0)
    bias = np.pad(np.random.default_rng(8).normal(size=900), (100, 0)) * (100 if "strong" in kind else 0.001)
    clamp = dict.fromkeys(range(100, 1000), 1) if kind == "clamped" else None
    result = js.anneal(js.Network(sparse.block_diag([weights, others]), bias), 1, clamp=clamp)
    np.testing.assert_allclose(
        result.schedule.temperatures(50)[5:40], automatic(js.Network(weights))[5:40], rtol=0.25
    )


@given(st.lists(st.integers(0, 9), min_size=1, max_size=9), st.integers(1, 9))
def test_every_update_falls_in_the_band_of_its_temperature(temperatures, cold):
    course = Timeline(js.Schedule.through(temperatures), 3 * len(temperatures), 3)
    bands = [band for start, stop, band in course.spans(np.array([cold, 2])) for _ in range(start, stop)]
    assert bands == [(t < cold) + (t < 2) for t in temperatures for _ in range(3)]
