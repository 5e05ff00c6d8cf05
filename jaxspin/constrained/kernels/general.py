"""The loop for polynomial problems, with these moves:

    flip        a 0/1 variable or a spin
    step        an integer, up or down by a power of two
    heat bath   over a group of which exactly one is 1
    swap        a 1 and a 0 in a group of which exactly k are 1, or two rows of a permutation matrix
    repair      a flip, step or swap that would be refused, and then changes that mend what it broke

All but the repair keep detailed balance. Constraints that no move keeps have weights, which rise while they
are broken and fall while all hold, as in Morris's breakout method (1993).
"""

# mypy: disable-error-code="assignment, call-overload, return-value"
# Inside a kernel, `int` and `int64` are one type.

import numpy as np
from numpy import int64, uint32

from ..._base.jit import inline, kernel
from .shared import DRAWS, NO_COST, decay, draw, heat_bath, pick, redrawn, rise
from .walk import (
    Walk,
    count_row,
    keep_if_best,
    move_fields,
    objective_change,
    penalty,
    penalty_change,
    pop,
    push,
    settle,
    violation,
)

FLIP, STEP, HEAT_BATH, SWAP, REPAIRED_SWAP = range(5)

LONGEST_MOVE = 32  # changes
_CANDIDATES = 16  # that one step of a repair prices
_SCANNED = 128  # members of a row among which it looks for them
_PARTNERS = 8  # that it tries for a variable that leaves a group
_REFRESH = 1024  # sweeps after which the running floats are summed afresh


@kernel
def run(
    walk: Walk, sites: np.ndarray, scratch: tuple, temperatures: np.ndarray, first: int, uphill: np.ndarray
) -> bool:
    """Make a sweep at each temperature, and count its uphill moves. Return whether the goal is reached."""
    tally = walk.tally[0]
    noises, bits, costs = scratch
    for done in range(len(temperatures)):
        if (first + done) % _REFRESH == 0:
            _refresh(walk)
        tally.was_feasible = not tally.broken
        for position in range(len(sites)):
            lane = position % DRAWS
            if lane == 0:
                draw(tally, first + done, position, noises, bits)
            site = sites[pick(bits[lane], len(sites)) if tally.random_order else position]
            own = redrawn(bits[lane]) if tally.random_order else bits[lane]
            cost = update(walk, site, temperatures[done], noises[lane], own, costs)
            uphill[done] += cost > NO_COST * temperatures[done]
        if tally.best_miss == 0 and tally.best_energy <= tally.goal:
            return True
        if tally.rate or tally.soft_rate:
            _adjust_weights(walk)
    return False


@inline
def update(
    walk: Walk, site: np.record, temperature: float, noise: float, bits: uint32, costs: np.ndarray
) -> float:
    """One update of one replica. Return what it adds to the objective and the penalties."""
    tally = walk.tally[0]
    limit = temperature * noise
    repairing = (bits & 255) < 256 * tally.repair_share
    index = int64(site.index)
    partner = redrawn(bits)
    if site.move == FLIP:
        variable = walk.variables[index]
        amount = variable.low + variable.high - 2 * variable.value
        gain = objective_change(walk, index, amount, 0)
        if gain - tally.penalty >= limit:  # even if it mended everything
            return 0.0
        if not (repairing and gain < limit) and gain + penalty_change(walk, index, amount, False) >= limit:
            return 0.0
    elif site.move == STEP:
        amount = _step(walk.variables[index], partner)
    elif site.move == HEAT_BATH:
        index = _drawn_member(walk, walk.groups[index], temperature, bits, costs)
        amount = 1 - walk.variables[index].value
        limit = np.inf
    else:
        group = walk.groups[index]
        index = int64(walk.cells[group.first + (group.chosen if group.ones == 1 else pick(bits, group.ones))])
        amount = -1 if repairing or site.move == SWAP else 0
    if amount == 0:
        return 0.0

    count = _plan(walk, 0, index, amount, partner)
    cost = push(walk, 0, count)
    if repairing and cost >= limit:
        count, cost = _repair(walk, count, cost, limit, partner)
    if cost < limit:
        settle(walk, count)
        return cost
    pop(walk, 0, count)
    return 0.0


