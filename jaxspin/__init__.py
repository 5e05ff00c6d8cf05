"""Anneal thousands of replicas of a spin network at once, and measure how often they fail."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

# Names load on first use, so that `jaxspin --help` waits for neither NumPy nor Numba.
_HOMES = {
    "annealing.api": ["anneal"],
    "formats": ["read_graph", "read_model", "read_numbers", "read_rudy"],
    "formats.cities": ["read_cities"],
    "constrained": ["Assignment", "Coloring", "Constrained", "MaxSat", "Polynomial"],
    "constrained.result": ["ConstrainedResult"],
    "formats.programs": ["read_assignment", "read_problem"],
    "formats.patterns": ["read_patterns"],
    "graded": ["Relaxation", "relax"],
    "memory": ["Memory", "Recall"],
    "model.network": ["Network"],
    "problems": ["Bisection", "Ising", "MaxCut", "Partition", "Problem", "Qubo"],
    "results.result": ["Result"],
    "sampling.api": ["sample"],
    "sampling.curves": ["Thermodynamics"],
    "sampling.samples": ["Samples"],
    "sampling.thermodynamics": ["thermodynamics"],
    "model.schedule": ["Schedule"],
    "solving": ["solve"],
    "_base.stats": ["FailureRate", "Interval"],
    "loading": ["load"],
    "studies.comparison": ["Comparison", "compare"],
    "studies.exact": ["exact"],
    "studies.exact_result": ["ExactResult"],
    "studies.many": ["anneal_many"],
    "studies.many_results": ["ManyResults"],
    "sweeps": ["Scaling", "Sweep", "scaling", "sweep"],
    "tsp": ["TourResult", "Tsp", "hopfield_tank"],
}

if TYPE_CHECKING:
    from . import generators
    from ._base.stats import FailureRate, Interval
    from .annealing.api import anneal
    from .constrained import Assignment, Coloring, Constrained, MaxSat, Polynomial
    from .constrained.result import ConstrainedResult
    from .formats import read_graph, read_model, read_numbers, read_rudy
    from .formats.cities import read_cities
    from .formats.patterns import read_patterns
    from .formats.programs import read_assignment, read_problem
    from .graded import Relaxation, relax
    from .loading import load
    from .memory import Memory, Recall
    from .model.network import Network
    from .model.schedule import Schedule
    from .problems import Bisection, Ising, MaxCut, Partition, Problem, Qubo
    from .results.result import Result
    from .sampling.api import sample
    from .sampling.curves import Thermodynamics
    from .sampling.samples import Samples
    from .sampling.thermodynamics import thermodynamics
    from .solving import solve
    from .studies.comparison import Comparison, compare
    from .studies.exact import exact
    from .studies.exact_result import ExactResult
    from .studies.many import anneal_many
    from .studies.many_results import ManyResults
    from .sweeps import Scaling, Sweep, scaling, sweep
    from .tsp import TourResult, Tsp, hopfield_tank
else:
    __all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    if name in ("dimod", "functional", "generators"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module 'jaxspin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
