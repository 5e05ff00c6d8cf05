"""One replica as a pure `init` and `step`, to use inside your own `jit`, `vmap` and `lax.scan`.

Examples:
    >>> import jax, jaxspin as js
    >>> from jaxspin import functional
    >>> sampler = functional.sampler(js.Partition([4, 5, 6, 7, 8]), rule="glauber", order="random")
    >>> def run(key):
    ...     temperatures = jax.numpy.geomspace(200, 1, 500)
    ...     state, _ = jax.lax.scan(lambda s, T: (sampler.step(s, T), None), sampler.init(key), temperatures)
    ...     return sampler.energy(state)
    >>> float(jax.jit(jax.vmap(run))(functional.keys(seed=1, replicas=100)).min())
    0.0
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ._base import checks, random, rules
from ._base.seeds import Seed, chosen_seed
from .engines import Dynamics
from .engines.jax import replica
from .model.network import Network
from .model.ordering import ORDERS, visiting_order
from .problems import Problem, as_problem


class State(NamedTuple):
    """The state of one replica, which `Sampler.init` makes and `Sampler.step` advances. It is a pytree.

    Attributes:
        spins: The spins, as int8 ±1.
        overlaps: The product of the spins with each of the network's low-rank factors.
        key: The two 32-bit words from which all the replica's random numbers come.
        sweep: How many sweeps are complete.
        position: How many updates of the present sweep are complete.
    """

    spins: jax.Array
    overlaps: jax.Array
    key: jax.Array
    sweep: jax.Array
    position: jax.Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sampler:
    """The pure functions `init`, `step` and `energy` for one network, rule and order. `sampler` builds one.

    It is a pytree, so it may be an argument of a jitted function.

    Attributes:
        model: The network in integers, with the rule and the order, as JAX arrays.
        unit: The energy of one integer unit.
        constant: The part of the energy that no spin changes.
        cold: Whether every step is at T = 0, which makes either of the other rules Hopfield's.
    """

    model: replica.NetworkArrays
    unit: jax.Array
    constant: jax.Array
    cold: bool = field(metadata={"static": True})  # not a subclass, which `jax.jit` may take for its base

    def init(self, key: jax.Array, spins: ArrayLike | Sequence[int] | None = None) -> State:
        """Start one replica. Use `jax.vmap` for many.

        Args:
            key: One key from `keys` or from `jax.random`.
            spins: The ±1 state to start in. By default a random one.

        Returns:
            The state before the first update.
        """
        key = _two_words(key)
        size = len(self.model.bias)
        values = random.random_spins(key[:, None], size)[0] if spins is None else jnp.asarray(spins, jnp.int8)
        if values.shape != (size,):
            raise ValueError(f"spins must have shape ({size},), not {values.shape}")
        return State(*replica.Spins.of(self.model, values), key, jnp.uint32(0), jnp.uint32(0))

    def step(self, state: State, temperature: ArrayLike | None = None) -> State:
        """Make one single-spin update. A sweep is as many steps as there are spins.

        Args:
            state: One replica.
            temperature: In the units of the energy. The "hopfield" rule ignores it, and needs none.

        Returns:
            The state after the update.
        """
        if self.cold:
            temperature = 0.0
        if temperature is None:
            raise TypeError("step needs a temperature, unless the rule is 'hopfield'")
        site, noise = replica.draw(self.model, state.key, state.sweep, state.position)
        limit = noise * jnp.asarray(temperature / self.unit / 2, jnp.float32)
        spins, _, _ = replica.update(self.model, replica.Spins(state.spins, state.overlaps), site, limit)
        last = state.position + 1 == len(self.model.sites)
        return State(*spins, state.key, state.sweep + last, jnp.where(last, 0, state.position + 1))

    def energy(self, state: State) -> jax.Array:
        """Compute the network's energy E in floating point. The problem's own `value` is exact.

        Args:
            state: One replica.

        Returns:
            E, as a scalar.
        """
        model = self.model
        real = self.model.strengths.dtype
        fields = jax.vmap(lambda site: replica.coupled_field(model, state.spins, site))(model.sites)
        coupled = (state.spins[model.sites] * (fields.astype(real) + model.bias[model.sites])).sum() / -2
        return (
            coupled + replica.low_rank_energy(model, replica.Spins(state.spins, state.overlaps))
        ) * self.unit + self.constant


def sampler(problem: Problem | Network, rule: str = "glauber", order: str = "sequential") -> Sampler:
    """Build the pure functions that update one replica of a problem.

    Outside `jax.enable_x64`, the network's fields are rounded to 32 bits.

    Args:
        problem: A problem or a network.
        rule: "glauber", "metropolis" or "hopfield".
        order: The order in which spins are visited: "sequential", "random" or "colored".

    Returns:
        The sampler, with `init`, `step` and `energy`.

    Examples:
        >>> pair = sampler(Network([[0, 1], [1, 0]]), rule="hopfield")
        >>> state = pair.init(jax.random.key(0), spins=[1, -1])
        >>> jax.jit(pair.step)(state, 0.0).spins.tolist()
        [-1, -1]
    """
    network = as_problem(problem).network
    rule = rules.named(rule)
    order = checks.choice(order, "order", ORDERS)
    checks.whole(network.size, "the number of spins", 1)
    fixed = network.fixed
    if not jax.config.jax_enable_x64:  # type: ignore[attr-defined]
        fixed = fixed.narrow
        if (
            any(checks.absolute_sum(factor) >= 2**31 for factor in fixed.factors)
            or not 1e-30 < fixed.energy(1) < 1e30
        ):
            raise ValueError("this problem needs 64-bit numbers: work inside `with jax.enable_x64(True):`")
    sites = visiting_order(fixed.couplings, order, np.ones(network.size, bool))
    model = jax.device_put(
        replica.NetworkArrays.of(Dynamics(fixed, sites, rules.SOFTNESS[rule], order == "random"))
    )
    constant = network.terms.over_spins()[3] + network.constant
    return Sampler(model, jnp.asarray(fixed.energy(1)), jnp.asarray(constant), cold=rule == "hopfield")


def keys(seed: Seed, replicas: int) -> jax.Array:
    """Make a key for each replica: the same that `anneal` uses for this seed.

    Args:
        seed: A whole number, a NumPy generator or a JAX key; None draws one.
        replicas: How many keys to make.

    Returns:
        A uint32 array with a row for each replica, to map `Sampler.init` over.

    Examples:
        >>> keys(seed=1, replicas=3).shape
        (3, 2)
    """
    return jnp.asarray(random.replica_keys(chosen_seed(seed), 0, checks.whole(replicas, "replicas", 1)).T)


def _two_words(key: jax.Array) -> jax.Array:
    """A replica's key as the two 32-bit words that its random numbers come from."""
    key = jnp.asarray(key)
    if jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key) and not key.shape:
        return jax.random.bits(key, (2,), jnp.uint32)
    if key.shape != (2,) or key.dtype != jnp.uint32:
        raise ValueError("init takes one key, from `keys` or `jax.random.key`: use `jax.vmap` for many")
    return key
