"""Figures of samples and of thermodynamics."""

import numpy as np
from matplotlib.figure import Figure

from .._base import stats
from .._base.output import Destination, save_figure

_TRACED_CHAINS = 4
_BINS = 40


def plot_samples(
    states: np.ndarray, energies: np.ndarray, temperature: float, mixed: bool, path: Destination | None
) -> Figure:
    """The energy along the chains, its histogram, and the mean of each spin."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    figure.suptitle(f"T = {temperature:.6g}, {'mixed' if mixed else 'NOT mixed'}")
    along, histogram, spins = figure.subplots(1, 3)

    along.plot(energies[:_TRACED_CHAINS].T, linewidth=0.6, alpha=0.6)
    along.plot(energies.mean(axis=0), color="black", label=f"mean of {len(energies):,} chains")
    along.set(xlabel="draw", ylabel="energy")
    along.legend()

    whole = (energies % 1 == 0).all() and np.abs(energies).max() < 2**53
    counts, edges = stats.histogram(energies.ravel().astype(int if whole else float), _BINS)
    histogram.stairs(counts / counts.sum(), edges, fill=True)
    histogram.set(xlabel="energy", ylabel="share of the draws")

    spins.plot(states.mean(axis=(0, 1)), ".", markersize=4)
    spins.set(xlabel="column of the states", ylabel="mean")
    return save_figure(figure, path)
