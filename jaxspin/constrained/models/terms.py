"""Sums of products of variables, as flat arrays. The objective is one such sum, and each constraint one."""

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..._base import checks
from ..kernels import sums


@dataclass(frozen=True, eq=False)
class Terms:
    """Term t adds (whole[t] + real[t]) Π x[factors[starts[t] : starts[t + 1]]] to the sum rows[t].

    A coefficient is in `whole` if it is an integer and in `real` if not, so neither kind rounds the other.
    A term without factors is a constant.
    """

    starts: np.ndarray
    factors: np.ndarray
    whole: np.ndarray
    real: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, degrees: ArrayLike, factors: ArrayLike, coefficients: Sequence | np.ndarray, rows: ArrayLike = 0
    ) -> "Terms":
        """From each term's number of factors, all the factors in turn, and coefficients to be checked."""
        starts = np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])
        rows = np.broadcast_to(rows, len(starts) - 1).astype(np.int64)
        return cls(starts, np.asarray(factors, np.int64), *split(coefficients, "the coefficients"), rows)

    @classmethod
    def labelled(
        cls,
        products: Collection[Collection[Hashable]],
        coefficients: Sequence,
        index: Mapping[Hashable, int],
        rows: ArrayLike = 0,
    ) -> "Terms":
        """From the labels in each product, and the number of each label's variable."""
        degrees = np.fromiter(map(len, products), np.int64, len(products))
        factors = np.fromiter(map(index.__getitem__, itertools.chain.from_iterable(products)), np.int64)
        return cls.of(degrees, factors, coefficients, rows)

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        """All the terms of several tables."""
        parts = [cls.of([], [], []), *parts]
        starts = np.concatenate([[0], *(part.degrees for part in parts)]).cumsum()
        names = "factors", "whole", "real", "rows"
        return cls(starts, *(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of factors in each term."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """The term to which each entry of `factors` belongs."""
        return np.repeat(np.arange(len(self)), self.degrees)

    @property
    def coefficients(self) -> np.ndarray:
        """As floats."""
        return self.whole + self.real

    def part(self, chosen: np.ndarray) -> "Terms":
        """The terms that a mask chooses."""
        if chosen.all():
            return self
        starts = np.concatenate([[0], self.degrees[chosen].cumsum()])
        factors = self.factors[chosen[self.owners]]
        return Terms(starts, factors, self.whole[chosen], self.real[chosen], self.rows[chosen])

    def renumbered(self, numbers: np.ndarray) -> "Terms":
        """With variable i called numbers[i]."""
        return replace(self, factors=numbers[self.factors])

    def reduced(self, binary: np.ndarray, spin: np.ndarray) -> "Terms":
        """Without zero terms, with sorted factors, and with x² = x for 0/1 and s² = 1 for spins."""
        terms = self.part((self.whole != 0) | (self.real != 0))
        if terms.degrees.max(initial=0) <= 1:
            return terms
        ones = np.ones(len(terms.factors), np.int64)
        powers = sparse.csr_array((ones, terms.factors, terms.starts), (len(terms), len(binary)), copy=True)
        powers.sum_duplicates()
        powers.data[binary[powers.indices]] = 1
        powers.data[spin[powers.indices]] %= 2
        starts = np.concatenate([[0], powers.data.cumsum()])[powers.indptr]
        return replace(terms, starts=starts, factors=powers.indices.repeat(powers.data).astype(np.int64))

    def products(self, values: np.ndarray) -> np.ndarray:
        """For each term, the product of one number for each variable."""
        padded = np.append(values[self.factors], 1).astype(values.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(self.degrees > 0, np.multiply.reduceat(padded, self.starts)[:-1], 1)

    def extremes(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Floats below and above each term's product, for variables within these bounds."""
        most = self.products(np.maximum(np.abs(low), np.abs(high)).astype(float))
        signed = np.bincount(self.owners, low[self.factors] < 0, len(self)) > 0
        least = np.where(signed, -most, self.products(low.astype(float)))
        linear = self.degrees == 1
        variables = self.factors[self.starts[:-1][linear]]
        least[linear] = low[variables]
        most[linear] = high[variables]
        return least, most

    def whole_sums(self, states: np.ndarray, count: int) -> np.ndarray:
        """The `count` exact sums over the whole coefficients, for each row of int64 states."""
        out = np.zeros((len(states), count), np.int64)
        sums.whole_sums(states, self.starts, self.factors, self.whole, self.rows, out)
        return out

    def real_sums(self, states: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of int64 states, the sum of all terms with these floats, and of their magnitudes."""
        out = np.zeros((2, len(states)))
        sums.real_sums(states, self.starts, self.factors, coefficients, out)
        return out[0], out[1]

    def check(self, variables: int, count: int) -> None:
        """Refuse arrays from a damaged file, since compiled code trusts the indices."""
        table = sparse.csr_array((self.factors, self.factors, self.starts), (len(self), variables))
        table.check_format()
        lengths = {len(self), len(self.whole), len(self.real)}
        if len(lengths) > 1 or ((self.rows < 0) | (self.rows >= count)).any():
            raise ValueError("the terms do not fit the constraints")


def split(numbers: Sequence | np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Finite numbers as int64 and float64 arrays, of which one holds each number and the other a zero."""
    array = checks.number_array(numbers, name)
    if array.ndim != 1:
        raise TypeError(f"each of {name} must be one number")
    if array.dtype.kind == "i":
        return array, np.zeros(len(array))
    is_whole = (array == np.rint(array)) & (np.abs(array) <= checks.INTEGER_LIMIT)
    whole = np.where(is_whole, array, 0).astype(np.int64)
    for place in np.flatnonzero(np.abs(whole) >= 2**53).tolist():  # as floats, these lost digits
        if isinstance(numbers[place], Integral):
            whole[place] = numbers[place]
    return whole, np.where(is_whole, 0.0, array)
