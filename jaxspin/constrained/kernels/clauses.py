"""The loop for 0/1 variables under clauses: constraints that only one setting of their variables breaks.

Satisfiability is of this form, and so are conflicts (x + y <= 1), implications and orderings. The moves are
the flips of `general`, but what each would do to the clauses is kept up to date, as in WalkSAT, so that a
refused flip costs a few operations.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint32

from ..._base.jit import inline, kernel
from .shared import DRAWS, NO_COST, decay, draw, keep_if_nearer, pick, record, rise

# A clause's weight is its price, if it is soft, plus `extra` times the replica's `level`. So all weights
# fall together when the level does.
CLAUSE = record(
    price=float,
    extra=float,
    true_literals=int32,
    supporters=uint32,  # the exclusive or of their variables, which names the last one left
    first_member=uint32,
    last_member=uint32,
    place=int32,  # in the list of those that are not satisfied
)
# The first two say what a flip would add to the sums over the clauses that are not satisfied.
BIT = record(price=float, extra=float, value=int32, best=int32, moved=bool)

_REFRESH = 4096  # sweeps after which the running floats are summed afresh
_LOWEST_LEVEL = 1e-4  # and the level at which they are, before rounding builds up


class Formula(NamedTuple):
    """All that one replica's loop reads and writes."""

    # Its own:
    tally: np.ndarray
    variables: np.ndarray
    fields: np.ndarray  # the objective's slope
    clauses: np.ndarray
    unsatisfied: np.ndarray
    moved: np.ndarray  # the variables that have changed since the best state
    # Shared, and only read:
    free: np.ndarray  # the variables that are not clamped
    members: np.ndarray  # the variables of each clause
    starts: np.ndarray  # satisfied[starts[2 i + x] : starts[2 i + x + 1]] hold if variable i is x
    satisfied: np.ndarray
    linear: np.ndarray
    pair_starts: np.ndarray
    pairs: np.ndarray  # empty for a dense objective
    matrix: np.ndarray
    weights: np.ndarray  # the smallest cost of a move, and the usual weight of a hard clause


@kernel
def run(walk: Formula, scratch: tuple, temperatures: np.ndarray, first: int, uphill: np.ndarray) -> bool:
    """Make a sweep at each temperature, and count its uphill moves. Return whether the goal is reached."""
    tally = walk.tally[0]
    noises, bits, _ = scratch
    count = len(walk.free)
    for done in range(len(temperatures)):
        if (first + done) % _REFRESH == 0 or tally.level < _LOWEST_LEVEL:
            _refresh(walk)
        tally.was_feasible = not tally.broken
        temperature = temperatures[done]
        for start in range(0, count, DRAWS):
            draw(tally, first + done, start, noises, bits)
            for lane in range(min(DRAWS, count - start)):
                index = walk.free[pick(bits[lane], count) if tally.random_order else start + lane]
                if update(walk, index, temperature * noises[lane]) > NO_COST * temperature:
                    uphill[done] += 1
        if tally.best_miss == 0 and tally.best_energy <= tally.goal:
            return True
        if tally.rate or tally.soft_rate:
            _adjust_weights(walk, temperature)
    return False


@inline
def update(walk: Formula, index: uint32, limit: float) -> float:
    """Flip a variable if that costs less than the limit. Return the cost, with the weights."""
    tally = walk.tally[0]
    variable = walk.variables[index]
    gain = walk.fields[index] * (1 - 2 * variable.value) + variable.price
    cost = gain + variable.extra * tally.level
    if cost >= limit:
        return 0.0
    tally.energy += gain
    variable.value = 1 - variable.value
    _move_fields(walk, index, 2.0 * variable.value - 1)

    literal = 2 * index + variable.value
    for k in range(walk.starts[literal], walk.starts[literal + 1]):
        clause = walk.clauses[walk.satisfied[k]]
        if clause.true_literals == 0:
            _now_satisfied(walk, clause)
            _add(variable, clause, 1.0)
        elif clause.true_literals == 1:
            _add(walk.variables[clause.supporters], clause, -1.0)
        clause.true_literals += 1
        clause.supporters ^= index
    literal ^= 1
    for k in range(walk.starts[literal], walk.starts[literal + 1]):
        clause = walk.clauses[walk.satisfied[k]]
        clause.true_literals -= 1
        clause.supporters ^= index
        if clause.true_literals == 0:
            _now_unsatisfied(walk, walk.satisfied[k])
            _add(variable, clause, -1.0)
        elif clause.true_literals == 1:
            _add(walk.variables[clause.supporters], clause, 1.0)

    if not variable.moved:
        variable.moved = True
        walk.moved[tally.moved] = index
        tally.moved += 1
    _keep_if_best(walk)
    return cost


