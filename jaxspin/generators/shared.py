"""What the generators share: their random numbers, and the matrix of a list of pairs."""

import zlib

import numpy as np
from scipy import sparse

from .._base import checks
from .._base.seeds import Seed, chosen_seed

_BYTES_A_TERM = 80  # while an instance is built


def random_stream(ensemble: str, size: int, seed: Seed) -> np.random.Generator:
    """Random numbers that no other ensemble, size or seed shares."""
    key = zlib.crc32(ensemble.encode()), size
    return np.random.default_rng(np.random.SeedSequence(chosen_seed(seed), spawn_key=key))


def checked_size(size: int, least: int) -> int:
    """A number of spins that is at least `least`, and within the limit."""
    return checks.spin_count(checks.whole(size, "size", least))


def check_terms(count: float) -> None:
    """Refuse an instance whose couplings, edges or literals would not fit in memory."""
    checks.fits_in_memory(_BYTES_A_TERM * count, f"an instance of {count:,.0f} terms", "use a smaller size")


def upper_triangle(weights: np.ndarray, first: np.ndarray, second: np.ndarray, size: int) -> sparse.csr_array:
    """The strict upper triangle in which each pair (first[k], second[k]) has weights[k]."""
    ends = np.minimum(first, second), np.maximum(first, second)
    triangle = sparse.csr_array((weights, ends), shape=(size, size))
    triangle.eliminate_zeros()
    return triangle
