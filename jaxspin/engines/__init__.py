"""The two engines behind one interface. They know nothing of problems, files or statistics."""

from importlib.util import find_spec

from . import cpu
from .contract import Batch, Dynamics, Loop

__all__ = ["BACKENDS", "Batch", "Dynamics", "Loop", "faster_backend", "loop_for"]

BACKENDS = ("auto", "numba", "jax")
_WORTH_A_DEVICE = 60e9  # nanoseconds of one core; less than this does not repay starting JAX and compiling


def loop_for(backend: str, dynamics: Dynamics, replicas: int) -> Loop:
    """The backend's fastest loop for these dynamics."""
    if backend == "numba":
        return cpu.loop_for(dynamics, replicas)
    from . import jax  # slow to import

    return jax.loop_for(dynamics)


def faster_backend(dynamics: Dynamics, replicas: int, updates: int) -> str:
    """Numba, which always wins on a CPU, unless the job is long and JAX has an accelerator."""
    nanoseconds = updates * cpu.least_cost(dynamics, replicas)
    return "jax" if nanoseconds > _WORTH_A_DEVICE and has_accelerator() else "numba"


def has_accelerator() -> bool:
    """Whether JAX would run on something other than the CPU."""
    if find_spec("jax_plugins") is None and find_spec("libtpu") is None:
        return False
    import jax

    return jax.default_backend() != "cpu"
