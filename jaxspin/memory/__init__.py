"""Associative memory: store patterns, and recall them from noisy or partial cues."""

from .memory import Memory
from .result import Recall

__all__ = ["Memory", "Recall"]
