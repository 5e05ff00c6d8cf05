"""What users solve. A problem builds its network, and scores states exactly in its own units."""

from .adapt import as_problem
from .base import Problem
from .graphs import Bisection, Graph, MaxCut
from .models import Ising, Qubo
from .partition import Partition

__all__ = ["Bisection", "Graph", "Ising", "MaxCut", "Partition", "Problem", "Qubo", "as_problem"]
