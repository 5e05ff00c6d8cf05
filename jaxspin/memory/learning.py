"""The storage rules: from patterns, as rows of ±1, to weights."""

from dataclasses import replace

import numpy as np
from scipy import special

from .._base import stats
from .._base.random import random_spins, replica_keys
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from .dynamics import UNTIL_STABLE
from .weights import Weights, check_dense

DREAMS_A_PATTERN = 50  # by default this many dreams weigh as much as one pattern
_ROUNDS = 50  # in which dreams as heavy as all the patterns are subtracted
_PATIENCE = 8  # rounds without a gain
_MOST_AT_ONCE = 4096  # dreams
_CUE_MARGIN = 2  # a field over the noise that 6% of wrong bits add to it, at a stability of 1


def hebb(patterns: np.ndarray) -> Weights:
    """Hebb's rule: W = (1/k) Σ x x' - I, over the k patterns x."""
    return Weights(len(patterns), factors=np.ascontiguousarray(patterns.T))


def projection(patterns: np.ndarray) -> Weights:
    """The projection rule: W = X⁺X off the diagonal, which projects onto the span of the patterns.

    L. Personnaz, I. Guyon and G. Dreyfus, J. Physique Lett. 46, L359 (1985).
    """
    basis, sizes, _ = np.linalg.svd(patterns.T.astype(float), full_matrices=False)
    basis = basis[:, sizes > sizes[0] * max(patterns.shape) * np.finfo(float).eps]
    # A neuron whose own axis lies in the span has no couplings, and rounding must not give it any.
    basis[(basis**2).sum(axis=1) > 1 - 1e-12] = 0
    return Weights(1, factors=basis)


def storkey(patterns: np.ndarray, earlier: Weights | None, learned: int) -> Weights:
    """Storkey's rule: each pattern adds (x_i x_j - x_i h_ji - h_ij x_j) / n, for h_ij = Σ_{k≠i,j} w_ik x_k.

    The first `learned` patterns are in the `earlier` weights already. Each step amplifies the weights outside
    the patterns' span by 1 + 2/n, so repeats, which would do little else, are left out.

    A. Storkey, "Increasing the capacity of a Hopfield network without sacrificing functionality", ICANN 1997.
    """
    size = patterns.shape[1]
    check_dense(size)
    matrix = np.zeros((size, size)) if earlier is None else earlier.dense.astype(float)
    firsts = np.sort(stats.distinct_rows(patterns == patterns[:, :1])[0])
    for pattern in patterns[firsts[firsts >= learned]].astype(float):
        rest = (pattern / 2 - matrix @ pattern) / size
        if np.abs(rest).max() > 1e100:
            raise ValueError("the storkey rule diverges on so many similar patterns: take another rule")
        matrix *= 1 + 2 / size
        matrix += np.stack([pattern, rest], axis=1) @ np.stack([rest, pattern])
        np.fill_diagonal(matrix, 0)
    return Weights(1, matrix)


def unlearning(
    patterns: np.ndarray, epsilon: float | None, dreams: int | None, seed: int
) -> tuple[Weights, int]:
    """Unlearning: Hebb's weights, less ε s s' for each *dream* s, a stable state reached from a random one.

    Too many dreams erase every memory. So unless their number is given, the weights are kept from the round
    after which the patterns were safest. Returns the weights and the number of dreams in them.

    J. J. Hopfield, D. I. Feinstein and R. G. Palmer, Nature 304, 158 (1983).
    """
    count, size = patterns.shape
    weight = DREAMS_A_PATTERN if epsilon is None else 1 / (count * epsilon)  # of a pattern, in dreams
    weights = Weights(count * weight, hebb(patterns).dense * weight)
    a_round = int(np.clip(count * weight / _ROUNDS, 1, _MOST_AT_ONCE))
    last = 2 * int(count * weight) if dreams is None else dreams
    patience = _PATIENCE * max(1, count * weight / _ROUNDS)
    best = weights, 0
    least_risk = _risk(weights, patterns)
    done = 0
    call = Call(seed, Control(None))
    while done < last and (dreams is not None or done - best[1] < patience):
        starts = random_spins(replica_keys(seed, done, min(a_round, last - done)), size)
        found = weights.run(starts, np.zeros((1, size), bool), UNTIL_STABLE, call)
        weights = replace(weights, matrix=weights.dense - hebb(found).dense)
        done += len(found)
        if (risk := _risk(weights, patterns)) < least_risk:
            best = weights, done
            least_risk = risk
    return best if dreams is None else (weights, done)


def _risk(weights: Weights, patterns: np.ndarray) -> float:
    """The log of the number of bits that one update would set wrong, from slightly noisy cues."""
    matrix = weights.dense.astype(float)
    lengths = np.linalg.norm(matrix, axis=1)
    stabilities = patterns * (patterns @ matrix) / np.where(lengths > 0, lengths, 1)
    return float(special.logsumexp(special.log_ndtr(-_CUE_MARGIN * stabilities)))
