"""The network of Hopfield and Tank (1985)."""

import math
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from .._base import checks
from ..graded import circuit, optimizers
from ..graded.circuit import Circuit, CircuitState
from ..graded.descent import Descent
from .energy import quadratic_form, shifted, weighted
from .instance import Tsp

_WEIGHTS = ("A", "B", "C", "D", "n_prime")
PARAMETERS = (*_WEIGHTS, "u0", "tau", "step")  # each replica may have its own
OPTIONS = ("optimizer", "steps")  # shared by a batch
_MISSING_ROAD = 2.0  # what one costs, in longest roads


def checked(tsp: Tsp, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with those of 1985 as defaults. A step of None is automatic."""
    if not tsp.symmetric:
        raise ValueError("the classic network needs symmetric distances: use the annealed method")
    optimizer = optimizers.checked(given.get("optimizer", "euler"))
    defaults = {"A": 500, "B": 500, "C": 2000 / tsp.size, "D": 500, "n_prime": 1.5 * tsp.size}
    values: dict[str, Any] = defaults | {"u0": 0.02, "tau": 1, "step": None, "steps": 2000} | given
    for name in PARAMETERS:
        if values[name] is None:
            continue
        values[name] = checks.real(values[name], name, 0)
        if values[name] > 1e30 or (name in ("u0", "tau", "step") and values[name] < 1e-30):
            raise ValueError(f"{name} must be above 0 and within 1e-30 to 1e30, not {values[name]:g}")
    return values | {"optimizer": optimizer, "steps": checks.whole(values["steps"], "steps", 1)}


def scaled(tsp: Tsp) -> np.ndarray:
    """The distances, in the unit that gives them the same mean as those of the ten cities."""
    if tsp.size <= 3:  # there is only one tour, so distances could only push the network off it
        return np.zeros(tsp.distances.shape)
    longest = tsp.distances[tsp.roads].max(initial=0)
    distances = np.where(np.isinf(tsp.distances), _MISSING_ROAD * longest or 1, tsp.distances)
    return distances * (_mean_distance(Tsp().distances) / (_mean_distance(distances) or 1))


def _mean_distance(distances: np.ndarray) -> float:
    """The mean off the diagonal."""
    return distances.sum() / (distances.size - len(distances))


def tables(tsp: Tsp) -> np.ndarray:
    """What `start` needs of an instance."""
    return scaled(tsp).astype(np.float32)


def energy(
    distances: jax.Array,
    A: jax.Array,
    B: jax.Array,
    C: jax.Array,
    D: jax.Array,
    n_prime: jax.Array,
    v: jax.Array,
) -> jax.Array:
    """E for each replica of V[city, position, replica]."""
    rows = v.sum(axis=1)
    columns = v.sum(axis=0)
    squares = (v * v).sum(axis=(0, 1))
    near = weighted(distances, v)
    return (
        A / 2 * (rows * rows).sum(axis=0)
        + B / 2 * (columns * columns).sum(axis=0)
        - (A + B) / 2 * squares
        + C / 2 * (columns.sum(axis=0) - n_prime) ** 2
        + D * quadratic_form(v, shifted(near, 1) + shifted(near, -1))
    )


def start(
    distances: jax.Array,
    lanes: dict[str, jax.Array],
    keys: jax.Array,
    steps: int,
    optimizer: optimizers.Optimizer,
) -> tuple[Circuit | Descent, CircuitState]:
    """The network, and the state in which every V is 1/n, give or take 0.1 u0 in u.

    Where `lanes` has no step, it is automatic.
    """
    n = len(distances)
    first_step, largest_scale = _automatic_step(distances, lanes, optimizer)
    network = Circuit(
        formula=Partial(energy, distances),
        parameters=tuple(lanes[name] for name in _WEIGHTS),
        u0=lanes["u0"],
        step=lanes.get("step", first_step),
        resistance=lanes["tau"],
        capacitance=1,
        current=0,
        optimizer=optimizers.transformation(optimizer),
    )
    u = lanes["u0"] * (0.1 * circuit.noise(keys, (n, n)) - math.log(max(n - 1, 1)) / 2)
    state = network.start(u, keys)
    if "step" in lanes or not (isinstance(optimizer, str) or network.searches(u)):
        return network, state
    descent = Descent(network, largest_scale, quadratic=True)
    return descent, descent.start(state)


def _automatic_step(
    distances: jax.Array, lanes: dict[str, jax.Array], optimizer: optimizers.Optimizer
) -> tuple[jax.Array, jax.Array]:
    """The first step, and the factor by which it may grow.

    Euler's first step is safe in any state, since no eigenvalue of the weights exceeds their largest row
    sum. Once most neurons are off or on, far longer steps are safe, up to the leak's time constant.
    """
    one = jnp.ones_like(lanes["u0"])
    if not isinstance(optimizer, str):  # it has a learning rate of its own
        return one, one
    if optimizer == "adam":  # moves u by about one step, whatever the slope
        return 0.05 * lanes["u0"], 100 * one
    n = len(distances)
    row_sum = (
        (lanes["A"] + lanes["B"]) * (n - 1) + lanes["C"] * n**2 + 2 * lanes["D"] * distances.sum(1).max()
    )
    safe = jnp.maximum(1 / (1 / lanes["tau"] + row_sum / (2 * lanes["u0"])), 1e-36)
    momentum_adds = 10 if optimizer == "momentum" else 1
    return safe / momentum_adds, lanes["tau"] / safe


def classic_weights(tsp: Tsp, **parameters: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the bias of the classic network, written out. No run needs this matrix.

    w = -A δxy (1 - δij) - B δij (1 - δxy) - C - D d_xy (δ_{j,i+1} + δ_{j,i-1}), and the bias is C n'.

    Args:
        tsp: the cities. Their distances are scaled as in a run.
        **parameters: any of A, B, C, D and n_prime, with the defaults of `hopfield_tank`.

    Returns:
        (w, bias), with ∂E/∂V = -wV - bias. The neuron of city x at position i has the index x n + i.

    Examples:
        >>> weights, bias = classic_weights(Tsp())
        >>> weights.shape, float(bias[0])
        ((100, 100), 3000.0)

    References:
        Hopfield and Tank, Biol. Cybern. 52 (1985).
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