@inline
def _add(variable: np.record, clause: np.record, sign: float) -> None:
    variable.price += sign * clause.price
    variable.extra += sign * clause.extra


@inline
def _move_fields(walk: Formula, index: uint32, amount: float) -> None:
    fields = walk.fields
    if len(walk.pairs):
        for k in range(walk.pair_starts[index], walk.pair_starts[index + 1]):
            fields[walk.pairs[k].variable] += walk.pairs[k].weight * amount
    else:
        for other in range(len(walk.matrix)):
            fields[other] += walk.matrix[index, other] * amount


@inline
def _now_unsatisfied(walk: Formula, number: uint32) -> None:
    tally = walk.tally[0]
    clause = walk.clauses[number]
    clause.place = tally.unsatisfied
    walk.unsatisfied[tally.unsatisfied] = number
    tally.unsatisfied += 1
    tally.broken += clause.price == 0
    for k in range(clause.first_member, clause.last_member):
        _add(walk.variables[walk.members[k]], clause, -1.0)


@inline
def _now_satisfied(walk: Formula, clause: np.record) -> None:
    tally = walk.tally[0]
    tally.unsatisfied -= 1
    tally.broken -= clause.price == 0
    last = walk.unsatisfied[tally.unsatisfied]
    walk.unsatisfied[clause.place] = last
    walk.clauses[last].place = clause.place
    for k in range(clause.first_member, clause.last_member):
        _add(walk.variables[walk.members[k]], clause, 1.0)


@inline
def _keep_if_best(walk: Formula) -> None:
    tally = walk.tally[0]
    tally.was_feasible |= tally.broken == 0
    keep_if_nearer(tally, walk.variables, walk.moved, tally.broken)


@inline
def _adjust_weights(walk: Formula, temperature: float) -> None:
    """Raise the weights of the clauses that are not satisfied, and lower all a little."""
    tally = walk.tally[0]
    for place in range(tally.unsatisfied):
        clause = walk.clauses[walk.unsatisfied[place]]
        # A weight that has fallen to nothing starts again from the scale on which it is felt.
        weight = clause.extra * tally.level + walk.weights[0] + temperature
        added = rise(tally, weight, walk.weights[1], clause.price) / tally.level
        clause.extra += added
        for k in range(clause.first_member, clause.last_member):
            walk.variables[walk.members[k]].extra -= added
    tally.level *= decay(tally, tally.rate == 0)


@inline
def _refresh(walk: Formula) -> None:
    """Work out everything from the values, and bring the level back to 1."""
    tally = walk.tally[0]
    for k in range(len(walk.clauses)):
        walk.clauses[k].extra *= tally.level
        walk.clauses[k].true_literals = 0
        walk.clauses[k].supporters = 0
    for index in range(len(walk.variables)):
        walk.fields[index] = walk.linear[index]
        walk.variables[index].price = 0
        walk.variables[index].extra = 0
    tally.level = 1
    tally.energy = 0
    tally.unsatisfied = 0
    tally.broken = 0
    for index in range(len(walk.variables)):
        literal = 2 * index + walk.variables[index].value
        for k in range(walk.starts[literal], walk.starts[literal + 1]):
            walk.clauses[walk.satisfied[k]].true_literals += 1
            walk.clauses[walk.satisfied[k]].supporters ^= index
        if walk.variables[index].value:
            tally.energy += walk.fields[index]
            _move_fields(walk, uint32(index), 1.0)
    for k in range(len(walk.clauses)):
        clause = walk.clauses[k]
        if clause.true_literals == 0:
            tally.energy += clause.price
            _now_unsatisfied(walk, uint32(k))
        elif clause.true_literals == 1:
            _add(walk.variables[clause.supporters], clause, 1.0)
    _keep_if_best(walk)
