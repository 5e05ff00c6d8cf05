"""Readers for the files that users have. Each error names the file and the line."""

from .numbers import read_numbers
from .readers import read_graph, read_model, read_rudy

__all__ = ["read_graph", "read_model", "read_numbers", "read_rudy"]
