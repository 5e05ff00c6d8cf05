"""Hopfield's descent in index order by matrix products, for weights that are given by many factors.

With W = F F', the fields on a block of neurons are F[block] times each cue's overlaps with the factors. One
product gives them for all cues. A kernel then updates the block's neurons in turn, and corrects the fields
of the later ones for each flip. The states are those of single updates, at the speed of BLAS.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from .._base.jit import kernel
from ..runtime.lifecycle import Call

_BLOCK = 128  # neurons
_BATCH = 256  # cues
_ROUNDING = 1e-10  # a smaller field, from real factors, is a zero one


def descend(
    factors: np.ndarray, binary: bool, spins: np.ndarray, held: np.ndarray, sweeps: int, call: Call
) -> np.ndarray:
    """Where the rows of ±1 are after a quiet sweep, or after `sweeps`. A stopped call gives fewer rows."""
    whole = factors.dtype.kind == "i" and int(np.abs(factors).max()) ** 2 * factors.size < 2**24
    factors = np.ascontiguousarray(factors, np.float32 if whole else float)  # exact, if they are whole
    blocks = [slice(first, first + _BLOCK) for first in range(0, len(factors), _BLOCK)]
    free = ~np.broadcast_to(held, spins.shape)
    off = 0 if binary else -1
    ends = np.empty_like(spins)
    done = np.zeros(len(spins), bool)

    def settle(first: int) -> None:
        batch = slice(first, first + _BATCH)
        moving = np.arange(len(spins))[batch]
        values = np.where(spins[batch] > 0, 1, off).astype(factors.dtype)
        overlaps = values @ factors
        for sweep in range(sweeps):
            changed = np.zeros(len(moving), bool)
            movable = free[moving]
            for block, weights in zip(blocks, within_blocks, strict=True):
                if call.control.stopped():
                    return
                fields = overlaps @ factors[block].T
                steps = np.zeros_like(fields)
                if _update_block(weights, fields, values, movable, block.start, off, steps, changed):
                    overlaps += steps @ factors[block]
            ends[moving] = np.where(values > 0, 1, -1)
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
    fields: np.ndarray,
    values: np.ndarray,
    free: np.ndarray,
    start: int,
    off: int,
    steps: np.ndarray,
    changed: np.ndarray,
) -> bool:
    """Update a block's neurons in every cue, note each one's step, and tell whether any has moved.

    `weights` and `fields` still hold each neuron's weight to itself.
    """
    moved = False
    for cue in range(len(fields)):
        own_fields = fields[cue]
        for neuron in range(len(weights)):
            value = values[cue, start + neuron]
            field = own_fields[neuron] - weights[neuron, neuron] * value
            opposed = field < -_ROUNDING if value > 0 else field > _ROUNDING
            if opposed and free[cue, start + neuron]:
                values[cue, start + neuron] = off if value > 0 else 1
                step = values[cue, start + neuron] - value
                steps[cue, neuron] = step
                couplings = weights[neuron]
                for other in range(len(weights)):
                    own_fields[other] += step * couplings[other]
                changed[cue] = moved = True
    return moved
