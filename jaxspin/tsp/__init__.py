"""The travelling salesman problem, on continuous Hopfield-Tank networks."""

from .classic import classic_weights
from .instance import Tsp
from .result import TourResult
from .solver import hopfield_tank

__all__ = ["TourResult", "Tsp", "classic_weights", "hopfield_tank"]