@inline
def _step(variable: np.record, bits: uint32) -> int:
    """Up or down: half the time by 1, else by any power of two within the range. 0 if that leaves it."""
    powers = 1
    while (variable.high - variable.low) >> powers:
        powers += 1
    size = 1 << pick(bits, powers) if bits & 2 else 1
    amount = size if bits & 1 else -size
    return amount if variable.low <= variable.value + amount <= variable.high else 0


@inline
def _drawn_member(walk: Walk, group: np.record, temperature: float, bits: uint32, costs: np.ndarray) -> int:
    """The member of a one-hot group that a heat bath chooses."""
    _note(walk, 0, walk.cells[group.first + group.chosen], -1)
    leaving = push(walk, 0, 1)
    for place in range(group.size):
        index = walk.cells[group.first + place]
        costs[place] = leaving + objective_change(walk, index, 1, 1) + penalty_change(walk, index, 1, False)
    pop(walk, 0, 1)
    return int64(walk.cells[group.first + heat_bath(costs, group.size, temperature, bits)])


@inline
def _note(walk: Walk, count: int, index: int, amount: int) -> None:
    walk.changes[count].variable = index
    walk.changes[count].amount = amount


@inline
def _on_trial(walk: Walk, index: int) -> bool:
    return walk.variables[index].value != walk.variables[index].settled


@inline
def _plan(walk: Walk, count: int, index: int, amount: int, partner: uint32) -> int:
    """List a change, and those that keep its group, after the `count` on trial. Return the new count.

    Nothing is listed if that would change a variable twice.
    """
    variable = walk.variables[index]
    if variable.group < 0:
        _note(walk, count, index, amount)
        return count + 1
    group = walk.groups[variable.group]
    if amount > 0:
        place = group.chosen if group.ones == 1 else int64(uint32(partner) % uint32(group.ones))
    else:
        place = int64(uint32(partner) % uint32(group.size - group.ones))
        place += group.ones if group.ones > 1 else place >= group.chosen
    other = int64(walk.cells[group.first + place])
    if _on_trial(walk, other):
        return count
    lowered = other if amount > 0 else index
    raised = index if amount > 0 else other
    _note(walk, count, lowered, -1)
    _note(walk, count + 1, raised, 1)
    if group.grid < 0:
        return count + 2
    second = walk.groups[walk.groups[group.grid + walk.variables[raised].place].holder]
    if _on_trial(walk, walk.cells[second.first + second.chosen]):
        return count
    _note(walk, count + 2, walk.cells[second.first + second.chosen], -1)
    _note(walk, count + 3, walk.cells[second.first + group.chosen], 1)
    return count + 4


@inline
def _repair(walk: Walk, count: int, cost: float, limit: float, bits: uint32) -> tuple[int, float]:
    """Add changes that mend what the move on trial breaks, while it would be accepted if that were free.

    Return the number of changes on trial, and their cost. This is Glover's ejection chain (1996).
    """
    while cost >= limit and count + 4 <= LONGEST_MOVE:
        worst, added = _newly_broken(walk, count)
        if worst < 0 or cost - added >= limit:
            break
        bits = redrawn(bits)
        longer, more = _mend(
            walk, count, walk.rows[worst], limit - cost + added + walk.tally[0].penalty, bits
        )
        if longer == count:
            break
        count = longer
        cost += more
    return count, cost


@inline
def _newly_broken(walk: Walk, count: int) -> tuple[int, float]:
    """The hard row whose penalty the move on trial raises most, or -1, and the sum of all such rises."""
    worst = -1
    most = 0.0
    added = 0.0
    for k in range(count):
        variable = walk.variables[walk.changes[k].variable]
        for place in range(variable.first_entry, variable.last_entry):
            row = walk.rows[walk.entries[place].row]
            if violation(row, row.sum) and row.price == 0:
                rise = max(penalty(row, row.sum) - penalty(row, row.settled), 0.0)
                added += rise
                if rise > most:
                    most = rise
                    worst = int64(walk.entries[place].row)
    return worst, added


