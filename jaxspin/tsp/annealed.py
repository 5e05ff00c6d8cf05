"""A continuous network that needs no tuning: softassign, with a rising gain and a rising penalty.

    du/dt = -u - ∂E/∂V        V[x,i] = exp((u[x,i] + λ[x] + μ[i]) / T)
    E = Σ d[x,y] V[x,i] (V[y,i+1] + c/2 V[y,i]) + γ/2 Σ V (1 - V) + T Σ ξ V

The multipliers λ and μ hold each row and column of V at a sum of 1. On a tour the terms in c and γ vanish.
The one in c charges for sharing a position by distance, so that it suits dense and sparse regions alike.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from .. import checks
from ..graded import circuit
from ..graded.circuit import State
from .energy import quadratic_form, shifted, weighted
from .instance import Tsp

PARAMETERS = ("noise",)
OPTIONS = ("steps",)

# Temperatures and distances are in units of the mean distance to a nearest neighbour.
_COLDEST = 0.07
_FARTHEST = 1e4  # longer distances are cut, since float32 would lose the short ones beside them
_DETOUR = 4.0  # the most by which an edge counts as longer than a route through other cities
_CROWDING = (
    -0.5,
    2.0,
)  # c at the start and at the end. Below 1 cities slide past each other; above, they stick
_HARDENING = 0.3  # γ, until it rises at the very end to part cities that coincide
_STEP = 0.4
_MOST_CHANGE = 0.5  # of u in a step, over T: the multipliers cannot follow more
_NOISE = (0.02, 1.5)  # the range of the replicas' amplitudes of ξ
_LOWEST_START = 0.3  # of the critical temperature
_EXPONENT = 30.0  # bounds ln V, so that no sum is 0 or infinite


def checked(tsp: Tsp, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with their defaults."""
    if (noise := checks.real(given.get("noise", 1), "noise", 0)) > 1000:
        raise ValueError(f"noise must be at most 1000, not {noise:g}")
    return {
        "noise": noise,
        "steps": checks.whole(given.get("steps", min(max(2000, 25 * tsp.size), 10_000)), "steps", 1),
    }


class Tables(NamedTuple):
    """What the network needs of an instance."""

    even: Any  # the symmetric part of the distances
    odd: Any  # the rest, if there is any
    critical: Any  # the temperature below which the uniform state is unstable


def tables(tsp: Tsp) -> Tables:
    """Scale the distances, and find the temperature at which the first wave along the positions grows."""
    d = tsp.distances.astype(float)
    nearest = np.where(d > 0, d, np.inf).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    d = np.minimum(d / nearest.mean(), _FARTHEST) if nearest.size else d
    d = np.minimum(d, floyd_warshall(csgraph_from_dense(d, null_value=np.inf)) + _DETOUR)
    even, odd = (d + d.T) / 2, (d - d.T) / 2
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
    """The network of one batch. A state's memory is (λ, μ)."""

    tables: Tables
    hottest: jax.Array  # each replica's first temperature
    disorder: jax.Array  # ξ, which makes the replicas differ and fades with T
    steps: jax.Array

    def energy(self, v: jax.Array, crowding: Any = _CROWDING[1], hardening: Any = _HARDENING) -> jax.Array:
        """E without ξ, for each replica. By default with the last c and the lasting γ."""
        near = weighted(self.tables.even, v)
        field = shifted(near, 1) + shifted(near, -1) + crowding * near
        if self.tables.odd is not None:
            lopsided = weighted(self.tables.odd, v)
            field += shifted(lopsided, 1) - shifted(lopsided, -1)
        return quadratic_form(v, field) + hardening / 2 * (v * (1 - v)).sum(axis=(0, 1))

    def move(self, state: State, time: jax.Array) -> State:
        """One Euler step of u, then one correction of each set of multipliers."""
        u, v, (rows, columns) = state
        done = jnp.minimum((time + 1) / self.steps, 1).astype(jnp.float32)
        temperature = self.hottest * (_COLDEST / self.hottest) ** done
        crowding = _CROWDING[0] + (_CROWDING[1] - _CROWDING[0]) * done**1.5
        hardening = _HARDENING + 2 * len(v) * _COLDEST * done**32

        slope = jax.grad(lambda v: self.energy(v, crowding, hardening).sum())(v) + temperature * self.disorder
        most = _MOST_CHANGE * temperature
        u = u - jnp.clip(_STEP * (u + slope), -most, most)
        v = jnp.exp(jnp.clip((u + rows[:, None] + columns) * (1 / temperature), -_EXPONENT, _EXPONENT))
        by_city = v.sum(axis=1)
        v = v * (1 / by_city)[:, None]
        by_position = v.sum(axis=0)
        multipliers = rows - temperature * jnp.log(by_city), columns - temperature * jnp.log(by_position)
        return State(u, v * (1 / by_position), multipliers)


@jax.jit
def start(tables: Tables, lanes: dict[str, Any], keys: Any, steps: int) -> tuple[Softassign, State]:
    """The network and its first state. Each replica draws how warm it starts and how much disorder it has."""
    n = len(tables.even)
    boldness, haste = (1 + circuit.noise(keys, (2,), draw=1)) / 2
    hottest = tables.critical * _LOWEST_START ** (haste**2)
    amplitude = lanes["noise"] * _NOISE[0] * (_NOISE[1] / _NOISE[0]) ** boldness
    network = Softassign(tables, hottest, amplitude * circuit.noise(keys, (n, n), draw=2), jnp.float32(steps))
    v = jax.nn.softmax(circuit.noise(keys, (n, n)), axis=0)
    multipliers = jnp.zeros_like(v[0]), jnp.zeros_like(v[0])
    return network, State(hottest * jnp.log(v), v, multipliers)
