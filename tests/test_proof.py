"""The search through every state finds the optimum that Python's integers find, on any scales."""

from fractions import Fraction

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from test_exactness import PAIRS, REAL, SIZE, STATES, WHOLE, built

import jaxspin as js
from jaxspin.model.enumeration import Costs
from jaxspin.problems import proof

KINDS = ["qubo", "ising", "cut", "partition", "low rank"]


@given(st.sampled_from(KINDS), st.sampled_from([WHOLE, REAL]), st.data())
def test_the_cheapest_state_and_the_cost_of_each_flip_agree_with_fractions(kind, numbers, data):
    linear, pairs = (data.draw(st.lists(numbers, min_size=n, max_size=n)) for n in (SIZE, len(PAIRS)))
    problem, terms = built(kind, linear, pairs)
    exact = [sum(row) ** (2 if kind == "partition" else 1) for row in terms]
    costs = Costs.of(problem.objective, STATES[0].astype(np.int8), np.arange(SIZE), problem.maximize)
    assert costs.cheapest(0, 2**SIZE) == exact.index(min(exact))
    if kind != "partition":
        for spin, row in enumerate(costs.flip_costs()):
            rises = [float(exact[k + 2**spin] - exact[k]) for k in range(2**SIZE) if not k >> spin & 1]
            assert row.tolist() == pytest.approx(rises, rel=1e-15, abs=0)


def whole_costs(matrix):
    """x'Qx of every state, in Python integers, for an upper triangle of floats."""
    scale = max(Fraction(entry).denominator for entry in matrix.flat)
    costs = np.zeros(1, object)
    for spin, column in enumerate(matrix.T):
        fields = np.array([int(Fraction(column[spin]) * scale)], object)
        for entry in column[:spin]:
            fields = np.concatenate([fields, fields + int(Fraction(entry) * scale)])
        costs = np.concatenate([costs, costs + fields])
    return costs


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scales", ["forty decades", "all floats", "penalties", "ties"])
def test_sixteen_spins_are_proven_on_wildly_unequal_scales(scales, seed, monkeypatch):
    monkeypatch.setattr(proof, "_SEARCHED_AT_ONCE", 2**14)
    rng = np.random.default_rng(seed)
    shape = 16, 16
    matrix = {
        "forty decades": rng.normal(size=shape) * 10.0 ** rng.integers(-20, 20, shape),
        "all floats": rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape),
        "penalties": np.where(rng.random(shape) < 0.1, 1e40, rng.normal(size=shape) * 1e-3),
        "ties": rng.choice([-1e30, 0, 0, 1e30], shape) + np.diag(rng.choice([-1, 0, 1], 16)),
    }[scales]
    matrix = np.triu(matrix)
    costs = whole_costs(matrix)
    assert truth.state_numbers(js.Qubo(matrix).optimal_state[None]) == costs.argmin()
    assert truth.state_numbers(js.Qubo(matrix, maximize=True).optimal_state[None]) == costs.argmax()


@pytest.mark.parametrize("weights", [None, np.arange(1, 18)])
def test_only_valid_states_can_be_the_optimum(weights):
    graph = js.generators.erdos_renyi(17, 0.6)
    problem = js.Bisection(graph, weights=weights, slack=None if weights is None else 3)
    states = truth.all_states(17)
    cuts = (graph.edges.sum() - (states * (states @ graph.edges.toarray())).sum(axis=1)) // 2
    even = abs(states.sum(axis=1)) <= 1 if weights is None else abs(states @ weights) <= 3
    assert problem.optimum() == cuts[even].min() > cuts.min()
    assert even[truth.state_numbers(problem.optimal_state[None])]


def test_a_proof_on_request_finds_the_planted_state_and_serves_earlier_results():
    planted = js.generators.wishart(29, ratio=0.3)
    problem = js.Problem(planted.network)
    result = js.anneal(problem, 8, 0, seed=0)
    assert problem.optimum() is None and result.failure_rate().basis == "best-found"
    assert problem.prove(threads=2) == planted.optimum()
    assert abs(problem.optimal_state @ planted.optimal_state) == 29
    assert result.failure_rate().basis == "proven" and result.failure_rate().failures == 8


def test_a_saved_result_keeps_a_proof_that_would_be_slow_to_repeat(tmp_path):
    problem = js.generators.wishart(50)
    js.anneal(problem, 8, 0, seed=0).save(tmp_path / "run.npz")
    rate = js.load(tmp_path / "run.npz").failure_rate()
    assert (rate.basis, rate.target) == ("proven", problem.optimum())


def test_a_proof_is_refused_past_its_limit_unless_the_optimum_is_known():
    with pytest.raises(ValueError, match="36 spins, but not of 37"):
        js.generators.sherrington_kirkpatrick(37).prove()
    assert js.Partition(range(100)).prove() == 0
