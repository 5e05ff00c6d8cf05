import json
import signal

import equilibrium
import networkx as nx
import numpy as np
import pytest
import truth
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal as filters
from scipy import sparse, special, stats

import jaxspin as js
from jaxspin.runtime.stopping import Control
from jaxspin.sampling.diagnosis import Summary
from jaxspin.sampling.ladder import ladder
from jaxspin.sampling.tempering import Tempering

pytestmark = pytest.mark.filterwarnings("error:the chains have not mixed")
SEED = 1  # any other passes too


def assert_near(interval, expected):
    """Within as many standard errors as chance allows, in every one of the components."""
    sigmas = stats.t.isf(truth.SIGNIFICANCE / 2 / np.size(expected), 63)
    assert (abs(interval.estimate - expected) <= sigmas * (interval.high - interval.low) / 2 / 1.96).all()


def glass():
    return js.MaxCut(nx.random_regular_graph(6, 300, seed=1))


@pytest.mark.parametrize(
    ("backend", "kind", "temperature"),
    [("numba", "whole", 0.8), ("numba", "real", 0.8), ("numba", "real", 30), ("jax", "whole", 0.8)],
)
def test_samples_follow_the_boltzmann_distribution(backend, kind, temperature):
    weights, bias = truth.random_network(8, 2, kind)
    energy = truth.energies(weights, bias, truth.all_states(8))
    chances = special.softmax(-energy / temperature)
    samples = js.sample(
        js.Network(weights, bias), temperature, chains=4096, draws=30, sweeps=10, seed=SEED, backend=backend
    )
    truth.assert_distributed_as(samples.states[:, -1], chances)
    assert_near(samples.mean(), chances @ energy)
    assert_near(samples.mean(lambda states: states[:, 0]), chances @ truth.all_states(8)[:, 0])
    assert (len(samples.temperatures) > 1) == (temperature < 1)


def test_tempering_weighs_two_deep_wells_rightly():
    """A ferromagnet with a faint field: no single chain would ever cross between them."""
    network = js.Network(np.ones((16, 16)) - np.eye(16), bias=0.05)
    samples = js.sample(network, 2, seed=SEED)
    assert samples.mixed
    assert_near(samples.mean(lambda states: states.sum(axis=1) > 0), special.expit(2 * 16 * 0.05 / 2))


@pytest.mark.parametrize("stiff", [[8], [8] * 20, [3, 1e9, 1e18]], ids=["one", "many", "huge"])
def test_stiff_bonds_in_a_soft_chain_are_melted(stiff):
    couplings = np.full(199, 0.2)
    couplings[: 5 * len(stiff) : 5] = stiff
    samples = js.sample(js.Network(sparse.diags([couplings] * 2, [1, -1]), 0.2), 1, draws=100, seed=SEED)
    assert samples.mixed
    means = samples.mean(lambda states: states)
    assert_near(means, equilibrium.chain_means(couplings.clip(max=50), np.full(200, 0.2), 1))
    assert (means.high - means.low < 0.15).all()


@pytest.mark.parametrize(("size", "coupling"), [(10, 1), (60, 0.04)])
def test_a_clique_beside_free_spins_flips(size, coupling):
    clique = sparse.block_diag([coupling * (1 - np.eye(size)), sparse.csr_array((500, 500))])
    bias = 0.3 / size
    sums = np.arange(-size, size + 1, 2)
    chances = special.softmax(
        stats.binom.logpmf(range(size + 1), size, 0.5) + coupling * sums**2 / 2 + bias * sums
    )
    samples = js.sample(js.Network(clique, [bias] * size + [0] * 500), 1, draws=100, seed=SEED)
    assert samples.mixed
    assert_near(samples.mean(lambda states: states[:, :size].sum(axis=1)), chances @ sums)


@pytest.mark.parametrize("penalty", [1e11, 1e18])
@pytest.mark.parametrize(("model", "size"), [(equilibrium.independent_set, 10), (equilibrium.one_hot, 9)])
def test_every_rung_is_right_under_huge_penalties(model, size, penalty):
    terms = model(penalty)
    network = js.Qubo(terms).network
    temperatures = ladder(network, 0.3, Control(1))
    assert network.at(temperatures[0]) is not network.at(temperatures[-1]), "one form serves every rung"
    tempering = Tempering(network, temperatures, 2048, SEED, "numba", Control(1))
    tempering.burn_in(300)
    excess = equilibrium.qubo_levels(terms, size)[1]
    for temperature, states in zip(temperatures, tempering.spins, strict=True):
        truth.assert_distributed_as(states, special.softmax(-excess / temperature))
    assert tempering.swap_rates.min() > 0.2


