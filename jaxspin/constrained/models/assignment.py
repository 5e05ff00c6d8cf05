"""The quadratic assignment problem."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..._base import checks
from .base import Model, State
from .comparison import ExactValues, Number, Scores
from .exact import LAST_PLACES, Decimals

_ROUNDING = 2.0**-48  # of NumPy's pairwise sums, relative to the terms' magnitudes
_NUMBERS_AT_ONCE = 2**20


class Assignment(Model):
    """Put n facilities in n places, so that Σ flow[i, j] distance[p[i], p[j]] is least.

    A state holds each facility's place p[i], counted from 0. Reports, JSON and CSV count places from 1, as
    QAPLIB does. The problem is Koopmans and Beckmann's (1957).

    Args:
        flow: a square matrix. It may be asymmetric and have a diagonal.
        distance: another of the same size.

    Examples:
        >>> int(Assignment([[0, 3], [0, 0]], [[0, 1], [2, 0]]).value([1, 0]))
        6
    """

    quantity = "cost"
    counted_from = 1

    def __init__(self, flow: ArrayLike, distance: ArrayLike) -> None:
        self.flow = _square(flow, "flow")
        self.distance = _square(distance, "distance")
        if self.flow.shape != self.distance.shape:
            raise ValueError(
                f"flow is for {len(self.flow)} facilities, but distance for {len(self.distance)} places: "
                "for places that stay empty, pad flow with zeros"
            )
        largest = np.abs(self.distance).max(initial=0).item()
        checks.within_limit(checks.absolute_sum(self.flow) * largest, "flow times distance")
        self.low = np.zeros(len(self.flow), np.int64)
        self.high = self.low + len(self.flow) - 1

    @property
    def term_count(self) -> int:
        return self.flow.size

    @cached_property
    def bound(self) -> Number | None:
        """The cost if the largest flows could all take the shortest distances."""
        if np.result_type(self.flow, self.distance).kind != "i":
            return None
        diagonal = np.eye(self.size, dtype=bool)
        parts = diagonal, ~diagonal
        return sum(int(np.sort(self.flow[part]) @ np.sort(self.distance[part])[::-1]) for part in parts)

    def score(self, states: np.ndarray) -> Scores:
        values = np.zeros(len(states), np.result_type(self.flow, self.distance))
        rounding = np.zeros(len(states))
        count = max(1, _NUMBERS_AT_ONCE // max(self.flow.size, 1))
        for first in range(0, len(states), count):
            places = states[first : first + count]
            terms = self.flow * self.distance[places[:, :, None], places[:, None, :]]
            values[first : first + count] = terms.sum(axis=(1, 2))
            if values.dtype.kind == "f":
                rounding[first : first + count] = _ROUNDING * np.abs(terms).sum(axis=(1, 2))
        valid = (np.sort(states, axis=1) == np.arange(self.size)).all(axis=1)
        return Scores(values, rounding, valid, 1.0 * ~valid)

    def exact(self, states: np.ndarray) -> ExactValues:
        flow, distance = self._decimals
        numerators = np.zeros(len(states), object)
        doubts = np.zeros(len(states))
        gap_doubts = np.zeros(len(states))
        for number, state in enumerate(states):
            places = np.ix_(state, state)
            numerators[number] = (flow.numerators * distance.numerators[places]).sum()
            distances = self.distance[places]
            own = LAST_PLACES * np.abs(self.flow * distances) * (flow.rounded | distance.rounded[places])
            if number == 0:
                first_distances = distances
                first_doubts = own
            doubts[number] = own.sum()
            gap_doubts[number] = (own + first_doubts)[distances != first_distances].sum()
        return ExactValues(numerators, flow.denominator * distance.denominator, doubts, gap_doubts)

    @cached_property
    def _decimals(self) -> tuple[Decimals, Decimals]:
        return Decimals.of(self.flow), Decimals.of(self.distance)

    @property
    def smallest_term(self) -> float:
        matrices = self.flow, self.distance
        return math.prod(np.abs(each[each != 0], dtype=float).min(initial=np.inf).item() for each in matrices)

    def states(self, given: State, name: str = "the state") -> np.ndarray:
        states = super().states(given, name)
        if (np.sort(states, axis=-1) != np.arange(self.size)).any():
            raise ValueError(f"{name} puts two facilities in one place")
        return states

    def summary(self) -> str:
        return f"{self.size:,} facilities"

    def described(self) -> dict[str, Any]:
        return {"flow": self.flow, "distance": self.distance}

    @classmethod
    def rebuilt(cls, facts: dict[str, Any]) -> Self:
        return cls(facts["flow"], facts["distance"])

    def _log2_states(self, clamp: dict[int, int]) -> float:
        return math.lgamma(self.size - len(clamp) + 1) / math.log(2)

    def _every_state(self, clamp: dict[int, int]) -> Iterator[np.ndarray]:
        everything = np.arange(self.size)
        orders = list(itertools.permutations(np.delete(everything, list(clamp.values())).tolist()))
        states = np.zeros((len(orders), self.size), self.state_type)
        states[:, np.delete(everything, list(clamp))] = orders
        states[:, list(clamp)] = list(clamp.values())
        yield states


def _square(matrix: Any, name: str) -> np.ndarray:
    array = checks.number_array(matrix.toarray() if sparse.issparse(matrix) else matrix, name)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise ValueError(f"{name} must be a square matrix, not of shape {array.shape}")
    return array
