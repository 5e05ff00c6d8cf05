"""`initial` and `clamp`, checked against a problem."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base import checks
from ..engines import BACKENDS
from .models.base import Model


class Starts(NamedTuple):
    """Where replicas begin, and what they may not change."""

    initial: np.ndarray | None  # one state, or a row for each replica
    clamp: dict[int, int]  # the entry at which each of these columns is held

    @classmethod
    def checked(cls, model: Model, initial: Any, clamp: Any) -> "Starts":
        """From what users give. A clamp is a dict of values, or the labels to hold at the initial state."""
        states = None if initial is None else model.states(initial, "initial")
        if clamp is None or isinstance(clamp, Mapping):
            return cls(states, model.entries(clamp or {}, "clamp"))
        if isinstance(clamp, str) or not isinstance(clamp, Iterable) or states is None:
            raise TypeError(
                "clamp must be a dict from variables to values, or variables to hold at `initial`"
            )
        labels = list(clamp)
        if len(labels) == model.size and all(isinstance(item, bool | np.bool_) for item in labels):
            labels = [label for label, held in zip(model.columns, labels, strict=True) if held]
        columns = model.columns_of(labels, "clamp")
        held = np.atleast_2d(states)[:, columns]
        if (held != held[0]).any():
            raise ValueError(
                "the initial states differ in a clamped variable: give clamp as a dict of values"
            )
        return cls(states, dict(zip(columns, held[0].tolist(), strict=True)))

    def of(self, replica: int) -> np.ndarray | None:
        """One replica's initial state, or None for a random one."""
        return self.initial if self.initial is None or self.initial.ndim == 1 else self.initial[replica]

    def as_settings(self, model: Model) -> dict[str, Any]:
        """In the form that `anneal` takes."""
        state = model.low.copy()
        state[list(self.clamp)] = list(self.clamp.values())
        values = model.solution(state)
        labels = list(model.columns)
        clamp = {labels[column]: values[labels[column]] for column in self.clamp}
        return {"initial": self.initial, "clamp": clamp or None}


def check_backend(model: Model, backend: str) -> None:
    """Only the Numba engine has these moves."""
    if checks.choice(backend, "backend", BACKENDS) == "jax":
        raise ValueError(
            f"the JAX engine runs only quadratic spin networks, not a {model.kind}: use backend='numba'"
        )
