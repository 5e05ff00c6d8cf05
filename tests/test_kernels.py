"""Compilation, its cache, and other processors."""

import errno
import importlib
import os
import re
import subprocess
import sys
from unittest import mock

import numba
import numpy as np
import pytest
import truth
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxspin as js
from jaxspin._base import bitpack, bitsums, jit, kernel_cache
from jaxspin._base.random import random_spins, replica_keys
from jaxspin._base.rules import SOFTNESS
from jaxspin.engines import Dynamics
from jaxspin.engines.numba import packed, sparse

RUN = """
import sys, numpy as np, jaxspin as js
for largest in map(int, sys.argv[1:]):
    upper = np.triu(np.random.default_rng(1).integers(-largest, largest + 1, (200, 200)), 1)
    upper *= np.random.default_rng(2).random(upper.shape) < 0.03
    schedule = [3 * largest, largest, 1]
    result = js.anneal(js.Network(upper + upper.T), 1100, schedule=schedule, seed=1)
    print(result.loop, result.values.tolist())
"""
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


@given(st.integers(0, 600), st.integers(0, 1100), st.sampled_from([1, 8]))
def test_packing_round_trip(replicas, size, words):
    spins = np.random.default_rng(size).choice(np.array([-1, 1], np.int8), (replicas, size))
    np.testing.assert_array_equal(bitpack.unpack(bitpack.pack(spins, words), np.empty_like(spins)), spins)


