"""Intervals cover and tests keep their level. Coverage is summed over every outcome, not sampled."""

import json
from dataclasses import replace

import numpy as np
import pytest
import truth
from scipy import stats

import jaxspin as js
from jaxspin.annealing import precision
from jaxspin.studies import two_rates
from jaxspin.studies.two_rates import Rate

RATES = np.array([0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 0.999, 1])
PROBLEM = js.Partition(range(1, 17))


def run(seed, sweeps=5, replicas=2000, problem=PROBLEM, **settings):
    return js.anneal(problem, replicas, sweeps, seed=seed, threads=1, **settings)


def test_independent_intervals_cover_at_every_pair_of_rates():
    trials = 12, 7
    firsts, seconds = ([Rate.counted(count, n) for count in range(n + 1)] for n in trials)
    differences = np.array([[two_rates.difference(a, b) for b in seconds] for a in firsts])
    ratios = np.array([[two_rates.repeats_ratio(a, b, True) for b in seconds] for a in firsts])
    for p in RATES:
        for q in RATES:
            chances = np.outer(stats.binom.pmf(range(13), 12, p), stats.binom.pmf(range(8), 7, q))
            assert chances[(differences[..., 1] <= p - q) & (p - q <= differences[..., 2])].sum() >= 0.95
            if max(p, q) < 1:
                ratio = np.log(max(q, 0.01)) / np.log(max(p, 0.01))
                assert chances[(ratios[..., 1] <= ratio) & (ratio <= ratios[..., 2])].sum() >= 0.95
    for a, b in np.ndindex(13, 8):
        p_value = two_rates.fisher_test(a, 12, b, 7)
        table = [[a, 12 - a], [b, 7 - b]]
        tails = [stats.fisher_exact(table, side).pvalue for side in ("less", "greater")]
        assert p_value == pytest.approx(min(1, 2 * min(tails)))
        assert (p_value < 0.05) == (differences[a, b, 1] > 0 or differences[a, b, 2] < 0)


def test_paired_intervals_cover_at_every_pair_of_rates():
    outcomes = np.array([(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)])
    _, low, high = np.transpose([two_rates.paired_difference(a, b, 12) for a, b, _ in outcomes])
    for p in RATES:
        for q in RATES[p + RATES <= 1]:
            chances = stats.multinomial.pmf(outcomes, 12, [p, q, max(0, 1 - p - q)])
            assert chances[(low <= p - q) & (p - q <= high)].sum() >= 0.95


def test_large_samples_get_the_normal_interval_and_no_wider():
    estimate, low, high = two_rates.difference(Rate.counted(300_000, 10**6), Rate.counted(20_000, 10**5))
    margin = 1.95996 * np.sqrt(0.3 * 0.7 / 10**6 + 0.2 * 0.8 / 10**5)
    assert (estimate - low, high - estimate) == pytest.approx((margin, margin), rel=0.01)


def test_runs_of_one_seed_are_paired_and_their_interval_covers_the_exact_difference():
    settings = [{"schedule": js.Schedule.constant(temperature)} for temperature in (4, 6)]
    true = js.compare(*(js.exact(PROBLEM, 5, **each) for each in settings)).difference.estimate
    paired = [js.compare(*(run(seed, replicas=500, **each) for each in settings)) for seed in range(40)]
    covered = sum(each.difference.low <= true <= each.difference.high for each in paired)
    assert stats.binom.cdf(covered, 40, 0.95) > truth.SIGNIFICANCE
    apart = js.compare(run(1, replicas=500, **settings[0]), run(2, replicas=500, **settings[1]))
    assert apart.pairs is None and paired[0].pairs == 500 and "share a seed" in str(paired[0])
    assert np.ptp(paired[0].difference) < np.ptp(apart.difference)


def test_a_run_does_not_differ_from_its_own_repeat():
    comparison = js.compare(run(3), run(3, replicas=1000))
    assert (comparison.pairs, comparison.p_value, comparison.better) == (1000, 1, None)
    assert comparison.difference == pytest.approx((0, -0.00368, 0.00368), abs=1e-5)


