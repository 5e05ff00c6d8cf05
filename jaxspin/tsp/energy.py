"""The tour-length term that both networks share. V is indexed [city, position, replica]."""

import jax
import jax.numpy as jnp
import numpy as np


def quadratic_form(v: jax.Array, field: jax.Array) -> jax.Array:
    """V'MV / 2 for each replica, from `field` = MV with M symmetric.

    Autodiff cannot know of the symmetry, and would multiply by M again. Written so, the gradient is `field`.
    """
    return ((v - jax.lax.stop_gradient(v) / 2) * jax.lax.stop_gradient(field)).sum(axis=(0, 1))


def weighted(distances: jax.Array, v: jax.Array) -> jax.Array:
    """Σ_y d[x,y] V[y,i]: one matrix product for all positions and replicas."""
    return jnp.matmul(distances, v.reshape(len(v), -1), precision="highest").reshape(v.shape)


def shifted(v: jax.Array, by: int) -> jax.Array:
    """V[x, i + by], with positions cyclic."""
    return v[:, (np.arange(len(v)) + by) % len(v)]
