"""One process with several devices, with little memory, or with a GPU that it cannot use."""

import json
import os
import re
import subprocess
import sys
import warnings

import jax
import jobs
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxspin as js
from jaxspin import engines, functional
from jaxspin._base import bitpack, bitsums
from jaxspin.annealing import execution
from jaxspin.annealing.plan import make_plan
from jaxspin.annealing.settings import Settings
from jaxspin.engines import jax as jax_engine
from jaxspin.graded import stepping
from jaxspin.runtime import accelerator, devices
from jaxspin.runtime.lifecycle import lifecycle

RING = js.MaxCut(nx.cycle_graph(100))


def digests_on(count, kind):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(count)}
    printed = subprocess.check_output([sys.executable, jobs.__file__, kind], env=environment)
    found, digests = json.loads(printed)
    assert found == count
    return digests


@pytest.mark.parametrize(
    ("count", "kind"), [pytest.param(8, "plain", marks=pytest.mark.devices), (3, "accelerated")]
)
def test_the_number_of_devices_changes_no_result(use_devices, count, kind):
    use_devices(accelerated=kind == "accelerated", mesh=devices.visible().at_most(1).mesh)
    assert digests_on(count, kind) == jobs.digests()


@pytest.mark.gpu
def test_all_visible_devices_agree_with_one(use_devices):
    if len(devices.visible()) == 1:
        pytest.skip("there is one device")
    on_all = jobs.digests()
    use_devices(mesh=devices.visible().at_most(1).mesh)
    assert jobs.digests() == on_all


@pytest.mark.devices
def test_every_device_takes_an_equal_share():
    script = """if True:
        import jaxspin as js
        from jaxspin import engines
        from jaxspin._base import random
        dynamics = engines.Dynamics.sequential(js.Network(bias=[90, 1]).fixed, "glauber")
        loop = engines.loop_for("jax", dynamics, 500)
        shards = loop.begin(None, random.replica_keys(0, 0, 500)).state.addressable_shards
        print([(shard.device.id, shard.data.shape[-1]) for shard in shards])
    """
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == str([(device, 128) for device in range(4)])


def lowered_for_cuda(jitted, *arguments):
    text = jitted.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text  # which would leave the device
    return text


@pytest.mark.parametrize("name", sorted(jobs.JOBS.keys() - {"numba"}))
def test_every_program_lowers_for_cuda_and_keeps_to_its_device(use_devices, monkeypatch, name):
    use_devices(accelerated=True)
    run, texts = devices._run, {}

    def lower_and_run(function, *arguments):
        if function not in texts:
            texts[function] = lowered_for_cuda(run, function, *arguments)
        return run(function, *arguments)

    monkeypatch.setattr(devices, "_run", lower_and_run)
    jobs.JOBS[name]()
    assert any("stablehlo.while" in text for text in texts.values())
    assert not any(word in text for text in texts.values() for word in ("all_reduce", "all_gather"))


def test_the_programs_of_one_device_lower_for_cuda(monkeypatch):
    network, sampler, legs = js.Network([[0, 1], [1, 0]]), functional.sampler(RING, order="random"), []
    monkeypatch.setattr(
        stepping,
        "leg",
        lambda *given, leg=stepping.leg: legs.append(lowered_for_cuda(leg, *given)) or leg(*given),
    )
    js.relax(network, replicas=2, steps=1)
    step = jax.jit(jax.vmap(lambda key: sampler.energy(sampler.step(sampler.init(key), 1.0))))
    assert "stablehlo.while" in legs[0]
    assert "stablehlo.scatter" in lowered_for_cuda(step, functional.keys(1, 4))


def test_the_jobs_reach_every_loop_of_an_accelerator(use_devices, monkeypatch):
    use_devices(accelerated=True)
    taken = set()

    def note_the_loops(*arguments):
        taken.update(type(stage.loop) for stage in make_plan(*arguments).stages)
        raise InterruptedError

    monkeypatch.setattr(execution, "make_plan", note_the_loops)
    for name in "lattice", "hubs", "real", "dense", "partition", "watched":
        with pytest.raises(InterruptedError):
            jobs.JOBS[name]()
    assert taken == set(jax_engine.LOOPS)


@pytest.mark.parametrize("name", ["lattice", "hubs", "real", "dense", "partition", "watched"])
@pytest.mark.gpu
def test_the_kind_of_device_changes_no_anneal(use_devices, name):
    answers = []
    for accelerated in False, True:
        use_devices(accelerated=accelerated)
        answers.append(jobs.JOBS[name]())
    for plain, accelerated in zip(*answers, strict=True):
        np.testing.assert_array_equal(plain, accelerated)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 500]), st.booleans())
@pytest.mark.gpu
def test_sums_on_a_device_are_exact(seed, terms, both):
    rng, found = np.random.default_rng(seed), devices.visible()
    spins = rng.choice([-1, 1], (128 * len(found), 9))
    pairs, weights = rng.integers(0, 9, (terms, 2), np.uint32), rng.integers(-(2**52), 2**52, (terms, 2))
    a, b = spins[:, pairs[:, 0]], spins[:, pairs[:, 1]]
    with jax.enable_x64(True), pytest.MonkeyPatch.context() as patch:
        patch.setattr(jax_engine.bits, "_SUMMANDS", 128 * 77)
        sums = bitsums.sum_where(found.deal(bitpack.pack(spins, 2)), bitsums.Terms(pairs, weights, both))
    np.testing.assert_array_equal(sums.T, ((a > 0) & (b > 0) if both else a != b) @ weights)


