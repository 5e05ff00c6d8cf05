"""`relax`: the graded network of any energy, from checked settings to a result."""

from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from .._base import checks
from .._base.random import replica_keys
from .._base.seeds import Seed
from ..model.network import Network
from ..runtime import devices
from ..runtime.lifecycle import lifecycle
from ..runtime.stopping import Control
from . import circuit, optimizers
from .circuit import Circuit, CircuitState, Pytree
from .descent import Descent
from .result import Relaxation, RelaxationTrace
from .stepping import Stepper, condition

DEFAULT_REPLICAS = 256
_POWER_STEPS = 30

Energy = Callable[..., jax.Array] | Network


def relax(
    energy: Energy,
    shape: int | tuple[int, ...] | None = None,
    replicas: int | None = None,
    steps: int = 1000,
    *,
    u0: ArrayLike = 0.02,
    capacitance: ArrayLike = 1.0,
    resistance: ArrayLike = 1.0,
    current: ArrayLike = 0.0,
    step: ArrayLike | None = None,
    optimizer: optimizers.Optimizer = "euler",
    parameters: Pytree = None,
    initial: ArrayLike | None = None,
    trace: int | None = None,
    seed: Seed = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Relaxation:
    """Integrate C du/dt = -u/R - ∂E/∂V + I for independent replicas, in float64. So τ = RC.

    `u0`, `capacitance`, `resistance`, `current`, `step` and `initial` each broadcast to (replicas, *shape):
    one number, one for each neuron, or a row for each replica.

    Args:
        energy: a JAX function from one replica's V to a scalar, or a `Network`, which sees s = 2V - 1.
        shape: of V. A network knows its own.
        replicas: 256 by default, or one for each row of `initial` or of `parameters`.
        steps: how many time steps.
        u0: the inverse gain, in V = (1 + tanh(u/u0)) / 2.
        capacitance: C.
        resistance: R.
        current: I.
        step: the time step. By default it follows from the energy's curvature at the start, and shrinks
            wherever it would raise the Lyapunov function. One that is given runs as it is.
        optimizer: "euler", "momentum" or "adam", which `step` scales; or an optax transformation, which
            has its own learning rate. It is given -du/dt as the gradient and, if it asks for a value, the
            Lyapunov function. If it is stochastic, each replica gets noise of its own, which `seed` fixes.
        parameters: a pytree with a row for each replica, passed as `energy(V, row)`.
        initial: u at the start. By default it is uniform within ±0.1 u0.
        trace: take a sample after every this many steps.
        seed: a whole number, a JAX key or a NumPy generator; drawn if not given.
        time_limit: stop after this many seconds, as Ctrl-C does, and return the replicas as they are.
        threads: the most to use. The replicas are one program, which takes all cores or else one.
        progress: show a bar on a terminal.

    Returns:
        A `Relaxation`: each replica's outputs and energy, and whether it has settled.

    Examples:
        >>> relax(Network([[0, 1], [1, 0]], bias=0.5), replicas=1, seed=0).states
        array([[1, 1]], dtype=int8)

    References:
        Hopfield, "Neurons with graded response have collective computational properties like those of
        two-state neurons", Proc. Natl. Acad. Sci. 81 (1984).
    """
    with lifecycle(seed, time_limit, threads, progress) as call, jax.enable_x64(True):
        steps = checks.whole(steps, "steps", 0)
        every = None if trace is None else checks.whole(int(trace) if trace is True else trace, "trace", 1)
        shape = _shape(energy, shape)
        full = (_replicas(replicas, parameters, initial, shape), *shape)
        copies = 8 if every is None else 10 + steps // every
        checks.fits_in_memory(16 * np.prod(full, dtype=float) * copies, "this run", "use fewer replicas")

        formula, rows = _batched(energy, parameters, shape)
        network = Circuit(
            formula=formula,
            parameters=rows,
            u0=_spread(u0, "u0", full),
            capacitance=_spread(capacitance, "capacitance", full),
            resistance=_spread(resistance, "resistance", full),
            current=_spread(current, "current", full, positive=False),
            step=jax.device_put(np.ones(())) if step is None else _spread(step, "step", full),
            optimizer=optimizers.transformation(optimizer),
        )
        given = None if initial is None else _spread(initial, "initial", full, positive=False)
        keys = replica_keys(call.seed, 0, full[0])
        named = optimizer.lower() if isinstance(optimizer, str) else None
        flow, state = _start(network, keys, given, shape, step is None, named, isinstance(energy, Network))

        stepper = Stepper(flow, state, one_thread=devices.visible().within(call.control.threads).one_thread)
        samples = _run(network, stepper, steps, every, call.control)
        settled, diverged = condition(stepper.state, stepper.one_step_later())
        result = Relaxation(
            outputs=_replicas_first(stepper.state.v),
            potentials=_replicas_first(stepper.state.u),
            energies=_replicas_first(_sample(network, stepper.state)[1]),
            settled=np.array(settled),
            diverged=np.array(diverged),
            trace=samples,
            seed=call.seed,
            steps=stepper.steps,
            seconds=call.control.elapsed(),
            stopped=call.control.reason if stepper.steps < steps else None,
        )
    if result.stopped:
        call.warn_if_interrupted(f"{result.steps:,} of {steps:,} steps were made")
    return result


@jax.jit(static_argnums=(3, 4, 5, 6))
def _start(
    network: Circuit,
    keys: jax.Array,
    initial: jax.Array | None,
    shape: tuple[int, ...],
    automatic_step: bool,
    optimizer_name: str | None,
    quadratic: bool,
) -> tuple[Circuit | Descent, CircuitState]:
    """The dynamics and the first state. As one program this compiles far sooner than piece by piece."""
    noise = circuit.noise(keys, shape).astype(float)
    u = 0.1 * network.u0 * noise if initial is None else initial
    state = network.start(jnp.broadcast_to(u, noise.shape), keys)
    if not (automatic_step and (optimizer_name or network.searches(state.u))):
        return network, state
    if optimizer_name:
        network = replace(network, step=_automatic_step(network, state.v, noise, optimizer_name))
    descent = Descent(network, largest_scale=1.0, quadratic=quadratic)
    return descent, descent.start(state)


def _run(
    network: Circuit, stepper: Stepper, steps: int, every: int | None, control: Control
) -> RelaxationTrace | None:
    """Make the steps, or as many as there is time for, with a sample after `every` so many."""
    share_a_step = 1 / max(steps, 1)
    if every is None:
        stepper.advance(steps, control, share_a_step)
        return None
    samples = {0: _sample(network, stepper.state)}
    while stepper.steps < steps and not control.stopped():
        stepper.advance(min(stepper.steps + every, steps), control, share_a_step)
        samples[stepper.steps] = _sample(network, stepper.state)
    courses = (_replicas_first(np.stack(course)) for course in zip(*samples.values(), strict=True))
    return RelaxationTrace(np.array(list(samples)), *courses)


@jax.jit
def _sample(network: Circuit, state: CircuitState) -> tuple[jax.Array, jax.Array, jax.Array]:
    """What a trace keeps of a state."""
    return state.v, network.energy(state.v), network.lyapunov(state.v)


def _shape(energy: Energy, shape: int | tuple[int, ...] | None) -> tuple[int, ...]:
    """The checked shape of one replica's V."""
    if isinstance(energy, Network):
        shape = energy.size
    elif not callable(energy):
        raise TypeError(f"energy must be a function of V or a Network, not {type(energy).__name__}")
    elif shape is None:
        raise TypeError("give the shape of V beside an energy function")
    return tuple(checks.whole(size, "each size in shape", 1) for size in np.atleast_1d(shape).tolist())


def _replicas(
    replicas: int | None, parameters: Pytree, initial: ArrayLike | None, shape: tuple[int, ...]
) -> int:
    """As given, or one for each row of the parameters or the initial potentials, or the default."""
    rows = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(parameters)}
    if initial is not None and np.ndim(initial) > len(shape):
        rows.add(np.shape(initial)[:1])
    if replicas is not None:
        rows.add((checks.whole(replicas, "replicas", 1),))
    if len(rows) > 1 or rows & {(), (0,)}:
        raise ValueError("initial and each array in parameters must have one row for each replica")
    return rows.pop()[0] if rows else DEFAULT_REPLICAS


