"""The spin network, which every problem becomes and every engine runs.

    E(s) = -1/2 s'Ws - b's + c,    W = sparse couplings + F diag(strengths) F'

The low-rank part is never multiplied out, so a term such as (Σ a_i s_i)² costs n numbers and not n².
A `Network` keeps the coefficients as they were given. The engines run its integer form, a `FixedPoint`.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks
from .._base.bitpack import evaluate
from . import convert
from .convert import MatrixLike, VectorLike
from .fixed_point import FixedPoint
from .objective import Objective
from .quadratic import Quadratic
from .softening import colder_forms


class Network:
    """A network of spins s = ±1 with the energy `E(s) = -1/2 s'Ws - b's + c`.

    Every problem becomes one, and one may be given wherever a problem is expected.

    Args:
        weights: The symmetric W, as an array, a SciPy sparse matrix, a dict of pairs or a networkx graph.
            Its diagonal folds into c.
        bias: b, as a scalar, a sequence or a dict.
        factors: An n x r matrix F that adds `F diag(strengths) F'` to W without ever building it.
        strengths: One number for each factor, or one for all.

    Attributes:
        labels: The label of each spin, or None if spins are known by their index.
        factors: F, without the columns that have no effect.
        strengths: The strength of each column of `factors`.

    Examples:
        >>> Network([[0, 1], [1, 0]], bias=0.5).energy([[1, 1], [1, -1]])
        array([-2.,  1.])

    References:
        J. J. Hopfield, "Neural networks and physical systems with emergent collective computational
        abilities", PNAS 79, 2554 (1982).
    """

    labels: convert.Labels
    terms: Quadratic  # E = terms(s) - 1/2 Σ_k strengths[k] (factors[:, k] · s)² + constant
    factors: np.ndarray
    strengths: np.ndarray
    constant: float

    def __init__(
        self,
        weights: MatrixLike | None = None,
        bias: VectorLike = 0,
        *,
        factors: ArrayLike | None = None,
        strengths: ArrayLike = 1,
    ) -> None:
        labels = convert.labels_of(weights, "weights", bias)
        if factors is not None:
            factors = checks.number_array(factors, "factors")
            factors = factors[:, None] if factors.ndim == 1 else factors
        size = np.size(bias) if factors is None or not factors.ndim else len(factors)  # type: ignore[arg-type]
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
        strengths: ArrayLike = 1,
        constant: float = 0,
    ) -> "Network":
        """Build a network from coefficients that are already checked, as problems do.

        Args:
            terms: The linear and pairwise terms of the energy.
            labels: The label of each spin, or None.
            factors: F, with a row for each spin.
            strengths: One number for each factor, or one for all.
            constant: Added to every energy.

        Returns:
            The network with `E = terms(s) - 1/2 Σ_k strengths[k] (F[:, k] · s)² + constant`.
        """
        network = cls.__new__(cls)
        network._assign(terms, labels, factors, strengths, constant)
        return network

    def _assign(
        self,
        terms: Quadratic,
        labels: convert.Labels,
        factors: np.ndarray | None,
        strengths: ArrayLike,
        constant: float,
    ) -> None:
        """Check and store the parts of the energy, for both ways of building a network."""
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
        self.terms = terms
        self.labels = labels
        self.constant = constant
        self.factors = factors[:, used]
        self.strengths = np.full(used.shape, strengths)[used]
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
        """The integer form that the engines run, at every temperature but those left to the later `forms`."""
        return FixedPoint.of(self.terms, self.factors, self.strengths)

    @cached_property
    def forms(self) -> list[FixedPoint]:
        """The integer forms, hottest first. Only penalties that dwarf the other terms need more than one."""
        return [self.fixed, *colder_forms(self.fixed, self.terms, self.factors, self.strengths)]

    def at(self, temperature: float) -> FixedPoint:
        """Choose the integer form that the engines run at a temperature.

        Args:
            temperature: In the units of the energy.

        Returns:
            The form with the fewest bits that still gives the right dynamics.
        """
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
        """The bias b of each spin."""
        linear, _, divisor, _ = self.terms.over_spins()
        return (0 - linear) / divisor

    @property
    def offset(self) -> float:
        """The constant c in the energy."""
        diagonal = (self.factors.astype(float) ** 2).sum(axis=0) @ self.strengths
        return self.terms.over_spins()[3] + self.constant - float(diagonal) / 2

    def energy(self, states: ArrayLike) -> np.ndarray:
        """Compute E, exactly if the coefficients are integers.

        Args:
            states: One ±1 state, or a row for each of many.

        Returns:
            One energy, or one for each row.
        """
        return evaluate(self.energy_of_bits, as_spins(states, self.size, "states"))

    def given(self, free: np.ndarray, state: np.ndarray) -> "Network":
        """Hold some spins fixed, and fold their couplings into the biases of the others.

        Args:
            free: A boolean for each spin, true where it may still change.
            state: A ±1 state of all spins, which gives the values of those that are held.

        Returns:
            The network of the free spins, without labels. Its energy is this one's up to a constant.

        Examples:
            >>> Network([[0, 2], [2, 0]]).given(np.array([True, False]), np.array([1, -1])).bias
            array([-2.])
        """
        held = np.where(free, 0.0, state)
        low_rank_fields = self.factors @ (self.strengths * (held @ self.factors))
        if self.terms.form == "binary":  # as spins, a large penalty would swallow the costs
            form = "binary"
            linear = self.terms.linear
            pairs = self.terms.pairs.astype(float)
            held = held.clip(0)
            low_rank_fields = 2 * low_rank_fields
        else:
            linear, pairs, divisor, _ = self.terms.over_spins()
            form = "spin"
            linear = linear / divisor
            pairs = pairs / divisor
        linear = linear + pairs @ held + held @ pairs - low_rank_fields
        terms = Quadratic.of(linear[free], pairs[free][:, free], form, "the weights")  # type: ignore[arg-type]
        return Network.from_terms(terms, None, self.factors[free], self.strengths)

    def coupled_energy(self, spins: np.ndarray) -> np.ndarray:
        """E without its low-rank part, for each row of ±1."""
        return evaluate(Objective(self.terms, self.constant), spins)

    def energy_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """E of each replica in states that are packed as bits."""
        return self.objective(bits)

    def __repr__(self) -> str:
        return f"<Network: {self.size} spins, {self.terms.pairs.nnz} couplings, rank {len(self.strengths)}>"


def as_spins(states: Any, size: int, name: str, binary: bool = False) -> np.ndarray:
    """Check one state, or a row for each of many, and give it as int8 ±1. `binary` allows 0/1 as well."""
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