@given(st.integers(1, 40), st.sampled_from([1, 3, 40]), st.sampled_from(["metropolis", "glauber"]))
@settings(max_examples=15)
def test_packed_loop_keeps_the_first_state_of_lowest_energy(size, largest, rule):
    """In fixed order, the states within a sweep follow from those before and after it."""
    rng = np.random.default_rng([size, largest])
    upper = np.triu(rng.integers(-largest, largest + 1, (size, size)), 1)
    bias = rng.integers(1, largest + 1, size)
    network = js.Network(upper + upper.T, bias).fixed
    sites = rng.permutation(size)[: size - size // 5].astype(np.uint32)
    keys = replica_keys(1, 0, 530)
    loop = packed.Packed(Dynamics(network, sites, SOFTNESS[rule], keep_best=True))
    batch = loop.begin(None, keys)
    visited = [batch.spins()]
    for sweep, temperature in enumerate([3, 1, 0.3, 9, 1]):
        batch.advance(network.thresholds(np.array([temperature * largest])), sweep)
        after = batch.spins()
        visited += [
            np.where(np.isin(range(size), sites[: k + 1]), after, visited[-1]) for k in range(len(sites))
        ]
    states = np.array(visited, float)
    energies = -(states @ upper * states).sum(axis=2) - states @ bias
    np.testing.assert_array_equal(batch.best_spins(), states[energies.argmin(axis=0), range(530)])


@pytest.mark.parametrize(
    ("loop", "rank", "largest"),
    [
        ("numba-dense", 0, 1),
        *(
            (loop, *factors)
            for loop in ("numba-sparse", "numba-random_order")
            for factors in [(0, 1), (2, 2), (1, 2**31)]
        ),
    ],
)
def test_loops_keep_the_same_best_states_as_the_general_one(use_loop, loop, rank, largest):
    order = {"numba-dense": "colored", "numba-sparse": "sequential", "numba-random_order": "random"}[loop]
    factors = np.random.default_rng(1).integers(-largest, largest + 1, (70, rank))
    strengths = np.array([-0.375, 0.25])[:rank] / largest**2
    network = js.Network(*truth.random_network(70, 2), factors=factors, strengths=strengths)
    settings = {"rule": "glauber", "order": order, "schedule": [9, 3, 1, 20, 5], "keep_best": True, "seed": 3}
    use_loop("numba-general")
    expected = js.anneal(network, 130, **settings)
    use_loop(loop)
    visited = js.anneal(network, 130, **settings).visited
    assert (visited.states == expected.visited.states).all(axis=1).sum() >= 129
    assert (visited.values < expected.values).mean() > 0.5


@given(
    st.integers(0, 300),
    st.sampled_from([1, jit.REGISTER_WORDS]),
    st.booleans(),
    st.sampled_from([0, 9, 2**53]),
    st.integers(1, bitsums.COLUMNS),
)
def test_sums_over_packed_states(terms, words, both, spread, columns):
    """Weights of one size are counted, small ones added in 16 bits, and others looked up."""
    rng = np.random.default_rng(terms)
    spins = rng.choice([-1, 1, 1, 1], (1300, 9))
    pairs = rng.integers(0, 9, (terms, 2), np.uint32)
    weights = rng.choice([-1, 1, 1], (terms, columns)) * rng.integers(5, 6 + spread, (terms, columns))
    a, b = spins[:, pairs.T].swapaxes(0, 1) > 0
    sums = bitsums.sum_where(bitpack.pack(spins, words), bitsums.Terms(pairs, weights, both))
    np.testing.assert_array_equal(sums.T[:1300], (a & b if both else a ^ b) @ weights)


@given(st.integers(1, 700), st.sampled_from([1, jit.REGISTER_WORDS]), st.booleans())
def test_lanes_are_copied_from_any_others(replicas, words, shifted):
    rng = np.random.default_rng(replicas)
    spins = rng.choice(np.array([-1, 1], np.int8), (replicas, 5))
    sources = np.roll(np.arange(replicas), 77) if shifted else rng.integers(0, replicas, replicas)
    bits = bitpack.pack(spins, words)
    bitpack.copy_lanes(bits, sources)
    np.testing.assert_array_equal(bits, bitpack.pack(spins[sources], words))


@given(st.integers(0, 100), st.sampled_from([1, jit.REGISTER_WORDS]))
def test_random_states_are_the_same_packed_as_in_rows(size, words):
    keys = replica_keys(size, 0, 1024)
    expected = bitpack.pack(random_spins(keys, size), words)
    np.testing.assert_array_equal(bitpack.pack_random(keys, size, words), expected)


def test_a_new_instance_compiles_nothing():
    def signatures_after(size):
        for kind in "whole", "real":
            js.anneal(js.Network(*truth.random_network(size, size, kind, 0.1)), 1000, 50)
        return len(sparse._sweep.signatures), len(packed._sweep.signatures)

    assert signatures_after(100) == signatures_after(173)


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert jit.kernel(lambda x: x + 1)(1) == 2


@pytest.mark.parametrize(
    ("processor", "weights", "loops"),
    [
        ({"NUMBA_CPU_NAME": "generic"}, [1], ["packed"]),
        pytest.param(
            AVX2,
            [1, 999, 10**6, 10**12],  # the last three take fields of 16, 32 and 64 bits
            ["packed", "sparse", "sparse", "sparse"],
            marks=pytest.mark.skipif(not jit.HAS_AVX2, reason="this processor has no AVX2"),
        ),
    ],
)
def test_narrower_vectors_give_the_same_result(processor, weights, loops):
    command = [sys.executable, "-c", RUN, *map(str, weights)]
    here, there = (
        subprocess.check_output(command, env=os.environ | extra, text=True) for extra in ({}, processor)
    )
    assert [line.split()[0] for line in here.splitlines()] == loops
    assert here == there


KERNEL = "from jaxspin._base.jit import kernel\nfrom .helper import STEP\nadd = kernel(lambda x: x + STEP)\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Loads a kernel afresh, as a new process would. It adds a constant that comes from two files away."""
    (tmp_path / "kernels").mkdir()
    for name, text in {
        "__init__": "",
        "main": KERNEL,
        "helper": "from .constants import STEP\n",
        "constants": "STEP = 1\n",
    }.items():
        (tmp_path / "kernels" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def run():
        kernel_cache.source_stamp.cache_clear()
        kernel_cache._read.cache_clear()
        add = importlib.import_module("kernels.main").add
        total = add(1)
        for name in [name for name in sys.modules if name.split(".")[0] == "kernels"]:
            del sys.modules[name]
        return total, "compiled" if add.stats.cache_misses else "loaded"

    return run


def test_the_cache_notices_a_change_in_any_imported_file(package, tmp_path):
    assert [package(), package()] == [(2, "compiled"), (2, "loaded")]
    (tmp_path / "kernels/constants.py").write_text("STEP = 10\n")
    assert [package(), package()] == [(11, "compiled"), (11, "loaded")]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:999] + bytes(99) + b[1098:]]
)
def test_a_damaged_cache_costs_one_compilation(package, tmp_path, damage):
    package()
    (entry,) = tmp_path.glob("cache/*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [package(), package()] == [(2, "compiled"), (2, "loaded")]


def test_a_full_disk_costs_only_compilations(package, monkeypatch):
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    assert [package(), package()] == [(2, "compiled")] * 2


def test_a_command_recovers_from_damage_to_the_cache_of_jax(tmp_path):
    environment = {name: text for name, text in os.environ.items() if not re.match("JAX_.*CACHE", name)}
    command = [sys.executable, "-m", "jaxspin", "tsp", "--replicas=1", "--steps=400", "--seed=1"]

    def run():
        done = subprocess.run(command, env=environment | {"XDG_CACHE_HOME": tmp_path}, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return list(tmp_path.glob("jaxspin/*-cache"))

    for entry in run():
        entry.write_bytes(b"")
    entries = run()
    assert entries and all(entry.stat().st_size for entry in entries)
