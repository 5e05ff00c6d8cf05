"""Small pieces that every layer uses: checks, update rules, random numbers, statistics and Numba tools."""
