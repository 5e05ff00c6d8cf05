"""The default step of a graded network: each replica's own, and never so long that it leads uphill.

A step that would raise the Lyapunov function L is refused. The replica stays where it is, its optimiser
forgets its momentum, and its next step is half as long. After a step that is taken, the next is a little
longer. The test needs the gradient at the new point, which the next step needs anyway.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from . import optimizers
from .circuit import Circuit, CircuitState, by_replica

_GROWTH = 1.03  # faster growth strays further from the exact flow
_SHORT = 1e-10  # over such a change of V the gradients tell the change of E better than E itself does


class DescentMemory(NamedTuple):
    """What a descent carries from step to step."""

    optimizer: optax.OptState
    scale: jax.Array  # of each replica's step
    gradient: jax.Array  # ∂E/∂V
    energy: jax.Array | None  # None where E is quadratic


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Descent:
    """A circuit whose step is scaled, by at most `largest_scale`, so that L never rises."""

    circuit: Circuit
    largest_scale: jax.Array | float
    quadratic: bool = field(metadata={"static": True})  # whether E is known to be

    def start(self, state: CircuitState) -> CircuitState:
        """From the circuit's own first state."""
        scale = jnp.ones(state.v.shape[-1], state.v.dtype)
        return CircuitState(state.u, state.v, self._memory(state, scale, self.circuit.gradient(state.v)))

    def energy(self, v: jax.Array) -> jax.Array:
        """E for each replica."""
        return self.circuit.energy(v)

    def move(self, state: CircuitState, time: jax.Array) -> CircuitState:
        """Try one step."""
        old = state.memory
        tried = self._tried(state, old.scale)
        # The condition always holds. It keeps XLA from computing the gradient again for each of its uses.
        gradient = jax.lax.cond(time >= 0, self.circuit.gradient, jnp.zeros_like, tried.v)
        new = self._memory(tried, jnp.minimum(old.scale * _GROWTH, self.largest_scale), gradient)
        rise = self._rise(state, tried._replace(memory=new))
        taken = jnp.isfinite(rise) & (rise <= 0)
        if self.circuit.searches(state.u):  # a line search stalls for good once its direction is uphill
            slope = self.circuit.slope(state.u, old.gradient)
            taken &= by_replica((tried.u - state.u) * slope).sum(axis=0) < 0
        restart = jax.vmap(partial(optimizers.restarted, self.circuit.optimizer), -1, -1)
        kept = CircuitState(state.u, state.v, old._replace(optimizer=None, scale=old.scale / 2))
        moved = CircuitState(tried.u, tried.v, new._replace(optimizer=None))
        u, v, memory = jax.tree.map(partial(jnp.where, taken), moved, kept)
        return CircuitState(u, v, memory._replace(optimizer=restart(new.optimizer, u, ~taken)))

    def probe(self, state: CircuitState) -> CircuitState:
        """After a step that is neither refused nor shortened, since standing still is not being settled."""
        return self._tried(state, jnp.maximum(state.memory.scale, 1))

    def _tried(self, state: CircuitState, scale: jax.Array) -> CircuitState:
        own = state._replace(memory=state.memory.optimizer)
        return self.circuit.stepped(own, state.memory.gradient, scale * self.circuit.step)

    def _memory(self, own: CircuitState, scale: jax.Array, gradient: jax.Array) -> DescentMemory:
        energy = None if self.quadratic else self.energy(own.v)
        return DescentMemory(own.memory, scale, gradient, energy)

    def _rise(self, before: CircuitState, after: CircuitState) -> jax.Array:
        """A bound on how much L grows between two states.

        The leak term is convex, so its slope at the far end bounds its change. The trapezium rule gives
        the change of a quadratic E exactly, and free of the rounding of E's large terms.
        """
        moved = after.v - before.v
        against_u = moved * (after.u - before.u) < 0  # which only rounding causes

        def work(force: jax.Array) -> jax.Array:
            # With the selection last, XLA computes the terms in one pass and then only adds them up.
            return by_replica(jnp.where(against_u, 0, moved * force).sum(axis=0)).sum(axis=0)

        leak = after.u * (1 / self.circuit.resistance) - self.circuit.current
        mean_gradient = (before.memory.gradient + after.memory.gradient) / 2
        by_gradients = work(mean_gradient + leak)
        if self.quadratic:
            return by_gradients
        rounding = 4 * jnp.finfo(moved.dtype).eps * abs(before.memory.energy)
        by_values = after.memory.energy - before.memory.energy + work(leak)
        short = by_replica(abs(moved)).max(axis=0) <= _SHORT
        return jnp.where(short, by_gradients, jnp.maximum(by_gradients, by_values - rounding))
