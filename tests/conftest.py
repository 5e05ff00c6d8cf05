import signal
from dataclasses import replace

import pytest
from hypothesis import settings

from jaxspin import engines
from jaxspin.engines import jax as jax_engine
from jaxspin.engines import numba
from jaxspin.runtime import devices

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

LOOPS = {f"numba-{loop.name}": loop for loop in numba.LOOPS} | {
    f"jax-{loop.name}": loop for loop in jax_engine.LOOPS
}

# These lean on how NumPy, pandas, Numba and JAX parse, store, draw and trace.
BY_VERSION = ("test_formats", "test_functional", "test_lifecycle", "test_random", "test_storage")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "[gpu-" in item.name or "-gpu-" in item.name:
            item.add_marker("gpu")
        if item.path.stem in BY_VERSION:
            item.add_marker("versions")


@pytest.fixture(params=["numba", "jax"])
def backend(request):
    return request.param


@pytest.fixture
def use_devices(monkeypatch):
    """Make runs believe other things of the devices, such as that they are accelerators."""
    real = devices.visible
    return lambda **facts: monkeypatch.setattr(devices, "visible", lambda: replace(real(), **facts))


@pytest.fixture
def use_loop(monkeypatch, use_devices):
    """Make runs take the named loop, whichever would be fastest. "gpu-" is JAX's, laid out for a GPU."""

    def use(name):
        if not name.startswith("numba"):
            use_devices(accelerated=name.startswith("gpu"))
        loop = LOOPS[name.replace("gpu", "jax")]
        monkeypatch.setattr(engines, "loop_for", lambda backend, dynamics, replicas: loop(dynamics))

    return use
