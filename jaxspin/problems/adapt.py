"""Accept a network or a dimod model wherever a problem is expected."""

from ..model.network import Network
from .base import Problem
from .models import from_bqm


def as_problem(problem: object) -> Problem:
    """A problem as it is, or the problem of minimising the energy of a network or of dimod's BQM."""
    if isinstance(problem, Network):
        return Problem(problem)
    if hasattr(problem, "vartype") and hasattr(problem, "to_numpy_vectors"):
        return from_bqm(problem)
    if hasattr(problem, "is_feasible"):
        raise TypeError(f"only anneal and solve take a {type(problem).__name__}: this needs a spin network")
    if not isinstance(problem, Problem):
        kinds = "Partition, MaxCut, Bisection, Ising, Qubo or Network"
        raise TypeError(f"expected a problem, not {type(problem).__name__}: wrap the data in a {kinds}")
    return problem
