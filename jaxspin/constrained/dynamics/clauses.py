"""Flips under clauses, for the programs whose constraints all have that form."""

from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from ..kernels import clauses
from ..models.comparison import Number
from .base import ModelDynamics, Replica, Style, copied, new_scratch, new_tally
from .general import GeneralDynamics


class ClauseDynamics(ModelDynamics):
    """The same sweep as the general one, in a loop that is several times faster."""

    @classmethod
    def of(cls, general: GeneralDynamics) -> Self | None:
        """None unless the variables are 0/1, the objective quadratic, and each constraint a clause."""
        variables = general.tables.variables
        rows = general.tables.rows
        binary = (variables["low"] >= 0) & (variables["high"] <= 1)
        if not (len(rows) and binary.all()) or len(general.tables.groups) or len(general.tables.products):
            return None
        linear = general.tables.linear
        least = linear.minimum(0).sum(axis=1)
        most = linear.maximum(0).sum(axis=1)
        below = np.maximum(rows["lower"] - least, 0)  # the violations at the two extremes
        above = np.maximum(most - rows["upper"], 0)
        smallest = np.minimum.reduceat(np.append(np.abs(linear.data), 2**62), linear.indptr)[:-1]
        smallest[np.diff(linear.indptr) == 0] = 0
        if ((below > 0) & (above > 0)).any() or (below + above > smallest).any():
            return None
        return cls(general, np.where(below > 0, 1, -1), below + above)

    def __init__(self, general: GeneralDynamics, directions: np.ndarray, violations: np.ndarray) -> None:
        """A row's sum must move in its direction from its one extreme, at which it has this violation."""
        self.general = general
        for name in "model", "updates", "largest_cost", "smallest_cost", "weighted", "soft":
            setattr(self, name, getattr(general, name))
        self.moves = general.moves.replace("constraint", "clause")
        self.nanoseconds = general.nanoseconds / 5

        kept = np.flatnonzero(violations)
        rows = general.tables.rows[kept]
        linear = general.tables.linear[kept]
        amounts = violations[kept].astype(float) ** (1 + rows["squared"])
        self.clauses = np.zeros(len(kept), clauses.CLAUSE)
        self.clauses["price"] = rows["price"] * amounts
        self.clauses["extra"] = (rows["below"] - rows["price"]) * amounts
        self.clauses["first_member"] = linear.indptr[:-1]
        self.clauses["last_member"] = linear.indptr[1:]

        size = len(general.tables.variables)
        literals = 2 * linear.indices + (linear.data * directions[kept].repeat(np.diff(linear.indptr)) > 0)
        by_literal = sparse.csr_array((linear.data, literals, linear.indptr), (len(kept), 2 * size)).tocsc()
        indices = general.sites["index"], linear.indices, by_literal.indptr, by_literal.indices
        pair_starts = np.append(np.uint32(0), general.tables.variables["last_pair"])
        self.shared = (
            *(array.astype(np.uint32) for array in indices),
            general.tables.variables["linear"].copy(),
            pair_starts,
            general.tables.pairs,
            general.tables.matrix,
            np.array([self.smallest_cost, general.typical_cost]),
        )

    def energy(self, value: Number) -> float:
        return self.general.energy(value)

    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        size = len(self.general.tables.variables)
        variables = np.zeros(size, clauses.BIT)
        variables["value"] = variables["best"] = self.general.first_values(key, initial)[0]
        own = copied(self.clauses)
        lists = np.zeros(len(own), np.uint32), np.zeros(size, np.uint32)
        tally = new_tally(key, self.general.allowed(style))
        walk = clauses.Formula(tally, variables, np.zeros(size), own, *lists, *self.shared)
        return Replica(
            partial(clauses.run, walk, new_scratch(0)),
            lambda: self.general.presolved.completed(variables["value"].astype(np.int64)),
            lambda: self.general.presolved.completed(variables["best"].astype(np.int64)),
            tally,
        )
