"""Sweeps over the parameters of the TSP networks, or of annealing."""

from .result import Sweep
from .sweeping import sweep

__all__ = ["Sweep", "sweep"]
