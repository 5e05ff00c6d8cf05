"""Problems that run side by side each follow their own Markov chain, independently of the others."""

import json

import numpy as np
import pytest
import truth
from scipy import stats

import jaxspin as js
from jaxspin._base.stats import median
from jaxspin.studies import many as module
from jaxspin.studies.families import families

glass = js.generators.sherrington_kirkpatrick


def relabelled(weights, bias, count):
    """Networks that are alike, but have different states of least energy."""
    orders = [np.random.default_rng(seed).permutation(len(bias)) for seed in range(count)]
    return [(weights[np.ix_(order, order)], bias[order]) for order in orders]


@pytest.mark.parametrize(
    ("weights", "rule", "order", "members"),
    [
        ("whole", "glauber", "sequential", 3),
        ("real", "metropolis", "sequential", 3),
        ("whole", "hopfield", "sequential", 3),
        ("real", "hopfield", "sequential", 1),
        ("real", "glauber", "random", 1),
    ],
)
def test_each_problem_follows_its_own_chain(weights, rule, order, members):
    networks = relabelled(*truth.random_network(6, 2, weights), 3)
    problems = [js.Network(*network) for network in networks]
    many = js.anneal_many(problems, 8000, rule=rule, order=order, schedule=[3, 1.5], seed=1, threads=1)
    assert many.shares[0].members == members
    for network, problem in zip(networks, problems, strict=True):
        energy = truth.energies(*network, truth.all_states(6))
        chances = truth.propagate(energy, rule, np.repeat([3, 1.5], 6), range(6), order == "random")
        truth.assert_distributed_as(many[problem].states, chances)
        assert many[problem].values == pytest.approx(energy[truth.state_numbers(many[problem].states)])


@pytest.mark.parametrize("couplings", ["gaussian", "bimodal"])
def test_copies_of_one_problem_fail_independently(couplings, monkeypatch):
    monkeypatch.setattr(module, "most_side_by_side", lambda problem: 10)
    problem = glass(12, couplings=couplings)
    settings = {"schedule": js.Schedule.geometric(1, 0.2), "sweeps": 5}
    failures = js.anneal_many([problem] * 100, 256, seed=1, **settings).table.failure_rate * 256
    rate = js.exact(problem, **settings).failure_rate()
    spread = ((failures - 256 * rate) ** 2).sum() / (256 * rate * (1 - rate))
    assert truth.SIGNIFICANCE < stats.chi2.cdf(spread, 100) < 1 - truth.SIGNIFICANCE


def test_a_shared_automatic_schedule_ends_in_local_minima_and_fails_no_more_often():
    problems = [glass(14, seed) for seed in range(24)]
    many = js.anneal_many(problems, 128, 20, seed=1, threads=1)
    assert len({result.schedule for result in many}) <= 2
    for result in many:
        assert (result.states * (result.states @ result.problem.network.weights) >= 0).all()
    alone = [js.anneal(each, 128, 20, seed=1, threads=1).failure_rate().estimate for each in problems]
    assert stats.ttest_rel(many.table.failure_rate, alone, alternative="greater").pvalue > truth.SIGNIFICANCE


def test_unlike_problems_share_nothing():
    weights = glass(10).network.weights
    penalised = -weights + np.diag([1e30] * 9, 1)
    problems = [
        *(js.Problem(js.Network(weights * scale)) for scale in (1, 1.1, 1e-9, 1e150)),
        js.Problem(js.Network(abs(weights))),
        js.Problem(js.Network(weights, 5.5)),
        *(js.Qubo(penalised) for _ in range(2)),
        *(js.Partition(range(step, 11 * step, step)) for step in (1, 5)),
        js.Bisection(js.generators.random_regular(10)),
        js.Ising([1, -1]),
    ]
    assert families(problems) == [[0, 1], *([position] for position in range(2, 12))]
    many = js.anneal_many(problems, 64, 30, seed=1, threads=1)
    assert many.table.best.tolist() == [problem.optimum() for problem in problems]
    assert (js.anneal(problems[-2], **many[-2].settings).states == many[-2].states).all()


