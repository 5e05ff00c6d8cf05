"""Independent truth, from textbook formulas and enumeration. Nothing here calls jaxspin."""

import numpy as np
from scipy import special, stats

SIGNIFICANCE = 1e-4  # of each statistical test; seeds are fixed, so none is flaky
SIGMAS = stats.norm.isf(SIGNIFICANCE / 2)


def all_states(size):
    """Row k has spin i up where bit i of k is set."""
    return 2 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1


def state_numbers(states):
    return (states > 0) @ (1 << np.arange(states.shape[1]))


def energies(weights, bias, states):
    states = states.astype(float)
    return -np.einsum("ri,ij,rj->r", states, weights, states) / 2 - states @ bias


def flip_chance(rule, change, temperature):
    if rule == "hopfield" or temperature == 0:
        return (change < -1e-12).astype(float)
    if rule == "glauber":
        return special.expit(-change / temperature)
    return np.exp(-np.maximum(change, 0) / temperature)


def propagate(energy, rule, temperatures, sites, random=False, start=None):
    """The distribution after one update at each temperature, cycling through `sites` or drawing from them."""
    numbers = np.arange(len(energy))
    chances = np.full(len(energy), 1 / len(energy)) if start is None else start

    def update(site, temperature):
        partner = numbers ^ (1 << int(site))
        leaving = chances * flip_chance(rule, energy[partner] - energy, temperature)
        return chances - leaving + leaving[partner]

    for k, temperature in enumerate(temperatures):
        chances = np.mean(
            [update(site, temperature) for site in (sites if random else [sites[k % len(sites)]])], 0
        )
    return chances


def assert_distributed_as(states, chances):
    """Pearson's chi-square, with the rare states pooled."""
    seen, expected = np.bincount(state_numbers(states), minlength=len(chances)), chances * len(states)
    assert not seen[chances < 1e-14].any(), "an impossible state was reached"
    ranking = np.argsort(expected)
    rare = max((expected < 8).sum(), np.searchsorted(np.cumsum(expected[ranking]), 8) + 1)
    seen, expected = (
        np.append(array[ranking[rare:]], array[ranking[:rare]].sum()) for array in (seen, expected)
    )
    assert len(seen) > 1, "the test has no power"
    assert stats.chisquare(seen, expected).pvalue > SIGNIFICANCE


def assert_share(count, trials, share, slack=0):
    assert abs(count / trials - share) <= SIGMAS * np.sqrt(share * (1 - share) / trials) + slack


def random_network(size, seed, weights="whole", density=0.6):
    """A symmetric matrix with a zero diagonal, and a bias."""
    rng = np.random.default_rng(seed)
    draw = (
        (lambda shape: rng.choice([-2, -1, 1], shape))
        if weights == "whole"
        else (lambda shape: rng.normal(size=shape))
    )
    upper = np.triu(draw((size, size)) * (rng.random((size, size)) < density), 1)
    return upper + upper.T, draw(size) * (rng.random(size) < 0.7)
