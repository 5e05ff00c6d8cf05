"""Running a measurement at each vector width that this processor has."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import TypeVar
from unittest import mock

from jaxspin._base.jit import HAS_AVX2, HAS_AVX512

ZEN_3 = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,-gfni,-avx512f",
}
WIDTHS = {"AVX2": ZEN_3, "AVX-512": {}} if HAS_AVX512 else {"AVX2" if HAS_AVX2 else "native": {}}

Answer = TypeVar("Answer")


@cache
def process_for(width: str) -> ProcessPoolExecutor:
    """A process whose kernels are compiled for this width."""
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with mock.patch.dict(os.environ, WIDTHS[width] | {"OPENBLAS_NUM_THREADS": "1"}):
        process.submit(int).result()  # starts it, while the environment is set
    return process


def at_each_width(measure: Callable[..., Answer], *arguments: object) -> list[Answer]:
    """The answers, in the order of `WIDTHS`."""
    return [process_for(width).submit(measure, *arguments).result() for width in WIDTHS]
