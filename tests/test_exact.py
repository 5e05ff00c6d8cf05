"""`exact` agrees with chains that are built from the textbook's formulas, and with `anneal`."""

import json
import pickle
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import jaxspin as js

RULES = ["metropolis", "glauber", "hopfield"]


@given(
    size=st.integers(1, 7),
    seed=st.integers(0, 1000),
    weights=st.sampled_from(["whole", "real"]),
    rule=st.sampled_from(RULES),
    order=st.sampled_from(["sequential", "random"]),
    updates=st.integers(0, 30),
    hold=st.integers(1, 9),
)
def test_every_rule_and_order_follows_the_textbook(size, seed, weights, rule, order, updates, hold):
    couplings, bias = truth.random_network(size, seed, weights)
    energy = truth.energies(couplings, bias, truth.all_states(size))
    temperatures = 3 * 0.6 ** (np.arange(updates) // hold)
    schedule = js.Schedule.stepwise(3, 0.6, hold)
    chain = js.exact(js.Network(couplings, bias), updates=updates, rule=rule, order=order, schedule=schedule)

    def after(count):
        return truth.propagate(energy, rule, temperatures[:count], range(size), order == "random")

    optimal = energy < energy.min() + 1e-9
    assert (chain.states == truth.all_states(size)).all()
    assert chain.probabilities == pytest.approx(after(updates), abs=1e-13)
    assert chain.failure_rate() == pytest.approx(after(updates)[~optimal].sum(), abs=1e-13)
    assert chain.mean == pytest.approx(after(updates) @ energy, abs=1e-12)
    assert chain.table.success[updates // 2] == pytest.approx(after(updates // 2)[optimal].sum(), abs=1e-13)


def test_clamps_and_initial_states_on_a_maximised_qubo():
    matrix = np.random.default_rng(1).integers(-4, 5, (8, 8))
    bits = (truth.all_states(8) + 1) // 2
    values = np.einsum("ri,ij,rj->r", bits, matrix, bits)
    allowed = (bits[:, 2] == 1) & (bits[:, 5] == 0)
    start = np.bincount([4, 4, 7], minlength=256) / 3
    sites = [0, 1, 3, 4, 6, 7]
    expected = truth.propagate(-values, "glauber", np.repeat([4, 2], 6), sites, start=start)
    chain = js.exact(js.Qubo(matrix, True), schedule=[4, 2], initial=bits[[4, 4, 7]], clamp={2: 1, 5: 0})
    assert (chain.states == bits[allowed]).all()
    assert chain.probabilities == pytest.approx(expected[allowed], abs=1e-14)
    assert chain.optimum == chain.distribution().value[0] == values[allowed].max()
    assert chain.failure_rate(5) == pytest.approx(expected[values < 5].sum())


def decimal_chain(energy, rule, temperatures, size):
    """The sequential chain in 400 digits, from exact energies."""
    chances = [Decimal(1) / len(energy)] * len(energy)
    for update, temperature in enumerate(temperatures):
        moved = [Decimal(0)] * len(energy)
        for state, chance in enumerate(chances):
            partner = state ^ 1 << update % size
            ratio = (energy[partner] - energy[state]) / Fraction(temperature)
            weight = (
                Decimal(-max(min(ratio, 900), -900).numerator) / max(min(ratio, 900), -900).denominator
            ).exp()
            flip = weight / (1 + weight) if rule == "glauber" else min(weight, 1)
            moved[partner] += chance * flip
            moved[state] += chance * (1 - flip)
        chances = moved
    return np.array(chances, float)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("penalty", [0.0, 1e40])
def test_tiny_probabilities_keep_their_digits_beneath_any_penalty(rule, penalty):
    matrix = np.diag([-np.pi, np.e, -1e-7]) + np.diag([penalty, -0.37], 1)
    bits = (truth.all_states(3) + 1) // 2
    energy = [sum(Fraction(matrix[i, j]) for i, j in np.argwhere(np.outer(x, x))) for x in bits]
    temperatures = [1, 0.1, 0.01]
    with localcontext(prec=400):
        expected = decimal_chain(energy, rule, np.repeat(temperatures, 3), 3)
    chain = js.exact(js.Qubo(matrix), rule=rule, schedule=temperatures)
    assert 0 < expected[expected > 1e-280].min() < 1e-100
    assert chain.probabilities == pytest.approx(expected, rel=1e-10, abs=1e-290)


def test_a_tiny_failure_rate_is_not_lost_in_one_minus_the_success():
    chain = js.exact(js.Ising(np.ones(10)), schedule=[0.005], rule="glauber")
    assert chain.failure_rate() == pytest.approx(10 * np.exp(-400), rel=1e-10, abs=0)
    assert chain.table.failure.iloc[-1] == pytest.approx(chain.failure_rate(), rel=1e-10, abs=0)


@pytest.mark.parametrize("scale", [0.1, 1e-200, 1e9 / 7])
def test_descent_keeps_the_ties_of_scaled_whole_numbers(scale):
    weights, bias = truth.random_network(7, 1)
    weights = weights * (1 + np.add.outer(range(7), range(7)) % 3)
    whole, scaled = (js.exact(js.Network(weights * s, bias * s), 3, rule="hopfield") for s in (1, scale))
    assert scaled.probabilities == pytest.approx(whole.probabilities, abs=1e-15)
    assert scaled.failure_rate() == pytest.approx(whole.failure_rate())


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        (js.generators.sherrington_kirkpatrick(13), {"sweeps": 4}),
        (js.Partition(range(1, 11)), {"sweeps": 3}),
        (js.Bisection(js.generators.erdos_renyi(9)), {"sweeps": 2}),
        (js.MaxCut(js.generators.erdos_renyi(9)), {"schedule": [2, 1], "order": "colored", "clamp": {3: 1}}),
    ],
    ids=["automatic", "low rank", "firmer closing penalty", "colored"],
)
def test_anneal_samples_the_exact_distribution(problem, settings):
    chain = js.exact(problem, **settings)
    result = js.anneal(problem, 20_000, seed=1, threads=1, **chain.settings)
    chances = np.zeros(2**problem.size)
    chances[truth.state_numbers(chain.states)] = chain.probabilities
    truth.assert_distributed_as(result.states, chances)
    assert js.compare(result, chain).p_value > truth.SIGNIFICANCE


