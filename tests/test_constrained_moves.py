"""Each kind of move against its exact Markov chain, which is written out here from the definitions."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy import stats

import jaxspin as js
from jaxspin._base.random import replica_keys
from jaxspin.constrained.dynamics import Style, dynamics_for

REPLICAS = 1200
TEMPERATURES = [2.5, 1.5]
SIGNIFICANCE = 1e-4


def changed(state, changes):
    return tuple(changes.get(place, value) for place, value in enumerate(state))


def offer(energy, proposals, rule="metropolis"):
    """An update that draws one of a state's equally likely proposals, and accepts it by the rule."""

    def update(state, temperature):
        options = proposals(state)
        for other in options:
            factor = math.exp(-(energy(other) - energy(state)) / temperature)
            chance = min(factor, 1) if rule == "metropolis" else factor / (1 + factor)
            yield other, chance / len(options)
            yield state, (1 - chance) / len(options)

    return update


def bath(energy, proposals):
    def update(state, temperature):
        weights = {other: math.exp(-energy(other) / temperature) for other in proposals(state)}
        return [(other, weight / sum(weights.values())) for other, weight in weights.items()]

    return update


def at_random(updates):
    def update(state, temperature):
        return [(other, p / len(updates)) for one in updates for other, p in one(state, temperature)]

    return [update] * len(updates)


def assert_follows(states, start, sweeps):
    """`sweeps` holds the list of updates for each temperature."""
    chances = {tuple(start): 1.0}
    for temperature, updates in zip(TEMPERATURES, sweeps, strict=True):
        for update in updates:
            after = defaultdict(float)
            for state, chance in chances.items():
                for other, step in update(state, temperature):
                    after[other] += chance * step
            chances = after
    seen = Counter(map(tuple, np.asarray(states).tolist()))
    assert all(chances.get(state) for state in seen)
    common = [state for state in chances if chances[state] * len(states) >= 8]
    observed = [seen[state] for state in common]
    expected = [chances[state] * len(states) for state in common]
    assert len(common) >= 3
    if len(states) - sum(expected) > 1e-6:
        observed.append(len(states) - sum(observed))
        expected.append(len(states) - sum(expected))
    assert stats.chisquare(observed, expected).pvalue > SIGNIFICANCE


def final_states(problem, start, **settings):
    return js.anneal(
        problem, REPLICAS, schedule=TEMPERATURES, initial=start, seed=1, threads=1, **settings
    ).states


@pytest.mark.parametrize(("rule", "order"), [("metropolis", "sequential"), ("glauber", "random")])
def test_flips_under_products_and_fixed_weights(rule, order):
    model = js.Constrained({"a": 1, ("a", "b"): -2, ("a", "c", "s"): 1.5, "b": 0.5, "c": -1}, penalty=1.25)
    model.spin("s").require({"a": 2, "b": 1, ("b", "c"): 1, "s": 1}, "<=", 2)
    model.require({"a": 1, "c": 2}, "==", 2, weight=0.5, squared=True)

    def energy(state):
        a, b, c, s = state
        objective = a - 2 * a * b + 1.5 * a * c * s + 0.5 * b - c + 0.5 * (a + 2 * c - 2) ** 2
        return objective + 1.25 * max(2 * a + b + b * c + s - 2, 0)

    def flip(place):
        return offer(energy, lambda x: [changed(x, {place: -x[3] if place == 3 else 1 - x[place]})], rule)

    sweep = [flip(place) for place in range(4)]
    sweep = at_random(sweep) if order == "random" else sweep
    assert_follows(final_states(model, [1, 0, 0, 1], rule=rule, order=order), [1, 0, 0, 1], [sweep] * 2)


