"""The quick ways to build a network's tables, against SciPy and Fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js
from jaxspin.engines.bonds import unit_bonds
from jaxspin.model import csr
from jaxspin.model.fixed_point import common_denominator


def upper_triangle(size, seed, dtype):
    rng = np.random.default_rng(seed)
    return sparse.csr_array(np.triu(rng.integers(-2, 3, (size, size)), 1).astype(dtype))


@given(st.integers(0, 9), st.integers(0, 99), st.sampled_from([np.int32, np.int64, np.float64]))
def test_a_symmetric_matrix_is_scipys(size, seed, dtype):
    upper = upper_triangle(size, seed, dtype)
    upper.data[::3] = 0
    ours = csr.symmetric(upper.data, csr.rows_of(upper), upper.indices, size)
    theirs = upper + upper.T
    ours.check_format()
    for part in "data", "indices", "indptr":
        np.testing.assert_array_equal(getattr(ours, part), getattr(theirs, part))
    np.testing.assert_array_equal(csr.row_sums(ours, ours.data), theirs.sum(axis=1))


@given(st.integers(1, 9), st.integers(0, 99), st.booleans())
def test_unit_bonds_add_up_to_the_couplings_and_biases(size, seed, biased):
    fixed = js.Ising(biased * (np.arange(size) % 3 - 1), upper_triangle(size, seed, int)).network.fixed
    starts, partners, signs = unit_bonds(fixed).padded(1)
    summed = sparse.csr_array((2 * signs + 1, partners, starts), shape=(size, size + 1)).toarray()
    np.testing.assert_array_equal(summed, np.column_stack([fixed.couplings.toarray(), fixed.bias]))


@given(st.lists(st.fractions(-1, 1, max_denominator=200), min_size=1, max_size=4))
def test_the_common_denominator_is_the_least(fractions):
    least = math.lcm(*(fraction.denominator for fraction in fractions))
    found = common_denominator(np.array(fractions, float), 2.0**-49, 2**20)
    assert found == (least if least <= 2**20 else None)


def test_irrational_numbers_have_no_common_denominator():
    assert common_denominator(np.array([float(Fraction(1, 3)), math.pi / 4]), 2.0**-49, 2**20) is None


def test_pairs_of_another_size_are_refused():
    with pytest.raises(ValueError, match="of 2 spins"):
        js.Ising.of(np.zeros(2), upper_triangle(5, 0, int))
