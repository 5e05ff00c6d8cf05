"""Counting bonds in 32 replicas at once. Plane k holds binary digit k of every lane's count."""

import jax
import numpy as np

from ..bonds import full_adder
from .block_sweep import Block


def unsatisfied(block: Block) -> list[jax.Array]:
    """Count each row's unsatisfied bonds with carry-save adders, and return the planes of the counts."""
    column = [block.own ^ words ^ signs.astype(np.uint32) for words, signs in block.places()]
    planes = []
    while column:
        carries = []
        while len(column) > 1:
            (a, b, *third) = column[:3]
            column = column[3:]
            digit, carry = full_adder(a, b, third[0] if third else np.uint32(0))
            column.append(digit)
            carries.append(carry)
        planes.append(column[0])
        column = carries
    return planes