def test_flips_under_clauses():
    model = js.Constrained({"a": -1, "b": -2, "c": 0.5, "d": -1, ("a", "d"): 1.5}, penalty=1)
    model.require({"a": 2, "b": 2}, "<=", 2).require({"a": 1, "b": -1, "c": 1}, ">=", 0)
    model.require({"c": 1, "d": -1}, ">=", 0, weight=0.75)
    assert "clauses" in dynamics_for(model.program, {}).moves

    def energy(state):
        a, b, c, d = state
        return -a - 2 * b + 0.5 * c - d + 1.5 * a * d + 2 * a * b + max(b - a - c, 0) + 0.75 * (d > c)

    sweep = [offer(energy, lambda x, i=i: [changed(x, {i: 1 - x[i]})], "glauber") for i in range(4)]
    assert_follows(final_states(model, [1, 1, 0, 1]), [1, 1, 0, 1], [sweep] * 2)


def test_steps_of_integers():
    model = js.Constrained({("x", "x"): 0.5, ("x", "x", "y"): -0.1, "y": 0.5}, penalty=1)
    model.integer("x", -2, 3).integer("y", 0, 2).require({"x": 1, "y": 1}, ">=", 1)

    def energy(state):
        x, y = state
        return 0.5 * x * x - 0.1 * x * x * y + 0.5 * y + max(1 - x - y, 0)

    def step(place, values, powers):
        sizes = [1] * len(powers) + powers
        ends = lambda x: [x[place] + sign * size for size in sizes for sign in (1, -1)]  # noqa: E731
        return offer(energy, lambda x: [changed(x, {place: v}) if v in values else x for v in ends(x)])

    sweep = [step(0, range(-2, 4), [1, 2, 4])] * 3 + [step(1, range(3), [1, 2])] * 2
    assert_follows(final_states(model, [3, 0], rule="metropolis"), [3, 0], [sweep] * 2)


def quadratic(size, seed):
    matrix = np.random.default_rng(seed).integers(-2, 3, (size, size))
    return matrix, lambda state: np.array(state) @ matrix @ state


def test_heat_baths_over_exactly_one_and_at_most_one():
    matrix, objective = quadratic(6, 1)
    model = js.Constrained(matrix, penalty=1).require({0, 1, 2}, "==", 1).require({3, 4, 5}, "<=", 1)
    model.require({0: 2, 3: 1, 4: 2}, "<=", 2)

    def energy(x):
        return objective(x) + max(2 * x[0] + x[3] + 2 * x[4] - 2, 0)

    one_hot = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    sweep = [
        bath(energy, lambda x: [part + x[3:] for part in one_hot]),
        bath(energy, lambda x: [x[:3] + part for part in [*one_hot, (0, 0, 0)]]),
    ]
    assert_follows(final_states(model, [1, 0, 0, 0, 0, 0]), [1, 0, 0, 0, 0, 0], [sweep] * 2)


def test_swaps_within_exactly_k():
    matrix, energy = quadratic(6, 2)
    model = js.Constrained(matrix).require([1] * 6, "==", 2)
    pairs = list(itertools.permutations(range(6), 2))
    swap = offer(energy, lambda x: [changed(x, {i: 0, j: 1}) for i, j in pairs if x[i] > x[j]])
    start = [1, 1, 0, 0, 0, 0]
    assert_follows(final_states(model, start, rule="metropolis"), start, [[swap] * 6] * 2)


def test_swaps_of_two_rows_of_a_permutation_matrix():
    matrix, objective = quadratic(9, 3)
    model = js.Constrained(matrix)
    for line in [*np.arange(9).reshape(3, 3).tolist(), *np.arange(9).reshape(3, 3).T.tolist()]:
        model.require(set(line), "==", 1)

    def energy(places):
        return objective(np.eye(3)[list(places)].ravel())

    def swap(i):
        return offer(energy, lambda p: [changed(p, {i: p[j], j: p[i]}) for j in range(3) if j != i])

    states = final_states(model, np.eye(3).ravel(), rule="metropolis")
    assert_follows(states.reshape(-1, 3, 3).argmax(axis=2), [0, 1, 2], [[swap(0), swap(1), swap(2)]] * 2)


