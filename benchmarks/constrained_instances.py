"""Seeded models of everyday kinds, and a reader of quadratic knapsacks, for `constrained.py`."""

from pathlib import Path

import numpy as np

import jaxspin as js


def roster(seed: int, nurses: int = 12, days: int = 14, shifts: int = 3) -> js.Constrained:
    """Cover every shift, with fair loads, rest after nights, and at most five days in a row."""
    rng = np.random.default_rng(seed)
    costs = rng.integers(1, 21, (nurses, days, shifts))
    model = js.Constrained({place: int(cost) for place, cost in np.ndenumerate(costs)})
    needed = [3, 3, 2]
    load = days * sum(needed) // nurses
    for day in range(days):
        for shift in range(shifts):
            model.require([(nurse, day, shift) for nurse in range(nurses)], "==", needed[shift])
    for nurse in range(nurses):
        work = [[(nurse, day, shift) for shift in range(shifts)] for day in range(days)]
        every = [label for day in work for label in day]
        model.require(every, ">=", load).require(every, "<=", load + 1)
        model.require([day[-1] for day in work], "<=", 4)
        for day in range(days):
            model.require(work[day], "<=", 1)
            if day + 1 < days:
                model.require([work[day][-1], work[day + 1][0]], "<=", 1)
            if day + 6 <= days:
                model.require(every[day * shifts : (day + 6) * shifts], "<=", 5)
    return model


def generalised_assignment(
    seed: int, opposed: bool = True, agents: int = 5, jobs: int = 30
) -> js.Constrained:
    """Jobs for agents of limited capacity. If costs and needs are `opposed`, cheap agents are slow."""
    rng = np.random.default_rng(seed)
    needs = rng.integers(1, 101, (agents, jobs)) if opposed else rng.integers(5, 26, (agents, jobs))
    costs = 111 - needs + rng.integers(-10, 11, needs.shape) if opposed else rng.integers(10, 51, needs.shape)
    model = js.Constrained({place: int(cost) for place, cost in np.ndenumerate(costs)})
    for job in range(jobs):
        model.require([(agent, job) for agent in range(agents)], "==", 1)
    for agent in range(agents):
        capacity = int(0.8 * needs[agent].sum() / agents)
        model.require({(agent, job): int(needs[agent, job]) for job in range(jobs)}, "<=", capacity)
    return model


def knapsack(seed: int, items: int = 50, limits: int = 5) -> js.Constrained:
    """An item's profit follows its weights, which makes the choice hard."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 1001, (limits, items))
    model = js.Constrained((weights.mean(axis=0) + 500 * rng.random(items)).astype(int), maximize=True)
    for row in weights:
        model.require(row, "<=", int(row.sum() // 2))
    return model


def portfolio(seed: int, assets: int = 100, held: int = 15) -> js.Constrained:
    """Risk less return, from a model with five factors."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(assets, 5))
    risk = loadings @ loadings.T + np.diag(rng.uniform(0.5, 2, assets) - rng.normal(1, 1, assets))
    return js.Constrained(np.rint(1000 * risk)).require(np.ones(assets), "==", held)


def random_clauses(seed: int, variables: int = 200, clauses: int = 840) -> list[list[int]]:
    """Uniform random 3-SAT."""
    rng = np.random.default_rng(seed)
    chosen = rng.random((clauses, variables)).argsort(axis=1)[:, :3] + 1
    return (chosen * rng.choice([-1, 1], chosen.shape)).tolist()


def read_knapsack(path: Path) -> js.Constrained:
    """Billionnet and Soutif's format: name, n, profits, their upper triangle, 0, capacity, weights."""
    size, *numbers = map(int, path.read_text().split("Comments")[0].split()[1:])
    profits = np.diag(numbers[:size])
    profits[np.triu_indices(size, 1)] = numbers[size : -size - 2]
    return js.Constrained(profits, maximize=True).require(numbers[-size:], "<=", numbers[-size - 1])
