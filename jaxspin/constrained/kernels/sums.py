"""Sums of products, from scratch. They score states, and share nothing with the loops that find them."""

import numpy as np

from ..._base.jit import kernel


@kernel
def whole_sums(
    states: np.ndarray,
    starts: np.ndarray,
    factors: np.ndarray,
    coefficients: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add every term to out[state, its row], in integers."""
    for state in range(len(states)):
        for term in range(len(rows)):
            product = coefficients[term]
            for place in range(starts[term], starts[term + 1]):
                product *= states[state, factors[place]]
            out[state, rows[term]] += product


@kernel
def real_sums(
    states: np.ndarray, starts: np.ndarray, factors: np.ndarray, coefficients: np.ndarray, out: np.ndarray
) -> None:
    """Write each state's sum, with Knuth's compensation for rounding, and below it the sum of magnitudes."""
    for state in range(len(states)):
        total = 0.0
        lost = 0.0
        for term in range(len(coefficients)):
            product = coefficients[term]
            for place in range(starts[term], starts[term + 1]):
                product *= states[state, factors[place]]
            after = total + product
            added = after - total
            lost += (total - (after - added)) + (product - added)
            total = after
            out[1, state] += abs(product)
        out[0, state] = total + lost
