"""Annealing, from checked settings through a plan and its batches to a result."""
