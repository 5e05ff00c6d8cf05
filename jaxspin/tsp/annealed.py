"""A continuous network that needs no tuning: softassign, with a rising gain and a rising penalty.

    du/dt = -u - ∂E/∂V        V[x,i] = exp((u[x,i] + λ[x] + μ[i]) / T)
    E = Σ d[x,y] V[x,i] (Σ_j K[i,j] V[y,j] + c V[y,i]) / 2 + γ/2 Σ V (1 - V) + T Σ ξ V

The multipliers λ and μ hold each row and column of V at a sum of 1. On a tour the terms in c and γ vanish.
The one in c charges for sharing a position by distance, so that it suits dense and sparse regions alike.
K ends as the two neighbours of a position, which makes E the length. It starts wide, so that the outline of
the tour forms before its detail: otherwise clusters are visited several times. The noise ξ is drawn
afresh now and then, and fades.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from .._base import checks
from ..graded import circuit
from ..graded.circuit import CircuitState, Pytree
from .energy import quadratic_form, shifted, weighted
from .instance import Tsp

PARAMETERS = ("noise",)
OPTIONS = ("steps",)

# Temperatures and distances are in units of the mean distance to a nearest neighbour.
_COLDEST = 0.07
_FARTHEST = 1e4  # longer distances are cut, since float32 would lose the short ones beside them
_DETOUR = 4.0  # the most by which an edge, even a missing one, counts as longer than the shortest route
_CROWDING = (-0.5, 2.0)  # c, first and last. Below 1 cities slide past each other, and above it they stick
_REACH = 0.1  # the first width of K, as a share of the positions
_HARDENING = 0.3  # γ, until it rises late in the run to break ties and part cities that coincide
_NOISE = (1.5, 8.0)  # the range of the replicas' first amplitudes of ξ
_NOISE_STEPS = 30  # for which each draw of ξ holds
_STEP = 0.4
_MOST_CHANGE = 0.4  # of u in a step, over T: the multipliers cannot follow more
_MOMENTUM = (0.7, 0.95)  # of μ, first and last. Without it a surplus city spreads too slowly to find a gap
_EXPONENT = 30.0  # bounds ln V, so that no sum is 0 or infinite


def checked(tsp: Tsp, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with their defaults."""
    if (noise := checks.real(given.get("noise", 1), "noise", 0)) > 1000:
        raise ValueError(f"noise must be at most 1000, not {noise:g}")
    return {
        "noise": noise,
        "steps": checks.whole(given.get("steps", min(max(2000, 15 * tsp.size), 10_000)), "steps", 1),
    }


class Tables(NamedTuple):
    """What the network needs of an instance."""

    even: Pytree  # the symmetric part of the distances
    odd: Pytree  # the rest, if there is any
    critical: Pytree  # the temperature below which the uniform state is unstable


def tables(tsp: Tsp) -> Tables:
    """Scale the distances, and find the temperature at which the first wave along the positions grows."""
    d = tsp.distances.astype(float)
    nearest = np.where(d > 0, d, np.inf).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    with np.errstate(over="ignore"):
        d = np.minimum(d / (nearest.mean() if nearest.size else 1), _FARTHEST)
    d = np.minimum(d, floyd_warshall(csgraph_from_dense(d, null_value=np.inf)) + _DETOUR)
    even = (d + d.T) / 2
    odd = (d - d.T) / 2
    waves = ((2 * np.cos(k) + _CROWDING[0]) * even + 2j * np.sin(k) * odd for k in (0, np.pi / 4, np.pi / 2))
    critical = max(-eigvalsh(centred(wave), subset_by_index=(0, 0))[0] for wave in waves) / tsp.size
    return Tables(
        even.astype(np.float32),
        None if tsp.symmetric else odd.astype(np.float32),
        np.float32(max(critical, 4 * _COLDEST)),
    )


def centred(matrix: np.ndarray) -> np.ndarray:
    """With the means of its rows and columns taken out."""
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


class Softassign(NamedTuple):
    """The network of one batch. A state's memory is λ, μ and the last change of μ."""

    tables: Tables
    keys: jax.Array  # of the replicas' random streams
    amplitude: jax.Array  # of each replica's ξ
    steps: jax.Array

    def energy(self, v: jax.Array, done: float | jax.Array = 1.0) -> jax.Array:
        """E without ξ, for each replica, once this share of the run is done."""
        n = len(v)
        crowding = _CROWDING[0] + (_CROWDING[1] - _CROWDING[0]) * done**1.5
        hardening = _HARDENING + 2 * n * _COLDEST * done**12
        near = weighted(self.tables.even, v)
        mixing = _neighbourhood(n, done) + crowding * jnp.eye(n, dtype=v.dtype)
        field = jnp.einsum("ij,xjr->xir", mixing, near, precision="highest")
        if self.tables.odd is not None:
            lopsided = weighted(self.tables.odd, v)
            field += shifted(lopsided, 1) - shifted(lopsided, -1)
        return quadratic_form(v, field) + hardening / 2 * (v * (1 - v)).sum(axis=(0, 1))

    def move(self, state: CircuitState, time: jax.Array) -> CircuitState:
        """One Euler step of u, then one correction of each set of multipliers."""
        u, v, (rows, columns, drift) = state
        done = jnp.minimum((time + 1) / self.steps, 1).astype(jnp.float32)
        temperature = self.tables.critical * (_COLDEST / self.tables.critical) ** done
        noise = circuit.noise(self.keys, v.shape[:2], 2 + time // _NOISE_STEPS)
        slope = jax.grad(lambda v: self.energy(v, done).sum())(v)
        slope += temperature * (1 - done) ** 2 * self.amplitude * noise
        most = _MOST_CHANGE * temperature
        u = u - jnp.clip(_STEP * (u + slope), -most, most)
        v = jnp.exp(jnp.clip((u + rows[:, None] + columns) * (1 / temperature), -_EXPONENT, _EXPONENT))
        by_city = v.sum(axis=1)
        v = v * (1 / by_city)[:, None]
        by_position = v.sum(axis=0)
        momentum = _MOMENTUM[0] + (_MOMENTUM[1] - _MOMENTUM[0]) * done**2
        drift = momentum * drift - temperature * jnp.log(by_position)
        multipliers = rows - temperature * jnp.log(by_city), columns + drift, drift
        return CircuitState(u, v * (1 / by_position), multipliers)


def _neighbourhood(n: int, done: float | jax.Array) -> jax.Array:
    """K: weights that fall off with the gap between two positions, and sum to 2."""
    gaps = np.minimum(np.arange(n), n - np.arange(n))
    width = 0.01 + _REACH * n * (1 - done) ** 6
    weights = jnp.exp(-np.maximum(gaps - 1, 0) / width) * ((gaps > 0) | (n == 1))
    return (2 * weights / weights.sum())[np.arange(n)[:, None] - np.arange(n)]


def start(
    tables: Tables, lanes: dict[str, jax.Array], keys: jax.Array, steps: int
) -> tuple[Softassign, CircuitState]:
    """The network, and a state near the uniform one. Each replica draws how noisy it is."""
    n = len(tables.even)
    noisiness = (1 + circuit.noise(keys, (), draw=1)) / 2
    amplitude = lanes["noise"] * _NOISE[0] * (_NOISE[1] / _NOISE[0]) ** noisiness
    v = jax.nn.softmax(circuit.noise(keys, (n, n)), axis=0)
    state = CircuitState(tables.critical * jnp.log(v), v, (jnp.zeros_like(v[0]),) * 3)
    return Softassign(tables, keys, amplitude, jnp.float32(steps)), state
