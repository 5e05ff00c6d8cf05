"""The dimod sampler, side by side with the one that it replaces."""

import itertools
import unittest

import dimod
import dimod.testing
import dwave.samplers
import numpy as np
import pytest
import scipy.stats
import truth
from hypothesis import assume, given
from hypothesis import strategies as st

import jaxspin as js
from jaxspin.annealing import brief
from jaxspin.dimod import SimulatedAnnealingSampler

OURS, THEIRS = SimulatedAnnealingSampler(), dwave.samplers.SimulatedAnnealingSampler()
BQM = dimod.BQM(
    {"c": 0.5, "a": 0, "d": 0, "b": -1}, {("c", "a"): 1, ("a", "b"): -1, ("b", "c"): 0.5}, 3, "SPIN"
)
EVERY_STATE = np.array(list(itertools.product([-1, 1], repeat=4)), np.int8), "dcba"


@pytest.fixture(params=[True, False], ids=["brief", "full"])
def either_way(request, monkeypatch):
    """Run a test both without and through `anneal`, whatever the size of its job."""
    monkeypatch.setattr(brief, "is_brief", lambda *job: request.param)


def custom(*betas):
    return {"beta_schedule_type": "custom", "beta_schedule": betas}


def starts(count=16):
    return EVERY_STATE[0][:count].copy(), list(EVERY_STATE[1])


