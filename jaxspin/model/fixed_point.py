"""A network in integers, the form in which both engines run it.

Integer fields never drift, a zero field is exactly zero, and the scale of the weights drops out. Weights
that are multiples of one number are divided by it and lose nothing. Others are rounded: coarsely enough
for 32-bit fields where the temperature drowns the rounding, and to 52 bits otherwise.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from .._base import checks
from . import csr
from .quadratic import Quadratic

_NARROW_REACH = 2**30  # the largest field of a form that is rounded to 32 bits
_WIDE_REACH = 2**52  # sums stay exact in float64 too
_DYNAMIC_RANGE = 2.0**80  # a coupling this far below the low-rank fields is dropped, so float32 holds them
_NOISE_OVER_ROUNDING = 1000  # how far the temperature must exceed the rounding error in ΔE


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The couplings, biases and low-rank factors of a network, as multiples of one unit of energy.

    The field at spin i is bias[i] + Σ_j couplings[i, j] s_j + Σ_k strengths[k] f_ik (f_k · s - f_ik s_i).
    A spin's *stability* is its sign times its field, and flipping it costs ΔE = 2 * stability units.
    """

    couplings: sparse.csr_array  # symmetric, int64
    bias: np.ndarray  # int64
    factors: np.ndarray  # f, int64, r x n
    strengths: np.ndarray  # float64
    scale: float  # one unit is scale / resolution of energy; their quotient alone could underflow
    resolution: float = 1.0
    exact: bool = True  # no coupling or bias was rounded
    hottest: float = math.inf  # above this temperature it is not the network that it stands for

    @classmethod
    def of(cls, terms: Quadratic, factors: np.ndarray, strengths: np.ndarray) -> "FixedPoint":
        """Convert the parts of a `Network` to integers, as precisely as 64-bit fields allow."""
        linear, pairs, divisor, _ = terms.over_spins()
        couplings = csr.symmetric(-pairs.data, csr.rows_of(pairs), pairs.indices, len(linear))
        bias = -linear
        factors, strengths = _integer_factors(factors.T, strengths)
        sizes = np.abs(np.concatenate([pairs.data, bias[bias != 0]]))
        # Alone, the low-rank part takes a scale that puts stabilities in the middle of float32's range.
        peaks = np.abs(strengths * [_power_of_two_below(np.abs(factor).max()) for factor in factors])
        low_rank_reach = (peaks * np.abs(factors).sum(axis=1)).max(initial=0)
        if sizes.max(initial=0) <= low_rank_reach / _DYNAMIC_RANGE:
            scale = float(peaks.max(initial=0) or 1)
            nothing = sparse.csr_array(pairs.shape, dtype=np.int64)
            return cls(nothing, np.zeros(len(bias), np.int64), factors, strengths / scale, scale)
        if bias.dtype.kind == "i":
            scale = int(np.gcd.reduce(sizes))
            if len(strengths):  # only a power of two divides them without rounding
                scale &= -scale
            if scale > 1:
                couplings.data //= scale
            return cls(couplings, bias // scale, factors, strengths / scale * divisor, scale / divisor)
        # Integers among the reals must not be rounded, or 1 + 2 would no longer cancel 3.
        any_short = (np.frexp(sizes)[0] % 2**-24 == 0).any()
        largest = _power_of_two_below(sizes.max()) if any_short else float(sizes.max())
        couplings.data /= largest
        real = cls(couplings, bias / largest, factors, strengths / largest * divisor, largest / divisor)
        finest = min(_WIDE_REACH / real.reach, 2**61 / real.reaches.sum())
        finest = min(finest, _DYNAMIC_RANGE / max(low_rank_reach / largest, 1))
        # As spins, a cost beside a far larger penalty would pass for the rounding error of its bias.
        costs = np.abs(terms.linear) / largest
        denominator = (
            None if ((costs > 0) & (costs < 2**-40 * real.reaches)).any() else _whole_multiplier(real)
        )
        return real._rounded(denominator or _power_of_two_below(finest), exact=denominator is not None)

    @cached_property
    def size(self) -> int:
        """The number of spins."""
        return len(self.bias)

    @property
    def rank(self) -> int:
        """The number of low-rank factors."""
        return len(self.strengths)

    @cached_property
    def degree(self) -> float:
        """The mean number of couplings at a spin."""
        return self.couplings.nnz / self.size

    @property
    def all_down(self) -> np.ndarray:
        """The fields, without their low-rank part, when every spin is -1."""
        return self.bias - csr.row_sums(self.couplings, self.couplings.data)

    @cached_property
    def reaches(self) -> np.ndarray:
        """For each spin, the largest field that its couplings and bias can give."""
        return csr.row_sums(self.couplings, np.abs(self.couplings.data)) + np.abs(self.bias)

    @cached_property
    def reach(self) -> int:
        """The largest field that couplings and bias can give at any spin."""
        return self.reaches.max(initial=0).item()

    @cached_property
    def typical_fields(self) -> np.ndarray:
        """The root mean square of each spin's field over random states."""
        squares = csr.row_sums(self.couplings, self.couplings.data.astype(float) ** 2)
        squares += self.bias.astype(float) ** 2
        for strength, factor in zip(self.strengths, self.factors.astype(float), strict=True):
            squares += (strength * factor) ** 2 * (factor @ factor)
        return np.sqrt(squares)

    @property
    def float_type(self) -> type | None:
        """The narrowest float that holds a dense network's fields exactly, for matrix products; else None."""
        if self.degree <= self.size / 8 or self.reach > 2**53:
            return None
        return np.float32 if self.reach <= 2**24 else np.float64

    @cached_property
    def dense(self) -> np.ndarray:
        """The couplings as a matrix of `float_type`."""
        return self.matrix(self.float_type or np.int64)

    def matrix(self, dtype: DTypeLike) -> np.ndarray:
        """The couplings as a new dense matrix."""
        return csr.with_data(self.couplings, self.couplings.data.astype(dtype)).toarray()

    @cached_property
    def dtype(self) -> np.dtype:
        """The narrowest type that holds every field."""
        return np.promote_types(np.min_scalar_type(-self.reach - 1), np.int16)

    @cached_property
    def narrow(self) -> "FixedPoint":
        """The network rounded to 32-bit fields, if it needs more."""
        return (
            self._rounded(_power_of_two_below(_NARROW_REACH / self.reach)) if self.dtype == np.int64 else self
        )

    @cached_property
    def coldest_narrow(self) -> float:
        """The temperature down to which `narrow` gives the same dynamics, to a part in a thousand."""
        if self.dtype != np.int64:
            return 0.0
        return self._rounding_temperature / _power_of_two_below(_NARROW_REACH / self.reach)

    @property
    def coldest(self) -> float:
        """The temperature down to which this form's own rounding leaves the dynamics as they are."""
        return 0.0 if self.exact else self._rounding_temperature

    @cached_property
    def _rounding_temperature(self) -> float:
        """The temperature that hides the error in ΔE, if every coefficient is off by up to half a unit."""
        terms = np.diff(self.couplings.indptr).max() + 1
        return float(self.energy(_NOISE_OVER_ROUNDING * math.sqrt(terms / 3)))

    def overlaps(self, spins: np.ndarray) -> np.ndarray:
        """f_k · s for each state and factor."""
        return np.einsum("ri,ki->rk", spins, self.factors, order="C")

    def energy(self, units: np.ndarray | float) -> np.ndarray:
        """Convert integer units to the energy of the original network."""
        return np.divide(units, self.resolution) * self.scale

    def thresholds(self, temperatures: np.ndarray) -> np.ndarray:
        """Temperatures as float32 θ, such that a spin flips when its stability is below θ * noise."""
        with np.errstate(over="ignore"):
            units = temperatures / self.scale * (self.resolution / 2)
        return np.where(temperatures > 0, np.minimum(np.maximum(units, 1e-30), 1e30), 0).astype(np.float32)

    def _rounded(self, multiplier: float, exact: bool = False) -> "FixedPoint":
        """The same network in a unit `multiplier` times smaller, with couplings and biases rounded to it."""
        old = self.couplings
        weights, bias = (np.rint(values * multiplier).astype(np.int64) for values in (old.data, self.bias))
        return replace(
            self,
            couplings=csr.with_data(old, weights),
            bias=bias,
            strengths=self.strengths * multiplier,
            resolution=self.resolution * multiplier,
            exact=exact,
        )


def _power_of_two_below(x: float) -> float:
    """The largest power of two that is at most x. Scaling by one rounds nothing."""
    return 2.0 ** (math.frexp(x)[1] - 1)


def _whole_multiplier(real: FixedPoint) -> float | None:
    """The least multiplier that makes every coefficient whole, up to rounding: 0.1 + 0.2 cancels 0.3."""
    values = np.concatenate([real.couplings.data, real.bias])
    largest = np.abs(values).max()
    slack = 8 * np.finfo(float).eps * np.concatenate([np.abs(real.couplings.data), real.reaches]) / largest
    denominator = common_denominator(values / largest, slack, 2**20)
    return denominator and denominator / largest


def common_denominator(values: np.ndarray, slack: np.ndarray | float, most: int) -> int | None:
    """The least denominator, up to `most`, of fractions that lie within `slack` of the values."""
    denominator = 1
    slack = np.full(values.shape, slack) if isinstance(slack, float) else slack
    count = 256  # a few values soon show that arbitrary reals have none
    while True:
        scaled = values[:count] * denominator
        error = np.abs(scaled - np.rint(scaled)) - slack[:count] * denominator
        if error.max() <= 0:
            if count >= len(values):
                return denominator
            count = len(values)
            continue
        worst = error.argmax()
        more = _least_denominator(float(scaled[worst]), slack[worst] * denominator, most // denominator)
        if more is None or more == 1:
            return None
        denominator *= more


def _least_denominator(value: float, slack: float, most: int) -> int | None:
    """That of the first convergent of the value's continued fraction that lies within `slack` of it."""
    top, bottom = value.as_integer_ratio()
    earlier = 0
    denominator = 1
    while denominator <= most:
        top %= bottom
        if not top or abs(value * denominator - round(value * denominator)) <= slack * denominator:
            return denominator
        later = bottom // top * denominator + earlier
        earlier = denominator
        denominator = later
        top, bottom = bottom, top
    return None


def _integer_factors(factors: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int64 factors, whose overlaps with a state are exact, and the strengths that go with them."""
    if not len(factors):
        return np.empty(factors.shape, np.int64), strengths
    if factors.dtype.kind == "i":
        divisors = np.gcd.reduce(factors, axis=1)
        return np.ascontiguousarray(factors // divisors[:, None]), strengths * divisors * divisors
    units = np.array([_power_of_two_below(checks.absolute_sum(factor)) / 2**60 for factor in factors])
    return np.rint(factors / units[:, None]).astype(np.int64, order="C"), strengths * units * units
