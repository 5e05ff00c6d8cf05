"""Random satisfiability problems."""

import numpy as np

from .._base import checks
from ..constrained import MaxSat, Polynomial
from .shared import check_terms, checked_size, random_stream

# The clauses for each variable above which large instances cannot be satisfied.
THRESHOLDS = {2: 1, 3: 4.267, 4: 9.931, 5: 21.117}


def random_ksat(size: int, k: int = 3, ratio: float | None = None, *, seed: int = 0) -> MaxSat:
    """Independent clauses, each of k different variables that are negated at random.

    Args:
        size: the number of variables.
        k: the literals in a clause.
        ratio: the clauses for each variable. For k from 2 to 5 it is by default the threshold, at which about
            half of the instances can be satisfied: see Mertens, Mézard and Zecchina, Random Struct. Algor.
            28, 340 (2006).
        seed: which instance.

    Returns:
        A `MaxSat`, whose value is the number of clauses that are not satisfied.

    Examples:
        >>> random_ksat(100)
        <MaxSat: 100 variables, 427 clauses>
    """
    k = checks.whole(k, "k", 1)
    size = checked_size(size, k)
    if ratio is None and k not in THRESHOLDS:
        raise ValueError(f"give a ratio of clauses to variables: there is no default for k = {k}")
    count = round(checks.real(THRESHOLDS[k] if ratio is None else ratio, "ratio", 0) * size)
    check_terms(4 * count * k)
    stream = random_stream(f"{k}-sat", size, seed)
    variables = np.zeros((count, k), int)
    for place, highest in enumerate(range(size - k, size)):  # Floyd's way to draw without repeats
        drawn = stream.integers(highest + 1, size=count)
        variables[:, place] = np.where((variables[:, :place] == drawn[:, None]).any(axis=1), highest, drawn)
    literals = (variables + 1) * stream.choice([-1, 1], variables.shape)
    return MaxSat(literals, variables=size)


def xorsat(size: int, seed: int = 0) -> Polynomial:
    """3-regular 3-XORSAT with a planted solution: E = -Σ_c J_c s_i s_j s_k, with J = ±1.

    There are as many terms as spins, and each spin is in three. Linear algebra solves it at once, but the
    time of annealing grows exponentially: see Kowalsky, Albash, Hen and Lidar, Quantum Sci. Technol. 7,
    025008 (2022).

    Args:
        size: the number of spins, at least 4.
        seed: which instance.

    Returns:
        A `Polynomial` of spins, whose `planted` state has the least value, -size.

    Examples:
        >>> problem = xorsat(30)
        >>> int(problem.value(problem.planted))
        -30
    """
    size = checked_size(size, 4)
    check_terms(12 * size)
    stream = random_stream("xorsat", size, seed)
    while True:  # about one deal in seven is sound
        triples = np.sort(stream.permutation(np.repeat(np.arange(size), 3)).reshape(size, 3))
        if np.diff(triples).all() and len(np.unique(triples, axis=0)) == size:
            break
    planted = stream.choice([-1, 1], size)
    signs = -planted[triples].prod(axis=1)
    problem = Polynomial(dict(zip(map(tuple, triples.tolist()), signs.tolist(), strict=True)), "spin")
    problem.planted = problem.states(planted)
    return problem
