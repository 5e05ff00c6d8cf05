"""A sweep over a sparse network, in blocks of rows that update at once.

A *section* is a sequence of blocks of one shape, and compiles once. Each row has a fixed number of places
for neighbours. Further neighbours overflow into *segments*, so that no row is padded to a hub's degree.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from ..._base.random import Array
from ...runtime.devices import Static
from .bits import pick
from .sweeping import fusion_barrier, rows_from, with_rows

UNROLLED_BLOCKS = 4  # in one iteration of a double-buffered loop


class Block(NamedTuple):
    """Rows that update at once, or some of their segments, with the state that they read."""

    spins: jax.Array  # the whole state
    own: jax.Array  # its rows
    neighbours: jax.Array  # [place, row]. An empty place holds the row itself, with a weight of 0
    weights: jax.Array

    def places(self) -> Iterator[tuple[jax.Array, jax.Array]]:
        """For each place, the neighbours' spins and weights. Separate gathers fuse; one wide one does not."""
        for neighbours, weights in zip(self.neighbours, self.weights, strict=True):
            yield pick(self.spins, neighbours), weights[:, None]


class Overflow(NamedTuple):
    """The neighbours for which a section's rows have no place, as segments in chunks of one size."""

    neighbours: Array  # [chunk, place, segment]
    weights: Array
    first_chunks: Array  # of each block, and one past the last; None if each block has one
    owners: Array  # [chunk, segment]: the row within its block; None if segment k belongs to row k
    hubs: Static  # the owners are among the first so many rows

    def total(self, add_up: Callable[[Block], jax.Array], block: Block, number: ArrayLike) -> jax.Array:
        """For each row of a block, the sum over its segments."""

        def sums(chunk: ArrayLike) -> jax.Array:
            places = _entry(self.neighbours, chunk), _entry(self.weights, chunk)
            if self.owners is None:
                return add_up(Block(block.spins, block.own, *places))
            owners = _entry(self.owners, chunk)
            parts = add_up(Block(block.spins, pick(block.own, owners), *places))
            parts = parts if parts.itemsize >= 4 else parts.astype("int32")  # for a GPU's atomic addition
            return jax.ops.segment_sum(parts, owners, self.hubs.value, mode="promise_in_bounds")

        if self.first_chunks is None:
            total = sums(number)
        else:
            first = pick(self.first_chunks, number)
            last = pick(self.first_chunks, number + 1)
            total = lax.fori_loop(first, last, lambda k, total: total + sums(k), jnp.zeros_like(sums(first)))
        return jnp.pad(total, [(0, len(block.own) - len(total))] + [(0, 0)] * (total.ndim - 1))


class Section(NamedTuple):
    """Consecutive blocks of one shape, which share their compiled code."""

    firsts: Array  # the first row of each block. Were it a constant, XLA would not update the state in place
    neighbours: Array  # [block, place, row]
    weights: Array
    overflow: Overflow | None
    # If so, the blocks number a multiple of `UNROLLED_BLOCKS`, and a spare one lies before the first.
    double_buffered: Static


def sweep_over(
    sections: list[Section],
    spins: jax.Array,
    changes: Callable[..., jax.Array],
    add_up: Callable[[Block], Any],
) -> jax.Array:
    """Update every block in order, by flipping the bits that `changes` marks.

    `changes` gets the block, its first row, and the sum of `add_up` over its segments, or None.
    """

    def flips(section: Section, number: ArrayLike, spins: jax.Array) -> tuple[Any, jax.Array]:
        first, neighbours, weights = (_entry(array, number) for array in section[:3])
        block = Block(spins, rows_from(spins, first, neighbours.shape[1]), neighbours, weights)
        return first, changes(
            block, first, section.overflow and section.overflow.total(add_up, block, number)
        )

    for section in sections:
        follow = _double_buffered if section.double_buffered.value else _in_place
        spins = follow(partial(flips, section), len(section.firsts), spins)
    return spins


def _in_place(flips: Callable[..., Any], blocks: int, spins: jax.Array) -> jax.Array:
    """Sweep a section in place. That takes two kernels a block: XLA lets none gather from what it writes."""

    def visit(number: jax.Array, spins: jax.Array) -> jax.Array:
        first, changed = flips(number, spins)
        return with_rows(spins, first, fusion_barrier(rows_from(spins, first, len(changed)) ^ changed))

    return lax.fori_loop(0, blocks, visit, spins)


def _double_buffered(flips: Callable[..., Any], blocks: int, spins: jax.Array) -> jax.Array:
    """Sweep a section in one kernel a block, by reading one copy of the state and writing another.

    The copies swap after each block, so the one that is written also gets the block before.
    """

    def visit(iteration: jax.Array, copies: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        fresh, stale = copies
        for number in range(UNROLLED_BLOCKS):
            first, changed = flips(UNROLLED_BLOCKS * iteration + number, fresh)
            first = first - len(changed)
            changed = jnp.pad(changed, [(len(changed), 0), (0, 0)])
            written = with_rows(stale, first, rows_from(fresh, first, len(changed)) ^ changed)
            fresh, stale = fusion_barrier((written, fresh))
        return fresh, stale

    return lax.fori_loop(0, blocks // UNROLLED_BLOCKS, visit, (spins, spins))[0]


def _entry(array: jax.Array, index: ArrayLike) -> jax.Array:
    """`array[index]`, as a slice and not as a gather."""
    return rows_from(array, index, 1)[0]
