"""One suite for every loop of both engines."""

import networkx as nx
import numpy as np
import pytest
import truth

import jaxspin as js
from jaxspin import engines
from jaxspin.annealing import batch
from jaxspin.engines.jax import packed

RULES = ["metropolis", "glauber", "hopfield"]
PHASED = [
    "numba-general",
    "jax-general",
    "gpu-general",
    "gpu-grouped",
]  # they take single updates, in any order
OWN_STREAM = ["numba-packed", "jax-packed", "gpu-packed"]
SPARSE = ["jax-sparse", "gpu-sparse", "gpu-counts"]
FIXED_ORDER = [*OWN_STREAM, *SPARSE, "numba-sparse", "numba-dense", "jax-dense", "gpu-dense", *PHASED]
RANDOM_ORDER = ["numba-random_order", *PHASED]
EVERY_LOOP = [(loop, "sequential") for loop in FIXED_ORDER] + [(loop, "random") for loop in RANDOM_ORDER]
COOLING = [4.0, 2.5, 1.5]
SIZE = 8


def network_and_energies(kind):
    weights, bias = truth.random_network(SIZE, 3, "real" if kind == "real" else "whole")
    if kind == "few bonds":
        weights, bias = np.sign(weights), np.sign(bias)
    factors = np.random.default_rng(4).integers(-2, 3, (SIZE, 2 if kind == "low rank" else 0))
    strengths = np.array([-0.375, 0.25])[: factors.shape[1]]
    energy = truth.energies(weights + factors * strengths @ factors.T, bias, truth.all_states(SIZE))
    return js.Network(weights, bias, factors=factors, strengths=strengths), energy


def whole_kind(loop):
    return "few bonds" if loop in ("jax-packed", "gpu-packed") else "whole"


def replicas_for(loop):
    """JAX's loops of single updates are slow on a CPU. Below they are also held to Numba's, draw for draw."""
    return 8000 if loop in ("jax-general", "gpu-general", "gpu-grouped") else 60_000


def greedy_color_order(network):
    graph = nx.from_numpy_array(network.terms.pairs.toarray())
    colors = nx.greedy_color(graph, "largest_first")
    return sorted(graph, key=colors.get)


CHAINS = [
    (loop, order, kind)
    for loop, order in [*EVERY_LOOP, *((loop, "colored") for loop in FIXED_ORDER)]
    for kind in [whole_kind(loop), "real", "low rank"]
    if (kind == whole_kind(loop) or loop not in [*OWN_STREAM, "gpu-counts"])
    and (kind != "low rank" or loop in ["numba-sparse", *RANDOM_ORDER])
]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("loop", "order", "kind"), CHAINS)
def test_final_states_follow_the_exact_markov_chain(use_loop, loop, order, kind, rule):
    use_loop(loop)
    network, energy = network_and_energies(kind)
    result = js.anneal(network, replicas_for(loop), rule=rule, order=order, schedule=COOLING, seed=1)
    sites = greedy_color_order(network) if order == "colored" else range(SIZE)
    truth.assert_distributed_as(
        result.states, truth.propagate(energy, rule, np.repeat(COOLING, SIZE), sites, order == "random")
    )


