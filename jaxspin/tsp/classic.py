"""The network of Hopfield and Tank (1985)."""

import math
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from .._base import checks
from ..graded import circuit
from ..graded.circuit import Circuit, State
from .energy import quadratic_form, shifted, weighted
from .instance import Tsp

_WEIGHTS = ("A", "B", "C", "D", "n_prime")
PARAMETERS = (*_WEIGHTS, "u0", "tau", "step")  # each replica may have its own
OPTIONS = ("optimizer", "steps")  # shared by a batch


def checked(tsp: Tsp, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with those of 1985 as defaults."""
    if not tsp.symmetric:
        raise ValueError("the classic network needs symmetric distances: use the annealed method")
    optimizer = circuit.optimizer_named(given.get("optimizer", "euler"))
    step = {"euler": 1e-5, "momentum": 1e-6, "adam": 1e-3}[optimizer] if isinstance(optimizer, str) else 1
    defaults = {"A": 500, "B": 500, "C": 2000 / tsp.size, "D": 500, "n_prime": 1.5 * tsp.size}
    values = defaults | {"u0": 0.02, "tau": 1, "step": step, "steps": 2000} | given
    for name in PARAMETERS:
        values[name] = checks.real(values[name], name, 0)
        if values[name] > 1e30 or (name in ("u0", "tau", "step") and values[name] < 1e-30):
            raise ValueError(f"{name} must be above 0 and within 1e-30 to 1e30, not {values[name]:g}")
    return values | {"optimizer": optimizer, "steps": checks.whole(values["steps"], "steps", 1)}


def scaled(tsp: Tsp) -> np.ndarray:
    """The distances, in the unit that gives them the same mean as those of the ten cities."""
    if tsp.size <= 3:  # there is only one tour, so distances could only push the network off it
        return np.zeros(tsp.distances.shape)
    return tsp.distances * (_mean_distance(Tsp()) / (_mean_distance(tsp) or 1))


def _mean_distance(tsp: Tsp) -> float:
    return tsp.distances.sum(dtype=float) / max(1, tsp.size * (tsp.size - 1))


def tables(tsp: Tsp) -> Any:
    """What `start` needs of an instance."""
    return scaled(tsp).astype(np.float32)


def energy(distances: Any, A: Any, B: Any, C: Any, D: Any, n_prime: Any, v: jax.Array) -> jax.Array:
    """E for each replica of V[city, position, replica]."""
    rows, columns, squares = v.sum(axis=1), v.sum(axis=0), (v * v).sum(axis=(0, 1))
    near = weighted(distances, v)
    return (
        A / 2 * (rows * rows).sum(axis=0)
        + B / 2 * (columns * columns).sum(axis=0)
        - (A + B) / 2 * squares
        + C / 2 * (columns.sum(axis=0) - n_prime) ** 2
        + D * quadratic_form(v, shifted(near, 1) + shifted(near, -1))
    )


def start(
    distances: Any, lanes: dict[str, Any], keys: Any, steps: int, optimizer: Any
) -> tuple[Circuit, State]:
    """The network, and the state in which every V is 1/n, give or take 0.1 u0 in u."""
    n, u0 = len(distances), lanes["u0"]
    weights = (lanes[name] for name in _WEIGHTS)
    network = Circuit(
        Partial(energy, distances, *weights),
        u0,
        lanes["step"],
        lanes["tau"],
        1,
        0,
        circuit.transformation(optimizer),
    )
    return network, network.start(u0 * (0.1 * circuit.noise(keys, (n, n)) - math.log(max(n - 1, 1)) / 2))


def classic_weights(tsp: Tsp, **parameters: float) -> tuple[np.ndarray, np.ndarray]:
    """(w, bias), with ∂E/∂V = -wV - bias. Neuron (x, i) has the index x n + i. No run needs this matrix.

    w = -A δxy (1 - δij) - B δij (1 - δxy) - C - D d_xy (δ_{j,i+1} + δ_{j,i-1}), and the bias is C n'.
    """
    for name in parameters:
        if name not in _WEIGHTS:
            raise TypeError(f"the weights depend on {', '.join(_WEIGHTS)}, not on {name}")
    A, B, C, D, n_prime = itemgetter(*_WEIGHTS)(checked(tsp, parameters))
    checks.fits_in_memory(24 * tsp.size**4, f"the weight matrix of {tsp.size} cities", "use fewer cities")
    same = np.eye(tsp.size)
    beside = np.roll(same, 1, axis=0) + np.roll(same, -1, axis=0)
    weights = -np.kron(same, A * (1 - same)) - np.kron(1 - same, B * same) - np.kron(D * scaled(tsp), beside)
    return weights - C, np.full(tsp.size**2, C * n_prime)
