"""A sweep over a sparse network, in blocks of rows that update at once.

A *stretch* is a sequence of blocks of one shape, and compiles once. Each row has a fixed number of places
for neighbours. Further neighbours overflow into *segments*, so that no row is padded to a hub's degree.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from ...runtime.devices import Static
from .bits import pick
from .sweeping import rows_from, separately, with_rows

RELAY = 4  # blocks in one turn of a loop


class Block(NamedTuple):
    """Some rows, or some segments, during a sweep."""

    spins: jax.Array  # the whole state
    own: jax.Array  # its rows
    neighbours: jax.Array  # [place, row]. An empty place holds the row itself, with a weight of 0
    weights: jax.Array

    def places(self) -> Iterator[tuple[jax.Array, jax.Array]]:
        """For each place, the neighbours' spins and weights. Separate gathers fuse; one wide one does not."""
        for neighbours, weights in zip(self.neighbours, self.weights, strict=True):
            yield pick(self.spins, neighbours), weights[:, None]


class Overflow(NamedTuple):
    """The segments of a stretch, in chunks of one size."""

    neighbours: Any  # [chunk, place, segment]
    weights: Any
    first_chunks: Any  # of each block, and one past the last; None if each block has one
    owners: Any  # [chunk, segment]: the row within its block; None if segment k belongs to row k
    hubs: Static  # the owners are among the first so many rows

    def total(self, add_up: Callable[[Block], jax.Array], block: Block, number: Any) -> jax.Array:
        """For each row of a block, the sum over its segments."""

        def sums(chunk: Any) -> jax.Array:
            places = _entry(self.neighbours, chunk), _entry(self.weights, chunk)
            if self.owners is None:
                return add_up(Block(block.spins, block.own, *places))
            owners = _entry(self.owners, chunk)
            parts = add_up(Block(block.spins, pick(block.own, owners), *places))
            parts = parts if parts.itemsize >= 4 else parts.astype("int32")  # a GPU adds no less atomically
            return jax.ops.segment_sum(parts, owners, self.hubs.value, mode="promise_in_bounds")

        if self.first_chunks is None:
            total = sums(number)
        else:
            first, last = pick(self.first_chunks, number), pick(self.first_chunks, number + 1)
            total = lax.fori_loop(first, last, lambda k, total: total + sums(k), jnp.zeros_like(sums(first)))
        return jnp.pad(total, [(0, len(block.own) - len(total))] + [(0, 0)] * (total.ndim - 1))


class Stretch(NamedTuple):
    firsts: Any  # the first row of each block. Were it a constant, XLA would not update the state in place
    neighbours: Any  # [block, place, row]
    weights: Any
    overflow: Overflow | None
    relay: Static  # if so, the blocks number a multiple of `RELAY`, and a spare one lies before the first


def sweep_over(
    stretches: list[Stretch],
    spins: jax.Array,
    changes: Callable[..., jax.Array],
    add_up: Callable[[Block], Any],
) -> jax.Array:
    """Flip the bits that `changes(block, its first row, what its segments add up to or None)` marks."""

    def flips(stretch: Stretch, number: Any, spins: jax.Array) -> tuple[Any, jax.Array]:
        first, neighbours, weights = (_entry(array, number) for array in stretch[:3])
        block = Block(spins, rows_from(spins, first, neighbours.shape[1]), neighbours, weights)
        return first, changes(
            block, first, stretch.overflow and stretch.overflow.total(add_up, block, number)
        )

    for stretch in stretches:
        follow = _by_relay if stretch.relay.value else _in_place
        spins = follow(partial(flips, stretch), len(stretch.firsts), spins)
    return spins


def _in_place(flips: Callable[..., Any], blocks: int, spins: jax.Array) -> jax.Array:
    """Two kernels a block, since XLA lets none gather from the array that it writes."""

    def visit(number: Any, spins: jax.Array) -> jax.Array:
        first, changed = flips(number, spins)
        return with_rows(spins, first, separately(rows_from(spins, first, len(changed)) ^ changed))

    return lax.fori_loop(0, blocks, visit, spins)


def _by_relay(flips: Callable[..., Any], blocks: int, spins: jax.Array) -> jax.Array:
    """One kernel a block. Two copies of the state take turns to get a block, with the one before it."""

    def visit(turn: Any, copies: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        fresh, stale = copies
        for number in range(RELAY):
            first, changed = flips(RELAY * turn + number, fresh)
            first, changed = first - len(changed), jnp.pad(changed, [(len(changed), 0), (0, 0)])
            written = with_rows(stale, first, rows_from(fresh, first, len(changed)) ^ changed)
            fresh, stale = separately((written, fresh))
        return fresh, stale

    return lax.fori_loop(0, blocks // RELAY, visit, (spins, spins))[0]


def _entry(array: jax.Array, index: Any) -> jax.Array:
    return rows_from(array, index, 1)[0]
