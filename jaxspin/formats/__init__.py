"""Readers for the files that users have. Each error names the file and the line."""

from .numbers import read_numbers
from .rudy import read_rudy

__all__ = ["read_numbers", "read_rudy"]
