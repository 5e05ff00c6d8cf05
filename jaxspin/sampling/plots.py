"""Figures of samples and of thermodynamics."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base import stats
from .._base.output import Destination, save_figure

_TRACED_CHAINS = 4
_BINS = 40
_OVERLAP_CURVES = 5
_MOST_MARKERS = 40

# The label of each quantity, and whether it is drawn per spin.
_PANELS = {
    "log_z": (r"$\ln Z \,/\, N$", True),
    "energy": (r"energy $\langle E \rangle / N$", True),
    "entropy": (r"entropy $S / N$", True),
    "specific_heat": (r"specific heat $c$", False),
    "magnetisation": (r"magnetisation $\langle |m| \rangle$", False),
    "susceptibility": (r"susceptibility $\chi$", False),
    "binder": (r"Binder ratio $U$", False),
}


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


def plot_thermodynamics(
    table: pd.DataFrame, overlaps: pd.DataFrame, size: int, path: Destination | None
) -> Figure:
    """A lettered panel for each quantity with its 95% intervals, and one for the overlap."""
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    panels = figure.subplots(2, 4).ravel()
    table = table.dropna(subset="log_z").sort_values("temperature")
    for axes, (name, (label, per_spin)) in zip(panels, _PANELS.items(), strict=False):
        _curve(
            axes, table, table[[name, f"{name}_low", f"{name}_high"]].to_numpy() / (size if per_spin else 1)
        )
        axes.set(xlabel="temperature $T$", ylabel=label)
    if not table.converged.all():
        panels[0].legend(frameon=False)
    _overlap_curves(panels[-1], overlaps.dropna().drop_duplicates())
    for letter, axes in zip("abcdefgh", panels, strict=True):
        axes.set_title(f"({letter})", loc="left", fontsize="medium")
        axes.tick_params(which="both", direction="in", top=True, right=True)
    return save_figure(figure, path, dpi=300)


def _curve(axes: Axes, table: pd.DataFrame, values: np.ndarray) -> None:
    """Estimates with error bars, or with a band where they are many. Crosses mark those in doubt."""
    temperatures = table.temperature.to_numpy()
    doubted = ~table.converged.to_numpy()
    estimate, low, high = np.where(np.isfinite(values), values, np.nan).T
    if len(table) <= _MOST_MARKERS:
        axes.vlines(temperatures, low, high, linewidth=1)
        axes.plot(temperatures, estimate, "o-", linewidth=1, markersize=2.5)
    else:
        axes.fill_between(temperatures, low, high, alpha=0.3, linewidth=0)
        axes.plot(temperatures, estimate, linewidth=1)
    axes.plot(temperatures[doubted], estimate[doubted], "x", color="C3", label="not converged")
    if len(table) and temperatures[-1] / 30 > temperatures[0]:
        axes.set_xscale("log")


def _overlap_curves(axes: Axes, overlaps: pd.DataFrame) -> None:
    """The distribution of the overlap at a few temperatures, from the coldest to the hottest."""
    temperatures = np.unique(overlaps.temperature)
    count = min(len(temperatures), _OVERLAP_CURVES)
    shown = temperatures[np.linspace(0, len(temperatures) - 1, count).round().astype(int)]
    for temperature, colour in zip(shown, colormaps["plasma"](np.linspace(0, 0.8, count)), strict=True):
        rows = overlaps[overlaps.temperature == temperature]
        axes.fill_between(
            rows.overlap, rows.probability_low, rows.probability_high, color=colour, alpha=0.3, lw=0
        )
        axes.plot(rows.overlap, rows.probability, color=colour, linewidth=1, label=f"$T$ = {temperature:.4g}")
    axes.set(xlabel="overlap $q$", ylabel="probability $P(q)$")
    if count:
        axes.set_ylim(0, 1.45 * axes.get_ylim()[1])  # room for the legend
        axes.legend(frameon=False, fontsize="small", loc="upper center", ncols=2, columnspacing=1)