@pytest.mark.parametrize("symmetric", [False, True])
def test_swaps_of_two_facilities(symmetric):
    flow, distance = np.random.default_rng(4).random((2, 4, 4)) * 2
    flow = flow + flow.T if symmetric else flow

    def energy(p):
        return sum(flow[i, j] * distance[p[i], p[j]] for i in range(4) for j in range(4))

    def swap(i, j):
        return offer(energy, lambda p: [changed(p, {i: p[j], j: p[i]})], "glauber")

    sweep = [swap(i, (i + apart) % 4) for apart in (1, 2) for i in range(4)]
    assert_follows(final_states(js.Assignment(flow, distance), range(4)), range(4), [sweep] * 2)


def test_heat_bath_over_colours():
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]

    def energy(colors):
        return sum(colors[i] == colors[j] for i, j in edges)

    sweep = [bath(energy, lambda x, i=i: [changed(x, {i: color}) for color in range(3)]) for i in (0, 2, 3)]
    states = final_states(js.Coloring(dict.fromkeys(edges, 1), 3), [0] * 4, clamp=[1])
    assert_follows(states, [0] * 4, [sweep] * 2)


def test_repairs():
    """A refused item is tried again without the one that it is cheapest to leave out, and so on."""
    profits = np.array([3.0, 2.3, 1.6, 3.7])
    sizes = np.array([3, 2, 2, 4])
    dynamics = dynamics_for(js.Constrained(-profits, penalty=4).require(sizes, "<=", 5).program, {})
    dynamics.weighted = True

    def excess(x):
        return 4 * max(sizes @ x - 5, 0)

    def energy(x):
        return excess(x) - profits @ x

    def outcome(state, item, limit):
        trial = changed(state, {item: 1 - state[item]})
        if profits @ state - profits @ trial >= limit:  # only a flip that the objective allows is repaired
            return trial if energy(trial) - energy(state) < limit else state
        while (cost := energy(trial) - energy(state)) >= limit:
            added = excess(trial) - excess(state)
            budget = limit - cost + added + excess(state)
            options = [
                changed(trial, {i: 0}) for i in range(4) if trial[i] and state[i] and profits[i] < budget
            ]
            if added <= 0 or cost - added >= limit or not options:
                return state
            trial = min(options, key=energy)
        return trial

    def repair(item):
        def update(state, temperature):
            """All costs are multiples of 0.1, and the limit T ln(1 / u) is exponentially distributed."""
            edges = np.append(np.arange(0, 30, 0.1), np.inf)
            chances = -np.diff(np.exp(-edges / temperature))
            return [(outcome(state, item, edge + 0.05), p) for edge, p in zip(edges, chances, strict=False)]

        return update

    states = []
    for key in replica_keys(1, 0, REPLICAS).T:
        replica = dynamics.start(key, Style(repair_share=1), np.array([0, 1, 1, 0]))
        replica.advance(np.array(TEMPERATURES), 0, np.zeros(2, np.int64))
        states.append(replica.state())
    assert_follows(states, [0, 1, 1, 0], [[repair(item) for item in range(4)]] * 2)


@pytest.mark.parametrize("symmetric", ["flow", "distance", "neither"])
def test_swaps_of_facilities_take_one_course_however_they_are_priced(symmetric):
    flow, distance = np.random.default_rng(5).integers(-9, 10, (2, 11, 11))
    model = js.Assignment(
        flow + flow.T * (symmetric == "flow"), distance + distance.T * (symmetric == "distance")
    )
    dynamics = dynamics_for(model, {3: 7})
    temperatures = np.tile(np.geomspace(3000, 3, 40), 3)  # so that the way changes back and forth
    courses = set()
    for dynamics.swap_work in 0, 4, 1e9:  # nearly always by fields, in turns, and always by sums
        replica = dynamics.start(replica_keys(1, 0, 1)[:, 0], Style(), None)
        uphill = np.zeros(len(temperatures), np.int64)
        replica.advance(temperatures, 0, uphill)
        assert replica.tally["energy"] == model.value(replica.state())
        assert replica.tally["best_energy"] == model.value(replica.best_state())
        courses.add((*uphill, *replica.state()))
    assert len(courses) == 1