def test_invalid_states_fail_and_the_report_says_so(tmp_path):
    chain = js.exact(js.Bisection({(0, 1): 1, (1, 2): 5, (2, 3): 1}), sweeps=0)
    assert chain.failure_rate() == 14 / 16 and chain.optimum == 2
    assert "0.875 exactly" in str(chain) and "0.625, counted as failure" in str(chain)
    facts = json.loads(json.dumps(chain.to_dict(), allow_nan=False))
    assert facts["distribution"] == {"value": [2, 5, 7], "probability": [0.125] * 3, "states": [2] * 3}
    assert pickle.loads(pickle.dumps(chain.failure_rate())).basis == "proven"
    assert len(chain.plot(tmp_path / "chain.pdf").axes) == 2


def test_a_long_run_has_a_short_table_that_ends_with_the_descent():
    table = js.exact(js.Partition([4, 5, 6, 7, 8]), 2500).table
    assert (
        len(table) <= 1002 and table.sweeps.tolist()[-2:] == [2500, 2500] and table.temperature.iloc[-1] == 0
    )


def test_a_stopped_chain_claims_no_rate():
    chain = js.exact(js.Partition(range(12)), 10**8, schedule=js.Schedule.constant(9), time_limit=0.05)
    assert chain.stopped == "time limit" and np.isnan(chain.failure_rate()) and "Stopped early" in str(chain)
    assert json.loads(json.dumps(chain.to_dict(), allow_nan=False))["failure_rate"]["estimate"] is None


def test_the_limit_counts_only_free_spins():
    problem = js.Partition(range(1, 24))
    with pytest.raises(ValueError, match="at most 22 free spins, not 23"):
        js.exact(problem)
    for free in 0, 3:
        assert len(js.exact(problem, 2, clamp=dict.fromkeys(range(free, 23), 1)).states) == 2**free
    with pytest.raises(ValueError, match="same values in all initial states"):
        js.exact(problem, initial=np.outer([1, -1], np.ones(23)), clamp=range(20))