@pytest.mark.parametrize(
    ("loop", "order"),
    [*((loop, "random") for loop in RANDOM_ORDER), *((loop, "sequential") for loop in PHASED)],
)
def test_phases_shorter_than_a_sweep_follow_the_exact_chain(use_loop, loop, order):
    use_loop(loop)
    network, energy = network_and_energies("low rank")
    schedule = js.Schedule.stepwise(8, 0.7, 3)
    result = js.anneal(
        network, replicas_for(loop), updates=19, rule="glauber", order=order, schedule=schedule, seed=2
    )
    temperatures = 8 * 0.7 ** (np.arange(19) // 3)
    truth.assert_distributed_as(
        result.states, truth.propagate(energy, "glauber", temperatures, range(SIZE), order == "random")
    )


@pytest.mark.parametrize(("loop", "order"), [case for case in EVERY_LOOP if case[0] != "numba-random_order"])
def test_clamped_spins_hold_and_the_rest_follow_the_exact_chain(use_loop, loop, order):
    use_loop(loop)
    network, energy = network_and_energies(whole_kind(loop))
    initial, free = truth.all_states(SIZE)[77], [0, 2, 3, 4, 6, 7]
    result = js.anneal(
        network,
        replicas_for(loop),
        rule="glauber",
        order=order,
        schedule=COOLING,
        initial=initial,
        clamp=[5, 1],
        seed=3,
    )
    chances = truth.propagate(
        energy, "glauber", np.repeat(COOLING, 6), free, order == "random", np.eye(2**SIZE)[77]
    )
    truth.assert_distributed_as(result.states, chances)


@pytest.mark.parametrize("weight", [1, 9, 100, 2046])  # up to the most bonds that it takes at a site
@pytest.mark.parametrize("rule", ["metropolis", "glauber"])
def test_packed_loop_is_exact_at_every_count_of_bonds(use_loop, weight, rule):
    use_loop("numba-packed")
    upper = np.diag([weight, -weight, weight, weight, -weight], 1) + np.diag([1, -1, 0, 1], 2)
    weights, bias = upper + upper.T, np.array([1, 0, -1, 0, 0, 2])
    schedule = [3 * weight, 2 * weight, weight]
    result = js.anneal(js.Network(weights, bias), 200_000, rule=rule, schedule=schedule, seed=4)
    energy = truth.energies(weights, bias, truth.all_states(6))
    truth.assert_distributed_as(
        result.states, truth.propagate(energy, rule, np.repeat(schedule, 6), range(6))
    )


@pytest.mark.parametrize("loop", ["jax-packed", "gpu-packed"])
@pytest.mark.parametrize("rule", ["metropolis", "glauber"])
@pytest.mark.parametrize("weight", [1, 2, 4])
@pytest.mark.parametrize("closed", [False, True])  # a ring has as many bonds at every site
def test_jax_packed_loop_is_exact_at_every_count_of_bonds(use_loop, loop, rule, weight, closed):
    use_loop(loop)
    upper = np.diag([weight, -weight, weight, weight, -weight], 1) + np.diag([weight if closed else 1], 5)
    weights, schedule = upper + upper.T, [3 * weight, 2 * weight, weight]
    result = js.anneal(js.Network(weights), 200_000, rule=rule, schedule=schedule, seed=4)
    energy = truth.energies(weights, np.zeros(6), truth.all_states(6))
    truth.assert_distributed_as(
        result.states, truth.propagate(energy, rule, np.repeat(schedule, 6), range(6))
    )


def test_jax_packed_descent_never_misses_a_flip(use_loop, monkeypatch):
    """Not even in a lane that ties and is left without a further draw, which two digits make common."""
    use_loop("jax-packed")
    monkeypatch.setattr(packed, "DIGITS", 2)
    bias = np.arange(77) % 2 * 2 - 1  # a size of its own, since this compiles a faulty program
    result = js.anneal(js.Network(bias=bias), 640, 1, rule="hopfield", seed=1)
    assert (result.states == bias).all()


@pytest.mark.parametrize("loop", ["numba-packed", "numba-sparse", "jax-packed", "jax-sparse", "gpu-counts"])
@pytest.mark.parametrize(
    "chance", [1e-4, 3.6e-4]
)  # below the packed loop's leading digits, and between two of them
def test_rare_flips_happen_at_their_rate(use_loop, loop, chance):
    use_loop(loop)
    network = js.Network(bias=np.ones(2000))
    result = js.anneal(
        network, 4096, rule="metropolis", schedule=[-2 / np.log(chance)], initial=np.ones(2000), seed=5
    )
    truth.assert_share((result.states < 0).sum(), result.states.size, chance)


def lattice():
    """Open edges and biases give it sites of every number of bonds, up to 7."""
    graph = nx.convert_node_labels_to_integers(nx.grid_graph((5, 6, 7)))
    nx.set_edge_attributes(graph, {edge: 1 - sum(edge) % 3 // 2 * 2 for edge in graph.edges}, "weight")
    return js.Network(graph, bias=np.arange(210) % 3 - 1)


def graph_with_hubs():
    graph = nx.barabasi_albert_graph(300, 2, seed=1)
    graph.add_edges_from((7, leaf) for leaf in range(100, 300))
    graph.add_nodes_from(range(300, 310))
    return js.Network(graph, bias=np.arange(310) % 3 - 1)


@pytest.mark.parametrize(("loop", "order"), [case for case in EVERY_LOOP if case[0] not in OWN_STREAM])
def test_loops_take_the_same_course_on_a_larger_graph(use_loop, loop, order):
    """They share their random numbers. Only a last-digit difference in the noise can part two replicas."""
    settings = {"rule": "glauber", "order": order, "schedule": [60, 3, 2, 1], "seed": 6}
    use_loop("numba-general")
    expected = js.anneal(graph_with_hubs(), 130, **settings).states
    use_loop(loop)
    assert (js.anneal(graph_with_hubs(), 130, **settings).states == expected).all(axis=1).sum() >= 129


@pytest.mark.parametrize(
    ("loop", "other"),
    [("gpu-sparse", "numba-general"), ("gpu-counts", "numba-general"), ("gpu-packed", "jax-packed")],
)
def test_many_levels_in_two_buffers_take_the_same_course(use_loop, loop, other):
    network = lattice() if loop == "gpu-packed" else js.MaxCut(nx.gnm_random_graph(300, 2400, seed=1)).network
    settings = {"rule": "glauber", "schedule": [6, 3, 2, 1, 0], "clamp": {5: 1, 150: -1}, "seed": 6}
    use_loop(other)
    expected = js.anneal(network, 130, **settings).states
    use_loop(loop)
    built = engines.loop_for("jax", engines.Dynamics.sequential(network.fixed, "glauber"), 130)
    assert built.tables.sections[0].double_buffered.value
    assert (js.anneal(network, 130, **settings).states == expected).all(axis=1).sum() >= 129


@pytest.mark.parametrize("loop", ["gpu-sparse", "gpu-counts"])
def test_a_hub_whose_segments_take_several_chunks(use_loop, monkeypatch, loop):
    monkeypatch.setattr("jaxspin.engines.jax.layout.PADDING", 0)
    graph = nx.compose(nx.wheel_graph(300), nx.Graph((50, leaf) for leaf in range(200, 300)))
    settings = {"rule": "glauber", "schedule": [30, 3], "seed": 6}
    use_loop("numba-general")
    expected = js.anneal(js.MaxCut(graph), 130, **settings).states
    use_loop(loop)
    assert (js.anneal(js.MaxCut(graph), 130, **settings).states == expected).all(axis=1).sum() >= 129


@pytest.mark.parametrize("loop", FIXED_ORDER)
def test_descent_matches_a_plain_python_loop(use_loop, loop):
    use_loop(loop)
    network = graph_with_hubs() if whole_kind(loop) == "whole" else lattice()
    weights, bias = network.weights, network.bias
    states = np.random.default_rng(7).choice([-1, 1], (70, network.size))
    result = js.anneal(network, sweeps=2, rule="hopfield", initial=states)
    for site in [*range(network.size)] * 2:
        field = states @ weights[site] + bias[site]
        states[:, site] = np.where(field == 0, states[:, site], np.sign(field))
    np.testing.assert_array_equal(result.states, states)


@pytest.mark.parametrize(("loop", "order"), EVERY_LOOP)
def test_threads_legs_and_batches_do_not_change_the_result(use_loop, monkeypatch, loop, order):
    use_loop(loop)
    network = js.Network(*truth.random_network(20, 8)) if whole_kind(loop) == "whole" else lattice()
    settings = {
        "sweeps": 30,
        "rule": "glauber",
        "order": order,
        "schedule": js.Schedule.linear(9, 4),
        "seed": 9,
    }
    expected = js.anneal(network, 1100, threads=1, **settings).states
    np.testing.assert_array_equal(js.anneal(network, 1100, threads=3, **settings).states, expected)
    np.testing.assert_array_equal(js.anneal(network, 65, **settings).states, expected[:65])
    monkeypatch.setattr(batch, "LONGEST_LEG", 13)
    np.testing.assert_array_equal(js.anneal(network, 1100, threads=1, **settings).states, expected)


@pytest.mark.parametrize(("loop", "order"), EVERY_LOOP)
def test_replicas_and_seeds_are_uncorrelated(use_loop, loop, order):
    """From one common state, any likeness of two replicas would come from shared random numbers or sites."""
    use_loop(loop)
    size, settings = 2048, {"rule": "glauber", "order": order, "schedule": [2.0]}
    network = js.Network(bias=np.ones(size))
    runs = [js.anneal(network, 576, initial=-np.ones(size), seed=seed, **settings).states for seed in (0, 1)]
    correlations = np.corrcoef(np.vstack(runs))[np.triu_indices(2 * 576, 1)] * np.sqrt(size)
    assert abs(correlations.mean()) < truth.SIGMAS / np.sqrt(len(correlations))
    assert abs(correlations.var() - 1) < truth.SIGMAS * np.sqrt(2 / len(correlations)) + 2 / size
    assert np.abs(correlations).max() < 6.5  # exceeded among this many with probability 5e-5


@pytest.mark.parametrize(("loop", "order"), EVERY_LOOP)
def test_failure_counts_have_binomial_variance(use_loop, loop, order):
    use_loop(loop)
    network, energy = network_and_energies(whole_kind(loop))
    chances = truth.propagate(energy, "glauber", np.repeat(COOLING, SIZE), range(SIZE), order == "random")
    share = chances[energy > energy.min()].sum()
    replicas = replicas_for(loop) // 100
    seeds = 150
    settings = {"rule": "glauber", "order": order, "schedule": COOLING}
    runs = (js.anneal(network, replicas, seed=seed, **settings) for seed in range(seeds))
    counts = np.array([run.failure_rate().failures for run in runs])
    statistic = ((counts - replicas * share) ** 2).sum() / (replicas * share * (1 - share))
    assert truth.SIGNIFICANCE < truth.stats.chi2.cdf(statistic, seeds) < 1 - truth.SIGNIFICANCE


@pytest.mark.parametrize("loop", FIXED_ORDER)
def test_sweep_trace_holds_the_energy_after_each_sweep(use_loop, loop):
    use_loop(loop)
    network, _ = network_and_energies(whole_kind(loop))
    traced = js.anneal(network, 70, schedule=COOLING, trace="sweep", seed=10).trace
    for sweeps in 1, 2, 3:
        shorter = js.anneal(network, 70, schedule=COOLING[:sweeps], seed=10)
        np.testing.assert_array_equal(traced.energy[:, sweeps - 1], shorter.values)
    assert traced.temperature.tolist() == COOLING
    assert traced.updates.tolist() == [8, 16, 24]


@pytest.mark.parametrize("kind", ["whole", "real", "low rank"])
@pytest.mark.parametrize("order", ["sequential", "random"])
@pytest.mark.gpu
def test_update_trace_and_best_visited_state(backend, kind, order):
    network, _ = network_and_energies(kind)
    initial = np.random.default_rng(11).choice([-1, 1], (50, SIZE))
    settings = {
        "order": order,
        "schedule": js.Schedule.stepwise(9, 0.99, 5),
        "initial": initial,
        "seed": 12,
        "backend": backend,
    }
    result = js.anneal(network, updates=150, trace="update", keep_best=True, **settings)
    for updates in 1, 13, 150:
        shorter = js.anneal(network, updates=updates, keep_best=True, **settings)
        np.testing.assert_allclose(result.trace.energy[:, updates - 1], shorter.values, atol=1e-11)
        lowest = np.minimum(result.trace.energy[:, :updates].min(axis=1), network.energy(initial))
        np.testing.assert_allclose(network.energy(shorter.visited.states), lowest, atol=1e-11)
    np.testing.assert_allclose(result.trace.temperature, 9 * 0.99 ** (np.arange(150) // 5))
    assert result.best == result.visited.values.min()


@pytest.mark.parametrize(
    ("rule", "schedule", "updates", "suboptimal", "never"),
    [
        ("hopfield", None, 400, 0.449, 0.449),
        ("glauber", js.Schedule.stepwise(4000, 0.9, 20), 10_000, 0.219, 0.018),
        ("metropolis", js.Schedule.stepwise(1000, 0.9, 20), 10_000, 0.213, 0.013),
    ],
)
@pytest.mark.gpu
def test_partition_of_1_to_100_matches_an_independent_simulation(
    backend, rule, schedule, updates, suboptimal, never
):
    replicas = 40_000 if backend == "numba" else 6000
    settings = {"updates": updates, "rule": rule, "order": "random", "schedule": schedule, "backend": backend}
    result = js.anneal(js.Partition(range(1, 101)), replicas, keep_best=True, seed=13, **settings)
    truth.assert_share(result.failure_rate().failures, replicas, suboptimal, slack=0.0015)
    truth.assert_share(result.failure_rate(visited=True).failures, replicas, never, slack=0.0015)
