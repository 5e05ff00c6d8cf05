"""The value of a state: rounded once for reporting, and exact for comparing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from .._base import checks
from .._base.bitpack import evaluate, pack
from .quadratic import Dyadic, Quadratic

# How far a coefficient with a fractional part may be from the number that was meant: 0.1 is not a tenth.
COEFFICIENT_ERROR = 2.0**-52
VALUE_ERROR = 2.0**-44  # of a reported value; without low-rank factors, only the last binary digit


@dataclass(frozen=True, eq=False)
class Objective:
    """Gives states their values: unit × (terms(s) + constant - ½ Σ_k strengths[k] overlaps[k](s)²).

    With `absolute`, the value is the magnitude of that.
    """

    terms: Quadratic
    constant: float = 0
    overlaps: Sequence[Quadratic] = ()
    strengths: Sequence[float] = ()
    unit: Fraction = Fraction(1)  # ±1, or one over a power of ten
    absolute: bool = False

    @cached_property
    def magnitude(self) -> float:
        """A bound on the value, before it is multiplied by the unit."""
        sizes = [float(overlap.magnitude) for overlap in self.overlaps]
        low_rank = sum(abs(g) * m * m / 2 for g, m in zip(self.strengths, sizes, strict=True))
        return self.terms.magnitude + abs(self.constant) + low_rank

    def __call__(self, bits: np.ndarray) -> np.ndarray:
        """The value in every lane of packed states: int64 if all values are whole and fit, else float64."""
        values = self._whole_values(bits) if self._is_whole else self._rounded_values(bits)
        if self.absolute:
            values = np.abs(values)
        if self.unit == 1:
            return values
        return 0 - values if self.unit == -1 else values / float(1 / self.unit)

    def exact(self, states: np.ndarray) -> tuple[np.ndarray, Fraction]:
        """Python integers for rows of states, and the positive fraction that turns them into the values."""
        bits = pack(states)
        integers, exponent = self._exact_sum(lambda terms: terms.parts(bits), np.arange(len(states)))
        if self.absolute:
            integers = np.abs(integers)
        return integers if self.unit > 0 else -integers, abs(self.unit) * Fraction(2) ** exponent

    def uncertainty(self, states: np.ndarray, other: np.ndarray | None = None) -> np.ndarray:
        """How far the errors of the coefficients can move each value, or its difference from `other`'s.

        Only the terms that a state pays count, or those in which the two states differ. Whole numbers have
        no error. So a large penalty never hides a small cost.
        """
        if other is None:
            paid = _paid(self.terms.fractional, states)
            total = paid + abs(self.constant) * bool(self.constant % 1)
        else:
            total = _differing(self.terms.fractional, self._oriented(states), self._oriented(other[None])[0])
        for strength, overlap in zip(self.strengths, self.overlaps, strict=True):
            own = evaluate(Objective(overlap), states).astype(float)
            theirs = 0.0 if other is None else float(evaluate(Objective(overlap), other))
            error = overlap.fractional.magnitude
            changed = error if other is None else _differing(overlap.fractional, states, other)
            total = total + abs(strength) * (changed * (abs(own) + abs(theirs)) + error * abs(own - theirs))
            if strength % 1:
                total = total + abs(strength * (own - theirs) * (own + theirs)) / 2
        return COEFFICIENT_ERROR * total

    @cached_property
    def tolerance(self) -> float:
        """A bound on `uncertainty`, for any states."""
        total = 2 * self.terms.fractional.magnitude + abs(self.constant) * bool(self.constant % 1)
        for strength, overlap in zip(self.strengths, self.overlaps, strict=True):
            size = float(overlap.magnitude)
            total += abs(strength) * size * (6 * overlap.fractional.magnitude + size * bool(strength % 1))
        return COEFFICIENT_ERROR * total

    @cached_property
    def smallest_term(self) -> float:
        """The size of the smallest linear or pairwise coefficient other than 0; infinite without one."""
        sizes = np.abs(np.concatenate([self.terms.linear, self.terms.pairs.data]).astype(float))
        return sizes[sizes > 0].min(initial=np.inf) * abs(float(self.unit))

    @cached_property
    def _is_whole(self) -> bool:
        """Whether every value is an integer that int64 holds."""
        return (
            all(terms.exact for terms in (self.terms, *self.overlaps))
            and isinstance(self.constant, int)
            and not any(strength % 2 for strength in self.strengths)
            and self.magnitude <= 1.5 * checks.INTEGER_LIMIT
        )

    def _whole_values(self, bits: np.ndarray) -> np.ndarray:
        """The values in int64 arithmetic, where `_is_whole` allows it."""
        values = self.terms.parts(bits)[0][0] + self.constant
        for strength, overlap in zip(self.strengths, self.overlaps, strict=True):
            values -= int(strength) // 2 * overlap.parts(bits)[0][0] ** 2
        return values

    def _rounded_values(self, bits: np.ndarray) -> np.ndarray:
        """The values as floats: summed with their rounding errors, or exactly where too much cancels."""
        parts = {terms: terms.parts(bits) for terms in (self.terms, *self.overlaps)}
        lanes = bits.shape[0] * bits.shape[2] * 64
        total = _FloatSum(lanes, parts[self.terms])
        if self.constant:
            total.add(float(self.constant))
            total.errors += self.constant - type(self.constant)(float(self.constant))
        for strength, overlap in zip(self.strengths, self.overlaps, strict=True):
            inner = _FloatSum(lanes, parts[overlap])
            total.add(-strength / 2 * inner.value * inner.value)
            total.doubt += abs(strength) / 32 * (abs(inner.value) + 16 * inner.doubt) ** 2
        values = total.value
        if len(unsure := np.flatnonzero(total.doubt > np.abs(values))):
            integers, exponent = self._exact_sum(parts.__getitem__, unsure)
            values[unsure] = (integers << max(exponent, 0)) / (1 << max(-exponent, 0))
        return values

    def _exact_sum(self, parts_of: Callable[[Quadratic], list[Dyadic]], lanes: np.ndarray) -> Dyadic:
        """The values of the chosen replicas without any rounding, before the unit and the absolute value."""

        def total(terms: Quadratic) -> Dyadic:
            return _added([(integers[lanes], exponent) for integers, exponent in parts_of(terms)])

        constant, exponent = _dyadic(self.constant)
        summands = [(np.full(len(lanes), constant, object), exponent), total(self.terms)]
        for strength, overlap in zip(self.strengths, self.overlaps, strict=True):
            sums, exponent = total(overlap)
            factor, scale = _dyadic(strength)
            summands.append((-factor * sums * sums, scale - 1 + 2 * exponent))
        return _added(summands)

    def _oriented(self, states: np.ndarray) -> np.ndarray:
        """Under an absolute value, each state or its mirror image: the one whose sum is not negative."""
        if not self.absolute:
            return states
        return np.where((evaluate(Objective(self.terms), states) < 0)[:, None], -states, states)


class _FloatSum:
    """A sum of float arrays that keeps the error of each addition (Knuth's two-sum).

    `value` is right to its last digit wherever it is at least `doubt`.
    """

    def __init__(self, lanes: int, parts: list[Dyadic]) -> None:
        self.total, self.errors, self.doubt = np.zeros((3, lanes))
        for integers, exponent in parts:
            leading = integers.astype(float)
            self.add(leading * 2.0**exponent)
            self._add_error((integers - leading.astype(np.int64)) * 2.0**exponent)

    @property
    def value(self) -> np.ndarray:
        return self.total + self.errors

    def add(self, values: np.ndarray | float) -> None:
        total = self.total + values
        taken = total - self.total
        self._add_error((self.total - (total - taken)) + (values - taken))
        self.total = total

    def _add_error(self, errors: np.ndarray) -> None:
        self.errors += errors
        self.doubt += 256 * np.abs(errors)


def _paid(sizes: Quadratic, states: np.ndarray) -> np.ndarray:
    """For each state, the sum of the terms that it pays. A spin's term is always paid."""
    if sizes.form == "spin":
        return np.full(len(states), sizes.magnitude)
    return evaluate(Objective(sizes), states)


def _differing(sizes: Quadratic, states: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each state, the sum over the terms in which it differs from `other`, of the change in each."""
    up = states > 0
    other = other > 0
    if sizes.form == "binary":
        shared = _paid(sizes, up & other)
        return (_paid(sizes, up) - shared) + (_paid(sizes, other[None]) - shared)
    return _paid(replace(sizes, form="cut"), up == other) * (2 if sizes.form == "spin" else 1)


def _dyadic(number: float) -> tuple[int, int]:
    """A float or an integer as (m, e), where it equals m × 2**e."""
    numerator, denominator = number.as_integer_ratio()
    return numerator, 1 - denominator.bit_length()


def _added(summands: list[Dyadic]) -> Dyadic:
    """The exact sum of integer arrays that each have their own power of two."""
    least = min(exponent for _, exponent in summands)
    return np.sum([integers.astype(object) << exponent - least for integers, exponent in summands], 0), least
