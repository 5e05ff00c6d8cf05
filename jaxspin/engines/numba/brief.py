"""Whole anneals in one call, one replica after another, for jobs that are over before a `Loop` is built.

It makes the general loop's updates without any of its options, and draws its noise across the ends of
sweeps, so that a sweep of two spins costs two draws.
"""

import numpy as np
from numpy import float32, int64, uint32, uint64

from ..._base.jit import inline, kernel
from ..._base.random import SECOND_DRAW, below, random_bits
from ..._base.rules import noise
from ..._base.simd import element, lane_numbers, opaque, splat, store
from ...model.fixed_point import FixedPoint
from .general import AHEAD, VECTOR


def run(
    network: FixedPoint,
    spins: np.ndarray,
    keys: np.ndarray,
    thresholds: np.ndarray,
    first: int = 0,
    softness: float32 = float32(0),  # noqa: B008
    random_order: bool = False,
    descent: bool = False,
) -> np.ndarray:
    """Change rows of ±1 by a sweep at each threshold, and then perhaps by a descent to a local minimum.

    The network has no low-rank part. A call makes under 2**31 updates of a replica, and its `first` sweep
    gives it random numbers of its own. Returns the last replica's fields.
    """
    couplings = network.couplings
    fields = np.empty(network.size, int64)
    model = (couplings.indptr, couplings.indices, couplings.data, network.bias)
    room = (fields, np.empty(AHEAD, float32), np.empty(AHEAD, uint32))
    _run(model, spins, keys, room, thresholds, first, softness, random_order, descent)
    return fields


@inline
def _add_row(model: tuple[np.ndarray, ...], fields: np.ndarray, site: int, change: int) -> None:
    """Correct the fields for a spin that has changed by so much."""
    starts, neighbours, weights, _ = model
    edge = uint64(element(starts, site))
    end = uint64(element(starts, site + 1))
    while edge < end:
        fields[uint32(neighbours[edge])] += change * weights[edge]
        edge = opaque(edge + uint64(1))


@inline
def _update(
    model: tuple[np.ndarray, ...], spins: np.ndarray, fields: np.ndarray, site: uint64, limit: float32
) -> bool:
    """Flip a spin if its stability is below the limit, and tell whether it was."""
    spin = int64(spins[site])
    if float32(spin * fields[site]) < limit:
        spins[site] = -spin
        _add_row(model, fields, site, -2 * spin)
        return True
    return False


@inline
def _descend(model: tuple[np.ndarray, ...], spins: np.ndarray, fields: np.ndarray) -> None:
    """Sweep at T = 0, forwards and backwards in turn, until nothing flips."""
    flipped = True
    while flipped:
        flipped = False
        for step in range(2 * len(spins)):
            site = uint64(min(step, 2 * len(spins) - 1 - step))
            flipped |= _update(model, spins, fields, site, float32(0))


@kernel
def _run(
    model: tuple[np.ndarray, ...],
    all_spins: np.ndarray,
    keys: np.ndarray,
    room: tuple[np.ndarray, ...],
    thresholds: np.ndarray,
    first: int,
    softness: float32,
    random_order: bool,
    descent: bool,
) -> None:
    """See `run`."""
    fields, noises, picks = room
    size = len(fields)
    for replica in range(len(all_spins)):
        spins = all_spins[replica]
        for site in range(size):
            fields[site] = model[3][site]
        for site in range(size):
            _add_row(model, fields, site, int64(spins[site]))
        low = splat(keys[0, replica], VECTOR)
        high = splat(keys[1, replica], VECTOR)
        call = splat(uint32(first), VECTOR)
        sweep = 0
        position = 0
        for done in range(0, size * len(thresholds), AHEAD):
            count = min(AHEAD, size * len(thresholds) - done)
            for k in range(0, count, VECTOR):
                updates = lane_numbers(VECTOR) + (done + k)
                store(noises, k, noise(random_bits(low, high, call, updates), splat(softness, VECTOR)))
                if random_order:
                    draw = random_bits(low, high, call, updates + SECOND_DRAW)
                    store(picks, k, below(draw, splat(uint32(size), VECTOR)))
            for ahead in range(count):
                chosen = uint64(element(picks, ahead)) if random_order else uint64(position)
                _update(model, spins, fields, chosen, element(noises, ahead) * element(thresholds, sweep))
                position += 1
                if position == size:
                    position = 0
                    sweep += 1
        if descent:
            _descend(model, spins, fields)
