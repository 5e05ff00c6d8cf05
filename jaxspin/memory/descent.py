"""Hopfield's descent in index order by matrix products, for weights that are given by many factors.

With W = F F', the fields on a block of neurons are F[block] times each cue's overlaps with the factors. One
product gives them for all cues. A kernel then updates the block's neurons in turn, and corrects the overlaps
and the later neurons' fields for each flip. The states are those of single updates, at the speed of BLAS.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from .._base.jit import inline, kernel
from ..runtime.lifecycle import Call

_BLOCK = 128  # neurons
_BATCH = 256  # cues
_ROUNDING = 1e-10  # a smaller field, from real factors, is a zero one


def descend(
    factors: np.ndarray, binary: bool, spins: np.ndarray, held: np.ndarray, sweeps: int, call: Call
) -> np.ndarray:
    """Where the rows of ±1 are after a quiet sweep, or after `sweeps`. A stopped call gives fewer rows."""
    largest = max(factors.max(), -factors.min()).item()
    whole = factors.dtype.kind == "i" and largest**2 * factors.size < 2**24
    factors = np.ascontiguousarray(factors, np.float32 if whole else float)  # exact, if they are whole
    blocks = [slice(first, first + _BLOCK) for first in range(0, len(factors), _BLOCK)]
    free = ~np.broadcast_to(held, spins.shape)
    off = 0 if binary else -1
    ends = np.empty_like(spins)
    done = np.zeros(len(spins), bool)

    def settle(first: int) -> None:
        batch = slice(first, first + _BATCH)
        moving = np.arange(len(spins))[batch]
        values = np.maximum(spins[batch], off, dtype=np.int8, order="C")
        overlaps = values @ factors
        for sweep in range(sweeps):
            changed = np.zeros(len(moving), bool)
            movable = free[moving]
            for block, weights in zip(blocks, within_blocks, strict=True):
                if call.control.stopped():
                    return
                fields = overlaps @ factors[block].T
                _update_block(weights, factors, block.start, off, fields, overlaps, values, movable, changed)
            ends[moving] = 2 * values - 1 if binary else values
            if sweep == sweeps - 1 or not changed.any():
                break
            moving, values, overlaps = (array[changed] for array in (moving, values, overlaps))
        done[batch] = True
        call.control.progress += len(done[batch]) * call.group.size / len(spins)

    call.group.check_alike(lambda: [factors, binary, spins, held, sweeps])
    with threadpool_limits(1, "blas"):  # the threads share the batches instead
        within_blocks = [factors[block] @ factors[block].T for block in blocks]
        call.run_batches(settle, call.group.mine(range(0, len(spins), _BATCH)))
    return ends[: call.pool(done, ends)]


@kernel
def _update_block(
    weights: np.ndarray,
    factors: np.ndarray,
    start: int,
    off: int,
    fields: np.ndarray,
    overlaps: np.ndarray,
    values: np.ndarray,
    free: np.ndarray,
    changed: np.ndarray,
) -> None:
    """Update the block of neurons from `start` on in every cue, and note which cues have `changed`.

    `weights` and `fields` still hold each neuron's weight to itself.
    """
    for cue in range(len(fields)):
        own_fields = fields[cue]
        own_overlaps = overlaps[cue]
        own_values = values[cue, start:]
        for neuron in range(len(weights)):
            value = own_values[neuron]
            field = own_fields[neuron] - weights[neuron, neuron] * value
            sign = 2 * (value > 0) - 1  # a branch on it would be mispredicted half the time
            if sign * field < -_ROUNDING and free[cue, start + neuron]:
                own_values[neuron] = 1 + off - value
                step = fields.dtype.type(own_values[neuron] - value)
                _add_multiple(own_fields, step, weights[neuron])
                _add_multiple(own_overlaps, step, factors[start + neuron])
                changed[cue] = True


@inline
def _add_multiple(totals: np.ndarray, factor: float, row: np.ndarray) -> None:
    for k in range(len(totals)):
        totals[k] += factor * row[k]
