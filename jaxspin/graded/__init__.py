"""Hopfield's graded network: continuous neurons that run downhill on any differentiable energy."""

from .relaxation import Relaxation, relax

__all__ = ["Relaxation", "relax"]
