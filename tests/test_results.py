"""The aggregator, and what a result offers."""

import csv
import json
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import scipy.stats
import truth
from hypothesis import given
from hypothesis import strategies as st

import jaxspin as js
from jaxspin._base import stats


@given(st.integers(0, 500), st.integers(0, 500))
def test_interval_is_the_exact_one(count, others):
    if count + others:
        expected = scipy.stats.binomtest(count, count + others).proportion_ci(method="exact")
        assert stats.proportion(count, count + others)[1:] == pytest.approx(expected, abs=1e-9)
    else:
        assert stats.proportion(0, 0)[1:] == (0, 1)


def time_to_solution(failures):
    return stats.FailureRate.of(np.arange(100) < failures, 0, "given").time_to_solution(2)


def test_time_to_solution():
    assert time_to_solution(10).estimate == pytest.approx(4)  # two replicas both fail once in a hundred
    assert time_to_solution(10).low < 4 < time_to_solution(10).high
    assert time_to_solution(0)[:2] == (2, 2)
    assert time_to_solution(100).estimate == time_to_solution(100).high == math.inf
    assert 2 < time_to_solution(100).low < math.inf


def test_integers_compare_exactly_and_reals_within_the_tolerance():
    large = np.array([2**60, 2**60 + 1])
    assert stats.misses(large, 2**60, False, 1e3).tolist() == [False, True]
    assert stats.misses(large, 2**60 + 1, True, 1e3).tolist() == [True, False]
    assert stats.misses(np.array([1, 2]), 1.5, True, 0).tolist() == [True, False]
    assert stats.misses(np.array([0.1 + 0.2, 0.300001]), 0.3, False, 1e-15).tolist() == [False, True]


@given(st.lists(st.integers(-(2**61), 2**61) | st.integers(0, 40), min_size=1), st.integers(1, 30))
def test_histogram_puts_each_integer_in_its_bin(values, bins):
    counts, edges = stats.histogram(np.array(values), bins)
    assert len(counts) <= bins
    assert counts.tolist() == [
        sum(edges[k] <= value < edges[k + 1] for value in values) for k in range(len(counts))
    ]
    assert counts.sum() == len(values)


def test_failure_rate_names_its_basis():
    small = js.anneal(js.MaxCut(nx.petersen_graph()), 200, schedule=[2, 1], seed=1)
    rate = small.failure_rate()
    assert (rate.basis, rate.target, rate.estimate) == ("proven", 12, (small.values < 12).mean())
    assert rate.low < rate.estimate < rate.high < 1
    assert (small.failure_rate(0).basis, small.failure_rate(0).estimate) == ("given", 0)
    large = js.anneal(js.MaxCut(nx.karate_club_graph()), 200, schedule=[2, 1], seed=1)
    assert (large.failure_rate().basis, large.failure_rate().target, large.failure_rate().high) == (
        "best-found",
        large.best,
        1,
    )
    assert "lower bound" in large.report()
    assert "Time to best found" in large.report()


def test_enumeration_reaches_24_spins():
    assert js.MaxCut(nx.complete_graph(24)).optimum() == 144


def test_summaries_agree_with_the_rows():
    result = js.anneal(js.Partition([3, 5, 6, 8, 13]), 500, schedule=[100], seed=1)
    assert result.mean == pytest.approx(result.values.mean())
    assert result.quantiles([0, 1]).tolist() == [result.best, result.values.max()]
    np.testing.assert_array_equal(result.energies, result.values**2)
    distinct = result.distinct()
    assert {tuple(s * s[0]): count for s, _, count in distinct} == Counter(
        tuple(s * s[0]) for s in result.states
    )
    assert [entry.value for entry in distinct] == sorted(entry.value for entry in distinct)
    assert result.to_dict()["distinct_solutions"] == len(distinct)


@pytest.mark.parametrize("penalty", [0.01, 0.5])
def test_invalid_states_are_no_distinct_solutions(penalty):
    result = js.anneal(js.Bisection(nx.complete_graph(8), penalty=penalty), 200, schedule=[1], seed=1)
    assert not result.valid.all()
    expected = len({tuple(s * s[0]) for s in result.states if s.sum() == 0})
    assert result.to_dict()["distinct_solutions"] == len(result.distinct()) == expected


def test_the_answer_of_a_search_is_a_distinct_solution():
    result = js.solve(js.Partition([3, 5, 6, 8, 13]), 0)
    assert result.to_dict()["distinct_solutions"] == len(result.distinct()) > 0