def test_the_report_names_the_better_and_the_faster(tmp_path):
    a = replace(run(1, sweeps=0), timings={"run": 1.0})
    b = replace(run(2, sweeps=50), timings={"run": 1000.0})
    comparison = js.compare(a, b, names=("$guess$", "patient\x1b"))
    assert comparison.difference.estimate == a.failure_rate().estimate - b.failure_rate().estimate
    assert comparison.time_ratio.estimate == pytest.approx(a.time_to_solution()[0] / b.time_to_solution()[0])
    assert "patient\\x1b fails less often; $guess$ reaches the target sooner" in str(comparison)
    assert comparison.table.failures.tolist() == [a.failure_rate().failures, b.failure_rate().failures]
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["faster"] == "$guess$"
    assert len(comparison.plot(tmp_path / "both.png").axes) == 3
    repeats = [np.log(0.01) / np.log(each.failure_rate().estimate) for each in (run(3), b)]
    assert js.compare(run(3), b).update_ratio.estimate == pytest.approx(5 * repeats[0] / (50 * repeats[1]))
    assert js.compare(b, replace(b, timings={"run": 1200.0})).faster is None  # the clock may do as much
    hopeless = js.compare(a, b, target=-1)
    assert hopeless.faster is None and "neither reached the target" in str(hopeless)
    assert json.loads(json.dumps(hopeless.to_dict(), allow_nan=False))["time_ratio"]["estimate"] is None


def test_without_a_proof_both_runs_face_the_better_of_their_bests():
    glass = js.generators.sherrington_kirkpatrick(40)
    poor, good = (run(sweeps, sweeps, 64, glass) for sweeps in (0, 50))
    comparison = js.compare(poor, good)
    assert comparison.goal[:2] == (good.best, "best-found") and comparison.a.failures == 64
    assert comparison.time_ratio.estimate == np.inf and "not proven" in str(comparison)


def test_only_fair_runs_of_one_problem_are_compared():
    graph = js.generators.random_regular(12)
    mild, firm = (run(1, problem=js.Bisection(graph, penalty)) for penalty in (0.5, 5))
    assert "penalty 0.5" in str(js.compare(mild, firm))
    for other, message in [
        (run(1, problem=js.Partition(range(2, 18))), "different problems"),
        (run(1, clamp={0: 1}), "clamp different spins"),
        (replace(run(1), method="annealing"), "comes from a search"),
        (run(1, time_limit=0), "stopped before"),
    ]:
        with pytest.raises(ValueError, match=message):
            js.compare(run(2), other)
    with pytest.raises(ValueError, match="different problems"):
        js.compare(mild, run(1, problem=js.Bisection(graph, 0.5, slack=4)))
    with pytest.raises(TypeError, match="result of anneal or exact"):
        js.compare(run(2), 0.3)


@pytest.mark.parametrize("wanted", [0.02, 0.01])
def test_an_interval_of_a_given_precision_still_covers(wanted):
    """Every repeat of the run counts as a miss, so this is a lower bound."""
    sample = precision.first_sample(wanted)
    sizes = np.array([precision.replicas_after(count, sample, wanted) for count in range(sample // 2 + 1)])
    sizes = sizes[np.minimum(np.arange(sample + 1), np.arange(sample, -1, -1))]
    for rate in RATES:
        covered = 0
        for size, chance in zip(sizes, stats.binom.pmf(range(sample + 1), sample, rate), strict=True):
            if chance > 1e-7:
                least, most = stats.binom.ppf(0.025, size, rate), stats.binom.isf(0.025, size, rate)
                covering = stats.binom.cdf(most, size, rate) - stats.binom.cdf(least - 1, size, rate)
                narrow = all(precision.half_width(int(k), size) <= wanted for k in (least, most))
                covered += chance * covering * narrow
        assert covered >= 0.95


@pytest.mark.parametrize("target", [None, 1000, -1])
def test_a_run_to_a_precision_is_an_ordinary_run_of_few_enough_replicas(target):
    result = run(1, replicas=None, precision=0.004, target=target)
    rate = result.failure_rate(target)
    assert (rate.high - rate.low) / 2 <= 0.004
    assert result.replicas <= 1.3 * 1.96**2 * rate.estimate * (1 - rate.estimate) / 0.004**2 + 12 / 0.004
    truth.assert_share(rate.failures, rate.replicas, js.exact(PROBLEM, 5).failure_rate(target))
    assert (js.anneal(PROBLEM, **result.settings).states == result.states).all()


def test_a_misleading_first_sample_costs_a_repeat_and_not_the_precision(monkeypatch):
    honest = precision.replicas_after
    monkeypatch.setattr(
        precision, "replicas_after", lambda k, n, wanted: 99 if n == 500 else honest(k, n, wanted)
    )
    rate = run(1, replicas=None, precision=0.01).failure_rate()
    assert (rate.high - rate.low) / 2 <= 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"precision": 0}, "half-width between"),
        ({"precision": 1}, "half-width between"),
        ({"precision": 0.1, "replicas": 5}, "give no replicas"),
        ({"target": 0}, "target needs a precision"),
    ],
)
def test_a_bad_precision_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        js.anneal(PROBLEM, **settings)