def test_a_low_rank_constraint_is_sampled():
    numbers = np.array([5, 5, 10, 10, 15, 20, 20, 25, 30, 40])
    bias = np.linspace(-1, 1, 10)
    states = truth.all_states(10)
    chances = special.softmax(states @ bias - (states @ numbers) ** 2)
    samples = js.sample(js.Network(bias=bias, factors=numbers, strengths=-2), 1, draws=60, seed=SEED)
    assert_near(samples.mean(lambda states: states), chances @ states)


def test_terms_that_no_form_can_hold_are_not_passed_over():
    """A frustrated triangle of huge bonds leaves six states, between which only the small biases decide."""
    rng = np.random.default_rng(0)
    weights = sparse.block_diag([(np.eye(3) - 1) * 1e18 * rng.uniform(1, 2) for _ in range(3)])
    with pytest.warns(UserWarning, match="too small to hold"):
        assert not js.sample(js.Network(weights, rng.random(9)), 1, draws=20, sweeps=10, seed=SEED).mixed


def test_intervals_cover_common_rare_and_unseen_events():
    """The spins are independent, so each is a trial of its own."""
    bias = np.repeat([0.3, 3, 3.6, 4.2, 6], 200)
    means = js.sample(js.Network(bias=bias), 1, chains=32, draws=50, sweeps=1, seed=SEED).mean(lambda s: s)
    covered = ((means.low <= np.tanh(bias)) & (np.tanh(bias) <= means.high)).reshape(5, 200).sum(axis=1)
    assert (covered >= stats.binom.ppf(truth.SIGNIFICANCE, 200, 0.94)).all()


def test_an_observable_keeps_its_shape_and_is_checked():
    samples = js.sample(js.Network(bias=np.full(200, 9)), 1, chains=4, draws=10, seed=SEED)
    assert isinstance(samples.mean(lambda states: states[:, 0]).estimate, float)
    assert samples.mean(lambda states: states[:, :2, None] * states[:, None, :3]).low.shape == (2, 3)
    assert samples.mean(lambda states: (states @ states.T).diagonal()).estimate == 200  # beyond int8
    with pytest.raises(ValueError, match="a value for each row"):
        samples.mean(lambda states: states.mean())
    with pytest.raises(ValueError, match="must be finite"):
        samples.mean(lambda states: states * np.nan)


def test_an_observable_that_has_not_mixed_gives_a_warning():
    """Each chain keeps the product of two spins, which no single spin shows."""
    samples = js.sample(js.Network(bias=np.zeros(40)), 1, seed=SEED)
    samples.states[..., 1] = samples.states[..., 0] * np.resize([1, -1], (64, 1))
    with pytest.warns(UserWarning, match="not mixed in this observable"):
        samples.mean(lambda states: states[:, 0] * states[:, 1])


@pytest.mark.parametrize("temperature", [1.9, 3.0])
def test_square_ferromagnet_has_onsagers_energy(temperature):
    """Both temperatures have correlation lengths near 2, far below the side."""
    twice = 2 / temperature
    modulus = 2 * np.sinh(twice) / np.cosh(twice) ** 2
    exact = -(1 + 2 / np.pi * (2 * np.tanh(twice) ** 2 - 1) * special.ellipk(modulus**2)) / np.tanh(twice)
    samples = js.sample(js.Network(nx.grid_2d_graph(24, 24, periodic=True)), temperature, draws=60, seed=SEED)
    assert_near(samples.mean(), exact * 24**2)
    assert (samples.swap_rates > 0.2).all()


def test_chains_that_have_not_mixed_give_a_warning():
    with pytest.warns(UserWarning, match="not mixed"):
        samples = js.sample(glass(), 0.3, draws=10, sweeps=1, seed=SEED)
    assert not samples.mixed
    assert "NO" in samples.report()


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_a_qubo_is_sampled_as_bits_at_any_scale_and_on_any_threads(scale):
    one, two = (js.sample(js.Qubo(np.diag([1.0, -1]) * scale), scale, seed=SEED, threads=k) for k in (1, 2))
    np.testing.assert_array_equal(one.states, two.states)
    assert_near(one.mean(lambda states: states[:, 0]), special.expit(-1))