def test_report_says_when_karmarkar_karp_wins():
    numbers = np.random.default_rng(1).integers(1, 2**40, 200)
    assert "better than annealing" in js.anneal(js.Partition(numbers), 10, 20, seed=1).report()


def test_unknown_and_infinite_figures_are_valid_json():
    result = js.anneal(js.Partition([1, 2]), 5, 5, trace=True, keep_best=True)
    facts = json.loads(json.dumps(result.to_dict(target=-1), allow_nan=False))
    assert facts["failure_rate"]["estimate"] == 1
    assert facts["time_to_solution"]["estimate"] is None
    assert len(facts["trace"]["mean_energy"]) == 5


def test_visited_rate_needs_keep_best():
    with pytest.raises(ValueError, match="keep_best"):
        js.anneal(js.Partition([1, 2]), 1, 1).failure_rate(visited=True)


@pytest.mark.parametrize(
    "problem", [js.Partition(range(9)), js.Network(*truth.random_network(9, 1, "real")), js.Partition([])]
)
def test_plot_shows_every_replica_and_the_trace(problem, tmp_path):
    figure = js.anneal(problem, 40, 5, trace="update", seed=1).plot(tmp_path / "figure.png")
    assert sum(bar.get_height() for bar in figure.axes[0].patches) == 40
    assert len(figure.axes) == (3 if problem.size else 1)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_results_are_handed_on_under_the_users_labels():
    terms = {("value", "value"): 2, (("a", 1), ("a", 1)): 3, ("value", ("a", 1)): -4, ("<b>", "<b>"): 1}
    result = js.anneal(js.Qubo(terms, maximize=True), 30, schedule=[3], seed=1)
    table, samples = result.to_pandas(), result.to_sampleset()
    assert list(table) == ["<b>", "value", ("a", 1), "value_", "energy", "valid"]
    for (_, row), sample in zip(table.iterrows(), samples.data(sorted_by=None), strict=True):
        assert row["value_"] == sum(weight * row[a] * row[b] for (a, b), weight in terms.items())
        assert (sample.value, sample.energy, sample.sample["<b>"]) == (
            row["value_"],
            -row["value_"],
            row["<b>"],
        )
    assert samples.first.sample == result.solution
    assert "<td" in result._repr_html_()
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("problem", "state", "expected"),
    [
        (js.Partition([4, 5, 6, 7, 8]), [1, 1, 1, -1, -1], {"+1": "sum 15: 4, 5, 6", "-1": "sum 15: 7, 8"}),
        (js.Partition({"a": 0.1, "b": 0.2}), [1, 1], {"+1": "sum 0.3: a, b", "-1": "sum 0: nothing"}),
        (
            js.Partition([2**60 + 1, 2]),
            [1, 1],
            {"+1": f"sum {2**60 + 3}: {2**60 + 1}, 2", "-1": "sum 0: nothing"},
        ),
        (
            js.MaxCut({("a", "b"): 1, ("b", "c"): 1}),
            [1, -1, 1],
            {"sides": "2 and 1 vertices", "+1": "a, c", "-1": "b"},
        ),
        (js.Qubo(np.eye(100)), [1, 0] * 50, {"": "10" * 36 + " ... (28 more)"}),
    ],
)
def test_a_solution_is_shown_in_the_problems_terms(problem, state, expected):
    assert problem.describe(np.array(state)) == expected


def test_a_solution_is_written_as_csv_in_which_labels_stay_text(tmp_path):
    result = js.anneal(js.Partition({"=1+1": 3, 'a,"b"': 1, "é": 2}), 8, 20, seed=1)
    result.save_solution(tmp_path / "sets.csv")
    with open(tmp_path / "sets.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["label"]: row["number"] for row in rows} == {"'=1+1": "3", 'a,"b"': "1", "é": "2"}
    assert sum(int(row["number"]) * int(row["side"]) for row in rows) == 0


@pytest.mark.parametrize(
    ("schedule", "scale"), [(js.Schedule.constant(0), "log"), (js.Schedule.linear(9, 1), "linear")]
)
def test_a_trace_that_is_nearly_all_flat_gets_a_logarithmic_time_axis(schedule, scale):
    ring = js.MaxCut({(k, (k + 1) % 50): 1 for k in range(50)})
    result = js.anneal(
        ring,
        64,
        30,
        rule="glauber" if scale == "linear" else "hopfield",
        schedule=schedule,
        trace="update",
        seed=1,
    )
    assert result.plot().axes[1].get_xscale() == scale
