"""Groups that a QUBO's penalties hold at exactly k ones, and a search whose moves keep them.

A penalty P (Σ x - k)² couples all of a group's variables by 2P. So strong couplings suggest the groups, and
annealed states confirm them and tell k. A wrong guess costs only time: answers are scored on the QUBO itself.
"""

import numpy as np
from scipy import sparse

from ..constrained import Constrained, Program
from ..constrained.search import ConstrainedSearch
from ..constrained.starts import Starts
from ..model.quadratic import Quadratic
from .search import Search

METHOD = "moves that keep the groups in the penalties"

_AGREEMENT = 0.75  # the share of annealed states that must give a group the same sum, on average
_LEAST_AGREEMENT = 0.1  # for any one group, since a brief anneal leaves some of them wrong
_GAPS = 2  # in the sizes of the couplings, the widest, at which penalties may end and costs begin
_MOST_COUPLINGS = 5 * 10**6

Group = tuple[np.ndarray, int]  # its members, and how many are 1


def keep_groups(search: Search, until: float) -> None:
    """Search within the groups, if there are any. Go on past `until` if that has found the best state."""
    network = search.problem.network
    terms = network.terms
    if search.problem.mirrored or network.factors.size or not 0 < terms.pairs.nnz <= _MOST_COUPLINGS:
        return
    if not search.time_left(until) or not (groups := find_groups(terms.pairs, search.last_round.states > 0)):
        return
    inner = ConstrainedSearch(
        _with_groups(terms, groups),
        Starts(None, {}),
        None,
        search.new_seed(),
        search.control,
        lambda state, _: search.offer(state[None], METHOD),
    )
    inner.run(until)
    if search.method == METHOD:
        search.anneal(until=until + 0.05)  # for the statistics, and to give plain annealing its chance
    if search.method == METHOD:
        inner.run(1)


def find_groups(pairs: sparse.csr_array, states: np.ndarray) -> list[Group]:
    """Groups that hold most of the variables, or none. `states` has a row of booleans for each replica."""
    sizes, counts = np.unique(pairs.data[pairs.data > 0], return_counts=True)
    if not (len(sizes) and len(states)):
        return []
    above_gaps = sizes[1:][np.argsort(sizes[:-1] / sizes[1:])[:_GAPS]]
    commonest = sizes[(counts * sizes.astype(float)).argmax()]
    guesses = [pairs.data == commonest, *(pairs.data >= least for least in (*above_gaps, sizes[0]))]
    best: list[Group] = []
    for strong in guesses:
        upper = sparse.csr_array((strong, pairs.indices, pairs.indptr), pairs.shape, copy=True)
        upper.eliminate_zeros()
        best = max(best, _cliques(upper + upper.T, states), key=_merit)
    return best if 2 * _merit(best)[0] >= pairs.shape[0] else []


def _merit(groups: list[Group]) -> tuple[int, int, int]:
    """Most variables covered; then most one-hot groups, which may cross in a permutation; then simplicity."""
    covered = {member for members, _ in groups for member in members.tolist()}
    return len(covered), sum(ones == 1 for _, ones in groups), -len(groups)


def _cliques(graph: sparse.csr_array, states: np.ndarray) -> list[Group]:
    """Groups that cover the graph's edges, each the ends of an edge with all their common neighbours."""
    left = np.diff(graph.indptr)  # the edges at each vertex that are in no group
    own: list[list[np.ndarray]] = [[] for _ in left]
    groups: list[Group] = []
    failures = 0
    agreement = 0.0
    for vertex in np.flatnonzero(left):
        neighbours = graph.indices[graph.indptr[vertex] : graph.indptr[vertex + 1]]
        while left[vertex] > 0:
            others = np.setdiff1d(neighbours, np.concatenate([[vertex], *own[vertex]]))
            if not len(others):
                break
            theirs = graph.indices[graph.indptr[others[0]] : graph.indptr[others[0] + 1]]
            members = np.sort([vertex, others[0], *np.intersect1d(neighbours, theirs)])
            shares = np.bincount(states[:, members].sum(axis=1), minlength=2) / len(states)
            ones = 1 + int(shares[1:].argmax())
            is_clique = graph[members][:, members].nnz == len(members) * (len(members) - 1)
            if is_clique and len(members) > max(ones, 2) and shares[ones] >= _LEAST_AGREEMENT:
                groups.append((members, ones))
                agreement += shares[ones]
            else:
                failures += 1
                if failures > 2 + len(groups) // 4:
                    return []
            left[members] -= len(members) - 1
            for member in members:
                own[member].append(members)
    return groups if agreement >= _AGREEMENT * len(groups) else []


def _with_groups(terms: Quadratic, groups: list[Group]) -> Program:
    """The same energy over 0/1, up to a constant, with the groups as constraints."""
    pairs = terms.pairs.astype(float)
    linear = terms.linear.astype(float)
    if terms.form == "spin":  # s = 2 x - 1
        linear = 2 * (linear - pairs.sum(axis=0) - pairs.sum(axis=1))
        pairs = 4 * pairs
    model = Constrained(pairs + sparse.diags_array(linear))
    for members, ones in groups:
        model.require(set(members.tolist()), "==", ones)
    return model.program
