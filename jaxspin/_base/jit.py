"""How kernels are compiled and cached, and the memory they work on."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba.extending import register_jitable
from numpy.typing import DTypeLike

from . import random, rules
from .kernel_cache import KernelCache

Answer = TypeVar("Answer")

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
HAS_AVX2 = "+avx2" in _FEATURES
HAS_AVX512 = "+avx512f" in _FEATURES
REGISTER_WORDS = 8 if HAS_AVX512 else 4  # 64-bit words in a vector register

# Kernels allocate nothing, so they need no reference counts (`_nrt`).
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Answer]) -> Callable[..., Answer]:
    """Make a function a kernel, which is compiled on first use, releases the GIL, and is cached on disk.

    A kernel allocates nothing, so its caller passes in any working memory. An argument that may be None is
    compiled apart, without the branches that test it.
    """
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = KernelCache(function)
    return compiled


def inline(function: Callable[..., Answer]) -> Callable[..., Answer]:
    """Let kernels call a function, at no cost for the call. Python can still call it as before."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that no vector load straddles two."""
    return _aligned(np.empty, shape, dtype)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `aligned_empty`, filled with zeros."""
    return _aligned(np.zeros, shape, dtype)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Allocate a cache line too much, and skip to the first boundary."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = allocate(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


# Kernels may call these, whose modules are shared with JAX and do not import Numba.
for _shared in (
    random.scramble,
    random.random_bits,
    random.uniform,
    random.below,
    rules.noise,
    rules.odds,
    rules.minus_log,
):
    inline(_shared)
