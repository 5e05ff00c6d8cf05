"""The dynamics of continuous networks. Every array holds its replicas on the last axis."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.special import entr
from jax.tree_util import Partial

from .._base import random
from ..runtime.devices import Devices, Static
from . import optimizers

SETTLED = 1e-6  # the most that a settled output moves in a step
_OF_EACH_REPLICA = ("parameters", "u0", "resistance", "capacitance", "current")


class State(NamedTuple):
    """Potentials, outputs, and whatever else the dynamics carry from step to step."""

    u: jax.Array
    v: jax.Array
    memory: Any


class Flow(Protocol):
    """A pytree that moves a state on."""

    def move(self, state: State, time: jax.Array) -> State:
        """The state after step number `time`."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Circuit:
    """C du/dt = -u/R - ∂E/∂V + I, with V = (1 + tanh(u/u0))/2 = logistic(2u/u0) (Hopfield 1984)."""

    formula: Partial  # from `*parameters` and V to one energy for each replica
    parameters: tuple[Any, ...]  # each replica's own
    u0: Any
    step: Any
    resistance: Any
    capacitance: Any
    current: Any
    optimizer: optax.GradientTransformation = field(metadata={"static": True})

    def start(self, u: jax.Array, keys: jax.Array) -> State:
        """The state with these potentials. A stochastic optimiser gets its noise from the replicas' keys."""
        optimizers.extra_arguments(self.optimizer, u)  # refuses one that cannot work

        def memory(u: jax.Array, key: jax.Array) -> Any:
            return optimizers.with_own_keys(self.optimizer.init(u), key)

        return State(u, self.outputs(u), jax.vmap(memory, -1, -1)(u, keys))

    def outputs(self, u: jax.Array) -> jax.Array:
        """V."""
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

    def move(self, state: State, time: jax.Array) -> State:
        """One step of the optimiser."""
        return self.stepped(state, self.gradient(state.v), self.step)

    def stepped(self, state: State, gradient: jax.Array, step: jax.Array) -> State:
        """The same from a known ∂E/∂V, and of any length. The optimiser sees each replica on its own."""
        wanted = optimizers.extra_arguments(self.optimizer, state.u)

        def update(slope: jax.Array, memory: Any, u: jax.Array, replica: jax.Array) -> tuple[jax.Array, Any]:
            extras = {}
            if wanted:
                objective = self._alone(replica)._objective
                extras = {"value": objective(u), "grad": slope, "value_fn": objective}
            return self.optimizer.update(slope, memory, u, **{name: extras[name] for name in wanted})

        replicas = jnp.arange(state.u.shape[-1])
        slope = self.slope(state.u, gradient)
        change, memory = jax.vmap(update, -1, -1)(slope, state.memory, state.u, replicas)
        u = state.u + step * change
        return State(u, self.outputs(u), memory)

    def _alone(self, replica: jax.Array) -> "Circuit":
        """The circuit of just this replica."""

        def own(values: Any) -> Any:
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


def noise(keys: Any, shape: tuple[int, ...], draw: Any = 0) -> jax.Array:
    """Uniform numbers within ±1 of shape (*shape, replicas), from each replica's own stream."""
    neurons = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(*shape, 1)
    return 2 * random.uniform(random.random_bits(keys[0], keys[1], jnp.uint32(draw), neurons)) - 1


def leg_length(state: State, on: Devices | None = None) -> int:
    """The steps in one compiled call: few enough that Ctrl-C is heard soon."""
    updates = 2**25 if on is None else len(on) * 2 ** (29 if on.accelerated else 25)
    return min(max(updates // state.u.size, 2), 100)


def advance(flow: Flow, state: State, first: int, last: int, on: Devices | None = None) -> State:
    """Make steps [first, last). With `on`, each of those devices has a flow and a state of its own."""
    length = leg_length(state, on)
    for begin in range(first, last, length):
        timing = Static(length), np.int32(begin), np.int32(last)
        state = leg(*timing, flow, state) if on is None else on.run(leg, timing, flow, state)
        jax.block_until_ready(state)
    return state


@jax.jit
def leg(length: Static, first: jax.Array, last: jax.Array, flow: Flow, state: State) -> State:
    """Steps from `last` on are skipped, so that one program serves runs of every length."""

    def move(state: State, time: jax.Array) -> tuple[State, None]:
        return jax.lax.cond(time < last, flow.move, lambda state, _: state, state, time), None

    return jax.lax.scan(move, state, first + jnp.arange(length.value, dtype=jnp.int32))[0]


def energy_of(flow: Any, v: jax.Array) -> jax.Array:
    """E for each replica."""
    return flow.energy(v)


@jax.jit
def condition(state: State, later: State) -> tuple[jax.Array, jax.Array]:
    """(settled, diverged) for each replica, judged by the state one step later."""
    finite = jnp.isfinite(state.u) & jnp.isfinite(state.v) & ~jnp.isnan(later.u)
    diverged = ~by_replica(finite).all(axis=0)
    return by_replica(abs(later.v - state.v) <= SETTLED).all(axis=0) & ~diverged, diverged