@dimod.testing.load_sampler_bqm_tests(SimulatedAnnealingSampler)
@pytest.mark.filterwarnings("ignore:all of the model's biases")
class TestContract(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(OURS)
        assert isinstance(OURS, dimod.Initialized)
        assert (OURS.parameters, OURS.properties) == (THEIRS.parameters, THEIRS.properties)


@pytest.mark.parametrize("bqm", [BQM, BQM.change_vartype("BINARY", inplace=False)], ids=["spin", "binary"])
@pytest.mark.parametrize(
    "settings",
    [
        {"num_sweeps": 0, "num_reads": 5},
        {"num_sweeps": 0, "initial_states": starts(3), "num_reads": 7},
        {"num_sweeps": 0, "initial_states": starts(3), "num_reads": 7, "initial_states_generator": "tile"},
        {"num_sweeps": 0, "initial_states": starts(), "num_reads": 2, "initial_states_generator": "none"},
        {"initial_states": starts(), **custom(0)},
        {"initial_states": starts(), **custom(np.inf)},
        {"initial_states": starts(), **custom(np.inf), "proposal_acceptance_criteria": "gibbs"},
        {"initial_states": starts(), **custom(1e300, 0, np.inf), "num_sweeps_per_beta": 3},
        {"initial_states": starts(), "beta_range": (0, 1e9), "beta_schedule_type": "linear", "num_sweeps": 3},
        {"initial_states": starts(), "beta_range": [0, 1e9], "num_sweeps": 1},
        {"initial_states": starts(), **custom(0), "interrupt_function": lambda: True},
    ],
)
@pytest.mark.usefixtures("either_way")
def test_runs_without_chance_give_the_same_rows(bqm, settings):
    ours, theirs = (sampler.sample(bqm, seed=3, **settings) for sampler in (OURS, THEIRS))
    assert (list(ours.variables), ours.vartype) == (list(theirs.variables), theirs.vartype)
    assert (ours.record.dtype, ours.record.tobytes()) == (theirs.record.dtype, theirs.record.tobytes())
    assert (ours.info.keys(), ours.info["timing"].keys()) == (
        theirs.info.keys(),
        theirs.info["timing"].keys(),
    )
    if settings.get("num_sweeps") != 0:
        assert ours.info | {"timing": 0} == theirs.info | {"timing": 0}


@pytest.mark.parametrize("reads", [1, 300])
@pytest.mark.usefixtures("either_way")
def test_the_ends_of_beta_hold_in_the_fast_loops(reads):
    bqm = dimod.generators.ran_r(
        1, (range(40), [(k, (k + j) % 40) for k in range(40) for j in (1, 3)]), seed=1
    )
    initial = np.random.default_rng(1).choice([-1, 1], (reads, 40)).astype(np.int8), range(40)
    settings = custom(0, np.inf, 1e300, 0, 0, np.inf)
    ours, theirs = (
        s.sample(bqm, initial_states=(initial[0].copy(), initial[1]), **settings) for s in (OURS, THEIRS)
    )
    np.testing.assert_array_equal(ours.record.sample, theirs.record.sample)


@pytest.mark.parametrize(
    "settings",
    [
        {"beta_range": (0.1, 1), "num_sweeps": 3},
        {"beta_range": (0.1, 1), "num_sweeps": 4, "num_sweeps_per_beta": 2, "randomize_order": True},
        {"beta_range": (2, 0), "num_sweeps": 3, "beta_schedule_type": "linear"},
        {**custom(0, 0.7), "proposal_acceptance_criteria": "Gibbs"},
        {**custom(0.7), "proposal_acceptance_criteria": "Gibbs", "randomize_order": True},
    ],
)
@pytest.mark.usefixtures("either_way")
def test_short_runs_end_in_the_same_distribution(settings):
    start = {"initial_states": starts(1), "initial_states_generator": "tile", "num_reads": 20_000, "seed": 1}
    counts = np.array(
        [
            np.bincount(
                (sampler.sample(BQM, **start, **settings).record.sample > 0) @ [1, 2, 4, 8], minlength=16
            )
            for sampler in (OURS, THEIRS)
        ]
    )
    assert scipy.stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > 1e-4


@pytest.mark.parametrize(
    "settings",
    [
        *({"num_reads": value} for value in (0, 1.5, "a")),
        *({"seed": value} for value in (-1, 2**31, 1.5)),
        *({"num_sweeps": value} for value in (-1, 1.5, 10.0, "a")),
        *({"num_sweeps_per_beta": value} for value in (0, 1.5, 3)),
        *({"beta_range": value} for value in ([1], [-1, 1], [0, 1], 1, ["a", "b"])),
        {"beta_schedule_type": "cubic"},
        {"beta_schedule_type": "custom"},
        {"beta_schedule": [1]},
        custom(),
        custom(-1),
        custom("a"),
        {**custom(1, 2), "num_sweeps": 3},
        {**custom(1, 2), "beta_range": (1, 3)},
        {"interrupt_function": 1},
        {"proposal_acceptance_criteria": "hopfield"},
        {"initial_states": {"a": 1}},
        {"initial_states_generator": "none"},
        {"initial_states_generator": "tile"},
        {"initial_states_generator": "other"},
    ],
    ids=str,
)
def test_errors_are_of_the_same_type(settings):
    with pytest.raises((ValueError, TypeError)) as theirs:
        THEIRS.sample(BQM, **settings)
    with pytest.raises(theirs.type):
        OURS.sample(BQM, **settings)


@pytest.mark.parametrize("stop", [1, 3, 5000, None])
@pytest.mark.usefixtures("either_way")
def test_the_interrupt_function_is_asked_after_each_read(stop):
    for sampler in OURS, THEIRS:
        asked = itertools.count(1)
        samples = sampler.sample(
            BQM, num_reads=9000, num_sweeps=2, interrupt_function=lambda a=asked: next(a) == stop
        )
        assert len(samples) == next(asked) - 1 == (stop or 9000)


@pytest.mark.usefixtures("either_way")
def test_interruptible_batches_do_not_repeat_each_other():
    bqm = dimod.BQM(dict.fromkeys(range(64), 1), {}, 0, "SPIN")
    samples = OURS.sample(bqm, num_reads=9000, interrupt_function=lambda: False, **custom(0))
    assert len(samples.aggregate()) == 9000


def test_an_interrupt_function_that_raises_stops_the_run():
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        assert len(OURS.sample(BQM, num_reads=5, interrupt_function=lambda: 1 / 0)) == 1


def test_an_empty_model_returns_its_rows():
    for sampler in OURS, THEIRS:
        with pytest.warns(UserWarning, match="biases are zero"):
            samples = sampler.sample(
                dimod.BQM({}, {}, 2, "SPIN"), num_reads=3, interrupt_function=lambda: True
            )
        assert (samples.record.sample.shape, samples.record.energy.tolist()) == ((3, 0), [2] * 3)


def test_labels_are_sorted_where_they_compare():
    for labels in [3, 1, 2], ["b", 1, ("a",)]:
        bqm = dimod.BQM(dict.fromkeys(labels, 1), {}, 0, "SPIN")
        assert list(OURS.sample(bqm).variables) == list(THEIRS.sample(bqm).variables)


def test_seeds():
    def rows(**settings):
        return OURS.sample(
            BQM, num_reads=50, beta_range=(0.1, 0.2), num_sweeps=2, **settings
        ).record.tobytes()

    assert rows(seed=1) == rows(seed=1) != rows(seed=2)
    assert rows() != rows()


@pytest.mark.parametrize("settings", [{}, {"beta_schedule_type": "linear"}, {"num_sweeps_per_beta": 10}])
@pytest.mark.usefixtures("either_way")
def test_default_temperatures_solve_many_uncoupled_spins(settings):
    samples = OURS.sample_ising(dict.fromkeys(range(10_000), 1), {}, num_sweeps=100, seed=1, **settings)
    assert samples.first.energy == -10_000
    assert 0 < samples.info["beta_range"][0] < samples.info["beta_range"][1] < np.inf


@pytest.mark.usefixtures("either_way")
def test_default_settings_anneal_a_ring():
    ring = {(k, (k + 1) % 1000): -1 for k in range(1000)}
    assert OURS.sample_ising({}, ring, num_reads=10, seed=1).first.energy < -950


def test_composites():
    sampler = dimod.TruncateComposite(dimod.TrackingComposite(OURS), 2)
    assert (
        sampler.sample(BQM, num_reads=9, seed=1).first.energy == dimod.ExactSolver().sample(BQM).first.energy
    )
    cubic = dimod.HigherOrderComposite(OURS).sample_hising({}, {(0, 1, 2): -1}, num_reads=9, seed=1)
    assert cubic.first.energy == -1


def test_an_unknown_keyword_warns():
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_read"):
        OURS.sample(BQM, num_read=5)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_anneal_takes_a_bqm(vartype):
    bqm = BQM.change_vartype(vartype, inplace=False)
    result = js.anneal(bqm, 50, schedule=[2], seed=1)
    dimod.testing.assert_sampleset_energies(result.to_sampleset(), bqm)
    assert result.best == bqm.energy(result.solution) == dimod.ExactSolver().sample(bqm).first.energy


@pytest.fixture
def only_brief(monkeypatch):
    """Make the sampler treat every job as brief, in legs of two sweeps, and never call `anneal`."""
    monkeypatch.setattr(brief, "is_brief", lambda *job: True)
    monkeypatch.setattr(brief, "_LEG_WORK", 0)
    monkeypatch.setattr(brief, "_LEAST_LEG", 2)
    monkeypatch.setattr(js.dimod.reads, "anneal", None)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("random", [False, True])
@pytest.mark.parametrize(("name", "rule"), [("Metropolis", "metropolis"), ("Gibbs", "glauber")])
def test_brief_runs_follow_the_exact_markov_chain(only_brief, name, rule, random, vartype):
    weights, bias = truth.random_network(5, 1, "real")
    bqm = dimod.BQM(-bias, -np.triu(weights), 0, "SPIN").change_vartype(vartype, inplace=False)
    temperatures = np.array([3, 0.7, 2, 0, 1.5])
    samples = OURS.sample(
        bqm,
        num_reads=40_000,
        seed=1,
        randomize_order=random,
        proposal_acceptance_criteria=name,
        **custom(*(1 / value if value else np.inf for value in temperatures)),
    )
    energy = truth.energies(weights, bias, truth.all_states(5))
    chances = truth.propagate(energy, rule, temperatures.repeat(5), range(5), random)
    truth.assert_distributed_as(samples.record.sample, chances)
    np.testing.assert_allclose(samples.record.energy, energy[truth.state_numbers(samples.record.sample)])


def test_brief_runs_never_repeat_their_noise(only_brief):
    # At β = 0 a sweep of Metropolis inverts every spin, and one of Gibbs does so by the toss of a coin.
    free = dimod.BQM(dict.fromkeys(range(3000), 1), {}, 0, "SPIN")
    ones = {"initial_states": (np.ones((2, 3000), np.int8), range(3000)), "seed": 1}
    rows = OURS.sample(free, proposal_acceptance_criteria="Gibbs", **custom(0, 0, 0, 0), **ones).record.sample
    for agree in rows[0] == 1, rows[0] == rows[1], rows[0] == np.roll(rows[0], 256):
        truth.assert_share(agree.sum(), 3000, 0.5)
    assert (ones["initial_states"][0] == 1).all()


@given(st.integers(1, 12), st.integers(0, 99), st.integers(-200, 200), st.booleans(), st.booleans())
def test_a_default_read_ends_in_a_local_minimum(size, seed, exponent, binary, random):
    weights, bias = truth.random_network(size, seed, "real")
    scale = 10.0**exponent
    bqm = dimod.BQM(scale * bias, scale * np.triu(weights), 0, "BINARY" if binary else "SPIN")
    assume(bias.any())
    samples = OURS.sample(bqm, num_sweeps=2, randomize_order=random, seed=seed)
    state = samples.record.sample[0]
    neighbours = np.where(np.eye(size), 1 - state if binary else -state, state)
    assert bqm.energies((neighbours, range(size))).min() >= samples.first.energy - 1e-12 * scale
    assert 0 < samples.info["beta_range"][0] < samples.info["beta_range"][1] < np.inf


@pytest.mark.parametrize("penalty", [10, 1e4, 1e9, 1e18, 1e290])
def test_one_read_sees_the_costs_beneath_any_penalty(penalty):
    # Of each of 40 pairs at most one may be chosen. A descent takes the better one in about half of them.
    costs = {(k, k): -0.3 if k % 2 else -0.9 for k in range(80)}
    penalties = {(k, k + 1): penalty for k in range(0, 80, 2)}
    best = OURS.sample_qubo(costs | penalties, seed=1).first
    assert best.energy == pytest.approx(-sum(0.3 if k % 2 else 0.9 for k in range(80) if best.sample[k]))
    assert sum(best.sample.values()) == 40
    assert sum(best.sample[k] for k in range(0, 80, 2)) >= 36


def test_a_single_read_is_as_good_as_the_peers():
    weights, _ = truth.random_network(150, 3, "real", density=0.04)
    bqm = dimod.BQM(np.zeros(150), np.triu(weights), 0, "SPIN")
    ours = np.array([OURS.sample(bqm, seed=seed).first.energy for seed in range(40)])
    assert ours.mean() < THEIRS.sample(bqm, num_reads=40, seed=1).record.energy.mean()


def test_a_single_read_anneals_a_small_ring():
    ring = {(k, (k + 1) % 20): -1 for k in range(20)}
    assert np.mean([OURS.sample_ising({}, ring, seed=seed).first.energy for seed in range(20)]) < -19


@pytest.mark.parametrize("dtype", [np.float32, object])
def test_models_of_other_types_and_views_give_float64_energies(dtype):
    bqm = dimod.BQM(BQM, dtype=dtype)
    for model in bqm, bqm.binary, BQM.binary:
        samples = OURS.sample(model, num_reads=9, seed=1)
        assert (samples.record.energy.dtype, samples.vartype) == (np.float64, model.vartype)
        assert samples.first.energy == dimod.ExactSolver().sample(BQM).first.energy


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_biases_that_are_not_finite_are_refused(bad):
    for bqm in dimod.BQM({0: bad, 1: 1}, {}, 0, "SPIN"), dimod.BQM({0: 1}, {}, bad, "SPIN"):
        with pytest.raises(ValueError, match="must be finite"):
            OURS.sample(bqm)


@pytest.mark.parametrize("penalty", [10, 1e3, 1e9])
def test_brief_reads_cool_the_costs_beneath_a_penalty_as_well_as_the_pilot(penalty):
    rng = np.random.default_rng(1)
    conflicts = np.triu(rng.random((200, 200)) < 0.1, 1)
    bqm = dimod.BQM(penalty * conflicts - np.eye(200), "BINARY")
    single = [SimulatedAnnealingSampler().sample(bqm, seed=seed).first.energy for seed in range(100)]
    piloted = js.anneal(bqm, 400, seed=1).values
    error = np.sqrt(np.var(single) / 100 + piloted.var() / 400)
    assert np.mean(single) < piloted.mean() + 0.25 + 4 * error  # a quarter of a vertex, of about 37
