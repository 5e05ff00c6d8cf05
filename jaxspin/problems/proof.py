"""Proof of the optimum by looking at every state."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .._base.bitpack import packed_states
from ..model.enumeration import Costs, numbered_states
from ..model.objective import Objective
from ..runtime.stopping import Control

if TYPE_CHECKING:
    from .base import Problem

_FEW_SPINS = 14  # so few are scored one by one sooner than a kernel is loaded
_SCORED_AT_ONCE = 2**16  # states, whose values stay in the cache
_SEARCHED_AT_ONCE = 2**25  # states, which take some milliseconds


def best_of_all_states(problem: "Problem", control: Control) -> np.ndarray | None:
    """The first of the best valid ±1 states. None if no state is valid, or if the control stops the work."""
    stop = 2**problem.size
    step = _SCORED_AT_ONCE
    search = partial(_best_scored, problem)
    if problem.size > _FEW_SPINS and (costs := _costs(problem)):
        if costs.mirrored and (problem.mirrored or not _has_constraints(problem)):
            stop //= 2
        step = 16 * _SCORED_AT_ONCE if _has_constraints(problem) else _SEARCHED_AT_ONCE
        search = partial(_cheapest, problem, costs)
    leaders: list[int | None] = []

    def search_from(first: int) -> None:
        leaders.append(search(first, min(first + step, stop)))
        control.progress += step / stop

    firsts = range(0, stop, step)
    control.share(search_from, firsts)
    numbers = sorted(number for number in leaders if number is not None)
    if len(leaders) < len(firsts) or not numbers:
        return None
    states = numbered_states(np.array(numbers), problem.size)
    return states[problem.compare.best(states, problem.value(states))]


def _costs(problem: "Problem") -> Costs | None:
    """The problem's values as a quadratic function to minimise, if they are one."""
    objective = problem.objective
    if type(objective) is not Objective or _overrides(problem, "values_of_bits"):
        return None
    if objective.absolute and (objective.terms.pairs.nnz or objective.overlaps):
        return None
    return Costs.of(objective, np.ones(problem.size, np.int8), np.arange(problem.size), problem.maximize)


def _has_constraints(problem: "Problem") -> bool:
    return _overrides(problem, "valid_of_bits")


def _overrides(problem: "Problem", method: str) -> bool:
    """Whether a subclass has replaced this method of `Problem`."""
    return sum(method in vars(kind) for kind in type(problem).__mro__) > 1


def _cheapest(problem: "Problem", costs: Costs, first: int, stop: int) -> int | None:
    """The number of the best valid state in [first, stop), from the coefficients."""
    if not _has_constraints(problem):
        return costs.cheapest(first, stop)
    valid = [
        problem.valid_of_bits(packed_states(problem.size, start, min(start + _SCORED_AT_ONCE, stop)))
        for start in range(first, stop, _SCORED_AT_ONCE)
    ]
    return costs.cheapest(first, stop, np.concatenate(valid))


def _best_scored(problem: "Problem", first: int, stop: int) -> int | None:
    """The same for any problem, from the value of each state."""
    bits = packed_states(problem.size, first, stop)
    lanes = np.flatnonzero(problem.valid_of_bits(bits)[: stop - first])
    if not len(lanes):
        return None
    values = problem.values_of_bits(bits)
    lanes = lanes[problem.compare.contenders(values[lanes])]
    states = numbered_states(first + lanes, problem.size)
    return first + int(lanes[problem.compare.best(states, values[lanes])])