@pytest.mark.parametrize("name", ["lattice", "hubs", "real", "dense", "partition"])
def test_work_beyond_a_device_is_cut_into_batches_that_fit(use_devices, monkeypatch, name):
    use_devices(accelerated=True)
    expected, run, calls = jobs.JOBS[name](), devices._run, []
    footprints, install = [], jax_engine.JaxLoop.install

    def install_on_a_small_device(loop, tables, footprint):
        loop.devices = jobs.replace(loop.devices, memory=(200 * footprint + 20_000) / 0.6)
        footprints.append(footprint)
        install(loop, tables, footprint)

    monkeypatch.setattr(jax_engine.JaxLoop, "install", install_on_a_small_device)
    monkeypatch.setattr(devices, "_run", lambda *given: calls.append(given) or run(*given))
    for part, whole in zip(jobs.JOBS[name](), expected, strict=True):
        np.testing.assert_array_equal(part, whole)
    assert {own[0].shape[-1] for function, _, _, own, _ in calls if function.__name__ == "advance"} <= {
        64,
        128,
        192,
        256,
    }


def test_what_cannot_fit_a_device_is_refused(use_devices):
    use_devices(accelerated=True, memory=10_000)
    memory = js.Memory(np.ones((30, 50)), "polynomial")
    for call in (
        lambda: js.anneal(RING, backend="jax"),
        js.hopfield_tank,
        lambda: memory.recall(memory.patterns),
    ):
        with pytest.raises(ValueError, match="even the smallest batch needs"):
            call()


@pytest.mark.gpu
def test_an_accelerator_reports_progress_and_stops_on_time(use_devices):
    use_devices(accelerated=True)
    settings = {"schedule": js.Schedule.linear(1, 0), "backend": "jax"}
    js.anneal(RING, 64, 2, **settings)
    with lifecycle(threads=2, time_limit=1.5) as call:
        result = execution.execute(RING, Settings.checked(RING, replicas=64, sweeps=10**8, **settings), call)
    assert (result.replicas, result.stopped) == (0, "time limit")
    assert 0 < call.control.progress < 1
    assert result.best == RING.value(result.solution) > 70  # a random state cuts 50, give or take 5


@pytest.mark.parametrize(
    ("usable", "memory", "replicas", "updates", "expected"),
    [
        (True, 1e10, 10**5, 10**8, "jax"),
        (False, 1e10, 10**5, 10**8, "numba"),
        (True, 1e10, 10**5, 10**4, "numba"),  # too short to repay compiling
        (True, 1e10, 10, 10**12, "numba"),  # too narrow to repay a launch
        (True, 1e3, 10**5, 10**8, "numba"),
    ],
)
def test_auto_takes_an_accelerator_for_long_wide_jobs(
    use_devices, monkeypatch, usable, memory, replicas, updates, expected
):
    use_devices(accelerated=True, memory=memory)
    monkeypatch.setattr(accelerator, "is_usable", lambda: usable)
    dynamics = engines.Dynamics.sequential(
        js.MaxCut(nx.complete_bipartite_graph(500, 3)).network.fixed, "glauber"
    )
    assert engines.faster_backend(dynamics, replicas, updates) == expected


@pytest.mark.parametrize(
    ("card", "chosen", "lines"),
    [
        (True, {}, 1),
        (False, {}, 0),
        (True, {"JAX_PLATFORMS": "cpu"}, 0),
        (True, {"CUDA_VISIBLE_DEVICES": ""}, 0),
    ],
)
def test_an_idle_gpu_gets_one_line(monkeypatch, tmp_path, card, chosen, lines):
    monkeypatch.setattr(accelerator, "NVIDIA_FILES", [tmp_path if card else tmp_path / "none"])
    monkeypatch.setattr(accelerator, "_has_plugin", lambda: False)
    for name in "JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES":
        monkeypatch.delenv(name, raising=False)
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("default")
        js.anneal(RING, 8, 1)  # too small for a GPU to matter
        assert not said
        for _ in range(2):
            assert (
                js.anneal(RING, 1024, 10**9, time_limit=0.2, schedule=js.Schedule.constant(1)).backend
                == "numba"
            )
    assert ["pip install '.[cuda]'" in str(warning.message) for warning in said] == [True] * lines


@pytest.mark.versions
def test_commands_keep_their_compiled_programs(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not re.match("JAX_.*CACHE", name)}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path), "JAX_LOG_COMPILES": "1"}
    command = [sys.executable, "-m", "jaxspin", "partition", "-", "--backend", "jax", "--sweeps", "2"]
    first, second = (
        subprocess.run(
            command, input="4 5 6 7 8", env=environment, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert "cache hit" not in first.stderr
    assert second.stderr.count("cache hit") == first.stderr.count("Finished XLA compilation") > 0
