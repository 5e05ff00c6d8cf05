import pytest
from hypothesis import settings

from jaxspin import engines
from jaxspin.engines import cpu
from jaxspin.engines import jax as jax_engine

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

LOOPS = {f"numba-{loop.name}": loop for loop in cpu.LOOPS} | {
    f"jax-{loop.name}": loop for loop in jax_engine.LOOPS
}


@pytest.fixture(params=["numba", "jax"])
def backend(request):
    return request.param


@pytest.fixture
def use_loop(monkeypatch):
    """Make runs take the named loop, whichever would be fastest."""

    def use(name):
        monkeypatch.setattr(engines, "loop_for", lambda backend, dynamics, replicas: LOOPS[name](dynamics))

    return use
