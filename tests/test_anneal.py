"""`anneal` as users call it: odd problems, bad settings, replay and early stops."""

import _thread
import math
import threading
import time

import networkx as nx
import numpy as np
import pytest
import truth
from scipy import sparse

import jaxspin as js
from jaxspin.annealing import execution
from jaxspin.runtime.stopping import Control

WEIGHTS, BIAS = truth.random_network(12, 1, "real")
LEAST = truth.energies(WEIGHTS, BIAS, truth.all_states(12)).min()
CHAIN = np.diag(10.0 ** np.arange(10) * (-1) ** np.arange(10), 1)

ODD_PROBLEMS = {
    "no spins": (lambda: js.Ising({}, {}), 0),
    "no numbers": (lambda: js.Partition([]), 0),
    "no vertices": (lambda: js.Bisection(nx.Graph()), 0),
    "one spin": (lambda: js.Qubo([[-3]]), -3),
    "one number": (lambda: js.Partition([5]), 5),
    "no couplings": (lambda: js.Ising([1, -2, 0]), -3),
    "all zeros": (lambda: js.Network(np.zeros((4, 4))), 0),
    "zeros to partition": (lambda: js.Partition([0, 0, 0]), 0),
    "no edges": (lambda: js.Bisection(nx.empty_graph(7)), 0),
    "isolated vertices": (lambda: js.MaxCut(nx.disjoint_union(nx.cycle_graph(5), nx.empty_graph(4))), 4),
    "tiny weights": (lambda: js.Network(WEIGHTS * 1e-300, BIAS * 1e-300), LEAST * 1e-300),
    "huge weights": (lambda: js.Network(WEIGHTS * 1e300, BIAS * 1e300), LEAST * 1e300),
    "tiny numbers": (lambda: js.Partition(np.array([3, 5, 9]) * 1e-300), 1e-300),
    "huge numbers": (lambda: js.Partition(np.array([3, 5, 9]) * 1e300), 1e300),
    "tiny edges": (lambda: js.Bisection(nx.to_numpy_array(nx.path_graph(8)) * 1e-300), 1e-300),
    "huge edges": (lambda: js.Bisection(nx.to_numpy_array(nx.path_graph(8)) * 1e300), 1e300),
    "a huge penalty": (lambda: js.Bisection(nx.complete_graph(6), penalty=1e300), 9),
    "faint fields": (lambda: js.Ising(np.full(50, 0.001)), -0.05),
    "couplings from 1 to 1e9": (lambda: js.Ising(None, CHAIN), -1111111111),
    "a total of 2**62": (lambda: js.Partition([2**61, 2**60, 2**60 - 3, 3]), 0),
    "a cut of 2**62": (lambda: js.MaxCut({(0, 1): 2**62 - 1, (1, 2): 1}), 2**62),
    "a QUBO of 2**62": (lambda: js.Qubo({(0, 1): -(2**62) + 1, (2, 2): -1}), -(2**62)),
    "a small cost beside a penalty": (lambda: js.Qubo({(0, 1): 1e9, (0, 0): -1e-3, (1, 1): -2e-3}), -2e-3),
}


@pytest.mark.parametrize("name", ODD_PROBLEMS)
@pytest.mark.parametrize("order", ["sequential", "random"])
def test_odd_problems_reach_their_optimum(backend, name, order):
    build, optimum = ODD_PROBLEMS[name]
    result = js.anneal(build(), 100, 100, order=order, seed=1, backend=backend)
    assert result.best == (optimum if isinstance(optimum, int) else pytest.approx(optimum, rel=1e-12, abs=0))
    assert result.failure_rate().estimate < 1
    assert str(result.best) in result.report()
    assert result.to_dict()["best"] == result.best


def test_star_with_100_000_leaves(backend):
    leaves = np.arange(1, 100_001)
    star = sparse.coo_array((np.ones(100_000), (0 * leaves, leaves)), shape=(100_001, 100_001))
    assert (
        js.anneal(js.MaxCut(star + star.T), 4, 10, seed=1, backend=backend).values.tolist() == [100_000] * 4
    )