def _spread(value: ArrayLike, name: str, full: tuple[int, ...], positive: bool = True) -> jax.Array:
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
    return jax.device_put(np.moveaxis(np.array(array, ndmin=len(full)), 0, -1))


def _replicas_first(array: ArrayLike) -> np.ndarray:
    """A NumPy copy with the last axis moved to the front."""
    return np.moveaxis(np.array(array), -1, 0)


def _batched(
    energy: Energy, parameters: Pytree, shape: tuple[int, ...]
) -> tuple[Partial, tuple[Pytree, ...]]:
    """A circuit's formula and parameters, which have the replicas last."""
    if isinstance(energy, Network):
        if parameters is not None:
            raise ValueError("parameters are for an energy function: a Network takes none")
        _, pairs, divisor, _ = energy.terms.over_spins()
        dense = pairs.nnz * 32 > energy.size**2
        couplings = pairs.toarray() / divisor if dense else (*pairs.tocoo().coords, pairs.data / divisor)
        terms = couplings, energy.bias, energy.factors.astype(float), energy.strengths, energy.offset
        return Partial(_network_energy, *jax.device_put(terms)), ()
    rows = (
        ()
        if parameters is None
        else (jax.tree.map(lambda leaf: jnp.moveaxis(jnp.asarray(leaf), 0, -1), parameters),)
    )
    value = jax.eval_shape(energy, jnp.zeros(shape), *jax.tree.map(lambda leaf: leaf[..., 0], rows))
    if getattr(value, "shape", None) != ():
        raise ValueError(f"energy must return one number, not {value}")
    return Partial(lambda *given: jax.vmap(energy, -1)(given[-1], *given[:-1])), rows


