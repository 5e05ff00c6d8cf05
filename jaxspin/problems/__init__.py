"""What users solve. A problem builds its network, and scores states exactly in its own units."""

from .base import Problem, as_problem
from .graphs import Bisection, MaxCut
from .models import Ising, Qubo
from .partition import Partition

__all__ = ["Bisection", "Ising", "MaxCut", "Partition", "Problem", "Qubo", "as_problem"]
