"""Optax optimisers as integrators: their names, what they ask for, and their random keys."""

from functools import lru_cache, partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import optax

from .._base import checks

NAMED = {"euler": optax.sgd(1.0), "momentum": optax.sgd(1.0, momentum=0.9), "adam": optax.adam(1.0)}
_ALIASES = {"sgd": "euler"}
_ON_OFFER = ("value", "grad", "value_fn")  # the further arguments of an `update`

Optimizer: TypeAlias = str | optax.GradientTransformation


def checked(optimizer: Optimizer) -> Optimizer:
    """The usual name of an optimiser, or an optax transformation as it is."""
    if isinstance(optimizer, optax.GradientTransformation):
        return optimizer
    name = checks.choice(optimizer, "optimizer", [*NAMED, *_ALIASES])
    return _ALIASES.get(name, name)


def transformation(optimizer: Optimizer) -> optax.GradientTransformation:
    """The optax transformation that a name stands for."""
    optimizer = checked(optimizer)
    return NAMED[optimizer] if isinstance(optimizer, str) else optimizer


def extra_arguments(optimizer: optax.GradientTransformation, u: jax.Array) -> tuple[str, ...]:
    """Which of `value`, `grad` and `value_fn` the optimiser needs to move the replicas of `u`."""
    return _extra_arguments(optimizer, jax.ShapeDtypeStruct(u.shape[:-1], u.dtype))


@lru_cache
def _extra_arguments(optimizer: optax.GradientTransformation, like: jax.ShapeDtypeStruct) -> tuple[str, ...]:
    """Optax does not declare them, so an update is traced with more and more of them."""

    def update(names: tuple[str, ...]) -> optax.OptState:
        u = jnp.zeros(like.shape, like.dtype)
        offer = {"value": u.sum(), "grad": u, "value_fn": lambda u: u.sum()}
        return optimizer.update(u, optimizer.init(u), u, **{name: offer[name] for name in names})

    complaints = []
    for count in range(len(_ON_OFFER) + 1):
        try:
            jax.eval_shape(partial(update, _ON_OFFER[:count]))
            return _ON_OFFER[:count]
        except (TypeError, ValueError, AttributeError) as error:
            complaints.append(str(error))
    raise ValueError(
        "this optimizer cannot move a network, which gives it one array of potentials with its gradient, "
        f"and on request {', '.join(_ON_OFFER)}. Optax says: {complaints[0]}"
    )


def with_own_keys(memory: optax.OptState, key: jax.Array) -> optax.OptState:
    """One replica's optimiser state, with the two halves of its `key` folded into every random key."""

    def folded(leaf: jax.Array) -> jax.Array:
        return jax.random.fold_in(jax.random.fold_in(leaf, key[0]), key[1]) if _is_key(leaf) else leaf

    return jax.tree.map(folded, memory)


def restarted(
    optimizer: optax.GradientTransformation, memory: optax.OptState, u: jax.Array, wanted: jax.Array
) -> optax.OptState:
    """One replica's optimiser state, made new if that is `wanted`. Random keys and Adam's scales stay."""

    def is_adam(part: optax.OptState) -> bool:
        return isinstance(part, optax.ScaleByAdamState)

    def chosen(new: optax.OptState, old: optax.OptState) -> optax.OptState:
        if is_adam(old):
            return old._replace(mu=chosen(new.mu, old.mu))
        return old if _is_key(old) else jnp.where(wanted, new, old)

    return jax.tree.map(chosen, optimizer.init(u), memory, is_leaf=is_adam)


def _is_key(leaf: jax.Array) -> bool:
    """Whether this comes from `jax.random.key`, or from the older `jax.random.PRNGKey`."""
    leaf = jnp.asarray(leaf)
    if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
        return True
    return leaf.dtype == jnp.uint32 and leaf.shape == jax.eval_shape(jax.random.PRNGKey, 0).shape
