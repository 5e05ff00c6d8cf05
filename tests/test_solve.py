"""`solve` and its methods. Generous time limits and targets keep these independent of the machine's speed."""

import collections
import itertools

import networkx as nx
import numba
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import block_diag

import jaxspin as js
from jaxspin.problems import differencing
from jaxspin.runtime.stopping import Control
from jaxspin.solving import clusters, multilevel, plans, selection
from jaxspin.solving.compiling import paused_while_compiling
from jaxspin.solving.lengths import Lengths
from jaxspin.solving.reduction import Reduction
from jaxspin.solving.search import Search


def begun(problem, target):
    search = Search(problem, Control(2, 120), target, 1, "numba")
    search.begin()
    return search


@given(st.integers(1, 10), st.integers(0, 1000), st.sampled_from([0.1, 0.3, 0.5]), st.booleans())
def test_reduction_keeps_the_optimum(size, seed, density, biased):
    weights, bias = truth.random_network(size, seed, "whole", density)
    network = js.Network(weights, bias * biased)
    reduction = Reduction(network.fixed, Control(1))
    states = truth.all_states(reduction.core.size)
    best = reduction.expand(states[reduction.core.energy(states).argmin()])
    assert network.energy(best) == truth.energies(weights, bias * biased, truth.all_states(size)).min()


def test_a_tree_with_long_chains_is_solved_exactly():
    result = js.solve(js.MaxCut(nx.random_labeled_tree(5000, seed=1)), 120)
    assert (result.best, result.stopped) == (4999, "optimum")
    assert result.states.shape[1] == 5000


@given(st.integers(0, 1000))
def test_cluster_moves_take_the_better_state_of_each_component(seed):
    parts = [truth.random_network(4, seed + k, "whole", 1) for k in range(5)]
    weights, bias = block_diag(*(w for w, _ in parts)), np.concatenate([b for _, b in parts])
    state, donor = np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (2, 20))
    both = np.array([state, donor]).reshape(2, 5, 4)
    bound = sum(truth.energies(w, b, both[:, k]).min() for k, (w, b) in enumerate(parts))
    network = js.Network(weights, bias)
    assert network.energy(clusters.improve(network.fixed, state, donor[None])) <= bound


@given(st.lists(st.integers(-(2**58), 2**58), max_size=10), st.integers(1, 10))
def test_differencing_with_exact_search(numbers, searched):
    def difference(sides):
        return abs(sum(number * int(side) for number, side in zip(numbers, sides, strict=True)))

    rest = sorted(map(abs, numbers))
    while len(rest) > 1:
        rest = sorted([*rest[:-2], rest[-1] - rest[-2]])
    array = np.array(numbers, np.int64)
    assert (
        difference(differencing.split(array, searched)) <= difference(differencing.split(array)) == sum(rest)
    )
    assert difference(differencing.split(array, 10)) == min(
        map(difference, itertools.product([1, -1], repeat=len(numbers)))
    )


@pytest.mark.parametrize("time_limit", [0, 0.5])
def test_partitioning_is_never_worse_than_karmarkar_karp(time_limit):
    problem = js.Partition(np.random.default_rng(1).integers(1, 2**55, 70))
    result = js.solve(problem, time_limit)
    assert result.best <= problem.karmarkar_karp
    assert (result.method == "Karmarkar-Karp") == (result.best == problem.karmarkar_karp)
    assert result.method in result.report()


@pytest.mark.parametrize("weighted", [False, True])
def test_multilevel_annealing_cuts_a_long_mesh_straight_across(weighted):
    weights = np.tile([1, 3], 1800) if weighted else None
    problem = js.Bisection(nx.grid_2d_graph(300, 12), weights=weights, slack=0)
    search = begun(problem, 12)
    multilevel.bisect(search, problem, until=1)
    assert (search.value, search.method, search.state @ problem.weights) == (12, "multilevel annealing", 0)


def test_tempering_solves_a_knapsack_that_annealing_does_not():
    values, sizes = np.random.default_rng(2).integers(1, 30, (2, 20))
    most = np.zeros(128, int)  # by dynamic programming over the capacity
    for value, size in zip(values, sizes, strict=True):
        most[size:] = np.maximum(most[size:], most[:-size] + value)
    sizes = np.concatenate([sizes, 2 ** np.arange(7)])
    qubo = 30 * (np.outer(sizes, sizes) - np.diag(2 * 127 * sizes)) - np.diag(np.pad(values, (0, 7)))
    search = begun(js.Qubo(qubo), -most[-1] - 30 * 127**2)
    plans._temper(search, until=1)
    assert (search.control.reason, search.method) == ("target", "parallel tempering")