@pytest.mark.parametrize(
    "settings", [{"temperature": 0}, {"temperature": -1}, {"chains": 1}, {"draws": 10**12}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"temperature|chains"):
        js.sample(js.Ising([1, 2]), **{"temperature": 1} | settings)


def test_threads_that_share_the_rungs_change_nothing():
    network = js.Network(nx.grid_2d_graph(40, 40))
    temperatures = np.linspace(2, 3, 24)
    runs = [Tempering(network, temperatures, 64, SEED, "numba", Control(threads)) for threads in (1, 3)]
    for tempering in runs:
        tempering.burn_in(20)
    np.testing.assert_array_equal(runs[0].bits, runs[1].bits)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(-200, 200), st.sampled_from([0, 1e6, 1e12]))
def test_the_diagnosis_tells_agreeing_chains_from_others_at_any_scale(seed, exponent, offset):
    chains = np.random.default_rng(seed).normal(size=(50, 400))

    def unmixed(values):
        return Summary.of((values + offset) * 10.0**exponent).unmixed()

    assert not unmixed(chains)
    assert unmixed(chains + 2 * (np.arange(50)[:, None] % 2))
    assert unmixed(chains + np.linspace(0, 0.5, 400))
    assert unmixed(filters.lfilter([1], [1, -0.995], chains))


def test_the_time_limit_keeps_the_finished_draws():
    network = js.Network(bias=np.zeros(4))
    js.sample(network, 1, draws=4, sweeps=1)  # compiles
    with pytest.warns(UserWarning, match="only 1 draw"):
        samples = js.sample(network, 1, sweeps=10**7, time_limit=0.05)
    assert (samples.stopped, samples.states.shape, samples.mixed) == ("time limit", (64, 1, 4), False)
    assert np.isnan(samples.mean().low)
    assert json.loads(json.dumps(samples.to_dict(), allow_nan=False))["stopped"] == "time limit"


def test_ctrl_c_keeps_the_finished_draws(monkeypatch):
    network = js.Network(nx.cycle_graph(8))
    whole = js.sample(network, 1, draws=100, sweeps=10, seed=SEED)
    run = Tempering.run

    def interrupted(tempering, sweeps):
        if tempering.sweeps == 1600:
            signal.raise_signal(signal.SIGINT)
        run(tempering, sweeps)

    monkeypatch.setattr(Tempering, "run", interrupted)
    with pytest.warns(UserWarning, match="interrupted: 60 of 100 draws"):
        part = js.sample(network, 1, draws=100, sweeps=10, seed=SEED)
    np.testing.assert_array_equal(part.states, whole.states[:, :60])
    assert part.stopped == "interrupt"


def test_samples_report_convert_plot_and_load(tmp_path):
    problem = js.Qubo({("energy", "energy"): -1, ("<b>", "energy"): 2})
    samples = js.sample(problem, 1, chains=8, draws=30, seed=np.random.default_rng(1))
    table = samples.to_pandas()
    assert list(table) == ["<b>", "energy", "energy_"]
    np.testing.assert_array_equal(table["energy_"], problem.value(table[["<b>", "energy"]]))
    assert samples.to_dict()["energy"]["estimate"] == pytest.approx(table["energy_"].mean())
    assert "Mean energy" in str(samples)
    assert "<table" in samples._repr_html_()
    assert len(samples.plot(tmp_path / "samples.png").axes) == 3

    samples.save(tmp_path / "samples.npz")
    loaded = js.load(tmp_path / "samples.npz")
    assert loaded.to_dict() == samples.to_dict()
    assert loaded.to_pandas().equals(table)
    assert loaded.problem.fingerprint == problem.fingerprint


def test_the_ladder_climbs_from_a_very_low_temperature():
    network = js.Partition(np.random.default_rng(0).integers(1, 10**6, 20)).network
    temperatures = ladder(network, 1e-3, Control(1))
    assert len(temperatures) <= 128
    assert temperatures[0] == 1e-3
    assert temperatures[-1] > 1e11
