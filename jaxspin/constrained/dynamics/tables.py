"""A presolved program, laid out in the arrays that the general loop reads, whose types are in `walk`."""

import itertools

import numpy as np
from scipy import sparse

from ..kernels import walk
from ..models.terms import Terms
from .groups import Groups
from .presolve import Presolved

_ALWAYS_A_MATRIX = 512  # variables, up to which a square matrix of the couplings is kept for looking them up
_DENSE = 1 / 8  # the share of pairs above which only that matrix is kept


class ProgramTables:
    """The arrays of a `Walk` before any state is entered, under the same names.

    Attributes:
        row_numbers: the constraint for each row. Those that the groups keep have none.
        linear: the rows' linear coefficients.
        couplings: the symmetric matrix of the objective's quadratic terms, without the squares.
        higher: the objective's terms of degree 3 or more.
    """

    def __init__(self, presolved: Presolved, groups: Groups) -> None:
        self.presolved = presolved
        needed = presolved.needed.copy()
        needed[groups.kept_rows] = False
        self.row_numbers = np.flatnonzero(needed)
        self.linear = presolved.linear[self.row_numbers]
        self.higher = presolved.nonlinear.part(presolved.nonlinear.degrees > 2)
        self._fill_variables(groups.variables)
        self._fill_groups(groups)
        self._fill_pairs()
        self._fill_products()
        self._fill_rows()

    @property
    def shared(self) -> tuple[np.ndarray, ...]:
        """Those that replicas only read, in the order of `Walk`."""
        return self.entries, self.members, self.pairs, self.matrix, self.products, self.factors, self.uses

    def _fill_variables(self, count: int) -> None:
        self.variables = np.zeros(count, walk.VARIABLE)
        self.variables["high"] = self.variables["step"] = 1  # as the hidden ones have
        shown = self.variables[: len(self.presolved.low)]
        shown["low"] = self.presolved.low
        shown["high"] = self.presolved.high
        shown["linear"] = self.presolved.costs
        shown["step"] += self.presolved.program.variables.spin

    def _fill_groups(self, groups: Groups) -> None:
        sizes = np.array(list(map(len, groups.members)), int)
        self.groups = np.zeros(len(sizes), walk.GROUP)
        self.groups["size"] = sizes
        self.groups["first"] = sizes.cumsum() - sizes
        self.groups["ones"] = groups.ones
        self.groups["grid"] = groups.grids
        self.cells = np.fromiter(itertools.chain.from_iterable(groups.members), np.uint32)
        self.cell_groups = np.repeat(np.arange(len(sizes)), sizes)
        self.cell_places = np.arange(len(self.cells)) - self.groups["first"][self.cell_groups]
        self.variables["group"] = -1
        self.variables["group"][self.cells] = self.cell_groups
        self.variables["place"][self.cells] = self.cell_places

    def _fill_pairs(self) -> None:
        size = len(self.variables)
        terms = self.presolved.nonlinear.part(self.presolved.nonlinear.degrees == 2)
        one, other = terms.factors.reshape(-1, 2).T
        weights = terms.coefficients
        self.variables["square"] = np.bincount(one, weights * (one == other), size)
        group = self.variables["group"]
        one_hot = np.append(self.groups["ones"] == 1, False)[group]
        kept = (one != other) & ~(one_hot[one] & (group[one] == group[other]))  # the rest is always 0
        upper = sparse.csr_array((weights[kept], (one[kept], other[kept])), (size, size))
        self.couplings = couplings = upper + upper.T
        couplings.sort_indices()

        dense = couplings.nnz > _DENSE * size**2
        small = couplings.nnz and size <= _ALWAYS_A_MATRIX
        self.matrix = couplings.toarray() if dense or small else np.zeros((0, 0))
        self.pairs = np.zeros(0 if dense else couplings.nnz, walk.PAIR)
        if not dense:
            self.pairs["variable"] = couplings.indices
            self.pairs["weight"] = couplings.data
            _set_ranges(self.variables, "pair", couplings.indptr)

    def _fill_products(self) -> None:
        """The products of the objective come first, and then those of the rows. So do their `uses`."""
        in_objective = len(self.higher)
        terms = Terms.joined([self.higher, self.presolved.products])
        self.factors = terms.factors.astype(np.uint32)
        self.products = np.zeros(len(terms), walk.PRODUCT)
        self.products["weight"][:in_objective] = self.higher.coefficients
        self.products["whole"][in_objective:] = self.presolved.products.whole
        _set_ranges(self.products, "factor", terms.starts)

        repeated = (np.diff(terms.factors, prepend=-1) == 0) & (np.diff(terms.owners, prepend=-1) == 0)
        with_power = np.bincount(terms.owners, repeated, len(terms)) > 0
        own = ~repeated & (terms.owners < in_objective)
        self.variables["has_power"][terms.factors[own & with_power[terms.owners]]] = True
        order, starts = _grouped(terms.factors[own], len(self.variables))
        _set_ranges(self.variables, "use", starts)
        uses = terms.owners[own][order]

        others = ~repeated & ~own
        rows = np.searchsorted(self.row_numbers, terms.rows[terms.owners[others]])
        order = self._fill_entries(terms.factors[others], rows, first_use=len(uses))
        self.uses = np.concatenate([uses, terms.owners[others][order]]).astype(np.uint32)

    def _fill_entries(self, variables: np.ndarray, rows: np.ndarray, first_use: int) -> np.ndarray:
        """One entry for each variable of a row. Return the order in which they use the products' factors."""
        count = max(len(self.row_numbers), 1)
        size = len(self.variables)
        linear = self.linear.tocsc().tocoo()  # in the order of the keys, which makes searching quick
        linear_keys = linear.col.astype(np.int64) * count + linear.row
        product_keys = variables * count + rows
        keys = np.sort(np.concatenate([product_keys, linear_keys]), kind="stable")  # which merges sorted runs
        keys = keys[np.diff(keys, prepend=-1) > 0]
        self.entries = entries = np.zeros(len(keys), walk.ENTRY)
        entries["variable"], entries["row"] = np.divmod(keys, count)
        entries["coefficient"][np.searchsorted(keys, linear_keys)] = linear.data
        _set_ranges(self.variables, "entry", np.searchsorted(entries["variable"], np.arange(size + 1)))
        order = np.argsort(product_keys, kind="stable")
        starts = np.searchsorted(product_keys[order], np.append(keys, size * count))
        _set_ranges(entries, "use", first_use + starts)
        return order

    def _fill_rows(self) -> None:
        numbers = self.row_numbers
        program = self.presolved.program
        self.rows = rows = np.zeros(len(numbers), walk.ROW)
        rows["lower"] = self.presolved.lower[numbers]
        rows["upper"] = self.presolved.upper[numbers]
        rows["price"] = self.presolved.prices[numbers]
        rows["squared"] = program.constraints.squared[numbers]
        rows["unit"] = 1 / program.rows.units[numbers]
        self.members, starts = _grouped(self.entries["row"], len(rows))
        _set_ranges(rows, "member", starts)


def _grouped(numbers: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of numbers below `count`, and where each begins in it. SciPy sorts by counting."""
    ones = np.ones(len(numbers), bool)
    table = sparse.csr_array((ones, (numbers, np.arange(len(numbers)))), (count, len(numbers)))
    return table.indices.astype(np.uint32), table.indptr


def _set_ranges(records: np.ndarray, name: str, starts: np.ndarray) -> None:
    records[f"first_{name}"] = starts[:-1]
    records[f"last_{name}"] = starts[1:]
