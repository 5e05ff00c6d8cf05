"""`relax`: the graded network of any energy, from checked settings to a result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from .._base import checks
from .._base.random import replica_keys
from .._base.seeds import chosen_seed
from ..model.network import Network
from . import circuit, optimizers
from .circuit import Circuit
from .descent import Descent, one_step_later

DEFAULT_REPLICAS = 256
_POWER_STEPS = 30


class Trace(NamedTuple):
    """Samples of a run, the start and the end among them. Replicas are on the first axis."""

    steps: np.ndarray  # made before each sample
    outputs: np.ndarray
    energy: np.ndarray
    lyapunov: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Relaxation:
    """Where each replica of a graded network ended. Replicas are on the first axis."""

    outputs: np.ndarray  # V
    potentials: np.ndarray  # u
    energies: np.ndarray  # E(V)
    settled: np.ndarray  # no V moves by more than 1e-6 in a step
    diverged: np.ndarray  # some u is no longer finite
    trace: Trace | None
    seed: int

    @property
    def states(self) -> np.ndarray:
        """The outputs read as spins: +1 where V > 1/2, -1 elsewhere, and 0 in a replica that diverged."""
        states = np.where(self.outputs > 0.5, 1, -1).astype(np.int8)
        states[self.diverged] = 0
        return states

    def __repr__(self) -> str:
        counts = f"{self.settled.sum():,} settled, {self.diverged.sum():,} diverged"
        return f"<Relaxation: {len(self.settled):,} replicas, {counts}>"


def relax(
    energy: Callable[..., Any] | Network,
    shape: int | tuple[int, ...] | None = None,
    replicas: int | None = None,
    steps: int = 1000,
    *,
    u0: Any = 0.02,
    capacitance: Any = 1.0,
    resistance: Any = 1.0,
    current: Any = 0.0,
    step: Any = None,
    optimizer: Any = "euler",
    parameters: Any = None,
    initial: Any = None,
    trace: int | None = None,
    seed: int | None = None,
) -> Relaxation:
    """Integrate C du/dt = -u/R - ∂E/∂V + I for independent replicas, in float64. So τ = RC.

    `u0`, `capacitance`, `resistance`, `current`, `step` and `initial` each broadcast to (replicas, *shape):
    one number, one for each neuron, or a row for each replica.

    Args:
        energy: a JAX function from one replica's V to a scalar, or a `Network`, which sees s = 2V - 1.
        shape: of V. A network knows its own.
        replicas: 256 by default, or one for each row of `initial` or of `parameters`.
        step: the time step. By default it follows from the energy's curvature at the start, and shrinks
            wherever it would raise the Lyapunov function. One that is given runs as it is.
        optimizer: "euler", "momentum" or "adam", which `step` scales; or an optax transformation, which
            has its own learning rate. It is given -du/dt as the gradient and, if it asks for a value, the
            Lyapunov function. If it is stochastic, each replica gets noise of its own, which `seed` fixes.
        parameters: a pytree with a row for each replica, passed as `energy(V, row)`.
        initial: u at the start. By default it is uniform within ±0.1 u0.
        trace: take a sample after every this many steps.

    >>> relax(Network([[0, 1], [1, 0]], bias=0.5), replicas=1, seed=0).states
    array([[1, 1]], dtype=int8)
    """
    steps, seed = checks.whole(steps, "steps", 0), chosen_seed(seed)
    every = None if trace is None else checks.whole(int(trace) if trace is True else trace, "trace", 1)
    if isinstance(energy, Network):
        shape = energy.size
    elif not callable(energy):
        raise TypeError(f"energy must be a function of V or a Network, not {type(energy).__name__}")
    elif shape is None:
        raise TypeError("give the shape of V beside an energy function")
    shape = tuple(checks.whole(size, "each size in shape", 1) for size in np.atleast_1d(shape).tolist())
    full = (_replicas(replicas, parameters, initial, shape), *shape)
    samples = 0 if every is None else steps // every + 2
    checks.fits_in_memory(16 * np.prod(full, dtype=float) * (8 + samples), "this run", "use fewer replicas")

    with jax.enable_x64(True):
        formula, rows = _batched(energy, parameters, shape)
        network = Circuit(
            formula=formula,
            parameters=rows,
            u0=_spread(u0, "u0", full),
            capacitance=_spread(capacitance, "capacitance", full),
            resistance=_spread(resistance, "resistance", full),
            current=_spread(current, "current", full, positive=False),
            step=jnp.ones(()) if step is None else _spread(step, "step", full),
            optimizer=optimizers.transformation(optimizer),
        )
        keys = jnp.asarray(replica_keys(seed, 0, full[0]))
        noise = circuit.noise(keys, shape).astype(float)
        u = 0.1 * network.u0 * noise if initial is None else _spread(initial, "initial", full, positive=False)
        state = network.start(jnp.broadcast_to(u, noise.shape), keys)
        if step is None and isinstance(optimizer, str):
            network = replace(network, step=_automatic_step(network, state.v, noise, optimizer.lower()))
        flow: Circuit | Descent = network
        if step is None and (isinstance(optimizer, str) or network.searches(state.u)):
            flow = Descent(network, largest_scale=1.0, quadratic=isinstance(energy, Network))
            state = jax.jit(Descent.start)(flow, state)

        moments, taken = np.append(np.arange(0, steps, every or steps or 1), steps), []
        for first, last in zip([0, *moments], moments, strict=False):
            state = circuit.advance(flow, state, first, last)
            if every:
                taken.append((state.v, network.energy(state.v), network.lyapunov(state.v)))
        settled, diverged = map(np.array, circuit.condition(state, one_step_later(flow, state, steps)))
        ends = map(_replicas_first, (state.v, state.u, network.energy(state.v)))
        course = (_replicas_first(np.stack(part)) for part in zip(*taken, strict=True))
        return Relaxation(*ends, settled, diverged, Trace(moments, *course) if every else None, seed)  # type: ignore[call-arg,arg-type]


def _replicas(replicas: int | None, parameters: Any, initial: Any, shape: tuple[int, ...]) -> int:
    rows = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(parameters)}
    if np.ndim(initial) > len(shape):
        rows.add((len(initial),))
    if replicas is not None:
        rows.add((checks.whole(replicas, "replicas", 1),))
    if len(rows) > 1 or rows & {(), (0,)}:
        raise ValueError("initial and each array in parameters must have one row for each replica")
    return rows.pop()[0] if rows else DEFAULT_REPLICAS


def _spread(value: Any, name: str, full: tuple[int, ...], positive: bool = True) -> jax.Array:
    """A value that broadcasts to `full`, with its replica axis moved last."""
    array = checks.number_array(value, name).astype(float)
    if array.ndim > len(full) or any(
        a not in (1, b) for a, b in zip(array.shape[::-1], full[::-1], strict=False)
    ):
        raise ValueError(
            f"{name} has shape {array.shape}, which does not broadcast to (replicas, *shape) = {full}"
        )
    if positive and (array <= 0).any():
        raise ValueError(f"{name} must be above 0, not {array.min():g}")
    return jnp.moveaxis(jnp.array(array, ndmin=len(full)), 0, -1)


def _replicas_first(array: Any) -> np.ndarray:
    return np.moveaxis(np.array(array), -1, 0)


def _batched(
    energy: Callable[..., Any] | Network, parameters: Any, shape: tuple[int, ...]
) -> tuple[Partial, tuple[Any, ...]]:
    """A circuit's formula and parameters, which have the replicas last."""
    if isinstance(energy, Network):
        if parameters is not None:
            raise ValueError("parameters are for an energy function: a Network takes none")
        _, pairs, divisor, _ = energy.terms.over_spins()
        dense = pairs.nnz * 32 > energy.size**2
        couplings = pairs.toarray() / divisor if dense else (*pairs.tocoo().coords, pairs.data / divisor)
        terms = couplings, energy.bias, energy.factors.astype(float), energy.strengths, energy.offset
        return Partial(_network_energy, *jax.tree.map(jnp.asarray, terms)), ()
    rows = (
        ()
        if parameters is None
        else (jax.tree.map(lambda leaf: jnp.moveaxis(jnp.asarray(leaf), 0, -1), parameters),)
    )
    value = jax.eval_shape(energy, jnp.zeros(shape), *jax.tree.map(lambda leaf: leaf[..., 0], rows))
    if getattr(value, "shape", None) != ():
        raise ValueError(f"energy must return one number, not {value}")
    return Partial(lambda *given: jax.vmap(energy, -1)(given[-1], *given[:-1])), rows