@inline
def _mend(walk: Walk, count: int, row: np.record, budget: float, bits: uint32) -> tuple[int, float]:
    """Put on trial the cheapest of a few changes that help a row. Return the new count, and the cost.

    Only those are priced that add less than the budget to the objective.
    """
    needed = row.lower - row.sum if row.sum < row.lower else row.upper - row.sum
    size = int64(row.last_member - row.first_member)
    place = pick(bits, size)
    least = np.inf
    best = -1, 0, uint32(0)
    priced = 0
    for _ in range(min(size, _SCANNED)):
        place = place + 1 if place + 1 < size else 0
        entry = walk.entries[walk.members[row.first_member + place]]
        variable = walk.variables[entry.variable]
        amount = _helpful_amount(variable, entry.coefficient, needed)
        if amount == 0 or variable.value != variable.settled:
            continue
        partners = 1
        if variable.group >= 0 and amount < 0:
            partners = min(walk.groups[variable.group].size - walk.groups[variable.group].ones, _PARTNERS)
        for turn in range(partners):
            partner = uint32((bits & 0xFFFFFF) + turn)
            longer = _plan(walk, count, int64(entry.variable), amount, partner)
            gain = 0.0
            for k in range(count, longer):
                gain += objective_change(walk, walk.changes[k].variable, walk.changes[k].amount, k)
            if longer == count or gain >= budget:
                continue
            priced += 1
            cost = gain
            for k in range(count, longer):
                cost += penalty_change(walk, walk.changes[k].variable, walk.changes[k].amount, k + 1 < longer)
            pop(walk, count, longer - 1)
            if cost < least:
                least = cost
                best = int64(entry.variable), amount, partner
        if priced >= _CANDIDATES:
            break
    if best[0] < 0:
        return count, 0.0
    longer = _plan(walk, count, best[0], best[1], best[2])
    return longer, push(walk, count, longer)


@inline
def _helpful_amount(variable: np.record, coefficient: int, needed: int) -> int:
    """The change within a variable's bounds that comes nearest to adding `needed` to a row's sum, or 0."""
    if coefficient == 0 and variable.low < variable.high:  # it is only in products
        return variable.step if variable.value < variable.high else -variable.step
    rising = (coefficient > 0) == (needed > 0)
    room = variable.high - variable.value if rising else variable.value - variable.low
    if room > variable.step:
        room = min(room, (abs(needed) - 1) // abs(coefficient) + 1)
    return room if rising else -room


@inline
def _adjust_weights(walk: Walk) -> None:
    """Raise the weights of what is broken. All fall a little, and faster if the state was feasible."""
    tally = walk.tally[0]
    hard_fall = decay(tally, False)
    soft_fall = decay(tally, True)
    tally.penalty = 0
    for k in range(len(walk.rows)):
        row = walk.rows[k]
        fall = soft_fall if row.price else hard_fall
        row.below = max(row.below * fall, row.lightest)
        row.above = max(row.above * fall, row.lightest)
        if row.sum < row.lower:
            row.below += rise(tally, row.below, row.usual, row.price)
        elif row.sum > row.upper:
            row.above += rise(tally, row.above, row.usual, row.price)
        else:
            continue
        tally.penalty += penalty(row, row.sum)


@inline
def _refresh(walk: Walk) -> None:
    """Sum the fields, the rows and the totals from scratch, by raising each variable from 0 to its value."""
    tally = walk.tally[0]
    for index in range(len(walk.variables)):
        variable = walk.variables[index]
        walk.fields[index] = variable.linear
        variable.product_field = 0
        variable.settled = 0
    tally.energy = 0
    for index in range(len(walk.variables)):
        variable = walk.variables[index]
        if variable.value:
            slope = walk.fields[index] + variable.square * variable.value
            tally.energy += slope * variable.value
            move_fields(walk, index, variable.value)
    for k in range(len(walk.products)):
        product = walk.products[k]
        value = product.weight
        for place in range(product.first_factor, product.last_factor):
            value *= walk.variables[walk.factors[place]].value
        tally.energy += value
    tally.penalty = 0
    tally.broken = 0
    tally.miss = 0
    for k in range(len(walk.rows)):
        count_row(tally, walk.rows[k], walk.rows[k].sum, 1)
    keep_if_best(walk)
