"""Compilation, its cache, and other processors."""

import os
import subprocess
import sys

import numba
import numpy as np
import truth
from hypothesis import given
from hypothesis import strategies as st

import jaxspin as js
from jaxspin.engines.cpu import lanes, packed
from jaxspin.native import bits, kernels

RUN = """
import networkx as nx, jaxspin as js
result = js.anneal(js.MaxCut(nx.gnm_random_graph(200, 900, seed=1)), 1100, schedule=[3, 2, 1], seed=1)
print(result.loop, result.values.tolist())
"""


@given(st.integers(0, 600), st.integers(0, 1100), st.sampled_from([1, 8]))
def test_packing_round_trip(replicas, size, words):
    spins = np.random.default_rng(size).choice(np.array([-1, 1], np.int8), (replicas, size))
    np.testing.assert_array_equal(bits.unpack(bits.pack(spins, words), np.empty_like(spins)), spins)


def test_a_new_instance_compiles_nothing():
    def signatures_after(size):
        for kind in "whole", "real":
            js.anneal(js.Network(*truth.random_network(size, size, kind, 0.1)), 1000, 50)
        return len(lanes._sweep.signatures), len(packed._sweep.signatures)

    assert signatures_after(100) == signatures_after(173)


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernels.kernel(lambda x: x + 1)(1) == 2


def test_a_processor_without_wide_vectors_gives_the_same_packed_result(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    here, there = (
        subprocess.check_output([sys.executable, "-c", RUN], env=os.environ | extra) for extra in ({}, plain)
    )
    assert here.startswith(b"packed")
    assert here == there
