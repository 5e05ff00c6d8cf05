"""The dynamics of continuous networks. Every array holds its replicas on the last axis."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jax.scipy.special import entr
from jax.tree_util import Partial
from jax.typing import ArrayLike

from .._base import random
from . import optimizers

Pytree: TypeAlias = Any  # arrays in nested tuples, lists and dicts, for which JAX has no type

_OF_EACH_REPLICA = ("parameters", "u0", "resistance", "capacitance", "current")


class CircuitState(NamedTuple):
    """Potentials, outputs, and whatever else the dynamics carry from step to step."""

    u: jax.Array
    v: jax.Array
    memory: Pytree


class Flow(Protocol):
    """A pytree that moves a state on."""

    def move(self, state: CircuitState, time: jax.Array) -> CircuitState:
        """The state after step number `time`."""

    def energy(self, v: jax.Array) -> jax.Array:
        """E for each replica."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Circuit:
    """C du/dt = -u/R - ∂E/∂V + I, with V = (1 + tanh(u/u0))/2 = logistic(2u/u0) (Hopfield 1984)."""

    formula: Partial  # from `*parameters` and V to one energy for each replica
    parameters: tuple[Pytree, ...]  # each replica's own
    u0: jax.Array
    step: jax.Array
    resistance: jax.Array
    capacitance: jax.Array | float
    current: jax.Array | float
    optimizer: optax.GradientTransformation = field(metadata={"static": True})

    def start(self, u: jax.Array, keys: jax.Array) -> CircuitState:
        """The state with these potentials. A stochastic optimiser gets its noise from the replicas' keys."""
        optimizers.extra_arguments(self.optimizer, u)  # refuses one that cannot work

        def memory(u: jax.Array, key: jax.Array) -> Pytree:
            return optimizers.with_own_keys(self.optimizer.init(u), key)

        return CircuitState(u, self.outputs(u), jax.vmap(memory, -1, -1)(u, keys))

    def outputs(self, u: jax.Array) -> jax.Array:
        """The outputs V of neurons with these potentials."""
        return (1 + jnp.tanh(u * (1 / self.u0))) / 2

    def energy(self, v: jax.Array) -> jax.Array:
        """E for each replica."""
        return self.formula(*self.parameters, v)

    def gradient(self, v: jax.Array) -> jax.Array:
        """∂E/∂V. Replicas do not interact, so their energies can be summed."""
        return jax.grad(lambda v: self.energy(v).sum())(v)

    def slope(self, u: jax.Array, gradient: jax.Array) -> jax.Array:
        """-du/dt, from u and ∂E/∂V."""
        return (u * (1 / self.resistance) + gradient - self.current) * (1 / self.capacitance)

    def lyapunov(self, v: jax.Array) -> jax.Array:
        """E - Σ I V + Σ (1/R) ∫ u dV, integrated from V = 1/2. It never rises along the exact flow."""
        leak = self.u0 / (2 * self.resistance) * (math.log(2) - entr(v) - entr(1 - v))
        return self.energy(v) + by_replica(leak - self.current * v).sum(axis=0)

    def searches(self, u: jax.Array) -> bool:
        """Whether the optimiser looks along a line for a lower value, as L-BFGS does."""
        return "value_fn" in optimizers.extra_arguments(self.optimizer, u)

    def move(self, state: CircuitState, time: jax.Array) -> CircuitState:
        """One step of the optimiser."""
        return self.stepped(state, self.gradient(state.v), self.step)

    def stepped(self, state: CircuitState, gradient: jax.Array, step: jax.Array) -> CircuitState:
        """The same from a known ∂E/∂V, and of any length. The optimiser sees each replica on its own."""
        wanted = optimizers.extra_arguments(self.optimizer, state.u)

        def update(
            slope: jax.Array, memory: Pytree, u: jax.Array, replica: jax.Array
        ) -> tuple[jax.Array, Pytree]:
            extras = {}
            if wanted:
                objective = self._alone(replica)._objective
                extras = {"value": objective(u), "grad": slope, "value_fn": objective}
            return self.optimizer.update(slope, memory, u, **{name: extras[name] for name in wanted})

        replicas = jnp.arange(state.u.shape[-1])
        slope = self.slope(state.u, gradient)
        change, memory = jax.vmap(update, -1, -1)(slope, state.memory, state.u, replicas)
        u = state.u + step * change
        return CircuitState(u, self.outputs(u), memory)

    def _alone(self, replica: jax.Array) -> "Circuit":
        """The circuit of just this replica."""

        def own(values: Pytree) -> Pytree:
            shared = jnp.shape(values)[-1:] in [(), (1,)]
            return values if shared else values[..., replica, None]

        values = {name: getattr(self, name) for name in _OF_EACH_REPLICA}
        return replace(self, **jax.tree.map(own, values))

    def _objective(self, u: jax.Array) -> jax.Array:
        """The Lyapunov function of a lone replica, made to have -du/dt as its gradient.

        Its true gradient in u vanishes wherever V saturates, and an optimiser would stop there.
        """
        fixed = jax.lax.stop_gradient(u)[..., None]
        v = self.outputs(fixed)
        return self.lyapunov(v)[0] + (self.slope(fixed, self.gradient(v)) * (u[..., None] - fixed)).sum()


def by_replica(array: jax.Array) -> jax.Array:
    """As [neuron, replica]."""
    return array.reshape(-1, array.shape[-1])


def noise(keys: jax.Array, shape: tuple[int, ...], draw: ArrayLike = 0) -> jax.Array:
    """Uniform numbers within ±1 of shape (*shape, replicas), from each replica's own stream."""
    neurons = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(*shape, 1)
    return 2 * random.uniform(random.random_bits(keys[0], keys[1], jnp.uint32(draw), neurons)) - 1