def _network_energy(couplings: Any, bias: Any, factors: Any, strengths: Any, offset: Any, v: Any) -> Any:
    """-1/2 s'Ws - b's + c. Between the corners it matters that W has no diagonal."""
    s = 2 * v - 1
    if isinstance(couplings, tuple):
        rows, columns, weights = couplings
        coupled = weights @ (s[rows] * s[columns])
    else:
        coupled = (s * (couplings @ s)).sum(axis=0)
    return coupled - strengths @ ((factors.T @ s) ** 2 - factors.T**2 @ s**2) / 2 - bias @ s + offset


def _automatic_step(network: Circuit, v: jax.Array, direction: jax.Array, optimizer: str) -> jax.Array:
    if optimizer == "adam":  # moves u by about one step, whatever the slope
        return 0.1 * network.u0
    rate = 1 / network.resistance + _curvature(network, v, direction) / (
        2 * network.u0.min(axis=tuple(range(v.ndim - 1)))
    )
    return network.capacitance / rate


@jax.jit
def _curvature(network: Circuit, v: jax.Array, direction: jax.Array) -> jax.Array:
    """The norm of each replica's Hessian, by power iteration."""

    def iterate(direction: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        image = jax.jvp(network.gradient, (v,), (direction,))[1]
        size = jnp.abs(image).reshape(-1, v.shape[-1]).max(axis=0)
        return image / jnp.where(size > 0, size, 1), size

    return jax.lax.scan(iterate, direction, length=_POWER_STEPS)[1][-2:].max(axis=0)