@pytest.mark.parametrize(
    ("problem", "optimum"),
    [
        (js.Qubo({("a", "b"): 3, ("a", "a"): 1, ("b", "b"): -1}, maximize=True), 3),
        (js.Ising({}, {}), 0),
        (js.Partition([]), 0),
        (js.Partition([0.1, 0.2, 0.7]), 0.4),
        (js.Bisection(nx.barbell_graph(5, 0)), 1),
        (js.Network(factors=np.ones(5)), -12.5),
    ],
)
def test_small_problems_end_at_a_proven_optimum(backend, problem, optimum):
    result = js.solve(problem, 120, backend=backend)
    assert (result.best, result.stopped) == (optimum, "optimum")
    assert result.to_dict()["method"] == result.method


def test_a_search_that_stops_at_its_target_reports_no_interval():
    result = js.solve(js.MaxCut(nx.grid_2d_graph(20, 20, periodic=True)), 120, target=800)
    facts = result.to_dict(800)
    assert (result.best, result.stopped) == (800, "target")
    assert (
        facts["failure_rate"]["low"]
        is facts["failure_rate"]["high"]
        is facts["time_to_solution"]["estimate"]
        is None
    )
    assert "interval" not in result.report(800)


@pytest.mark.parametrize("kind", [js.MaxCut, js.Bisection])
@pytest.mark.parametrize("time_limit", [0, 0.5])
def test_the_time_limit_ends_a_search_with_a_valid_answer(kind, time_limit):
    graph = nx.gnm_random_graph(301, 700, seed=1)
    result = js.solve(kind(graph), time_limit)
    assert result.stopped == "time limit"
    assert result.best == nx.cut_size(graph, [node for node, side in result.solution.items() if side > 0])
    assert kind is js.MaxCut or abs(sum(result.solution.values())) == 1


@pytest.mark.parametrize("settings", [{"time_limit": -1}, {"time_limit": None}, {"target": float("nan")}])
def test_bad_settings_are_refused(settings):
    with pytest.raises((ValueError, TypeError), match=r"time_limit|target"):
        js.solve(js.Ising([1]), **settings)


def test_unequal_weights_can_be_balanced_exactly_without_losing_the_cut():
    weights = np.random.default_rng(0).integers(1, 10**4, 400) * 2
    weights[0] += weights.sum() % 4
    problem = js.Bisection(nx.grid_2d_graph(20, 20), weights=weights, slack=0)
    for result, bound in (js.solve(problem, 120, target=32), 32), (js.anneal(problem, 64, seed=1), 45):
        assert result.best <= bound  # a straight cut is 20, and a random one 380
        assert result.best_state @ weights == 0


def test_the_answer_is_among_the_rows_that_are_handed_on():
    result = js.solve(js.Partition(np.random.default_rng(0).integers(1, 2**50, 200)), 0.2)
    assert result.to_sampleset().first.value == result.to_pandas().value.min() == result.best
    assert result.distinct(1)[0].value == result.best


def test_even_no_time_gives_a_local_minimum():
    weights, bias = truth.random_network(50, 1, "real")
    state = js.solve(js.Network(weights, bias), 0).solution
    assert (state * (weights @ state + bias) >= 0).all()


@pytest.mark.parametrize("kind", ["whole", "real", "qubo", "partition"])
@pytest.mark.parametrize("seed", range(3))
def test_a_clamped_search_finds_the_best_state_of_the_free_spins(kind, seed):
    weights, bias = truth.random_network(10, seed, "whole" if kind == "whole" else "real")
    numbers = np.random.default_rng(seed).integers(-(2**55), 2**55, 10)
    problem = {"qubo": js.Qubo(weights), "partition": js.Partition(numbers)}.get(
        kind, js.Ising(bias, weights)
    )
    states = truth.all_states(10)
    allowed = states[(states[:, 2] == 1) & (states[:, 7] == -1) & (states[:, 8] == -1)]
    best = problem.value(allowed).min()
    exact = kind in ("whole", "partition")
    result = js.solve(problem, 120, clamp={2: 1, 7: -1, 8: -1}, target=None if exact else best)
    assert (result.best, result.stopped) == (best, "optimum" if exact else "target")
    assert (result.best_state[[2, 7, 8]] > 0).tolist() == [True, False, False]


@pytest.mark.parametrize("kind", [js.MaxCut, js.Bisection])
def test_no_method_moves_a_clamped_spin(kind):
    clamp = dict.fromkeys(range(0, 200, 5), 1)
    result = js.solve(kind(nx.gnm_random_graph(200, 300, seed=1)), 0.3, clamp=clamp)
    assert {spin: result.solution[spin] for spin in clamp} == clamp


def test_a_search_is_never_worse_than_its_initial_state():
    planted = np.random.default_rng(1).choice([-1, 1], 60)
    numbers = np.random.default_rng(2).integers(2**50, 2**51, 60)
    numbers[0] -= numbers @ planted * planted[0]
    result = js.solve(js.Partition(numbers), 120, initial=planted)
    assert (result.best, result.method, result.stopped) == (0, "the initial state", "optimum")
    with pytest.raises(ValueError, match="differ in a clamped spin"):
        js.solve(js.Partition(numbers), initial=[planted, -planted], clamp=[3])


