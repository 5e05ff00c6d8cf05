"""Sums in Python's integers, for the cases that floats cannot decide.

A float stands for the decimal that it prints as. One of more than 15 digits, such as 1 / 3, has been rounded
already, and so leaves a doubt about every sum that it is in.
"""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from .terms import Terms

LAST_PLACES = 2.0**-50  # the relative doubt about a rounded float
SURE_DIGITS = 15  # a float keeps any decimal of this length


class Decimals(NamedTuple):
    """Numbers as fractions with one denominator."""

    numerators: np.ndarray  # Python's integers
    denominator: int
    digits: np.ndarray  # that each float takes to print; 0 for an integer

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Decimals":
        """From an array of integers or floats."""
        distinct, places = np.unique(numbers.ravel(), return_inverse=True)
        places = places.reshape(numbers.shape)
        texts = list(map(repr, distinct.tolist()))
        ratios = [Decimal(text).as_integer_ratio() for text in texts]
        denominator = math.lcm(*{below for _, below in ratios})
        numerators = np.array([above * (denominator // below) for above, below in ratios], object)
        digits = np.array([len(text.partition("e")[0].replace(".", "").strip("-0")) for text in texts], int)
        is_integer = (distinct == np.rint(distinct)) & (np.abs(distinct) <= 2**53) | (
            numbers.dtype.kind == "i"
        )
        return cls(numerators[places], denominator, np.where(is_integer, 0, digits)[places])

    @property
    def rounded(self) -> np.ndarray:
        """Whether each number has been rounded already."""
        return self.digits > SURE_DIGITS


class ExactTerms:
    """Terms whose coefficients are fractions with one denominator, in the order of their rows."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._order = np.argsort(terms.rows, kind="stable")
        self.rows, self._firsts = np.unique(terms.rows[self._order], return_index=True)
        real = Decimals.of(terms.real[self._order])
        self.denominator = real.denominator
        self.numerators = real.numerators + terms.whole[self._order].astype(object) * real.denominator
        self.digits = real.digits
        self.sizes = np.abs(terms.coefficients[self._order])
        self.doubts = LAST_PLACES * self.sizes * real.rounded

    def products(self, states: np.ndarray) -> np.ndarray:
        """The product in each term, for each row of int64 states."""
        terms = self.terms
        largest = terms.products(np.abs(states).max(axis=0, initial=1).astype(float)).max(initial=0)
        factors = np.pad(states[:, terms.factors], [(0, 0), (0, 1)], constant_values=1)
        factors = factors if largest < 2**61 else factors.astype(object)
        products = np.multiply.reduceat(factors, terms.starts, axis=1)[:, :-1]
        return np.where(terms.degrees > 0, products, 1)[:, self._order]

    def by_row(self, each_term: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
        """Add up a number for each term, to one for each of `rows`."""
        return operation.reduceat(each_term, self._firsts, axis=-1)


def floats(numerators: np.ndarray, denominator: int) -> np.ndarray:
    """The nearest float to each fraction."""
    return (numerators / denominator).astype(float)
