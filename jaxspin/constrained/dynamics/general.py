"""The moves for a `Program`, and the tables that its loop reads."""

import itertools
from functools import partial

import numpy as np
from scipy import sparse

from ..._base.text import counted
from ..kernels import general, walk
from ..models.comparison import Number
from ..models.program import Program
from ..models.terms import Terms
from .base import Dynamics, Replica, Style, initial_draws, new_scratch, new_tally, permutation_near
from .groups import Count, Groups, counts_in, find_groups
from .presolve import Presolved

_ALWAYS_A_MATRIX = 512  # variables, up to which a square matrix of the couplings is kept for looking them up
_DENSE = 1 / 8  # the share of pairs above which only that matrix is kept
_WEIGHT_RANGE = 1e3  # how far a weight may fall below the smallest cost, and rise above the largest


class GeneralDynamics(Dynamics):
    """A sweep updates each free variable, and each group about once for each of its members."""

    model: Program

    def __init__(self, model: Program, clamp: dict[int, int]) -> None:
        self.model = model
        self.presolved = Presolved(model, clamp)
        groups = self._find_groups()
        self.variables = np.zeros(groups.variables, walk.VARIABLE)
        self._fill_variables()
        self._fill_groups(groups)
        self.presolved.needed[groups.kept_rows] = False
        self.row_numbers = np.flatnonzero(self.presolved.needed)

        couplings = self._fill_pairs()
        self.shared = self._tables(couplings)
        self._fill_rows(self._costs_of_flips(couplings))
        self.sites = self._sites()
        self.updates = len(self.sites)
        work = (
            len(self.variables) * 10 + len(self.shared[0]) * 5 + len(self.shared[5]) * 5 + couplings.nnz / 4
        )
        self.nanoseconds = work + 30 * self.updates

    def energy(self, value: Number) -> float:
        return float((-value if self.model.maximize else value) - self.presolved.offset)

    def _find_groups(self) -> Groups:
        presolved = self.presolved
        variables = self.model.variables
        other = (presolved.low != 0) | (presolved.high != 1)
        only_binary = (presolved.linear != 0) @ other == 0
        rows = np.flatnonzero(only_binary & presolved.is_linear & (presolved.prices == 0))
        counts = list(counts_in(presolved.linear, presolved.lower, presolved.upper, rows))
        for column in variables.options:
            members = list(range(*variables.firsts[column : column + 2]))
            if len(members) == 1:
                presolved.low[members] = 1
            elif not other[members[0]]:
                counts.append(Count(-1, members, 1))
        return find_groups(counts, len(variables))

    def _fill_variables(self) -> None:
        self.variables["high"] = self.variables["step"] = 1
        shown = self.variables[: len(self.presolved.low)]
        shown["low"] = self.presolved.low
        shown["high"] = self.presolved.high
        shown["linear"] = self.presolved.costs
        shown["step"] += self.model.variables.spin

    def _fill_groups(self, groups: Groups) -> None:
        sizes = np.array(list(map(len, groups.members)), int)
        self.groups = np.zeros(len(sizes), walk.GROUP)
        self.groups["size"] = sizes
        self.groups["first"] = sizes.cumsum() - sizes
        self.groups["ones"] = groups.ones
        self.groups["grid"] = groups.grids
        self.cells = np.fromiter(itertools.chain.from_iterable(groups.members), np.uint32)
        self.owners = np.repeat(np.arange(len(sizes)), sizes)  # of each cell
        self.places = np.arange(len(self.cells)) - self.groups["first"][self.owners]
        self.variables["group"] = -1
        self.variables["group"][self.cells] = self.owners
        self.variables["place"][self.cells] = self.places

    def _fill_pairs(self) -> sparse.csr_array:
        """Enter the squares, and return the symmetric matrix of the other quadratic terms."""
        size = len(self.variables)
        terms = self.presolved.nonlinear.part(self.presolved.nonlinear.degrees == 2)
        one, other = terms.factors.reshape(-1, 2).T
        weights = terms.coefficients
        self.variables["square"] = np.bincount(one, weights * (one == other), size)
        group = self.variables["group"]
        one_hot = np.append(self.groups["ones"] == 1, False)[group]
        kept = (one != other) & ~(one_hot[one] & (group[one] == group[other]))  # the rest is always 0
        upper = sparse.csr_array((weights[kept], (one[kept], other[kept])), (size, size))
        return upper + upper.T

    def _tables(self, couplings: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """The arrays that all replicas share, in the order of `Walk`."""
        size = len(self.variables)
        dense = couplings.nnz > _DENSE * size**2
        matrix = (
            couplings.toarray() if dense or (couplings.nnz and size <= _ALWAYS_A_MATRIX) else np.zeros((0, 0))
        )
        pairs = np.zeros(0 if dense else couplings.nnz, walk.PAIR)
        if not dense:
            couplings.sort_indices()
            pairs["variable"] = couplings.indices
            pairs["weight"] = couplings.data
            _set_ranges(self.variables, "pair", couplings.indptr)

        # The products of the objective come first, and then those of the rows.
        presolved = self.presolved
        higher = presolved.nonlinear.part(presolved.nonlinear.degrees > 2)
        terms = Terms.joined([higher, presolved.products])
        products = np.zeros(len(terms), walk.PRODUCT)
        products["weight"][: len(higher)] = higher.coefficients
        products["whole"][len(higher) :] = presolved.products.whole
        _set_ranges(products, "factor", terms.starts)
        repeated = np.append(False, (np.diff(terms.factors) == 0) & (np.diff(terms.owners) == 0))[
            : len(terms.factors)
        ]
        in_objective = terms.owners < len(higher)
        self.variables["has_power"][terms.factors[repeated & in_objective]] = True

        own = in_objective & ~repeated
        order = np.argsort(terms.factors[own], kind="stable")
        _set_ranges(self.variables, "use", np.searchsorted(terms.factors[own][order], np.arange(size + 1)))
        uses = terms.owners[own][order]

        count = max(len(self.row_numbers), 1)
        linear = presolved.linear[self.row_numbers].tocoo()
        in_rows = ~in_objective & ~repeated
        rows = np.searchsorted(self.row_numbers, terms.rows[terms.owners[in_rows]])
        product_keys = terms.factors[in_rows] * count + rows
        linear_keys = linear.col.astype(np.int64) * count + linear.row
        keys = np.sort(np.concatenate([product_keys, linear_keys]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        entries = np.zeros(len(keys), walk.ENTRY)
        entries["variable"], entries["row"] = np.divmod(keys, count)
        entries["coefficient"][np.searchsorted(keys, linear_keys)] = linear.data
        order = np.argsort(product_keys, kind="stable")
        _set_ranges(
            entries, "use", len(uses) + np.searchsorted(product_keys[order], np.append(keys, size * count))
        )
        uses = np.concatenate([uses, terms.owners[in_rows][order]])
        _set_ranges(self.variables, "entry", np.searchsorted(entries["variable"], np.arange(size + 1)))

        members = np.argsort(entries["row"], kind="stable")
        self.rows = np.zeros(len(self.row_numbers), walk.ROW)
        _set_ranges(
            self.rows, "member", np.searchsorted(entries["row"][members], np.arange(len(self.rows) + 1))
        )
        self.linear = linear.tocsr()
        indices = (array.astype(np.uint32) for array in (members, terms.factors, uses))
        return entries, next(indices), pairs, matrix, products, *indices

    def _costs_of_flips(self, couplings: sparse.csr_array) -> np.ndarray:
        """Note the largest and smallest costs of a move, and return a typical one for each variable."""
        variables = self.variables
        largest = np.maximum(np.abs(variables["low"]), np.abs(variables["high"])).astype(float)
        higher = self.presolved.nonlinear.part(self.presolved.nonlinear.degrees > 2)
        slopes = (higher.coefficients * higher.products(largest))[higher.owners]
        slopes /= np.maximum(largest[higher.factors], 1)
        entries = self.shared[0]
        prices = self.presolved.prices[self.row_numbers][entries["row"]]
        units = np.where(
            entries["coefficient"],
            entries["coefficient"],
            self.model.rows.units[self.row_numbers][entries["row"]],
        )
        prices = prices * np.abs(units, dtype=float) ** (
            1 + self.model.constraints.squared[self.row_numbers][entries["row"]]
        )

        parts = [variables["linear"], variables["square"], couplings.data, higher.coefficients, prices]
        sizes = np.abs(np.concatenate(parts))
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        scale = sizes.max()  # keeps the squares finite
        squares = (variables["linear"] / scale) ** 2 + (2 * largest * variables["square"] / scale) ** 2
        squares += (couplings / scale).power(2) @ largest**2
        squares += np.bincount(higher.factors, (slopes / scale) ** 2, len(variables))
        squares += np.bincount(entries["variable"], (prices / scale) ** 2, len(variables))
        costs = scale * np.sqrt(squares) * (variables["high"] > variables["low"])
        spans = np.maximum((variables["high"] - variables["low"]) / 2, variables["step"])
        self.largest_cost = float((costs * spans).max(initial=0)) or 1.0
        self.smallest_cost = float(np.quantile(sizes, 0.02, method="lower"))
        return costs

    def _fill_rows(self, costs: np.ndarray) -> None:
        rows = self.rows
        numbers = self.row_numbers
        rows["lower"] = self.presolved.lower[numbers]
        rows["upper"] = self.presolved.upper[numbers]
        rows["price"] = prices = self.presolved.prices[numbers]
        rows["squared"] = self.model.constraints.squared[numbers]
        rows["unit"] = units = 1 / self.model.rows.units[numbers]
        typical = costs[costs > 0].mean() if costs.any() else 1.0
        weights = (
            typical * units
            if self.model.penalty is None
            else self.model.penalty / self.model.rows.scale[numbers]
        )
        rows["below"] = rows["above"] = np.where(prices > 0, prices, weights)
        rows["lightest"] = np.where(prices > 0, prices, self.smallest_cost * units / _WEIGHT_RANGE)
        rows["heaviest"] = np.where(prices > 0, prices, self.largest_cost) * _WEIGHT_RANGE
        self.weighted = self.model.penalty is None and bool((prices == 0).any())
        self.soft = self.model.penalty is None and bool(prices.any())

    def _sites(self) -> np.ndarray:
        """The updates of a sweep. It also puts the moves into words."""
        variables = self.variables
        groups = self.groups
        steps = (variables["high"] - variables["low"]) // variables["step"] * (variables["group"] < 0)
        one_hot = (groups["ones"] == 1) & (groups["grid"] < 0)
        repeats = [
            (general.FLIP, steps == 1),
            (general.STEP, np.where(steps > 1, np.frexp(steps)[1], 0)),
            (general.HEAT_BATH, one_hot),
            (general.REPAIRED_SWAP, one_hot * self.weighted),
            (general.SWAP, np.where(groups["grid"] < 0, groups["size"] * ~one_hot, groups["size"] // 2)),
        ]
        indices = [np.repeat(np.arange(len(counts)), counts.astype(int)) for _, counts in repeats]
        sites = np.zeros(sum(map(len, indices)), walk.SITE)
        sites["index"] = np.concatenate(indices)
        sites["move"] = np.repeat([move for move, _ in repeats], list(map(len, indices)))

        self.freedoms = int(
            (steps > 0).sum() + np.minimum(groups["ones"], groups["size"] - groups["ones"]).sum()
        )
        matrices = len(set(groups["grid"].tolist()) - {-1})
        words = {
            "flips of {}": (int((steps == 1).sum()), "variable"),
            "steps of {}": (int((steps > 1).sum()), "integer"),
            "a heat bath in {}": (int(one_hot.sum()), "one-of-k group"),
            "swaps in {}": (int((groups["ones"] > 1).sum()), "exactly-k group"),
            "swaps of rows in {}": (matrices, "permutation"),
            "weights on {}": (int((self.rows["price"] == 0).sum()), "constraint"),
        }
        self.moves = (
            "; ".join(text.format(counted(*what)) for text, what in words.items() if what[0]) or "none"
        )
        return sites

    def start(self, key: np.ndarray, style: Style, initial: np.ndarray | None) -> Replica:
        variables = _copy(self.variables)
        groups = _copy(self.groups)
        draws = initial_draws(key, len(variables))
        low = variables["low"]
        values = low + variables["step"] * (
            draws * ((variables["high"] - low) // variables["step"] + 1)
        ).astype(int)
        wanted = np.zeros(len(variables), np.int64)
        if initial is not None:
            shown = len(self.model.variables)
            wanted[:shown] = self.model.variables.of_states(initial[None])[0]
            values = wanted.clip(low, variables["high"])
            draws = draws - 2 * wanted - (np.arange(len(variables)) >= shown)  # ones, then hidden variables
        cells = self._arrange(variables, groups, values, draws, wanted) if len(groups) else self.cells
        variables["value"] = variables["settled"] = variables["best"] = values

        rows = _copy(self.rows)
        sums = self.linear @ values[: self.linear.shape[1]]
        if len(products := self.presolved.products):
            sums += products.whole_sums(values[None], len(self.presolved.lower))[0, self.row_numbers]
        rows["sum"] = rows["settled"] = sums

        if not self.weighted:
            style = style._replace(repair_share=0, rate=0)
        changes = np.zeros(general.LONGEST_MOVE, walk.CHANGE)
        moved = np.zeros(len(variables), np.uint32)
        own = new_tally(key, style), variables, np.zeros(len(variables)), rows, groups, cells, changes, moved
        scratch = new_scratch(groups["size"].max(initial=0))
        return Replica(
            partial(general.run, walk.Walk(*own, *self.shared), self.sites, scratch),
            lambda: self.presolved.completed(variables["value"]),
            lambda: self.presolved.completed(variables["best"]),
        )

    def _arrange(
        self,
        variables: np.ndarray,
        groups: np.ndarray,
        values: np.ndarray,
        draws: np.ndarray,
        wanted: np.ndarray,
    ) -> np.ndarray:
        """Give each group's ones to its members with the lowest draws. Return the replica's cells."""
        order = np.lexsort((draws[self.cells], self.owners))
        several = groups["ones"][self.owners] > 1
        cells = np.where(several, self.cells[order], self.cells)
        variables["place"][cells] = self.places
        groups["chosen"] = self.places[order][groups["first"]]
        for grid in set(groups["grid"].tolist()) - {-1}:
            lines = groups[grid : grid + groups["size"][grid]]
            places = np.where(wanted[cells[lines["first"] + lines["chosen"]]] > 0, lines["chosen"], -1)
            lines["chosen"] = permutation_near(places, draws[cells[lines["first"]]] % 1)
            lines["holder"] = grid + np.argsort(lines["chosen"])
        ones = np.where(
            several, self.places < groups["ones"][self.owners], self.places == groups["chosen"][self.owners]
        )
        values[cells] = ones
        return cells


def _set_ranges(records: np.ndarray, name: str, starts: np.ndarray) -> None:
    records[f"first_{name}"] = starts[:-1]
    records[f"last_{name}"] = starts[1:]


def _copy(records: np.ndarray) -> np.ndarray:
    """As bytes, which is many times faster than field by field."""
    return records.view(np.uint8).copy().view(records.dtype)
