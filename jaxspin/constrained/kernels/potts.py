"""The loop for graph colouring: a heat bath over each vertex's colours."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from ..._base.jit import inline, kernel
from ..._base.simd import load, lowest_bit, word_of
from .shared import DRAWS, UNLIKELY, draw, pick, redrawn

COLORS_AT_ONCE = 16
NEVER = 2**30  # the count of a colour that only pads a row to a multiple of that
LEVELS = 64  # Boltzmann factors that are kept in a table


class Colors(NamedTuple):
    """All that one replica's loop reads and writes."""

    # Its own:
    tally: np.ndarray
    colors: np.ndarray
    best: np.ndarray
    counts: np.ndarray  # [vertex, colour]: the neighbours of that colour
    moved: np.ndarray  # the vertices that have changed since the best state
    has_moved: np.ndarray
    factors: np.ndarray  # exp(-k / T)
    candidates: np.ndarray  # the colours in the running for one vertex
    # Shared, and only read:
    free: np.ndarray  # the vertices that are not clamped
    starts: np.ndarray
    neighbours: np.ndarray


@kernel
def run(walk: Colors, scratch: tuple, temperatures: np.ndarray, first: int, uphill: np.ndarray) -> bool:
    """Make a sweep at each temperature, and count its uphill moves. Return whether the goal is reached."""
    tally = walk.tally[0]
    noises, bits, totals = scratch
    for done in range(len(temperatures)):
        temperature = temperatures[done]
        factor = math.exp(-1 / temperature)
        walk.factors[0] = 1
        for level in range(1, LEVELS):
            walk.factors[level] = walk.factors[level - 1] * factor if level < UNLIKELY * temperature else 0
        reach = int(min(UNLIKELY * temperature, NEVER // 2))
        for position in range(len(walk.free)):
            lane = position % DRAWS
            if lane == 0:
                draw(tally, first + done, position, noises, bits)
            vertex = walk.free[pick(bits[lane], len(walk.free)) if tally.random_order else position]
            own = redrawn(bits[lane]) if tally.random_order else bits[lane]
            uphill[done] += update(walk, vertex, temperature, reach, own, totals) > 0
        if tally.best_energy <= tally.goal:
            return True
    return False


@inline
def update(
    walk: Colors, vertex: int, temperature: float, reach: int, bits: uint32, totals: np.ndarray
) -> int:
    """Draw one vertex's colour from the Boltzmann distribution. Return the conflicts that this adds."""
    counts = walk.counts
    width = counts.shape[1]
    before = walk.colors[vertex]
    present = counts[vertex, before]
    uniform = (bits + 0.5) * 2.0**-32

    # The present colour comes first. If all others cost more, that bounds its chance from below.
    rivals = uint64(0)
    for start in range(0, width, COLORS_AT_ONCE):
        own = uint64(0 <= before - start < COLORS_AT_ONCE) << uint64(before % COLORS_AT_ONCE)
        rivals |= word_of(load(counts, vertex * width + start, COLORS_AT_ONCE) < present + 1) ^ own
    if not rivals and uniform * (1 + width * walk.factors[1]) < 1:
        return 0

    walk.candidates[0] = before
    count = 1
    least = present
    for start in range(0, width, COLORS_AT_ONCE):
        near = word_of(load(counts, vertex * width + start, COLORS_AT_ONCE) < present + reach + 1)
        while near:
            color = start + lowest_bit(near)
            walk.candidates[count] = color
            least = min(least, counts[vertex, color])
            count += color != before
            near &= near - uint64(1)
    total = 0.0
    for k in range(count):
        excess = counts[vertex, walk.candidates[k]] - least
        total += walk.factors[excess] if excess < LEVELS else math.exp(-excess / temperature)
        totals[k] = total
    share = uniform * total
    chosen = 0
    for k in range(count - 1):
        chosen += totals[k] <= share
    after = walk.candidates[chosen]
    if after == before:
        return 0
    added = counts[vertex, after] - present
    _recolor(walk, vertex, before, after, added)
    return added


@inline
def _recolor(walk: Colors, vertex: int, before: int, after: int, added: int) -> None:
    tally = walk.tally[0]
    walk.colors[vertex] = after
    for edge in range(walk.starts[vertex], walk.starts[vertex + 1]):
        walk.counts[walk.neighbours[edge], before] -= 1
        walk.counts[walk.neighbours[edge], after] += 1
    if not walk.has_moved[vertex]:
        walk.has_moved[vertex] = True
        walk.moved[tally.moved] = vertex
        tally.moved += 1
    tally.energy += added
    if tally.energy < tally.best_energy:
        tally.best_energy = tally.energy
        for k in range(tally.moved):
            walk.best[walk.moved[k]] = walk.colors[walk.moved[k]]
            walk.has_moved[walk.moved[k]] = False
        tally.moved = 0
