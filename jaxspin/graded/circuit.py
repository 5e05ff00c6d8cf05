"""The dynamics of continuous networks. Every array holds its replicas on the last axis."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.special import entr
from jax.tree_util import Partial

from .._base import checks, random
from ..runtime.devices import Devices, Static

SETTLED = 1e-6  # the most that a settled output moves in a step
OPTIMIZERS = {"euler": optax.sgd(1.0), "momentum": optax.sgd(1.0, momentum=0.9), "adam": optax.adam(1.0)}
_ALIASES = {"sgd": "euler"}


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

    energy: Partial  # from V to one number for each replica
    u0: Any
    step: Any
    resistance: Any
    capacitance: Any
    current: Any
    optimizer: Any = field(metadata={"static": True})

    def start(self, u: jax.Array) -> State:
        """The state with these potentials."""
        return State(u, self.outputs(u), jax.vmap(self.optimizer.init, -1, -1)(u))

    def outputs(self, u: jax.Array) -> jax.Array:
        """V."""
        return (1 + jnp.tanh(u * (1 / self.u0))) / 2

    def gradient(self, v: jax.Array) -> jax.Array:
        """∂E/∂V. Replicas do not interact, so their energies can be summed."""
        return jax.grad(lambda v: self.energy(v).sum())(v)

    def move(self, state: State, time: jax.Array) -> State:
        """One step of the optimiser, which sees each replica on its own."""
        u, v, memory = state
        slope = (u * (1 / self.resistance) + self.gradient(v) - self.current) * (1 / self.capacitance)
        change, memory = jax.vmap(self.optimizer.update, -1, -1)(slope, memory, u)
        u = u + self.step * change
        return State(u, self.outputs(u), memory)

    def lyapunov(self, v: jax.Array) -> jax.Array:
        """E - Σ I V + Σ (1/R) ∫ u dV, integrated from V = 1/2. It never rises along the exact flow."""
        leak = self.u0 / (2 * self.resistance) * (math.log(2) - entr(v) - entr(1 - v))
        return self.energy(v) + (leak - self.current * v).reshape(-1, v.shape[-1]).sum(axis=0)


def optimizer_named(optimizer: Any) -> Any:
    """The usual name of an optimiser, or an optax transformation as it is."""
    if isinstance(optimizer, optax.GradientTransformation):
        return optimizer
    name = checks.choice(optimizer, "optimizer", [*OPTIMIZERS, *_ALIASES])
    return _ALIASES.get(name, name)


def transformation(optimizer: Any) -> optax.GradientTransformation:
    """The optax transformation that a name stands for."""
    optimizer = optimizer_named(optimizer)
    return OPTIMIZERS[optimizer] if isinstance(optimizer, str) else optimizer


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
    u, v, moved = (array.reshape(-1, array.shape[-1]) for array in (state.u, state.v, later.v - state.v))
    diverged = ~(jnp.isfinite(u) & jnp.isfinite(v)).all(axis=0)
    return (abs(moved) <= SETTLED).all(axis=0) & ~diverged, diverged
