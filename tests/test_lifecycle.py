"""What every long call shares: seeds, schedules as functions, and the time limit."""

import time

import jax
import numpy as np
import optax
import pytest

import jaxspin as js
from jaxspin import functional
from jaxspin.runtime.signals import raising_interrupts

NUMBERS = js.Partition(range(1, 31))


def states(**settings):
    return js.anneal(NUMBERS, 16, **{"sweeps": 5, "schedule": js.Schedule.constant(500)} | settings).states


@pytest.mark.parametrize("key", [jax.random.key, jax.random.PRNGKey])
def test_a_jax_key_is_the_seed_that_it_was_made_from(key):
    np.testing.assert_array_equal(states(seed=key(7)), states(seed=7))
    first, second = jax.random.split(key(7))
    assert (states(seed=first) != states(seed=second)).any()


def test_a_generator_gives_a_new_seed_each_time_and_the_result_records_it():
    generator = np.random.default_rng(1)
    first, second = (js.anneal(NUMBERS, 16, 5, seed=generator) for _ in range(2))
    assert first.seed != second.seed
    assert first.seed == js.anneal(NUMBERS, 16, 5, seed=np.random.default_rng(1)).seed
    np.testing.assert_array_equal(js.anneal(NUMBERS, **first.settings).states, first.states)


def test_many_keys_are_no_seed():
    with pytest.raises(ValueError, match="one key, not 3"):
        states(seed=jax.random.split(jax.random.key(0), 3))


def test_functional_replicas_begin_from_jax_keys():
    sampler = functional.sampler(NUMBERS)
    assert sampler.init(jax.random.key(0)).spins.shape == (30,)
    spins = jax.vmap(sampler.init)(jax.random.split(jax.random.key(0), 200)).spins
    assert len(np.unique(spins, axis=0)) == 200
    assert abs(np.mean(spins)) < 4.5 / np.sqrt(spins.size)
    with pytest.raises(ValueError, match="one key"):
        sampler.init(jax.random.split(jax.random.key(0), 2))


@pytest.mark.parametrize(
    "function",
    [
        optax.linear_schedule(512, 0, 4),
        lambda sweep: 512 - 128 * sweep,
        lambda sweep: jax.numpy.array([512, 384, 256, 128][sweep] if sweep < 4 else 0),
    ],
)
def test_a_function_of_the_sweep_is_a_schedule(function):
    listed = [512, 384, 256, 128, 0]
    np.testing.assert_array_equal(states(schedule=function, seed=1), states(schedule=listed, seed=1))


def test_a_function_must_give_temperatures():
    with pytest.raises(ValueError, match="temperature"):
        states(schedule=lambda sweep: 2 - sweep)
    with pytest.raises(ValueError, match="give sweeps"):
        states(schedule=lambda sweep: 1, sweeps=None, updates=9)


def test_an_interrupt_that_python_discards_comes_again():
    class Finalised:
        def __del__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), raising_interrupts():
        Finalised()
        for _ in range(1000):
            time.sleep(0.01)


def test_generators_take_every_kind_of_seed():
    wishart = js.generators.wishart
    assert wishart(8, seed=jax.random.key(3)).fingerprint == wishart(8, seed=3).fingerprint