def _network_energy(
    couplings: jax.Array | tuple[jax.Array, ...],
    bias: jax.Array,
    factors: jax.Array,
    strengths: jax.Array,
    offset: jax.Array,
    v: jax.Array,
) -> jax.Array:
    """-1/2 s'Ws - b's + c. Between the corners it matters that W has no diagonal."""
    s = 2 * v - 1
    if isinstance(couplings, tuple):
        rows, columns, weights = couplings
        coupled = weights @ (s[rows] * s[columns])
    else:
        coupled = (s * (couplings @ s)).sum(axis=0)
    return coupled - strengths @ ((factors.T @ s) ** 2 - factors.T**2 @ s**2) / 2 - bias @ s + offset


def _automatic_step(network: Circuit, v: jax.Array, direction: jax.Array, optimizer: str) -> jax.Array:
    """The longest step that is safe while the energy's curvature stays as it is at V."""
    if optimizer == "adam":  # moves u by about one step, whatever the slope
        return 0.1 * network.u0
    least_u0 = network.u0.min(axis=tuple(range(v.ndim - 1)))
    rate = 1 / network.resistance + _curvature(network, v, direction) / (2 * least_u0)
    return network.capacitance / rate


def _curvature(network: Circuit, v: jax.Array, direction: jax.Array) -> jax.Array:
    """The norm of each replica's Hessian, by power iteration."""

    def iterate(direction: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        image = jax.jvp(network.gradient, (v,), (direction,))[1]
        size = jnp.abs(image).reshape(-1, v.shape[-1]).max(axis=0)
        return image / jnp.where(size > 0, size, 1), size

    return jax.lax.scan(iterate, direction, length=_POWER_STEPS)[1][-2:].max(axis=0)
