"""From a problem to the moves that suit it, and to the arrays that a compiled loop runs on."""

from ..models.assignment import Assignment
from ..models.base import Model
from ..models.coloring import Coloring
from ..models.program import Program
from .base import ModelDynamics, Replica, Style
from .clauses import ClauseDynamics
from .general import GeneralDynamics
from .permutation import PermutationDynamics
from .potts import PottsDynamics

__all__ = ["ModelDynamics", "Replica", "Style", "dynamics_for"]


def dynamics_for(model: Model, clamp: dict[int, int]) -> ModelDynamics:
    """The moves for a problem in which some columns of the state are held at these entries."""
    if isinstance(model, Assignment):
        return PermutationDynamics(model, clamp)
    if isinstance(model, Coloring):
        return PottsDynamics(model, clamp)
    assert isinstance(model, Program)
    general = GeneralDynamics(model, clamp)
    return ClauseDynamics.of(general) or general
