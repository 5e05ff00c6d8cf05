"""The moves for any `Program`: which there are, the scale of their costs, and the states they start from."""

from functools import partial

import numpy as np

from ..._base.text import counted
from ..kernels import general, walk
from ..models.comparison import Number
from ..models.program import Program
from .base import (
    ModelDynamics,
    Replica,
    Style,
    copied,
    initial_draws,
    new_scratch,
    new_tally,
    permutation_near,
)
from .groups import groups_of
from .presolve import Presolved
from .tables import ProgramTables

_WEIGHT_RANGE = 1e3  # how far a weight may fall below the smallest cost
_SMALL = (
    0.02  # the quantile of the coefficients that counts as the smallest. Among reals, the least is chance
)


class GeneralDynamics(ModelDynamics):
    """A sweep updates each free variable, and each group about once for each of its members."""

    model: Program

    def __init__(self, model: Program, clamp: dict[int, int]) -> None:
        self.model = model
        self.presolved = Presolved(model, clamp)
        self.tables = tables = ProgramTables(self.presolved, groups_of(self.presolved))
        self.weighted = self.repairs = model.penalty is None and not tables.rows["price"].all()
        self.soft = model.penalty is None and bool(tables.rows["price"].any())
        self.typical_cost = self._typical_cost()
        self._set_weights()
        self._set_sweep()
        visited = len(tables.entries) + len(tables.factors) + 2 * len(tables.variables)
        self.nanoseconds = 5 * visited + tables.couplings.nnz / 4 + 30 * self.updates

    def energy(self, value: Number) -> float:
        return float((-value if self.model.maximize else value) - self.presolved.offset)

    def _typical_cost(self) -> float:
        """Note the largest and smallest costs of a move, and return that of a unit change, at random."""
        tables = self.tables
        variables = tables.variables
        higher = tables.higher
        largest = np.maximum(np.abs(variables["low"]), np.abs(variables["high"])).astype(float)
        slopes = (higher.coefficients * higher.products(largest))[higher.owners]
        slopes /= np.maximum(largest[higher.factors], 1)
        rows = tables.rows
        row = tables.entries["row"]
        coefficients = np.abs(tables.entries["coefficient"])
        units = np.where(coefficients, coefficients, 1 / rows["unit"][row])
        prices = rows["price"][row] * units ** (1 + rows["squared"][row])

        parts = variables["linear"], variables["square"], tables.couplings.data, higher.coefficients, prices
        sizes = np.abs(np.concatenate(parts))
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        scale = sizes.max()  # keeps the squares finite
        squares = (variables["linear"] / scale) ** 2 + (2 * largest * variables["square"] / scale) ** 2
        squares += (tables.couplings / scale).power(2) @ largest**2
        squares += np.bincount(higher.factors, (slopes / scale) ** 2, len(variables))
        squares += np.bincount(tables.entries["variable"], (prices / scale) ** 2, len(variables))
        costs = scale * np.sqrt(squares) * (variables["high"] > variables["low"])
        spans = np.maximum((variables["high"] - variables["low"]) / 2, variables["step"])
        self.largest_cost = float((costs * spans).max(initial=0)) or 1.0
        self.smallest_cost = float(np.quantile(sizes, _SMALL, method="lower"))
        return float(costs[costs > 0].mean()) if costs.any() else 1.0

    def _set_weights(self) -> None:
        """At first, missing a hard constraint by its mean coefficient costs as much as a typical move."""
        rows = self.tables.rows
        prices = rows["price"]
        weights = self.typical_cost * rows["unit"]
        if self.model.penalty is not None:
            weights = self.model.penalty / self.model.rows.scale[self.tables.row_numbers]
        rows["usual"] = rows["below"] = rows["above"] = np.where(prices > 0, prices, weights)
        rows["lightest"] = np.where(prices > 0, prices, self.smallest_cost * rows["unit"] / _WEIGHT_RANGE)

    def _set_sweep(self) -> None:
        """List the updates of a sweep, and put them into words."""
        variables = self.tables.variables
        groups = self.tables.groups
        steps = (variables["high"] - variables["low"]) // variables["step"] * (variables["group"] < 0)
        one_hot = (groups["ones"] == 1) & (groups["grid"] < 0)
        repeats = {
            general.FLIP: steps == 1,
            general.STEP: np.where(steps > 1, np.frexp(steps)[1], 0),  # as many as it has bits
            general.HEAT_BATH: one_hot,
            general.REPAIRED_SWAP: one_hot * self.weighted,
            general.SWAP: np.where(groups["grid"] < 0, groups["size"] * ~one_hot, groups["size"] // 2),
        }
        indices = [np.repeat(np.arange(len(counts)), counts.astype(int)) for counts in repeats.values()]
        self.updates = sum(map(len, indices))
        self.sites = np.zeros(self.updates, walk.SITE)
        self.sites["index"] = np.concatenate(indices)
        self.sites["move"] = np.repeat(list(repeats), list(map(len, indices)))

        words = {
            "flips of {}": (int((steps == 1).sum()), "variable"),
            "steps of {}": (int((steps > 1).sum()), "integer"),
            "a heat bath in {}": (int(one_hot.sum()), "one-of-k group"),
            "swaps in {}": (int((groups["ones"] > 1).sum()), "exactly-k group"),
            "swaps of rows in {}": (len(self._grids), "permutation"),
            "weights on {}": (int((self.tables.rows["price"] == 0).sum()), "constraint"),
        }
        used = [text.format(counted(*what)) for text, what in words.items() if what[0]]
        self.moves = "; ".join(used) or "none"

    @property
    def _grids(self) -> set[int]:
        """The first group of each permutation matrix."""
        return set(self.tables.groups["grid"].tolist()) - {-1}

    def allowed(self, style: Style) -> Style:
        """Without what has no meaning for this problem, or would change its fixed weights."""
        style = style if self.weighted else style._replace(repair_share=0, rate=0)
        return style if self.soft else style._replace(soft_rate=0)

    def first_values(self, key: np.ndarray, initial: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Each variable's first value if it is in no group, and a draw: the lowest of a group become 1."""
        variables = self.tables.variables
        low = variables["low"]
        draws = initial_draws(key, len(variables))
        if initial is None:
            count = (variables["high"] - low) // variables["step"] + 1
            return low + variables["step"] * (draws * count).astype(np.int64), draws
        shown = len(self.model.variables)
        values = np.zeros(len(variables), np.int64)
        values[:shown] = self.model.variables.of_states(initial[None])[0]
        hidden = np.arange(len(variables)) >= shown  # stands in where no other is 1
        return values.clip(low, variables["high"]), draws - 2 * values - hidden

    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        tables = self.tables
        variables = copied(tables.variables)
        groups = copied(tables.groups)
        values, draws = self.first_values(key, initial)
        cells = self._arrange(variables, groups, values, draws) if len(groups) else tables.cells
        variables["value"] = variables["settled"] = variables["best"] = values

        rows = copied(tables.rows)
        sums = tables.linear @ values[: tables.linear.shape[1]]
        if len(products := self.presolved.products):
            sums += products.whole_sums(values[None], len(self.presolved.lower))[0, tables.row_numbers]
        rows["sum"] = rows["settled"] = sums

        own = walk.Walk(
            new_tally(key, self.allowed(style)),
            variables,
            np.zeros(len(variables)),
            rows,
            groups,
            cells,
            np.zeros(general.LONGEST_MOVE, walk.CHANGE),
            np.zeros(len(variables), np.uint32),
            *tables.shared,
        )
        return Replica(
            partial(general.run, own, self.sites, new_scratch(groups["size"].max(initial=0))),
            lambda: self.presolved.completed(variables["value"]),
            lambda: self.presolved.completed(variables["best"]),
            own.tally,
        )

    def _arrange(
        self, variables: np.ndarray, groups: np.ndarray, values: np.ndarray, draws: np.ndarray
    ) -> np.ndarray:
        """Give each group's ones to its members with the lowest draws. Return the replica's cells."""
        tables = self.tables
        places = tables.cell_places
        order = np.lexsort((draws[tables.cells], tables.cell_groups))
        ones = groups["ones"][tables.cell_groups]
        cells = np.where(ones > 1, tables.cells[order], tables.cells)
        variables["place"][cells] = places
        groups["chosen"] = places[order][groups["first"]]
        for grid in self._grids:
            lines = groups[grid : grid + groups["size"][grid]]
            given = draws[cells[lines["first"] + lines["chosen"]]] < -1
            wanted = np.where(given, lines["chosen"], -1)
            lines["chosen"] = permutation_near(wanted, draws[cells[lines["first"]]] % 1)
            lines["holder"] = grid + np.argsort(lines["chosen"])
        values[cells] = np.where(ones > 1, places < ones, places == groups["chosen"][tables.cell_groups])
        return cells
