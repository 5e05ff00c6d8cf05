"""Equilibrium samples, by parallel tempering."""
