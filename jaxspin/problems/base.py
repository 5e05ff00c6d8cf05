"""The base of all problems.

A problem is a `Network`, whose energy the engines lower, together with the meaning of its states: their
*value* in the user's own units, such as a cut or a difference of sums, and whether they are valid.
"""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.bitpack import evaluate
from .._base.text import plain_label, shortened
from ..model import convert
from ..model.comparison import StateComparison
from ..model.convert import Labels
from ..model.enumeration import MOST_SPINS
from ..model.network import Network, as_spins
from ..model.objective import Objective
from ..runtime.stopping import Control
from .proof import best_of_all_states

ENUMERATION_LIMIT = 24  # spins

StatesLike = ArrayLike | Mapping[Any, int]  # one state, as a sequence or by label, or a row for each of many


class Problem:
    """A network together with the meaning of its states: the base of `Partition`, `MaxCut` and the rest.

    Annealing lowers the network's energy, and results report the problem's *value*, such as the weight of a
    cut. For this class itself the two are the same.

    Args:
        network: The network whose energy is to be minimised.

    Attributes:
        network: What the engines run.
        quantity: What reports call the value.
        maximize: Whether larger values are better.
        binary: Whether states are 0/1, and not ±1.
        mirrored: Whether a state and its opposite are the same solution.
        origin: The file that the problem came from and how that was read, or None.

    Examples:
        >>> problem = Problem(Network([[0, 1], [1, 0]]))
        >>> int(problem.value([1, -1])), problem.optimum()
        (1, -1)
    """

    quantity = "energy"
    maximize = False
    binary = False
    mirrored = False
    origin: str | None = None

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def kind(self) -> str:
        """The name of this kind of problem in reports, such as "MaxCut"."""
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
        """The function that gives a state its value, rounded for reports or exact for comparisons."""
        return self.network.objective

    @cached_property
    def compare(self) -> StateComparison:
        """The exact comparison of states by their values."""
        return StateComparison(self.objective, self.maximize)

    @property
    def tolerance(self) -> float:
        """The most by which two values can differ and still count as equal. Usually it is far less."""
        return self.objective.tolerance

    @property
    def bound(self) -> int | float | None:
        """A value that no state can beat, or None if none is known."""
        return None

    def spins(self, states: Any, name: str = "states") -> np.ndarray:
        """Check states, and convert them to ±1.

        Args:
            states: One state, as a sequence or a dict by label, or a row for each of many.
            name: What an error calls them.

        Returns:
            An int8 array, with the spins in the order of `labels`.
        """
        if getattr(states, "ndim", 1) == 1 and isinstance(states := convert.usual(states, name), Mapping):
            if len(states) < self.size:
                raise ValueError(f"{name} gives {len(states)} of the {self.size} spins")
            states = convert.vector(states, name, self.labels, self.size)
        elif self.labels and set(self.labels) == set(getattr(states, "columns", ())):
            states = states[list(self.labels)]
        return as_spins(states, self.size, name, self.binary)

    def value(self, states: StatesLike) -> Any:
        """Score states in the problem's own units, exactly if those are integers.

        Args:
            states: One state, as a sequence or a dict by label, or a row for each of many.

        Returns:
            One value, or an array with one for each row.

        Examples:
            >>> import jaxspin as js
            >>> js.Partition([1, 2, 3]).value([[1, 1, -1], [1, -1, 1]])
            array([0, 2])
        """
        return evaluate(self.values_of_bits, self.spins(states))

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """The value of each replica in states that are packed as bits."""
        return self.objective(bits)

    def valid_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """Whether each replica meets the problem's constraints, in states that are packed as bits."""
        return np.ones(bits.shape[0] * bits.shape[2] * 64, bool)

    def mended(self, spins: np.ndarray) -> np.ndarray:
        """Try to make rows of ±1 valid by small changes. By default they are returned unchanged."""
        return spins

    def describe(self, state: np.ndarray) -> dict[str, str]:
        """Put a state into the problem's own terms, as reports do. Long lists are shortened.

        Args:
            state: One state, whose positive entries are spin +1.

        Returns:
            A text for each part of the solution, under that part's name.

        Examples:
            >>> import jaxspin as js
            >>> js.Partition([1, 2, 3]).describe(np.array([1, 1, -1]))
            {'+1': 'sum 3: 1, 2', '-1': 'sum 3: 3'}
        """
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
        """Put a state into a table, as `Result.save_solution` does.

        Args:
            state: One state.

        Returns:
            The columns by name, with a row for each spin under its label, or its position from 1.
        """
        if self.labels is None:
            return {"position": range(1, self.size + 1), "value": state.tolist()}
        return {"label": list(map(plain_label, self.labels)), "value": state.tolist()}

    def baselines(self) -> dict[str, Any]:
        """The values that other well-known methods reach, under the methods' names."""
        return {}

    def optimum(self, found: float | None = None) -> Any:
        """Give the best value, if it can be proven quickly.

        That is so up to 24 spins, for most partitions, and after `prove`.

        Args:
            found: A value that some state has. It proves itself optimal if it equals `bound`.

        Returns:
            The optimum, or None where a proof would take long.

        Examples:
            >>> import jaxspin as js
            >>> js.Partition(range(1, 101)).optimum()
            0
        """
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
            threads: How many to use. By default, one for each usable core.

        Returns:
            The best value. `optimal_state` holds a state of that value.

        Examples:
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
        network = self.network
        terms = self.network.terms
        digest = hashlib.sha256(repr((self.kind, self.maximize, self.size, network.constant)).encode())
        structure = terms.pairs.indptr.astype(np.int64), terms.pairs.indices.astype(np.int64)
        for array in *structure, terms.pairs.data, terms.linear + 0, network.factors, network.strengths:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.size} spins>"