@pytest.mark.parametrize("replicas", [1, 1001])
def test_any_number_of_replicas(backend, replicas):
    result = js.anneal(js.Network(WEIGHTS, BIAS), replicas, 20, backend=backend)
    np.testing.assert_allclose(result.values, truth.energies(WEIGHTS, BIAS, result.states))
    assert result.states.shape == (replicas, 12)


def test_a_qubo_takes_and_returns_bits():
    problem, initial = js.Qubo({("a", "b"): 1, ("c", "c"): -1}), [[0, 1, 1], [1, 0, 0]]
    assert js.anneal(problem, sweeps=0, initial=initial).states.tolist() == initial
    assert js.anneal(problem, 5, 0, initial={"c": 0, "b": 1, "a": 1}).values.tolist() == [1] * 5
    assert js.anneal(problem, 5, clamp={"c": 0, "a": 1}).solution == {"a": 1, "b": 0, "c": 0}


def test_clamping_by_mask_and_clamping_everything():
    network, initial = js.Network(WEIGHTS, BIAS), np.random.default_rng(1).choice([-1, 1], (9, 12))
    mask = np.arange(12) < 5
    np.testing.assert_array_equal(
        js.anneal(network, initial=initial, clamp=mask).states[:, mask], initial[:, mask]
    )
    np.testing.assert_array_equal(js.anneal(network, initial=initial, clamp=range(12)).states, initial)


def test_rule_names():
    runs = [
        js.anneal(js.Network(WEIGHTS), 9, rule=rule, schedule=[3], seed=1)
        for rule in ("Boltzmann", "gibbs", "auto")
    ]
    assert [run.rule for run in runs] == ["glauber"] * 3


def test_sequential_metropolis_runs_literally():
    """It is not ergodic on a ring, while Glauber finds the true mean energy."""
    ring = js.Network(nx.cycle_graph(8))
    energy = truth.energies(ring.weights, ring.bias, truth.all_states(8))
    means = {"glauber": np.average(energy, weights=np.exp(-energy))}
    means["metropolis"] = truth.propagate(energy, "metropolis", np.ones(1600), range(8)) @ energy
    assert means["metropolis"] > means["glauber"] + 4
    for rule, mean in means.items():
        values = js.anneal(ring, 10_000, 200, rule=rule, schedule=js.Schedule.constant(1), seed=1).values
        assert abs(values.mean() - mean) < truth.SIGMAS * values.std() / 100


def test_cold_sweeps_keep_a_small_cost_that_32_bits_would_lose(backend):
    problem = js.Qubo({(0, 1): 1e9, (2, 2): -1e-3 * math.pi})
    result = js.anneal(problem, 200, 60, schedule=js.Schedule.geometric(1e9, 1e-5), seed=1, backend=backend)
    assert (result.values == -1e-3 * math.pi).all()


@pytest.mark.parametrize(
    "graph",
    [
        nx.barbell_graph(9, 1),
        nx.disjoint_union(nx.complete_graph(14), nx.complete_graph(6)),
        nx.star_graph(12),
    ],
)
def test_automatic_bisection_is_balanced_and_optimal(backend, graph):
    result = js.anneal(js.Bisection(graph), 64, 200, seed=1, backend=backend)
    assert (abs(result.states.sum(axis=1)) == len(graph) % 2).all()
    assert result.best == result.problem.optimum()
    assert not result.repaired


def test_unbalanced_replicas_fail_and_a_repair_is_reported_apart():
    result = js.anneal(js.Bisection(nx.complete_graph(10), penalty=0.01), 50, seed=1)
    assert result.values.tolist() == [0] * 50
    assert result.failure_rate().estimate == 1
    assert (result.best, result.repaired, sum(result.solution.values())) == (25, True, 0)
    assert "repaired" in result.report()


