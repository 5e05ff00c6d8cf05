"""What every problem has."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.bitpack import evaluate
from .._base.text import plain_label, shortened
from ..model import convert
from ..model.comparison import Comparison
from ..model.convert import Labels
from ..model.enumeration import MOST_SPINS
from ..model.network import Network, as_spins
from ..model.objective import Objective
from ..runtime.stopping import Control
from .proof import best_of_all_states

ENUMERATION_LIMIT = 24  # spins

StatesLike = ArrayLike | Mapping[Any, int]  # one state, as a sequence or by label, or a row for each of many


class Problem:
    """A network, and the meaning of its states. As it stands, the value is the network's energy."""

    quantity = "energy"  # what the value is called
    maximize = False
    binary = False  # states are 0/1, not ±1
    mirrored = False  # a state and its opposite are the same solution
    origin: str | None = None  # the file that it came from, and how that was read

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def kind(self) -> str:
        """The name under which users know it."""
        return "Network" if type(self) is Problem else type(self).__name__

    @property
    def size(self) -> int:
        """The number of spins."""
        return self.network.size

    @property
    def labels(self) -> Labels:
        """The label of each column of the states, or None if spins are known by their index."""
        return self.network.labels

    @property
    def closing_network(self) -> Network:
        """The network for the descent that ends the automatic schedule."""
        return self.network

    @property
    def strict_network(self) -> Network:
        """A network whose local minima are all valid solutions."""
        return self.network

    @cached_property
    def objective(self) -> Objective:
        """What gives a state its value."""
        return self.network.objective

    @cached_property
    def compare(self) -> Comparison:
        """Tells better states from worse ones."""
        return Comparison(self.objective, self.maximize)

    @property
    def tolerance(self) -> float:
        """The most by which two values can differ and still count as equal. Usually it is far less."""
        return self.objective.tolerance

    @property
    def bound(self) -> Any:
        """A value that no state can beat, where one is known."""
        return None

    def spins(self, states: Any, name: str = "states") -> np.ndarray:
        """One state, which may be a dict, or a row for each of many: checked, and as ±1."""
        if getattr(states, "ndim", 1) == 1 and isinstance(states := convert.usual(states, name), Mapping):
            if len(states) < self.size:
                raise ValueError(f"{name} gives {len(states)} of the {self.size} spins")
            states = convert.vector(states, name, self.labels, self.size)
        elif self.labels and set(self.labels) == set(getattr(states, "columns", ())):
            states = states[list(self.labels)]
        return as_spins(states, self.size, name, self.binary)

    def value(self, states: Any) -> Any:
        """The value of one state, or of each row of many."""
        return evaluate(self.values_of_bits, self.spins(states))

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """The value in every lane of packed states."""
        return self.objective(bits)

    def valid_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """Whether the state in each lane meets the problem's constraints."""
        return np.ones(bits.shape[0] * bits.shape[2] * 64, bool)

    def mended(self, spins: np.ndarray) -> np.ndarray:
        """Rows of ±1 after small changes that may make them valid, where the problem knows of such."""
        return spins

    def describe(self, state: np.ndarray) -> dict[str, str]:
        """One state in the problem's own terms, shortened if long: a text for each of its parts."""
        up = state > 0
        if self.labels is None:
            signs = "01" if self.binary else "-+"
            return {"": shortened([signs[side] for side in up.tolist()], "")}
        names = ("1", "0") if self.binary else ("+1", "-1")
        return {
            name: shortened([self.labels[spin] for spin in np.flatnonzero(side)])
            for name, side in zip(names, (up, ~up), strict=True)
        }

    def tabulate(self, state: np.ndarray) -> dict[str, Sequence[object]]:
        """One state as the columns of a table, with a row for each spin. Positions count from 1."""
        if self.labels is None:
            return {"position": range(1, self.size + 1), "value": state.tolist()}
        return {"label": list(map(plain_label, self.labels)), "value": state.tolist()}

    def baselines(self) -> dict[str, Any]:
        """The values that other well-known methods reach."""
        return {}

    def optimum(self, found: Any = None) -> Any:
        """The proven best value, or None where a proof would take long. A value `found` may serve as one."""
        if found is not None and found == self.bound:
            return found
        return None if self.optimal_state is None else self.value(self.optimal_state).item()

    @cached_property
    def optimal_state(self) -> np.ndarray | None:
        """A ±1 state of the proven best value, or None where a proof would take long."""
        return best_of_all_states(self, Control(1)) if self.size <= ENUMERATION_LIMIT else None

    def prove(self, threads: int | None = None) -> int | float:
        """Prove the optimum of up to 36 spins by looking at every state, and remember it.

        Failure rates are then against this optimum. Up to 24 spins that happens without being asked.

        Args:
            threads: all usable cores by default.

        Returns:
            The best value. `optimal_state` holds a state of that value.

        >>> import jaxspin as js
        >>> ring = js.MaxCut({(k, (k + 1) % 27): 1 for k in range(27)})
        >>> ring.optimum(), ring.prove(), ring.optimum()
        (None, 26, 26)
        """
        if self.optimal_state is None and self.size > MOST_SPINS:
            raise ValueError(
                f"a proof can look at every state of {MOST_SPINS} spins, but not of {self.size:,}"
            )
        if self.optimal_state is None and self.size > ENUMERATION_LIMIT:
            self.optimal_state = best_of_all_states(self, Control(threads))
        if self.optimal_state is None:
            raise ValueError("no state meets the constraints")
        return self.optimum()

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 hash of the problem's kind and numbers."""
        network, terms = self.network, self.network.terms
        digest = hashlib.sha256(repr((self.kind, self.maximize, self.size, network.constant)).encode())
        structure = terms.pairs.indptr.astype(np.int64), terms.pairs.indices.astype(np.int64)
        for array in *structure, terms.pairs.data, terms.linear + 0, network.factors, network.strengths:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.size} spins>"
