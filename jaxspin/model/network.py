"""The spin network, which every problem becomes and every engine runs."""

from functools import cached_property
from typing import Any

import numpy as np

from .._base import checks
from .._base.bitpack import evaluate
from . import convert
from .fixed_point import FixedPoint
from .objective import Objective
from .quadratic import Quadratic
from .softening import colder_forms


class Network:
    """The energy E(s) = -1/2 s'Ws - b's + c over spins s = ±1.

    Args:
        weights: the symmetric W, as an array, a SciPy sparse matrix, a dict of pairs or a networkx graph.
            Its diagonal folds into c.
        bias: b, as a scalar, a sequence or a dict.
        factors: an n x r matrix F that adds F diag(strengths) F' to W without ever building it.
        strengths: one number for each factor, or one for all.

    >>> Network([[0, 1], [1, 0]], bias=0.5).energy([[1, 1], [1, -1]])
    array([-2.,  1.])
    """

    labels: convert.Labels
    terms: Quadratic  # E = terms(s) - 1/2 Σ_k strengths[k] (factors[:, k] · s)² + constant
    factors: np.ndarray
    strengths: np.ndarray
    constant: float

    def __init__(
        self, weights: Any = None, bias: Any = 0, *, factors: Any = None, strengths: Any = 1
    ) -> None:
        labels = convert.labels_of(weights, "weights", bias)
        if factors is not None:
            factors = checks.number_array(factors, "factors")
            factors = factors[:, None] if factors.ndim == 1 else factors
        size = np.size(bias) if factors is None or not factors.ndim else len(factors)
        square = convert.matrix(weights, "weights", labels, size)
        pairs = convert.symmetric_pairs(square, weights, "weights", labels)
        linear = convert.vector(bias, "bias", labels, square.shape[0])
        trace = sum(square.diagonal().tolist())
        terms = Quadratic.of(-linear, -pairs, "spin", "the weights and biases")
        self._assign(terms, labels, factors, strengths, -trace / 2 if trace % 2 else -trace // 2)

    @classmethod
    def from_terms(
        cls,
        terms: Quadratic,
        labels: convert.Labels,
        factors: np.ndarray | None = None,
        strengths: Any = 1,
        constant: float = 0,
    ) -> "Network":
        """The network whose energy is `terms` plus a low-rank part."""
        network = cls.__new__(cls)
        network._assign(terms, labels, factors, strengths, constant)
        return network

    def _assign(
        self,
        terms: Quadratic,
        labels: convert.Labels,
        factors: np.ndarray | None,
        strengths: Any,
        constant: float,
    ) -> None:
        size = len(terms.linear)
        factors = np.zeros((size, 0), np.int64) if factors is None else factors
        if factors.ndim != 2 or len(factors) != size:
            raise ValueError(
                f"factors must have a row for each of the {size} spins, not shape {factors.shape}"
            )
        strengths = checks.number_array(strengths, "strengths").astype(float)
        if strengths.shape not in [(), factors.shape[1:]]:
            raise ValueError(f"strengths must hold one number for each of the {factors.shape[1]} factors")
        used = factors.any(axis=0) & (strengths != 0)
        self.terms, self.labels, self.constant = terms, labels, constant
        self.factors, self.strengths = factors[:, used], np.broadcast_to(strengths, used.shape)[used]
        overlaps = [Quadratic.of(factor, None, "spin", "a factor") for factor in self.factors.T]
        self.objective = Objective(terms, constant, overlaps, self.strengths.tolist())
        checks.within_limit(self.magnitude, "the coefficients")

    @property
    def size(self) -> int:
        """The number of spins."""
        return len(self.terms.linear)

    @property
    def magnitude(self) -> float:
        """A bound on |E|."""
        return self.objective.magnitude

    @cached_property
    def fixed(self) -> FixedPoint:
        """The form in which the engines run it, unless it is too cold for that: see `forms`."""
        return FixedPoint.of(self.terms, self.factors, self.strengths)

    @cached_property
    def forms(self) -> list[FixedPoint]:
        """`fixed`, then forms for ever lower temperatures, if its penalties dwarf its other terms."""
        return [self.fixed, *colder_forms(self.fixed, self.terms, self.factors, self.strengths)]

    def at(self, temperature: float) -> FixedPoint:
        """The narrowest form that serves at this temperature."""
        form = next(form for form in reversed(self.forms) if temperature <= form.hottest)
        return form.narrow if temperature >= form.coldest_narrow else form

    @property
    def weights(self) -> np.ndarray:
        """W as a dense matrix with a zero diagonal, built on request."""
        checks.fits_in_memory(24 * self.size**2, f"a {self.size:,} x {self.size:,} matrix", "keep it sparse")
        _, pairs, divisor, _ = self.terms.over_spins()
        weights = (self.factors * self.strengths) @ self.factors.T - (pairs + pairs.T).toarray() / divisor
        np.fill_diagonal(weights, 0)
        return weights

    @property
    def bias(self) -> np.ndarray:
        """b."""
        linear, _, divisor, _ = self.terms.over_spins()
        return (0 - linear) / divisor

    @property
    def offset(self) -> float:
        """c."""
        diagonal = (self.factors.astype(float) ** 2).sum(axis=0) @ self.strengths
        return self.terms.over_spins()[3] + self.constant - float(diagonal) / 2

    def energy(self, states: Any) -> np.ndarray:
        """E of one ±1 state, or of each row of many."""
        return evaluate(self.energy_of_bits, as_spins(states, self.size, "states"))

    def given(self, free: np.ndarray, state: np.ndarray) -> "Network":
        """The network of the spins that `free` marks, up to a constant, while the others keep `state`."""
        held = np.where(free, 0.0, state)
        low_rank_fields = self.factors @ (self.strengths * (held @ self.factors))
        if self.terms.form == "binary":  # as spins, a large penalty would swallow the costs
            form, linear, pairs = "binary", self.terms.linear, self.terms.pairs.astype(float)
            held, low_rank_fields = held.clip(0), 2 * low_rank_fields
        else:
            linear, pairs, divisor, _ = self.terms.over_spins()
            form, linear, pairs = "spin", linear / divisor, pairs / divisor
        linear = linear + pairs @ held + held @ pairs - low_rank_fields
        terms = Quadratic.of(linear[free], pairs[free][:, free], form, "the weights")  # type: ignore[arg-type]
        return Network.from_terms(terms, None, self.factors[free], self.strengths)

    def coupled_energy(self, spins: np.ndarray) -> np.ndarray:
        """E without its low-rank part."""
        return evaluate(Objective(self.terms, self.constant), spins)

    def energy_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """E in every lane of packed states."""
        return self.objective(bits)

    def __repr__(self) -> str:
        return f"<Network: {self.size} spins, {self.terms.pairs.nnz} couplings, rank {len(self.strengths)}>"


def as_spins(states: Any, size: int, name: str, binary: bool = False) -> np.ndarray:
    """One state or a row for each of many, as int8 ±1. With `binary`, 0/1 states are taken too."""
    array = (
        states
        if isinstance(states, np.ndarray) and states.dtype == np.int8
        else checks.number_array(states, name)
    )
    if array.ndim not in (1, 2) or array.shape[-1] != size:
        raise ValueError(f"{name} must have shape ({size},) or (replicas, {size}), not {array.shape}")
    up = array == 1
    if not ((up | (array == -1)).all() or (binary and (up | (array == 0)).all())):
        found = ", ".join(map(str, np.unique(array)[:6]))
        raise ValueError(f"{name} must hold only {'0 and 1' if binary else '-1 and +1'}, but holds {found}")
    return up.view(np.int8) * np.int8(2) - np.int8(1)
