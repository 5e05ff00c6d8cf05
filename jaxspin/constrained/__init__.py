"""Problems with constraints, products of any degree, integers, permutations or colours, solved as they are.

models/      the problems, which score states exactly
dynamics/    the moves that suit a problem, found from the problem itself
kernels/     the compiled loops that make those moves
replicas     many independent replicas, on threads
pilot        the automatic schedule
search       rounds of replicas within a time limit, for `solve`
result       what `anneal` and `solve` return, with `report`
"""

from typing import Any, TypeAlias

from .models import from_dimod
from .models.assignment import Assignment
from .models.base import Model
from .models.builder import Constrained
from .models.coloring import Coloring
from .models.polynomials import MaxSat, Polynomial
from .models.program import Program

__all__ = [
    "AnyProblem",
    "Assignment",
    "Coloring",
    "Constrained",
    "MaxSat",
    "Model",
    "Polynomial",
    "Program",
    "as_model",
]

AnyProblem: TypeAlias = Any  # a `Problem`, `Network`, `Model` or `Constrained`, or one of dimod's models


def as_model(problem: object) -> Model | None:
    """The problem in the form that this package solves, or None if it is one for the spin engines."""
    if isinstance(problem, Constrained):
        return problem.program
    if isinstance(problem, Model):
        return problem
    return from_dimod.program(problem) if from_dimod.is_model(problem) else None
