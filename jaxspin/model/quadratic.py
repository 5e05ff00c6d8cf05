"""Quadratic functions of spins, evaluated exactly.

Ising models, QUBOs and cuts each keep their own form, since converting one to another would round the
coefficients. Values are summed in integers, so they do not depend on the order of summation.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._base import bitsums, checks
from . import csr

Form = Literal["spin", "binary", "cut"]
Dyadic = tuple[np.ndarray, int]  # integers, and the power of two by which to multiply them


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Σ_i linear[i] v_i + Σ_{i<j} pairs[i, j] p_ij, with int64 or float64 coefficients.

    form     v_i               p_ij
    spin     s_i               s_i s_j
    binary   (1 + s_i) / 2     v_i v_j
    cut      (1 - s_i) / 2     (1 - s_i s_j) / 2
    """

    linear: np.ndarray
    pairs: sparse.csr_array
    form: Form

    @classmethod
    def of(cls, linear: np.ndarray, pairs: sparse.csr_array | None, form: Form, name: str) -> "Quadratic":
        """Check the size of the coefficients and give them one type."""
        if pairs is None:
            pairs = sparse.csr_array((len(linear), len(linear)), dtype=linear.dtype)
        if pairs.shape != (len(linear), len(linear)):  # compiled code trusts the indices
            raise ValueError(f"{name} are of {len(linear)} spins, but the pairs have the shape {pairs.shape}")
        dtype = np.result_type(linear, pairs.dtype, np.int64)
        own = csr.of(pairs.data.astype(dtype), pairs.indices.copy(), pairs.indptr.copy())
        terms = cls(linear.astype(dtype), own, form)
        checks.within_limit(terms.magnitude, name)
        return terms

    @property
    def exact(self) -> bool:
        """Whether the coefficients, and so the values, are integers."""
        return self.linear.dtype.kind == "i"

    @cached_property
    def magnitude(self) -> Any:
        """The sum of the coefficients' magnitudes, which bounds every value."""
        return checks.absolute_sum(self.linear) + checks.absolute_sum(self.pairs.data)

    @cached_property
    def fractional(self) -> "Quadratic":
        """The magnitudes of the coefficients that are not whole numbers, with zeros for the rest."""
        pairs = csr.with_data(self.pairs, np.abs(self.pairs.data) * (self.pairs.data % 1 != 0) * 1.0)
        return Quadratic(np.abs(self.linear) * (self.linear % 1 != 0) * 1.0, pairs, self.form)

    def parts(self, bits: np.ndarray) -> list[Dyadic]:
        """The exact value of each packed state, as a sum of int64 arrays that each have a power of two."""
        parts: list[Dyadic] = []
        for terms, exponents in self._integer_parts:
            sums = bitsums.sum_where(bits, terms)
            parts += zip(terms.totals - 2 * sums if self.form == "spin" else sums, exponents, strict=True)
        return parts

    def over_spins(self) -> tuple[np.ndarray, sparse.csr_array, int, float]:
        """Rewrite it over ±1: (h, J, divisor, c) such that the value is (h's + s'Js) / divisor + c."""
        linear = self.linear
        pairs = self.pairs
        if self.form == "spin":
            return linear, pairs, 1, 0.0
        if self.form == "cut":
            return -linear, csr.with_data(pairs, -pairs.data), 2, float(linear.sum() + pairs.data.sum()) / 2
        if 2 * self.magnitude > checks.INTEGER_LIMIT:
            linear = linear.astype(float)
            pairs = pairs.astype(float)
        constant = float(linear.sum()) / 2 + float(pairs.data.sum()) / 4
        column_sums = np.zeros_like(linear)
        np.add.at(column_sums, pairs.indices, pairs.data)
        return 2 * linear + column_sums + csr.row_sums(pairs, pairs.data), pairs, 4, constant

    @cached_property
    def _integer_parts(self) -> list[tuple[bitsums.Terms, list[int]]]:
        """The coefficients as a sum of int64 columns, and the power of two by which to multiply each.

        Floats are split without rounding, so that no order of summation can lose a small term.
        """
        pairs = self.pairs
        biased = np.flatnonzero(self.linear)
        ends = np.empty((pairs.nnz + len(biased), 2), np.uint32)
        ends[: pairs.nnz, 0] = csr.rows_of(pairs)
        ends[: pairs.nnz, 1] = pairs.indices
        ends[pairs.nnz :, 0] = biased
        ends[pairs.nnz :, 1] = len(self.linear)  # the ghost, a spare spin that is always +1
        rest = np.concatenate([pairs.data, self.linear[biased]])
        both = self.form == "binary"
        if self.exact or not rest.any():
            return [(bitsums.Terms(ends, rest.astype(np.int64)[:, None], both), [0])]
        parts = []
        while rest.any():
            columns: list[np.ndarray] = []
            exponents = []
            while len(columns) < bitsums.COLUMNS and rest.any():
                exponents.append(max(math.frexp(checks.absolute_sum(rest))[1] - 61, -1074))
                columns.append(np.trunc(np.ldexp(rest, -exponents[-1])))
                rest = rest - np.ldexp(columns[-1], exponents[-1])
            parts.append((bitsums.Terms(ends, np.stack(columns, axis=1).astype(np.int64), both), exponents))
            ends = ends.compress(rest != 0, axis=0)
            rest = rest[rest != 0]
        return parts
