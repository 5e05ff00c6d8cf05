"""Spin glasses: on the complete graph, on a lattice, and with a planted ground state."""

import math

import numpy as np

from .._base import checks
from .._base.seeds import Seed
from ..problems import Ising
from .shared import check_terms, checked_size, random_stream, upper_triangle

COUPLINGS = ("gaussian", "bimodal")
_WISHART_BITS = 12  # of each Gaussian number


def sherrington_kirkpatrick(size: int, seed: Seed = 0, *, couplings: str = "gaussian") -> Ising:
    """The spin glass in which every pair is coupled: E = Σ_{i<j} J_ij s_i s_j, with J of variance 1 / size.

    For large sizes it freezes at T = 1, and its ground state has an energy of -0.763 for each spin.
    From Sherrington and Kirkpatrick, Phys. Rev. Lett. 35, 1792 (1975).

    Args:
        size: the number of spins.
        seed: which instance.
        couplings: "gaussian", or "bimodal" for ±1 / √size.

    Returns:
        An `Ising` model without fields.

    Examples:
        >>> sherrington_kirkpatrick(20).network
        <Network: 20 spins, 190 couplings, rank 0>
    """
    size = checked_size(size, 2)
    check_terms(size * (size - 1) // 2)
    first, second = np.triu_indices(size, 1)
    weights = _unit_couplings(random_stream("sherrington-kirkpatrick", size, seed), len(first), couplings)
    return _without_fields(weights / math.sqrt(size), first, second, size)


def edwards_anderson(
    size: int, dimensions: int = 2, *, seed: Seed = 0, couplings: str = "gaussian", periodic: bool = True
) -> Ising:
    """The spin glass on a square or cubic lattice: E = Σ J_ij s_i s_j over neighbours, with J of variance 1.

    From Edwards and Anderson, J. Phys. F 5, 965 (1975).

    Args:
        size: the side of the lattice, which has size ** dimensions spins. At least 3 if it is periodic.
        dimensions: of the lattice.
        seed: which instance.
        couplings: "gaussian", or "bimodal" for ±1.
        periodic: whether opposite faces are joined.

    Returns:
        An `Ising` model without fields. `state.reshape((size,) * dimensions)` lays a state on the lattice.

    Examples:
        >>> edwards_anderson(4, dimensions=3, couplings="bimodal").network
        <Network: 64 spins, 192 couplings, rank 0>
    """
    size = checked_size(size, 3 if periodic else 2)
    if checks.whole(dimensions, "dimensions", 1) > math.log(checks.SPIN_LIMIT, size):
        raise ValueError(f"{size} ** {dimensions} spins are more than the limit of {checks.SPIN_LIMIT:,}")
    spins = size**dimensions
    check_terms(spins * dimensions)
    sites = np.arange(spins).reshape((size,) * dimensions)
    first = np.tile(sites.ravel(), dimensions)
    second = np.concatenate([np.roll(sites, -1, axis).ravel() for axis in range(dimensions)])
    stream = random_stream(f"edwards-anderson {dimensions}", size, seed)
    weights = _unit_couplings(stream, len(first), couplings)
    kept = (first < second) | bool(periodic)
    return _without_fields(weights[kept], first[kept], second[kept], spins)


def wishart(size: int, ratio: float = 0.75, *, seed: Seed = 0) -> Ising:
    """A dense spin glass whose ground state is planted, and so is known at any size.

    Up to a constant, E = Σ_μ (w_μ · s)² / (2 size), where each w_μ is a Gaussian vector at right angles to
    the planted state. The vectors are rounded to whole multiples of one step before they are multiplied, so
    that the right angle, and with it the optimum, is exact.
    From Hamze, Raymond, Pattison, Biswas and Katzgraber, Phys. Rev. E 101, 052102 (2020).

    Args:
        size: the number of spins.
        ratio: the number of vectors for each spin. Above 1 the ground state is easy to find.
        seed: which instance.

    Returns:
        An `Ising` model that knows its `optimal_state`, so that failure rates are against a proven optimum.

    Examples:
        >>> problem = wishart(100)
        >>> bool(problem.value(problem.optimal_state) == problem.optimum())
        True
    """
    size = checked_size(size, 2)
    vectors = round(checks.real(ratio, "ratio", 0) * size)
    if not 1 <= vectors <= 100 * size:
        raise ValueError(f"ratio must be between 1 / size and 100, not {ratio}")
    check_terms(size * (size + vectors) // 2)
    stream = random_stream("wishart", size, seed)
    planted = stream.choice(np.array([-1, 1], np.int8), size)
    # The couplings are whole numbers over this power of two, which floats hold without rounding.
    denominator = 2.0 ** (2 * _WISHART_BITS + size.bit_length())
    whole = np.rint(stream.normal(0, math.sqrt(denominator / (size - 1)), (vectors, size)))
    quotients, remainders = np.divmod(whole.sum(axis=1, keepdims=True), size)
    whole -= quotients + stream.permuted(np.arange(size) < remainders, axis=1)  # each row now sums to zero
    whole *= planted
    first, second = np.triu_indices(size, 1)
    problem = _without_fields((whole.T @ whole)[first, second] / denominator, first, second, size)
    problem.optimal_state = planted
    return problem


def _unit_couplings(stream: np.random.Generator, count: int, couplings: str) -> np.ndarray:
    """Independent numbers of mean 0 and variance 1."""
    if checks.choice(couplings, "couplings", COUPLINGS) == "gaussian":
        return stream.standard_normal(count)
    return 2 * stream.integers(2, size=count) - 1


def _without_fields(weights: np.ndarray, first: np.ndarray, second: np.ndarray, size: int) -> Ising:
    """The model with these couplings between the pairs (first[k], second[k])."""
    return Ising.of(np.zeros(size, weights.dtype), upper_triangle(weights, first, second, size))
