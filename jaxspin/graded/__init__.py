"""Hopfield's graded network: continuous neurons that run downhill on any differentiable energy."""

from .relaxation import relax
from .result import Relaxation

__all__ = ["Relaxation", "relax"]
