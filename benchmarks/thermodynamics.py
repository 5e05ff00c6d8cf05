"""Thermodynamics: accuracy on the torus, the two methods in equal time, and how often intervals cover."""

import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
from common import heading, parser, row, timed

import jaxspin as js

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import equilibrium
import truth

METHODS = ("population", "tempering")


def ferromagnet(side: int) -> js.Network:
    return js.Network(nx.grid_2d_graph(side, side, periodic=True))


def torus(seeds: int) -> None:
    temperatures = np.linspace(1.5, 3.5, 21)
    exact = [equilibrium.kaufman_log_z(32, temperature) for temperature in temperatures]
    columns = "Largest error in ln Z / N", "Widest half-interval", "CPU seconds", "Wall seconds"
    heading("The 32 x 32 ferromagnet, T from 1.5 to 3.5, on two threads", "Seed", *columns)
    for seed in range(seeds):
        result, cpu, wall = timed(js.thermodynamics, ferromagnet(32), temperatures, seed=seed, threads=2)
        table = result.table
        row(
            seed,
            abs(table.log_z - exact).max() / 32**2,
            (table.log_z_high - table.log_z).max() / 32**2,
            cpu,
            wall,
        )


def methods(seeds: int) -> None:
    networks = {
        "Ferromagnet, 32 x 32": (ferromagnet(32), 2.0),
        "Edwards-Anderson, ±1, 6 x 6 x 6": (js.generators.edwards_anderson(6, 3, couplings="bimodal"), 0.7),
        "Sherrington-Kirkpatrick, 100 spins": (js.generators.sherrington_kirkpatrick(100), 0.3),
        "Partition of 20 numbers of 12 bits": (js.generators.random_numbers(20, 12), 1000),
    }
    heading("Half-interval of ln Z, scaled to one CPU second", "Network", "T", *METHODS)
    for name, (network, temperature) in networks.items():
        cells = []
        for method in METHODS:
            squares = []
            converged = 0
            for seed in range(seeds):
                settings = {"method": method, "replicas": 2**15, "sweeps": 10, "ground_states": False}
                result, cpu, _ = timed(
                    js.thermodynamics, network, temperature, seed=seed, threads=1, **settings
                )
                squares.append((result.table.log_z_high[0] - result.table.log_z[0]) ** 2 * cpu)
                converged += result.converged
            cells.append(f"{np.sqrt(np.mean(squares)):.2g} ({converged} of {seeds} converged)")
        row(name, temperature, *cells)


def coverage(seeds: int) -> None:
    weights, bias = truth.random_network(12, 1, "real")
    energies = truth.energies(weights, bias, truth.all_states(12))
    terms = equilibrium.one_hot(1e18)
    lowest, excess = equilibrium.qubo_levels(terms, 9)
    cases = {
        "Glass of 12 spins": (
            js.Network(weights, bias),
            {
                t: equilibrium.enumerated(energies.min(), energies - energies.min(), t)
                for t in (0.1, 0.5, 1, 4)
            },
        ),
        "One-hot QUBO, penalty 1e18": (
            js.Qubo(terms),
            {t: equilibrium.enumerated(lowest, excess, t) for t in (0.1, 1, 1e18)},
        ),
        "Torus, 8 x 8": (ferromagnet(8), {t: equilibrium.kaufman(8, t) for t in (1.5, 2.269, 4)}),
    }
    runs = 40 * seeds
    columns = "Method", "All intervals", "The worst quantity at its worst temperature"
    heading(f"Share of {runs} seeds covered, with 4,096 replicas", "Network", *columns)
    for name, (network, exact) in cases.items():
        for method in METHODS:
            covered = []
            for seed in range(runs):
                result = js.thermodynamics(network, exact, method=method, replicas=4096, seed=seed, threads=1)
                covered.append(
                    [
                        result.estimates[quantity][place, 1] <= value <= result.estimates[quantity][place, 2]
                        for place, values in enumerate(exact.values())
                        for quantity, value in values.items()
                    ]
                )
            row(name, method, f"{np.mean(covered):.1%}", f"{np.mean(covered, axis=0).min():.1%}")


if __name__ == "__main__":
    sections = {"torus": torus, "methods": methods, "coverage": coverage}
    options = parser(__doc__, sections)
    options.add_argument("--seeds", type=int, default=5, help="coverage takes 40 times as many")
    chosen = options.parse_args()
    warnings.filterwarnings("ignore", "not converged")
    for method in METHODS:  # loads the compiled loops
        for network in ferromagnet(4), js.generators.sherrington_kirkpatrick(20), js.Partition(range(9)):
            js.thermodynamics(network, 1, method=method, seed=0)
    for section in chosen.only:
        sections[section](chosen.seeds)
