"""What every constrained or higher-order problem has."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base import checks
from ..._base.text import plain_label, shortened
from ...model.convert import Labels
from .comparison import ExactValues, Number, ScoreComparison, Scores

State = Mapping[Hashable, Any] | ArrayLike

_ENUMERATION_WORK = 2**22  # states times terms
_STATES_AT_ONCE = 2**14


class Model(ABC):
    """A problem whose state is a row of integers, each between its `low` and its `high`."""

    quantity = "value"  # what the value is called
    maximize = False
    labels: Labels = None  # of the columns of a state; None if they are known by their index
    origin: str | None = None  # the file that it came from, and how that was read
    counted_from = 0  # what reports add to each entry of a state
    hard_constraints = 0  # that a state could break
    planted: np.ndarray | None = (
        None  # an optimal state that the problem was built around; searches ignore it
    )
    low: np.ndarray
    high: np.ndarray

    @property
    def kind(self) -> str:
        """The name under which users know it."""
        return type(self).__name__

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self.low)

    @property
    def steps(self) -> np.ndarray:
        """The distance between each variable's neighbouring values, which is 2 for a spin."""
        return np.ones(self.size, np.int64)

    @property
    def state_type(self) -> np.dtype:
        """The narrowest integer type that holds a state."""
        largest = max(int(self.high.max(initial=0)), -int(self.low.min(initial=0)))
        return np.min_scalar_type(-largest - 1)

    @property
    @abstractmethod
    def bound(self) -> Number | None:
        """A value that no state can beat, where one is known."""

    @property
    @abstractmethod
    def term_count(self) -> int:
        """Roughly the work of scoring one state."""

    @abstractmethod
    def score(self, states: np.ndarray) -> Scores:
        """Score checked rows from scratch."""

    @abstractmethod
    def summary(self) -> str:
        """The problem's size in words."""

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """The arrays and plain values from which `rebuilt` makes the same problem."""

    @classmethod
    @abstractmethod
    def rebuilt(cls, facts: dict[str, Any]) -> Self:
        """The inverse of `described`."""

    def exact(self, states: np.ndarray) -> ExactValues:
        """The values of one or more checked rows, without rounding. Problems with floats override this."""
        zeros = np.zeros(len(states))
        return ExactValues(self.score(states).values.astype(object), 1, zeros, zeros)

    @property
    def smallest_term(self) -> float:
        """The least magnitude of a term of the value that is not zero."""
        return 1.0

    def broken(self, states: np.ndarray) -> dict[Hashable, int]:
        """For each hard constraint that some of these rows break, how many do. The commonest comes first."""
        return {}

    def value(self, state: State) -> Any:
        """The value of one state, which may be a dict, or an array with the value of each row of many."""
        states = self.states(state)
        values = self.score(np.atleast_2d(states)).values
        return values if states.ndim == 2 else values[0]

    def is_feasible(self, state: State) -> Any:
        """Whether one state, or each row of many, meets every hard constraint."""
        states = self.states(state)
        valid = self.score(np.atleast_2d(states)).valid
        return valid if states.ndim == 2 else bool(valid[0])

    def solution(self, state: np.ndarray) -> Any:
        """A state as users get it: a dict if the variables have labels, otherwise an array."""
        return state if self.labels is None else dict(zip(self.labels, state.tolist(), strict=True))

    def states(self, given: State, name: str = "the state") -> np.ndarray:
        """One state, which may be a dict, or a row for each of many: checked, and as integers."""
        if isinstance(given, Mapping):
            entries = self.entries(given, name)
            if len(entries) < self.size:
                raise ValueError(f"{name} gives {len(entries)} of the {self.size} variables")
            given = [entries[column] for column in range(self.size)]
        states = checks.number_array(given, name)
        if states.ndim not in (1, 2) or states.shape[-1] != self.size:
            raise ValueError(f"{name} must have {self.size} variables, not the shape {states.shape}")
        self._check_range(states, np.arange(self.size), name)
        return states.astype(self.state_type)

    def spins(self, given: State, name: str = "the state") -> np.ndarray:
        """The same, under the name by which `anneal` asks every problem to check its initial states."""
        return self.states(given, name)

    def entries(self, given: Mapping[Hashable, Any], name: str) -> dict[int, int]:
        """A dict from labels to values, checked, as one from columns to the entries of a state."""
        columns = self.columns_of(given, name)
        values = checks.number_array(list(map(self._entry, columns, given.values())), name)
        self._check_range(values, np.array(columns, int), name)
        return dict(zip(columns, map(int, values), strict=True))

    def columns_of(self, labels: Iterable[Hashable], name: str) -> list[int]:
        """The places of these variables in a state."""
        try:
            return [self.columns[label] for label in labels]
        except KeyError as error:
            raise ValueError(f"{name} names {error}, which is not one of the {self.size} variables") from None

    @cached_property
    def columns(self) -> dict[Hashable, int]:
        """The place of each variable in a state."""
        return {label: column for column, label in enumerate(self.labels or range(self.size))}

    @cached_property
    def enumerated(self) -> np.ndarray | None:
        """The best of all states, or the nearest miss if none is feasible. None if there are too many."""
        return self.enumerated_with({})

    def enumerated_with(self, clamp: dict[int, int]) -> np.ndarray | None:
        """The same, among the states that have these entries in these columns."""
        if self._log2_states(clamp) + math.log2(self.term_count + self.size + 1) > math.log2(
            _ENUMERATION_WORK
        ):
            return None
        return self.compare.leader(np.array([self.compare.leader(some) for some in self._every_state(clamp)]))

    @cached_property
    def compare(self) -> ScoreComparison:
        """Tells better states from worse ones."""
        return ScoreComparison(self.score, self.exact, self.maximize, self.smallest_term)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the problem's kind and numbers."""
        digest = hashlib.sha256(self.kind.encode())
        facts: list[Any] = [self.described()]
        for fact in facts:  # the list grows
            if isinstance(fact, dict):
                facts += [item for name, item in fact.items() if name not in ("labels", "names")]
            else:
                digest.update(fact.tobytes() if isinstance(fact, np.ndarray) else repr(fact).encode())
        return digest.hexdigest()

    def baselines(self) -> dict[str, Number]:
        """The values that other well-known methods reach."""
        return {}

    def shown(self, state: np.ndarray) -> list[Any]:
        """What reports and files show for each variable."""
        return (state.astype(np.int64) + self.counted_from).tolist()

    def describe(self, state: np.ndarray) -> dict[str, str]:
        """One state for a report, shortened if long."""
        if self.labels is None:
            return {"": shortened(self.shown(state), " ")}
        if (self.low == 0).all() and (self.high == 1).all() and self.shown(state) == state.tolist():
            return {"1": shortened([self.labels[column] for column in np.flatnonzero(state)]) or "none"}
        return {"": shortened([f"{a} = {b}" for a, b in zip(self.labels, self.shown(state), strict=True)])}

    def tabulate(self, state: np.ndarray) -> dict[str, Sequence[object]]:
        """One state as the columns of a table, with a row for each variable. Positions count from 1."""
        values = list(map(plain_label, self.shown(state)))
        if self.labels is None:
            return {"position": range(1, self.size + 1), "value": values}
        return {"label": list(map(plain_label, self.labels)), "value": values}

    def _value_counts(self, clamp: dict[int, int]) -> np.ndarray:
        counts = (self.high - self.low) // self.steps + 1
        counts[list(clamp)] = 1
        return counts

    def _log2_states(self, clamp: dict[int, int]) -> float:
        return float(np.log2(self._value_counts(clamp)).sum())

    def _every_state(self, clamp: dict[int, int]) -> Iterator[np.ndarray]:
        counts = self._value_counts(clamp)
        low = self.low.copy()
        low[list(clamp)] = list(clamp.values())
        strides = np.cumprod(counts) // counts
        total = int(counts.prod())
        for first in range(0, total, _STATES_AT_ONCE):
            numbers = np.arange(first, min(first + _STATES_AT_ONCE, total))[:, None]
            yield (low + numbers // strides % counts * self.steps).astype(self.state_type)

    def _entry(self, column: int, value: Any) -> Any:
        """The entry of a state that stands for a variable's value."""
        return value

    def _check_range(self, values: np.ndarray, columns: np.ndarray, name: str) -> None:
        low = self.low[columns]
        wrong = (values < low) | (values > self.high[columns]) | ((values - low) % self.steps[columns] != 0)
        if wrong.any():
            column = int(columns[np.nonzero(wrong)[-1][0]])
            label = self.labels[column] if self.labels else column
            allowed = f"a whole number from {self.low[column]} to {self.high[column]}"
            allowed = "-1 or 1" if self.steps[column] == 2 else allowed
            raise ValueError(f"{name} gives {values[wrong][0]} to {label!r}, which must be {allowed}")

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.summary()}>"
