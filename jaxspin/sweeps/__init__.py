"""Sweeps over the parameters of a method or of a problem, and the scaling study that builds on them."""

from .growth import Scaling
from .result import Sweep
from .size_study import scaling
from .sweeping import sweep

__all__ = ["Scaling", "Sweep", "scaling", "sweep"]
