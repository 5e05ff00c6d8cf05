"""One replica of a polynomial problem: its arrays, and how a change of variables is priced, made and undone.

A move is a short list of changes. `push` makes them on trial, in the variables' values and the constraints'
sums only. `settle` then keeps them and brings the fields up to date, or `pop` takes them back.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64, uint32

from ..._base.jit import inline
from .shared import keep_if_nearer, record

VARIABLE = record(
    value=int64,
    settled=int64,  # its value before the move on trial
    best=int64,  # its value in the best state
    low=int64,
    high=int64,
    linear=float,  # its coefficient in the objective
    square=float,  # that of its square
    product_field=float,  # the objective's slope from terms of degree 3 or more
    first_entry=uint32,
    last_entry=uint32,
    first_pair=uint32,
    last_pair=uint32,
    first_use=uint32,
    last_use=uint32,
    group=int32,  # -1 if it is in none
    place=int32,  # among its group's cells
    step=int32,  # between its values
    has_power=bool,  # it is in a term of degree 3 or more with a square, so `product_field` is no slope
    moved=bool,  # since the best state
)
ROW = record(
    sum=int64,
    settled=int64,
    lower=int64,
    upper=int64,
    below=float,  # the weight of each unit under `lower`
    above=float,  # and over `upper`
    price=float,  # of a unit of violation, if it is soft; otherwise 0
    unit=float,  # the inverse of its mean coefficient
    usual=float,  # its first weight
    lightest=float,  # the least that it may fall to
    first_member=uint32,
    last_member=uint32,
    squared=bool,
)
# A variable's part in a row: a coefficient, and the products products[uses[first_use:last_use]].
ENTRY = record(coefficient=int64, row=uint32, variable=uint32, first_use=uint32, last_use=uint32)
PAIR = record(weight=float, variable=uint32)
PRODUCT = record(whole=int64, weight=float, first_factor=uint32, last_factor=uint32)  # `whole` in a row
# Variables cells[first : first + size], of which exactly `ones` are 1. If that is more than one they come
# first, and otherwise `chosen` says which it is. The groups from `grid` on are the rows of a permutation
# matrix, if `grid` is not -1, and the `holder` of the k-th of them is the group whose 1 is in column k.
GROUP = record(first=int32, size=int32, ones=int32, chosen=int32, grid=int32, holder=int32)
SITE = record(move=int32, index=uint32)  # one update of a sweep: its kind, and its variable or group
CHANGE = record(amount=int64, gain=float, variable=uint32)  # `gain` is what it adds to the objective


class Walk(NamedTuple):
    """All that one replica's loop reads and writes."""

    # Its own:
    tally: np.ndarray  # one TALLY
    variables: np.ndarray
    fields: np.ndarray  # the objective's slope from its linear and quadratic terms
    rows: np.ndarray
    groups: np.ndarray
    cells: np.ndarray
    changes: np.ndarray  # of the move on trial
    moved: np.ndarray  # the variables that have changed since the best state
    # Shared, and only read:
    entries: np.ndarray  # by variable
    members: np.ndarray  # indices into `entries`, by row
    pairs: np.ndarray  # by variable, sorted; empty for a dense objective
    matrix: np.ndarray  # the same as a square matrix; empty for a large sparse objective
    products: np.ndarray
    factors: np.ndarray
    uses: np.ndarray


@inline
def _coupling(walk: Walk, one: int, other: int) -> float:
    if len(walk.matrix):
        return walk.matrix[one, other]
    first = int64(walk.variables[one].first_pair)
    last = int64(walk.variables[one].last_pair)
    while first < last:
        middle = (first + last) >> 1
        if walk.pairs[middle].variable == other:
            return walk.pairs[middle].weight
        if walk.pairs[middle].variable < other:
            first = middle + 1
        else:
            last = middle
    return 0.0


@inline
def _product_change(walk: Walk, product: np.record, index: int, amount: int, coefficient: float) -> float:
    """What a change adds to a product of variables, in the type of the coefficient."""
    before = coefficient
    after = coefficient
    for place in range(product.first_factor, product.last_factor):
        factor = walk.factors[place]
        value = walk.variables[factor].value
        before *= value
        after *= value + amount * (factor == index)
    return after - before


@inline
def objective_change(walk: Walk, index: int, amount: int, pushed: int) -> float:
    """What a change adds to the objective, after the first `pushed` changes on trial."""
    variable = walk.variables[index]
    slope = walk.fields[index] + variable.square * amount
    for k in range(pushed):
        slope += _coupling(walk, walk.changes[k].variable, int64(index)) * walk.changes[k].amount
    if not (pushed or variable.has_power):
        return (slope + variable.product_field) * amount
    total = slope * amount
    for use in range(variable.first_use, variable.last_use):
        product = walk.products[walk.uses[use]]
        total += _product_change(walk, product, index, amount, product.weight)
    return total


@inline
def sum_change(walk: Walk, entry: np.record, amount: int) -> int:
    """What a change of the entry's variable adds to the sum of its row."""
    change = entry.coefficient * amount
    for use in range(entry.first_use, entry.last_use):
        product = walk.products[walk.uses[use]]
        change += _product_change(walk, product, entry.variable, amount, product.whole)
    return change


