import networkx as nx
import numpy as np
import pytest
import truth
from scipy import special

import jaxspin as js
from jaxspin._base import stats


def assert_near(interval, expected):
    assert abs(interval.estimate - expected) <= truth.SIGMAS * (interval.high - interval.low) / 2 / 1.96


@pytest.mark.parametrize("kind", ["whole", "real"])
@pytest.mark.parametrize("temperature", [0.8, 30])
def test_samples_follow_the_boltzmann_distribution(backend, kind, temperature):
    weights, bias = truth.random_network(9, 2, kind)
    energy = truth.energies(weights, bias, truth.all_states(9))
    chances = special.softmax(-energy / temperature)
    samples = js.sample(
        js.Network(weights, bias), temperature, chains=4000, draws=100, sweeps=4, seed=1, backend=backend
    )
    truth.assert_distributed_as(samples.states[:, -1], chances)
    assert_near(samples.mean(), chances @ energy)
    assert_near(samples.mean(lambda states: states[:, 0]), chances @ truth.all_states(9)[:, 0])
    assert (len(samples.temperatures) > 1) == (temperature < 1)


def test_tempering_weighs_two_deep_wells_rightly():
    """A ferromagnet with a faint field: no single chain would ever cross between them."""
    network = js.Network(np.ones((16, 16)) - np.eye(16), bias=0.05)
    samples = js.sample(network, 2, seed=1)
    assert samples.mixed
    assert_near(samples.mean(lambda states: states.sum(axis=1) > 0), special.expit(2 * 16 * 0.05 / 2))


@pytest.mark.parametrize("temperature", [1.9, 3.0])
def test_square_ferromagnet_has_onsagers_energy(temperature):
    """Both temperatures have correlation lengths near 2, far below the side."""
    twice = 2 / temperature
    modulus = 2 * np.sinh(twice) / np.cosh(twice) ** 2
    exact = -(1 + 2 / np.pi * (2 * np.tanh(twice) ** 2 - 1) * special.ellipk(modulus**2)) / np.tanh(twice)
    samples = js.sample(js.Network(nx.grid_2d_graph(24, 24, periodic=True)), temperature, seed=1)
    assert_near(samples.mean(), exact * 24**2)
    assert (samples.swap_rates > 0.2).all()


def test_chains_that_have_not_mixed_give_a_warning():
    with pytest.warns(UserWarning, match="not mixed"):
        samples = js.sample(
            js.MaxCut(nx.random_regular_graph(6, 300, seed=1)), 0.3, draws=10, sweeps=1, seed=1
        )
    assert not samples.mixed


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_a_qubo_is_sampled_as_bits_at_any_scale_and_on_any_threads(scale):
    one, two = (js.sample(js.Qubo(np.diag([1.0, -1]) * scale), scale, seed=1, threads=k) for k in (1, 2))
    np.testing.assert_array_equal(one.states, two.states)
    assert_near(one.mean(lambda states: states[:, 0]), special.expit(-1))


@pytest.mark.parametrize(
    "settings", [{"temperature": 0}, {"temperature": -1}, {"chains": 1}, {"draws": 10**12}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"temperature|chains"):
        js.sample(js.Ising([1, 2]), **{"temperature": 1} | settings)


def test_r_hat_tells_agreeing_chains_from_others():
    chains = np.random.default_rng(1).normal(size=(50, 400))
    assert stats.split_r_hat(chains) < 1.01
    assert stats.split_r_hat(chains + np.arange(50)[:, None] % 2) > 1.1
    assert stats.split_r_hat(chains + np.linspace(0, 2, 400)) > 1.1


@pytest.mark.filterwarnings("ignore:the chains have not mixed")
def test_the_ladder_climbs_from_a_very_low_temperature():
    samples = js.sample(js.Partition(np.random.default_rng(0).integers(1, 10**6, 20)), 1e-3, draws=4, seed=1)
    assert len(samples.temperatures) <= 128
    assert samples.temperatures[-1] > 1e11
