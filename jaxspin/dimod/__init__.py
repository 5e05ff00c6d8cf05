"""Samplers for dimod's models. They need the `dimod` extra."""

try:
    import dimod  # noqa: F401
except ImportError as error:
    raise ImportError("jaxspin.dimod needs dimod: pip install 'jaxspin[dimod]'") from error

from .annealing import Neal, SimulatedAnnealingSampler
from .constrained import ConstrainedSampler

__all__ = ["ConstrainedSampler", "Neal", "SimulatedAnnealingSampler"]
