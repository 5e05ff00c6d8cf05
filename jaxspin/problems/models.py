"""Ising models and QUBOs, with dimod's conventions."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._base import checks
from ..model import convert
from ..model.convert import MatrixLike, VectorLike
from ..model.network import Network
from ..model.objective import Objective
from ..model.quadratic import Quadratic
from .base import Problem


class QuadraticModel(Problem):
    """The base of `Ising` and `Qubo`: a quadratic function. To maximise it, the energy is its negative."""

    @classmethod
    def of(
        cls,
        linear: np.ndarray,
        pairs: sparse.csr_array,
        labels: convert.Labels = None,
        offset: float = 0,
        maximize: bool = False,
    ) -> Self:
        """Build a model from coefficients that are already checked, as the file readers do.

        Args:
            linear: The coefficient of each variable.
            pairs: The coefficients of the products, as a strict upper triangle.
            labels: The label of each variable, or None.
            offset: Added to every value.
            maximize: Whether to seek the largest value.

        Returns:
            The model.
        """
        model = cls.__new__(cls)
        model._assign(linear, pairs, labels, offset, maximize)
        return model

    def _assign(
        self,
        linear: np.ndarray,
        pairs: sparse.csr_array,
        labels: convert.Labels,
        offset: float,
        maximize: bool,
    ) -> None:
        """Set up the network, for both ways of building a model."""
        self.maximize = bool(maximize)
        if maximize:
            linear = -linear
            pairs = -pairs
            offset = -offset
            self.quantity = "value"
        terms = Quadratic.of(linear, pairs, *(("binary", "Q") if self.binary else ("spin", "h and J")))
        super().__init__(Network.from_terms(terms, labels, constant=offset))

    @cached_property
    def objective(self) -> Objective:
        """The quadratic function itself, with the user's sign."""
        energy = self.network.objective
        return replace(energy, unit=Fraction(-1)) if self.maximize else energy


class Ising(QuadraticModel):
    """Minimise `E = h's + s'Js` over spins s = ±1.

    As in dimod, `J[i, j]` and `J[j, i]` both count, so a symmetric array counts each pair twice. A negative
    coupling is ferromagnetic.

    Args:
        h: The fields, as a scalar, a sequence or a dict; None for none.
        J: The couplings, as an array, a SciPy sparse matrix, a dict of pairs or a networkx graph.
        maximize: Whether to seek the largest value. The energy is then its negative.

    Examples:
        >>> int(Ising({"a": 1}, {("a", "b"): -2}).value([-1, -1]))
        -3
    """

    def __init__(
        self, h: VectorLike | None = None, J: MatrixLike | None = None, maximize: bool = False
    ) -> None:
        labels = convert.labels_of(J, "J", h)
        square = convert.matrix(J, "J", labels, 0 if h is None else np.size(h))  # type: ignore[arg-type]
        fields = convert.vector(h, "h", labels, square.shape[0])
        self._assign(fields, convert.summed_pairs(square), labels, sum(square.diagonal().tolist()), maximize)


class Qubo(QuadraticModel):
    """Minimise, or maximise, `x'Qx` over x = 0 or 1: quadratic unconstrained binary optimisation.

    `Q[i, j]` and `Q[j, i]` both count, and the diagonal holds the linear terms. States are reported as 0/1.

    Args:
        Q: An array, a SciPy sparse matrix, a dict of pairs or a networkx graph.
        maximize: Whether to seek the largest value. The energy is then `-x'Qx`.

    Examples:
        >>> int(Qubo([[-1, 3], [0, -1]]).value([1, 1]))
        1
    """

    quantity = "value"
    binary = True

    def __init__(self, Q: MatrixLike, maximize: bool = False) -> None:
        labels = convert.labels_of(Q, "Q")
        square = convert.matrix(Q, "Q", labels)
        self._assign(square.diagonal(), convert.summed_pairs(square), labels, 0, maximize)


def from_bqm(bqm: Any, order: Sequence[Hashable] | None = None, maximize: bool = False) -> QuadraticModel:
    """Convert dimod's binary quadratic model, with its offset, and its variables in `order` or sorted."""
    labels = tuple(convert.sorted_labels(list(bqm.variables)) if order is None else order)
    linear, (rows, columns, quadratic), offset = bqm.to_numpy_vectors(labels)[:3]
    name = "the model's biases"
    linear, quadratic, offset = (checks.number_array(part, name) for part in (linear, quadratic, offset))
    pairs = convert.assemble(
        quadratic, np.minimum(rows, columns), np.maximum(rows, columns), len(labels), name
    )
    kind = Qubo if bqm.vartype.name == "BINARY" else Ising
    return kind.of(linear, pairs, labels, offset.item(), maximize)
