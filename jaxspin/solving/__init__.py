"""The search for the best answer within a time limit."""

from .api import solve

__all__ = ["solve"]
