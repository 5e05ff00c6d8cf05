import jax
import jax.numpy as jnp
import numpy as np
import pytest
import truth

import jaxspin as js
from jaxspin import functional


@jax.jit
def run(sampler, keys, temperatures):
    def replica(key):
        state, _ = jax.lax.scan(
            lambda state, t: (sampler.step(state, t), None), sampler.init(key), temperatures
        )
        return state.spins, sampler.energy(state)

    return jax.vmap(replica)(keys)


@pytest.mark.parametrize("rule", ["metropolis", "glauber", "hopfield"])
@pytest.mark.parametrize("order", ["sequential", "random"])
@pytest.mark.parametrize("wide", [False, True])
def test_init_and_step_follow_the_exact_chain(rule, order, wide):
    weights, bias = truth.random_network(7, 1, "real")
    temperatures = np.linspace(4, 1, 20)
    with jax.enable_x64(wide):
        sampler = functional.sampler(js.Network(weights, bias), rule, order)
        states, energies = map(np.asarray, run(sampler, functional.keys(1, 40_000), temperatures))
    energy = truth.energies(weights, bias, truth.all_states(7))
    truth.assert_distributed_as(
        states, truth.propagate(energy, rule, temperatures, range(7), order == "random")
    )
    np.testing.assert_allclose(energies, truth.energies(weights, bias, states), atol=1e-5)


def test_it_retraces_the_replicas_of_anneal():
    problem = js.Partition(range(1, 21))
    result = js.anneal(problem, 100, rule="glauber", order="random", schedule=[300, 100, 30], seed=5)
    temperatures = jnp.repeat(jnp.array([300.0, 100, 30]), 20)
    states, energies = run(
        functional.sampler(problem, "glauber", "random"), functional.keys(5, 100), temperatures
    )
    assert (np.asarray(states) == result.states).all(axis=1).sum() >= 99
    np.testing.assert_array_equal(energies, problem.value(np.asarray(states)) ** 2)


def test_large_integers_are_refused_outside_64_bit_mode():
    with pytest.raises(ValueError, match="enable_x64"):
        functional.sampler(js.Partition([2**40, 2**40 + 1, 3]))


def test_a_run_leaves_the_global_settings_alone():
    js.anneal(js.Partition([2**40, 2**40 + 1, 3]), 4, 5, backend="jax")
    assert jnp.ones(1).dtype == jnp.float32


def test_a_compiled_function_cannot_take_one_rule_for_another():
    network = js.Network([[0, 1], [1, 0]])
    warm, cold = (functional.sampler(network, rule) for rule in ("glauber", "hopfield"))
    assert jax.tree.structure(warm) != jax.tree.structure(cold)
    state = cold.init(jax.random.key(0), [1, -1])
    assert cold.step(state).spins.tolist() == [-1, -1]
    with pytest.raises(TypeError, match="needs a temperature"):
        warm.step(state)