@inline
def violation(row: np.record, total: int) -> int:
    """How far a sum lies outside the row's bounds."""
    return max(row.lower - total, total - row.upper, 0)


@inline
def penalty(row: np.record, total: int) -> float:
    """The weighted violation."""
    excess = float(violation(row, total))
    weight = row.below if total < row.lower else row.above
    return weight * (excess * excess if row.squared else excess)


@inline
def penalty_change(walk: Walk, index: int, amount: int, keep: bool) -> float:
    """What a change adds to the penalties. With `keep`, the sums and the variable take their new values."""
    variable = walk.variables[index]
    total = 0.0
    for k in range(variable.first_entry, variable.last_entry):
        entry = walk.entries[k]
        row = walk.rows[entry.row]
        after = row.sum + sum_change(walk, entry, amount)
        total += penalty(row, after) - penalty(row, row.sum)
        if keep:
            row.sum = after
    if keep:
        variable.value += amount
    return total


@inline
def push(walk: Walk, first: int, last: int) -> float:
    """Make changes[first:last] on trial, and return what they add to the objective and the penalties."""
    total = 0.0
    for k in range(first, last):
        change = walk.changes[k]
        change.gain = objective_change(walk, change.variable, change.amount, k)
        total += change.gain + penalty_change(walk, change.variable, change.amount, True)
    return total


@inline
def pop(walk: Walk, first: int, last: int) -> None:
    """Take back changes[first:last], which are the last on trial."""
    for k in range(first, last):
        change = walk.changes[k]
        variable = walk.variables[change.variable]
        for place in range(variable.first_entry, variable.last_entry):
            entry = walk.entries[place]
            walk.rows[entry.row].sum += sum_change(walk, entry, -change.amount)
        variable.value -= change.amount


@inline
def count_row(tally: np.record, row: np.record, total: int, sign: int) -> None:
    """Add a row with this sum to the running totals, or with a sign of -1 take it out."""
    excess = float(violation(row, total))
    hard = row.price == 0
    tally.penalty += sign * penalty(row, total)
    tally.energy += sign * row.price * (excess * excess if row.squared else excess)
    tally.broken += sign * (hard and excess > 0)
    tally.miss += sign * hard * excess * row.unit


@inline
def move_fields(walk: Walk, index: int, amount: int) -> None:
    """Correct the fields for a change of a variable's settled value."""
    variable = walk.variables[index]
    fields = walk.fields
    size = float(amount)
    fields[index] += 2 * variable.square * size
    if len(walk.pairs):
        for k in range(variable.first_pair, variable.last_pair):
            fields[walk.pairs[k].variable] += walk.pairs[k].weight * size
    else:
        for other in range(len(walk.matrix)):
            fields[other] += walk.matrix[index, other] * size
    for use in range(variable.first_use, variable.last_use):
        product = walk.products[walk.uses[use]]
        for place in range(product.first_factor, product.last_factor):
            slope = product.weight * size * (walk.factors[place] != index)
            for other in range(product.first_factor, product.last_factor):
                factor = walk.factors[other]
                slope *= 1 if other == place or factor == index else walk.variables[factor].settled
            walk.variables[walk.factors[place]].product_field += slope
    variable.settled += amount


@inline
def settle(walk: Walk, count: int) -> None:
    """Keep the changes on trial."""
    tally = walk.tally[0]
    for k in range(count):
        change = walk.changes[k]
        variable = walk.variables[change.variable]
        tally.energy += change.gain
        move_fields(walk, change.variable, change.amount)
        for place in range(variable.first_entry, variable.last_entry):
            row = walk.rows[walk.entries[place].row]
            if violation(row, row.sum) | violation(row, row.settled):
                count_row(tally, row, row.settled, -1)
                count_row(tally, row, row.sum, 1)
            row.settled = row.sum
        if not variable.moved:
            variable.moved = True
            walk.moved[tally.moved] = change.variable
            tally.moved += 1
        if variable.group >= 0 and change.amount > 0:
            _take_place(walk, change.variable, walk.changes[k - 1].variable)
    keep_if_best(walk)


@inline
def _take_place(walk: Walk, raised: int, lowered: int) -> None:
    """Note in their group that one variable has become 1 in place of another."""
    one = walk.variables[raised]
    other = walk.variables[lowered]
    group = walk.groups[one.group]
    if group.ones > 1:
        place = one.place
        one.place = other.place
        other.place = place
        walk.cells[group.first + one.place] = raised
        walk.cells[group.first + other.place] = lowered
    else:
        group.chosen = one.place
        if group.grid >= 0:
            walk.groups[group.grid + one.place].holder = one.group


@inline
def keep_if_best(walk: Walk) -> None:
    """Remember the state if it is the best feasible one so far, or the nearest miss while none is."""
    tally = walk.tally[0]
    if not tally.broken:
        tally.miss = 0
        tally.was_feasible = True
    miss = max(tally.miss, 1e-300) if tally.broken else 0.0
    keep_if_nearer(tally, walk.variables, walk.moved, miss)
