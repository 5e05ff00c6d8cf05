"""Anneal thousands of replicas of a spin network at once, and measure how often they fail."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `jaxspin --help` waits for neither NumPy nor Numba.
_HOMES = {
    "annealing": ["anneal"],
    "formats": ["read_numbers", "read_rudy"],
    "network": ["Network"],
    "problems": ["Bisection", "Ising", "MaxCut", "Partition", "Problem", "Qubo"],
    "result": ["Result"],
    "schedule": ["Schedule"],
    "stats": ["FailureRate", "Interval"],
}
__all__ = [
    "Bisection",
    "FailureRate",
    "Interval",
    "Ising",
    "MaxCut",
    "Network",
    "Partition",
    "Problem",
    "Qubo",
    "Result",
    "Schedule",
    "anneal",
    "read_numbers",
    "read_rudy",
]

if TYPE_CHECKING:
    from .annealing import anneal
    from .formats import read_numbers, read_rudy
    from .network import Network
    from .problems import Bisection, Ising, MaxCut, Partition, Problem, Qubo
    from .result import Result
    from .schedule import Schedule
    from .stats import FailureRate, Interval


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module 'jaxspin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
