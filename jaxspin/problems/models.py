"""Ising models and QUBOs, with dimod's conventions."""

from typing import Any

import numpy as np

from .. import inputs
from ..network import Network
from ..quadratic import Quadratic
from .base import Problem


class Ising(Problem):
    """Minimise E = h's + s'Js over spins s = ±1.

    As in dimod, J[i, j] and J[j, i] both count, so a symmetric array counts each pair twice.

    Args:
        h: the fields, as a scalar, a sequence or a dict; None for none.
        J: the couplings, as an array, a SciPy sparse matrix, a dict of pairs or a networkx graph.

    >>> int(Ising({"a": 1}, {("a", "b"): -2}).value([-1, -1]))
    -3
    """

    def __init__(self, h: Any = None, J: Any = None) -> None:
        labels = inputs.labels_of(J, "J", h)
        square = inputs.matrix(J, "J", labels, 0 if h is None else np.size(h))
        fields = inputs.vector(h, "h", labels, square.shape[0])
        terms = Quadratic.of(fields, inputs.summed_pairs(square), "spin", "h and J")
        super().__init__(Network.from_terms(terms, labels, constant=sum(square.diagonal().tolist())))


class Qubo(Problem):
    """Minimise, or maximise, x'Qx over x = 0 or 1. Q[i, j] and Q[j, i] both count.

    Args:
        Q: an array, a SciPy sparse matrix, a dict of pairs or a networkx graph.
        maximize: seek the largest value. The energy is then -x'Qx.

    >>> int(Qubo([[-1, 3], [0, -1]]).value([1, 1]))
    1
    """

    quantity = "value"
    binary = True

    def __init__(self, Q: Any, maximize: bool = False) -> None:
        labels = inputs.labels_of(Q, "Q")
        square = inputs.matrix(Q, "Q", labels) * (-1 if maximize else 1)
        self.maximize = bool(maximize)
        terms = Quadratic.of(square.diagonal(), inputs.summed_pairs(square), "binary", "Q")
        super().__init__(Network.from_terms(terms, labels))

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        energies = super().values_of_bits(bits)
        return 0 - energies if self.maximize else energies
