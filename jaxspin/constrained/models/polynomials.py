"""Problems of any degree without constraints to state: polynomials, and clauses."""

import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np

from ..._base import checks
from ..._base.text import counted
from ...model.convert import sorted_labels
from .comparison import Number
from .constraints import SENSES, Constraints
from .program import Program, checked_weights
from .terms import Terms
from .variables import BINARY, VARTYPES


class Polynomial(Program):
    """Minimise, or maximise, a sum of products of any number of variables.

    Args:
        terms: the coefficient of each product. A key is a tuple or frozenset of labels, a lone label, or
            `()` for a constant.
        vartype: "binary" for variables that are 0 or 1, or "spin" for -1 or +1.
        maximize: seek the largest value.

    Examples:
        >>> int(Polynomial({("a", "b", "c"): -2, "a": 1}).value({"a": 1, "b": 1, "c": 1}))
        -1
    """

    given: Terms | None = None  # with x² not yet reduced to x, since a `Constrained` may declare x an integer

    def __init__(
        self, terms: Mapping[Hashable, Number], vartype: str = "binary", maximize: bool = False
    ) -> None:
        if not isinstance(terms, Mapping):
            raise TypeError(f"terms must be a dict from tuples of labels to numbers, not {terms!r:.60}")
        vartype = checks.choice(getattr(vartype, "name", vartype), "vartype", VARTYPES)
        products = [key if isinstance(key, tuple | frozenset) else (key,) for key in terms]
        labels = tuple(sorted_labels(set(itertools.chain.from_iterable(products))))
        index = {label: number for number, label in enumerate(labels)}
        self.given = Terms.labelled(products, list(terms.values()), index)
        domains = [VARTYPES[vartype]] * len(labels)
        super().__init__(labels, domains, self.given, Constraints.none(), maximize)


class MaxSat(Program):
    """Give 0/1 variables the values that leave the least weight of clauses unsatisfied.

    Args:
        clauses: lists of literals, as in DIMACS: 3 means that variable 3 is 1, and -3 that it is 0. A clause
            is satisfied if one of its literals is. The variables are labelled from 1.
        weights: one for each clause, 1 by default. None or infinity makes a clause hard: it must hold.
        variables: how many there are, by default the highest that a clause names.

    Examples:
        >>> int(MaxSat([[1, 2], [-1], [-2]], weights=[None, 2, 3]).value({1: 1, 2: 0}))
        2
    """

    quantity = "unsatisfied weight"

    def __init__(
        self,
        clauses: Iterable[Collection[int]],
        weights: Sequence[Number | None] | None = None,
        variables: int | None = None,
    ) -> None:
        lengths, literals = _literals(clauses)
        count = len(lengths)
        counts, prices = _prices(weights, count)
        highest = int(np.abs(literals).max(initial=0))
        size = checks.spin_count(
            highest if variables is None else checks.whole(variables, "variables", highest)
        )

        # The number of true literals, Σ x + Σ (1 - x), is at least 1.
        rows = np.repeat(np.arange(count), lengths)
        constants = np.bincount(rows[literals < 0], minlength=count) - 1
        terms = Terms.joined(
            [
                Terms.of(np.ones(len(rows), int), np.abs(literals) - 1, np.sign(literals), rows),
                Terms.of(np.zeros(count, int), [], constants, np.arange(count)),
            ]
        )
        senses = np.full(count, SENSES[">="])
        constraints = Constraints(terms.part(counts[terms.rows]), senses, prices, np.zeros(count, bool))
        super().__init__(tuple(range(1, size + 1)), [BINARY] * size, Terms.joined([]), constraints)

    def summary(self) -> str:
        hard = self.hard_constraints
        text = f"{counted(self.size, 'variable')}, {counted(len(self.constraints), 'clause')}"
        return text + f", {hard:,} of them hard" * (hard > 0)


def _literals(clauses: Iterable[Collection[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The length of each clause, and all their literals in turn."""
    if isinstance(clauses, np.ndarray) and clauses.ndim == 2:
        lengths = np.full(len(clauses), clauses.shape[1])
        literals = checks.number_array(clauses.ravel(), "the clauses")
    else:
        clauses = list(clauses)
        try:
            lengths = np.fromiter(map(len, clauses), np.int64, len(clauses))
        except TypeError:
            raise TypeError("each clause must be a list of literals, such as [1, -3]") from None
        literals = checks.number_array(list(itertools.chain.from_iterable(clauses)), "the clauses")
    if literals.dtype.kind != "i" or literals.ndim != 1 or not literals.all():
        raise ValueError("a literal must be a whole number other than 0: variables count from 1")
    return lengths, literals


def _prices(weights: Sequence[Number | None] | None, clauses: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each clause counts, which one of no weight does not, and its price."""
    if weights is None:
        return np.ones(clauses, bool), np.ones(clauses, np.int64)
    weights = list(weights)
    if len(weights) != clauses:
        raise ValueError(f"there are {counted(clauses, 'clause')}, but {len(weights):,} weights")
    counts = np.array([weight != 0 for weight in weights], bool)
    return counts, checked_weights(
        [weight or (None if weight is None else 1) for weight in weights], "weights"
    )
