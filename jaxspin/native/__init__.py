"""Machine-level building blocks for Numba: explicit vectors, cached kernels, and spins held as bits."""
