"""Which problems of a list are alike, and how several of them run as one network.

Preparing a run of 32 spins takes longer than the run. But networks that share no coupling can lie side by
side in one network, and a sweep of that is a sweep of each, with random numbers of its own. Problems that
are alike also freeze at like temperatures, so one pilot run serves them all.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy import sparse

from ..engines.rows import starts_of
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..problems import Bisection, Ising, MaxCut, Partition, Problem, Qubo

MOST_SPINS = 2**12  # side by side, so that the states and the couplings stay in the cache
MOST_TERMS = 2**15
_LARGEST_MEMBER = 2**13  # spins and couplings. A larger problem may have a faster loop of its own.
_WIDEST_RANGE = 32 * math.log(2)  # of a member's coefficients. Beyond it, a penalty needs forms of its own.
_LARGEST_COEFFICIENT = {"i": 2.0**40, "f": 1e100}  # so that sums over many members stay in range
_ALIKE = math.log(1.5)


class SideBySide(Problem):
    """Problems of one family as one network. Their states are scored apart, so it has no value of its own."""

    def __init__(self, members: Sequence[Problem]) -> None:
        terms = [member.network.terms for member in members]
        size = members[0].size
        counts = np.array([len(part.pairs.data) for part in terms])
        row_ends = np.array([part.pairs.indptr[1:] for part in terms]) + starts_of(counts)[:-1, None]
        columns = np.concatenate([part.pairs.indices for part in terms])
        columns += np.repeat(np.arange(len(terms)) * size, counts).astype(columns.dtype)
        weights = np.concatenate([part.pairs.data for part in terms])
        row_starts = np.append(0, row_ends).astype(columns.dtype)
        pairs = sparse.csr_array((weights, columns, row_starts), shape=(size * len(terms),) * 2)
        linear = np.concatenate([part.linear for part in terms])
        super().__init__(Network.from_terms(Quadratic(linear, pairs, terms[0].form), None))
        self.network.forms = [self.network.fixed]  # no member has a penalty, so none is searched for

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        return np.zeros(bits.shape[0] * bits.shape[2] * 64, np.int64)


def families(problems: Sequence[Problem]) -> list[list[int]]:
    """The positions of the problems, in groups of one kind and size whose coefficients are alike."""
    found: list[list[int]] = []
    of_a_shape = defaultdict(list)
    for position, problem in enumerate(problems):
        if shape := _shape(problem):
            of_a_shape[shape].append(position)
        else:
            found.append([position])
    for listed in of_a_shape.values():
        positions = np.array(listed)
        traits = np.concatenate(
            [
                _traits([problems[position] for position in positions[first : first + 64]])
                for first in range(0, len(positions), 64)
            ]
        )
        while len(positions):
            alike = (np.abs(traits - traits[0]) <= _ALIKE).all(axis=1)
            if alike.any():  # the first may be untypical, so look again from the middle of those like it
                alike |= (np.abs(traits - np.median(traits[alike], axis=0)) <= _ALIKE).all(axis=1)
            alike[0] = True
            found.append(positions[alike].tolist())
            positions = positions[~alike]
            traits = traits[~alike]
    return sorted(found)


def most_side_by_side(problem: Problem) -> int:
    """How many problems like this one make a network that stays in the cache."""
    if len(problem.network.strengths) or isinstance(problem, Partition | Bisection):
        return 1  # every update would pay for the low-rank terms of all
    return max(1, min(MOST_SPINS // problem.size, MOST_TERMS // problem.network.terms.pairs.nnz))


def _shape(problem: Problem) -> Hashable:
    """What the members of a family have in common exactly. None for a problem that is large or unusual."""
    if not isinstance(problem, Problem):
        return None
    network = problem.network
    if type(problem) is Partition:
        return (Partition, problem.size) if len(network.strengths) and problem.size <= MOST_SPINS else None
    if not 0 < len(network.terms.pairs.data) <= _LARGEST_MEMBER - problem.size:
        return None
    if type(problem) is Bisection and not problem.weighted:
        return Bisection, problem.size, None if problem.automatic else problem.penalty
    if type(problem) in (Problem, Ising, Qubo, MaxCut) and not len(network.strengths):
        return problem.size, network.terms.form, network.terms.linear.dtype.kind
    return None


def _traits(problems: Sequence[Problem]) -> np.ndarray:
    """A row of logarithms for each problem, which tell where it freezes. NaN if it is unusual."""
    if isinstance(problems[0], Partition):
        return _number_traits([problem.network for problem in problems])
    return _coupling_traits([problem.network.terms for problem in problems])


def _number_traits(networks: Sequence[Network]) -> np.ndarray:
    """Those of the largest number, and of their geometric mean."""
    numbers = np.array(
        [np.abs(network.factors[:, 0]) * abs(network.strengths[0]) ** 0.5 for network in networks]
    )
    with np.errstate(all="ignore"):
        logs = np.log(numbers)
        traits = np.column_stack([logs.max(axis=1), logs.mean(axis=1)])
    return np.where(np.isfinite(traits), traits, np.nan)


def _coupling_traits(terms: Sequence[Quadratic]) -> np.ndarray:
    """Those of the number of couplings, of their geometric mean, and of three sizes of the field at a spin.

    The three are the typical field from the couplings alone, that with the pull of a uniform state added,
    and that with the linear terms added.
    """
    counts = np.array([len(part.pairs.data) for part in terms])
    starts = starts_of(counts)[:-1]
    weights = np.concatenate([part.pairs.data for part in terms]).astype(float)
    linear = np.abs(np.array([part.linear for part in terms], float))
    size = linear.shape[1]
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(weights))
        field = np.sqrt(2 * np.add.reduceat(weights * weights, starts) / size)
        pull = np.abs(2 * np.add.reduceat(weights, starts) / size)
        biased = np.hypot(field, np.sqrt((linear * linear).mean(axis=1)))
        traits = np.column_stack(
            [np.log(counts), np.add.reduceat(logs, starts) / counts, *np.log([field, field + pull, biased])]
        )
        largest = np.maximum(np.maximum.reduceat(logs, starts), np.log(linear.max(axis=1)))
        least = np.minimum(
            np.minimum.reduceat(logs, starts), np.log(linear.min(axis=1, where=linear > 0, initial=np.inf))
        )
    usual = (largest - least <= _WIDEST_RANGE) & np.isfinite(traits).all(axis=1)
    usual &= np.abs(largest) <= math.log(_LARGEST_COEFFICIENT[terms[0].linear.dtype.kind])
    return np.where(usual[:, None], traits, np.nan)