@pytest.mark.parametrize(
    "settings", [{}, {"order": "random", "keep_best": True, "updates": 77, "clamp": {3: 1}}]
)
def test_a_result_holds_enough_to_replay_it(backend, settings):
    first = js.anneal(js.MaxCut(nx.gnm_random_graph(60, 200, seed=1)), 50, backend=backend, **settings)
    again = js.anneal(js.MaxCut(nx.gnm_random_graph(60, 200, seed=1)), **first.settings)
    np.testing.assert_array_equal(first.states, again.states)
    assert (first.problem_hash, first.schedule) == (again.problem_hash, again.schedule)
    assert js.anneal(first.problem, 1, 1).seed != first.seed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"replicas": 0}, "replicas must be at least 1"),
        ({"replicas": 2.5}, "whole number"),
        ({"replicas": 10**13}, "memory"),
        ({"replicas": 10**6, "sweeps": 10**6, "trace": "update"}, "shorter trace"),
        ({"sweeps": -1}, "sweeps"),
        ({"sweeps": 2**40}, "at most"),
        ({"sweeps": 3, "updates": 3}, "not both"),
        ({"sweps": 3}, "sweps"),
        ({"rule": "metropolos"}, "Did you mean 'metropolis'"),
        ({"order": "shuffled"}, "unknown order"),
        ({"backend": "cuda"}, "unknown backend"),
        ({"trace": "step"}, "unknown trace"),
        ({"schedule": [1, -1]}, "temperature must be at least 0"),
        ({"schedule": [1, math.nan]}, "finite"),
        ({"schedule": []}, "list of temperatures"),
        ({"schedule": [2, 1], "sweeps": 5}, "sets sweeps to 2"),
        ({"initial": np.ones(11)}, "shape"),
        ({"initial": np.zeros(12)}, r"-1 and \+1"),
        ({"initial": np.ones((3, 12)), "replicas": 4}, "3 rows"),
        ({"clamp": [1]}, "initial"),
        ({"clamp": {12: 1}}, "not one of the 12"),
        ({"clamp": {1: 0}}, r"-1 and \+1"),
        ({"clamp": [0, 1] * 6, "initial": np.ones(12)}, "booleans"),
        ({"seed": -1}, "seed"),
        ({"time_limit": math.nan}, "finite"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_settings_get_a_clear_error(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.anneal(js.Network(WEIGHTS), **settings)


def test_bare_data_is_not_a_problem():
    with pytest.raises(TypeError, match="wrap the data"):
        js.anneal(WEIGHTS)


def test_an_early_stop_counts_only_an_unbroken_prefix(monkeypatch):
    settings = {"replicas": 10_000, "schedule": [3, 2, 1], "seed": 1, "threads": 1}
    whole, anneal_batch = js.anneal(js.Network(WEIGHTS), **settings), execution.anneal_batch

    def lose_the_third_batch(plan, buffers, call, first):
        if first != plan.batches[2]:
            anneal_batch(plan, buffers, call, first)
        if first == plan.batches[3]:
            call.control.reason = "time limit"

    monkeypatch.setattr(execution, "anneal_batch", lose_the_third_batch)
    part = js.anneal(js.Network(WEIGHTS), **settings)
    assert part.stopped == "time limit"
    assert 0 < part.replicas == part.failure_rate().replicas < 5000
    np.testing.assert_array_equal(part.states, whole.states[: part.replicas])


@pytest.mark.parametrize("time_limit", [0, 0.3])
@pytest.mark.parametrize("schedule", [None, js.Schedule.constant(1)])
def test_if_no_replica_finishes_the_best_state_so_far_is_returned(backend, time_limit, schedule):
    network = js.Network(WEIGHTS, BIAS)
    result = js.anneal(network, 8, 10**9, schedule=schedule, time_limit=time_limit, backend=backend)
    assert (result.replicas, result.stopped) == (0, "time limit")
    assert result.best == network.energy(result.solution)
    assert "best state so far" in result.report()
    assert result.to_dict()["failure_rate"]["estimate"] is None


def test_ctrl_c_keeps_the_finished_replicas(monkeypatch):
    anneal_batch = execution.anneal_batch

    def interrupt_after_the_first_batch(plan, buffers, call, first):
        anneal_batch(plan, buffers, call, first)
        _thread.interrupt_main()
        while not call.control.stopped():
            time.sleep(0.01)

    monkeypatch.setattr(execution, "anneal_batch", interrupt_after_the_first_batch)
    threads = threading.active_count()
    with pytest.warns(UserWarning, match="interrupted"):
        result = js.anneal(js.Network(WEIGHTS), 10_000, 10, threads=1)
    assert result.stopped == "interrupt"
    assert 0 < result.replicas < 10_000
    assert threading.active_count() == threads


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Control(2).share(lambda k: 1 / k, [1, 0, 2])
