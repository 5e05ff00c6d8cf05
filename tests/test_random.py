"""The shared arithmetic: keys, the hash and the noise."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxspin._base import random, rules
from jaxspin._base.jit import REGISTER_WORDS, kernel
from jaxspin._base.shishua import SHISHUA_STATE, shishua
from jaxspin._base.simd import load, registers, store

WORDS = st.integers(0, 2**32 - 1)


def test_no_two_replicas_or_seeds_share_a_key():
    keys = np.hstack([random.replica_keys(seed, 0, 500_000) for seed in range(4)])
    assert len(np.unique(keys[0].astype(np.uint64) << 32 | keys[1])) == 2_000_000


@pytest.mark.parametrize("varying", range(4))
def test_hash_is_uniform_and_free_of_serial_correlation_along_each_input(varying):
    inputs = [np.full(2**20, value, np.uint32) for value in (0x12345678, 0x9ABCDEF0, 3, 5)]
    inputs[varying] = (
        np.arange(2**20, dtype=np.uint32) if varying > 1 else random.replica_keys(1, 0, 2**20)[0]
    )
    bits = random.random_bits(*inputs)
    for shift in 0, 13, 26:
        digits = bits >> shift & 63
        for lag in 1, 2, 16, 1024:
            pairs = digits.reshape(-1, 2, lag)
            counts = np.bincount((pairs[:, 0] * 64 + pairs[:, 1]).ravel(), minlength=4096)
            assert stats.chisquare(counts).pvalue > truth.SIGNIFICANCE / 12


@pytest.mark.parametrize(
    ("rounds", "word", "expected"),
    [
        (7, 0, "5f6fb709 0d893f64 4f121f81 4f730a48"),
        (10, 0, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        (10, 2**32 - 1, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ],
)
def test_philox_gives_the_known_answers_of_random123(rounds, word, expected):
    word = np.array([word], np.uint32)
    assert " ".join(f"{x[0]:08x}" for x in random.philox([word] * 2, [word] * 4, rounds)) == expected


@kernel
def shishua_steps(state, words):
    vectors = registers(load(state, 0, REGISTER_WORDS), SHISHUA_STATE)
    for k in range(SHISHUA_STATE):
        vectors[k] = load(state, k * REGISTER_WORDS, REGISTER_WORDS)
    for step in range(len(words)):
        for k, bits in enumerate(shishua(vectors)):
            store(words[step], k * REGISTER_WORDS, bits)
    for k in range(SHISHUA_STATE):
        store(state, k * REGISTER_WORDS, vectors[k])


def test_shishua_gives_its_authors_known_answers():
    """Its own seeding begins with the digits of the golden ratio, and feeds the output back 13 times."""
    golden = (math.isqrt(5 << 2048) - (1 << 1024)) // 2
    state = np.zeros((SHISHUA_STATE, REGISTER_WORDS), np.uint64)
    state[:4] = np.tile(np.frombuffer(golden.to_bytes(128), ">u8").reshape(4, 4), REGISTER_WORDS // 4)
    words = np.zeros((4, 4, REGISTER_WORDS), np.uint64)
    for _ in range(13):
        shishua_steps(state, words[:1])
        state[:4] = words[0, ::-1]
    shishua_steps(state, words[1:])
    for generator in np.split(words, REGISTER_WORDS // 4, axis=2):
        stream = generator.tobytes().hex()
        assert (stream[:16], stream[-16:]) == ("955d96f90fb4aa53", "b05403a750ec938f")


def test_uniform_is_never_zero_or_one():
    extremes = np.array([0, 1, 2**32 - 2, 2**32 - 1], np.uint32)
    assert ((random.uniform(extremes) > 0) & (random.uniform(extremes) < 1)).all()
    assert (rules.noise(extremes, rules.SOFTNESS["metropolis"]) > 0).all()
    assert np.isfinite(rules.noise(extremes, rules.SOFTNESS["glauber"])).all()


def test_minus_log_meets_its_stated_accuracy():
    x = np.concatenate([np.geomspace(1e-10, 1e10, 100_000), 1 + np.linspace(-0.3, 0.4, 100_000)]).astype(
        np.float32
    )
    np.testing.assert_allclose(rules.minus_log(x), -np.log(x.astype(float)), rtol=1e-6)


@given(WORDS, WORDS)
def test_below_is_the_high_half_of_the_product(bits, count):
    assert random.below(np.array([bits], np.uint32), np.uint32(count))[0] == bits * count >> 32


def test_random_states_are_balanced_and_the_same_in_jax():
    keys = random.replica_keys(2, 0, 2000)
    spins = random.random_spins(keys, 77)
    truth.assert_share((spins == 1).sum(), spins.size, 0.5)
    np.testing.assert_array_equal(random.random_spins(jnp.asarray(keys), 77), spins)