def test_the_seed_decides_the_results_whatever_the_threads(monkeypatch):
    monkeypatch.setattr(module, "most_side_by_side", lambda problem: 2)
    problems = [glass(10, seed) for seed in range(17)]
    one = js.anneal_many(problems, 64, 3, threads=1)
    two = js.anneal_many(iter(problems), threads=2, **one.settings)
    assert all((a.states == b.states).all() for a, b in zip(one, two, strict=True))


def test_names_targets_and_proofs_reach_the_table_and_the_report(tmp_path):
    problems = {"proven": glass(26), "given": glass(26, 1), "open": glass(26, 2)}
    first = js.anneal_many(problems, 64, 20, targets={"given": -100}, seed=1)
    assert first.table.basis.tolist() == ["best-found", "given", "best-found"]
    assert "only lower bounds" in str(first) and "in 1 problem: given" in str(first)
    many = js.anneal_many(problems, 64, 20, targets=[None, -100, 0], prove=True, seed=1)
    assert many.table.basis.tolist() == ["proven", "given", "given"]
    assert many.table.failure_rate.tolist() == [many["proven"].failure_rate().estimate, 1, 0]
    assert many[0] is many["proven"] is many[problems["proven"]] is many[-3]
    with pytest.raises(TypeError, match="one at a time"):
        many[:2]
    rows = json.loads(json.dumps(many.to_dict(), allow_nan=False))["table"]
    assert [row["problem"] for row in rows] == list(problems) and rows[1]["time_to_solution"] is None
    assert len(many.plot(tmp_path / "many.svg").axes) == 2


def test_an_early_stop_keeps_the_problems_that_are_done(monkeypatch):
    execute = module.execute

    def then_stop(problem, settings, call, cooling):
        result = execute(problem, settings, call, cooling)
        call.control._whole.interrupt()
        return result

    monkeypatch.setattr(module, "execute", then_stop)
    with pytest.warns(UserWarning, match="1 of 2 problems are done"):
        many = js.anneal_many([glass(8), glass(9)], 64, 3)
    assert many.table["size"].tolist() == [8] and "Stopped early" in str(many)
    with pytest.raises(LookupError, match="interrupt came first"):
        many[1]
    nothing = js.anneal_many([glass(8), glass(8, 1)], time_limit=0)
    assert not len(nothing) and nothing.to_dict()["table"] == [] and "0 of 2" in str(nothing)


@pytest.mark.parametrize(
    ("problems", "settings", "message"),
    [
        ([], {}, "no problems"),
        (glass(8), {}, "a list or a dict of problems"),
        ([glass(8), js.generators.random_regular(8)], {}, "problem 1: expected a problem, not Graph"),
        ([glass(8)], {"targets": [1, 2]}, "1 problem, but 2 targets"),
        ([glass(8)], {"targets": {"x": 2}}, "targets names 'x'"),
        ([glass(37)], {"prove": True}, "give it a target"),
    ],
)
def test_bad_input_is_named(problems, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.anneal_many(problems, **settings)


@pytest.mark.parametrize("count", [1, 5, 6, 17, 100])
def test_the_interval_of_a_median_is_the_narrowest_that_covers(count):
    centre, low, _ = median(np.arange(count, dtype=float))
    below = int(max(low, -1))  # it misses if no more values than this lie below the true median
    assert centre == (count - 1) / 2
    assert stats.binom.cdf(below, count, 0.5) <= 0.025 < stats.binom.cdf(below + 1, count, 0.5)


def test_constrained_problems_are_listed_compared_and_run_to_a_precision():
    impossible = js.Constrained().require(["a", "b"], ">=", 3)
    many = js.anneal_many([js.generators.xorsat(12), impossible, glass(8)], 32, 5, seed=1, threads=1)
    rows = json.loads(json.dumps(many.to_dict(), allow_nan=False))["table"]
    assert (rows[0]["target"], rows[1]["best"], rows[1]["solution"]) == (-12, None, None)
    assert "in 1 problem: 1" in str(many)
    guess = js.anneal(many[0].problem, sweeps=0, rule="hopfield", precision=0.1, seed=2, threads=1)
    comparison = js.compare(guess, many[0])
    assert comparison.a.failures == (guess.values > -12).sum() and "12 variables" in str(comparison)
    with pytest.raises(ValueError, match="neither run found a feasible state"):
        js.compare(many[1], many[1])
    with pytest.raises(TypeError, match="a Polynomial has other moves"):
        js.exact(many[0].problem)
