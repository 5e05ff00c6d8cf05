"""Exact reduction: remove every spin that has at most two couplings, again and again.

Such a spin simply follows its field. A leaf then costs a constant, and a link of a chain becomes one
coupling between its two neighbours, as strong as the weaker of its own. Trees and chains vanish. A bias
counts as a coupling to a ghost spin that is always +1.
"""

import numpy as np
from scipy import sparse

from ..model.fixed_point import FixedPoint
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..runtime.stopping import Control


class Reduction:
    """A network with its leaves and chains removed. `core` has the same optima, on the spins `kept`."""

    def __init__(self, network: FixedPoint, control: Control) -> None:
        bias = sparse.csr_array(network.bias[None])
        matrix = sparse.block_array([[network.couplings, bias.T], [bias, None]], format="csr")
        matrix.eliminate_zeros()
        self.size = network.size
        random = np.random.default_rng(0)
        self._steps: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        names = np.arange(self.size + 1)  # of the spins that are left, the ghost last
        while not control.stopped() and (gone := _removable(matrix, random)).any():
            ends, weights = _two_couplings(matrix[gone])
            self._steps.append((names[gone], names[ends], weights))
            strength = np.abs(weights).min(axis=1) * np.sign(weights).prod(axis=1)
            bridges = sparse.csr_array((strength, tuple(ends.T)), shape=matrix.shape)
            matrix = (matrix + bridges + bridges.T)[~gone][:, ~gone]
            names = names[~gone]
        self.kept = names[:-1]
        terms = Quadratic(-matrix[[-1], :-1].toarray()[0], -sparse.triu(matrix[:-1, :-1], 1, "csr"), "spin")
        self.core = Network.from_terms(terms, None)

    def expand(self, state: np.ndarray) -> np.ndarray:
        """The best ±1 state of the whole network for a state of the core."""
        whole = np.ones(self.size + 1, np.int8)
        whole[self.kept] = state
        for spins, ends, weights in reversed(self._steps):
            whole[spins] = np.where((weights * whole[ends]).sum(axis=1) < 0, -1, 1)
        return whole[:-1]


def _removable(matrix: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
    """Choose spins with at most two couplings, no two of them neighbours. Random ranks decide a clash."""
    few = np.diff(matrix.indptr) <= 2
    few[-1] = False
    ranks = np.where(few, 1 + random.permutation(len(few)), 0)
    ends, weights = _two_couplings(matrix[few])
    few[few] = ranks[few] > (ranks[ends] * (weights != 0)).max(axis=1, initial=0)
    return few


def _two_couplings(rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours and weights in rows of at most two entries, filled with zeros."""
    present = np.arange(2) < np.diff(rows.indptr)[:, None]
    ends, weights = np.zeros((2, *present.shape), np.int64)
    ends[present] = rows.indices
    weights[present] = rows.data
    return ends, weights
