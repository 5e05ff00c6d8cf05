"""The two engines behind one interface. They know nothing of problems, files or statistics."""

from ..runtime import accelerator
from . import numba
from .contract import Batch, Dynamics, Loop, States, as_rows

__all__ = ["BACKENDS", "Batch", "Dynamics", "Loop", "States", "as_rows", "faster_backend", "loop_for"]

BACKENDS = ("auto", "numba", "jax")
_WORTH_A_DEVICE = 60e9  # nanoseconds of one core; less than this does not repay starting JAX and compiling
_WORTH_A_LAUNCH = 30e3  # what some ten cores do while a GPU starts one kernel


def loop_for(backend: str, dynamics: Dynamics, replicas: int) -> Loop:
    """The backend's fastest loop for these dynamics."""
    if backend == "numba":
        return numba.loop_for(dynamics, replicas)
    from . import jax  # slow to import

    return jax.loop_for(dynamics)


def faster_backend(dynamics: Dynamics, replicas: int, updates: int) -> str:
    """Numba, which always wins on a CPU, unless JAX has an accelerator and the job is long and wide."""
    cost = numba.least_cost(dynamics, replicas)
    if updates * cost <= _WORTH_A_DEVICE or not accelerator.is_usable():
        return "numba"
    from . import jax

    try:
        loop = jax.loop_for(dynamics)
    except ValueError:  # it does not fit the device
        return "numba"
    return "jax" if cost * loop.step > _WORTH_A_LAUNCH * loop.launches else "numba"