def test_reheating_mends_a_state_that_is_nearly_best():
    problem = js.MaxCut(nx.grid_2d_graph(300, 300))
    state = 1 - 2 * (np.indices((300, 300)).sum(axis=0).ravel() % 2)
    search = Search(problem, Control(1, 120), problem.value(state), 1, "numba", clamp={(0, 0): 1})
    search.offer(np.where(np.arange(300**2) % 9999 == 9, -state, state)[None], "given")
    search.begin()
    search.reheat(until=1)
    assert (search.control.reason, search.method) == ("target", "reheating")


@pytest.mark.parametrize(("gain", "winner"), [(3.0, None), (0.1, 16)])
def test_restarts_win_where_length_gains_little(gain, winner):
    """Each fourfold length lowers the energies by `gain` standard deviations."""
    random = np.random.default_rng(0)
    lengths = Lengths()

    def run(sweeps, replicas):
        lengths.note(
            sweeps, random.normal(-gain * np.log(sweeps) / np.log(4), 1, replicas), sweeps * replicas
        )

    for sweeps in 16, 64, 256, 1024:
        run(sweeps, 512)
        while owed := lengths.owed():
            run(owed[0], int(owed[1] / owed[0]))
    assert lengths.short_winner() in ([winner, 4 * winner] if winner else [None])


def test_compiling_does_not_use_up_the_time_limit():
    control = Control(1, 60)
    with paused_while_compiling(control):
        numba.njit(lambda x: x + 1)(1)
    assert control.used() < control.elapsed() / 2


@given(st.integers(0, 1000), st.sampled_from([64, 512]), st.integers(1, 4))
def test_tournaments_spread_only_better_states_and_keep_the_best(seed, replicas, tournaments):
    random = np.random.default_rng(seed)
    energies = random.permutation(replicas)
    parents = selection.winners(energies, tournaments, random)
    assert (energies[parents] <= energies).all()
    assert (energies[parents] == 0).any()
    assert np.bincount(parents).max() <= 2**tournaments
    assert energies[parents].mean() < energies.mean()


@pytest.mark.parametrize("kind", ["signs", "real", "low rank", "penalty"])
def test_selection_ends_lower_than_as_many_independent_replicas(kind):
    weights, bias = truth.random_network(1500, 1, "real", 0.01)
    if kind == "penalty":  # its colder forms take several stages
        weights[0, 1] = weights[1, 0] = 1e14
    factors = np.ones(1500) if kind == "low rank" else None
    network = js.Network(
        np.sign(weights) if kind == "signs" else weights, bias * 0, factors=factors, strengths=-1
    )
    problem = js.Problem(network)
    plain = js.anneal(problem, 64, 128, seed=1)
    values = []
    for seed in range(80):
        search = Search(problem, Control(1, 120), None, seed, "numba")
        search._keep(plain)
        runs = selection.Selection(search)
        runs.replicas = 64
        runs._anneal(*runs._course(128), seed)
        values.append(search.value)
    independent = js.anneal(problem, 64 * 80, 128, seed=2).values.reshape(80, 64).min(axis=1)
    assert stats.mannwhitneyu(values, independent, alternative="less").pvalue < truth.SIGNIFICANCE


def test_a_run_with_selection_that_is_cut_short_still_offers_a_local_minimum(monkeypatch):
    weights, bias = truth.random_network(300, 1, "real", 0.2)
    search = begun(js.Problem(js.Network(weights, bias)), None)
    search.value = None
    monkeypatch.setattr(
        selection, "winners", lambda energies, *_: search.control.interrupt() or np.arange(len(energies))
    )
    selection.Selection(search).next_round()
    assert search.method == selection.METHOD
    assert (search.state * (weights @ search.state + bias) >= 0).all()


def test_selection_finds_a_planted_ground_state():
    planted = js.generators.wishart(48, 0.75, seed=1)
    search = begun(planted, planted.optimum())
    runs = selection.Selection(search)
    while runs.next_round(last=True):
        pass
    assert search.control.reason in ("target", "optimum")


def test_selection_tries_longer_runs_and_restarts_those_that_they_do_not_beat():
    runs = selection.Selection(begun(js.MaxCut(nx.random_regular_graph(4, 100, seed=1)), None))
    runs._seconds_a_sweep = 1.0
    spent = collections.Counter()
    while sweeps := runs._next_length(10**6 - spent.total(), last=True):
        runs._note(sweeps, energy=-min(sweeps, 250), seconds=sweeps)
        spent[sweeps] += sweeps
    assert max(spent) > 10**4
    assert spent[625] > spent.total() / 3
    assert 0.99 * 10**6 < spent.total() <= 10**6
