import json
import math
import signal

import equilibrium
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import truth
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import jaxspin as js
from jaxspin.cli import main
from jaxspin.sampling import thermodynamics
from jaxspin.sampling.populations import Populations

pytestmark = pytest.mark.filterwarnings("error:not converged")
METHODS = pytest.mark.parametrize("method", ["population", "tempering"])
SEED = 1  # any other passes too
WIDENING = stats.t.isf(truth.SIGNIFICANCE / 200, 31) / stats.t.isf(0.025, 31)  # for a hundred comparisons


def torus(side):
    return js.Network(nx.grid_2d_graph(side, side, periodic=True))


def glass():
    """The network, its lowest energy, and each state's excess."""
    weights, bias = truth.random_network(10, 3)
    energies = truth.energies(weights, bias, truth.all_states(10))
    return js.Network(weights, bias), energies.min(), energies - energies.min()


def errors(result, exact):
    """For each temperature and quantity, the error as a share of the interval's reach on that side."""
    shares = []
    for row, values in enumerate(exact):
        for name, value in values.items():
            estimate, low, high = result.estimates[name][row]
            if math.isnan(estimate):  # a ratio to 0
                shares.append(0 if low <= value <= high else math.inf)
                continue
            reach = high - estimate if value > estimate else estimate - low
            shares.append(abs(value - estimate) / (reach + 1e-13 * abs(value) + 1e-300))
    return np.array(shares)


def assert_count(result, count):
    estimate, low, high = result.ground_states
    assert abs(estimate - count) <= WIDENING * max(high - estimate, estimate - low)
    assert high < 1.5 * count


def test_kaufmans_formula_agrees_with_enumeration():
    energies = truth.energies(torus(4).weights, np.zeros(16), truth.all_states(16))
    for temperature in 1, 2.2, 2.3, 6:
        enumerated = equilibrium.enumerated(energies.min(), energies - energies.min(), temperature)
        for name, value in equilibrium.kaufman(4, temperature).items():
            assert value == pytest.approx(enumerated[name], rel=1e-3)


@pytest.mark.parametrize(("method", "seeds"), [("population", 40), ("tempering", 20)])
def test_intervals_cover_the_enumerated_values(method, seeds):
    network, lowest, excess = glass()
    temperatures = [0.2, 0.5, 3]
    exact = [equilibrium.enumerated(lowest, excess, temperature) for temperature in temperatures]
    chances = np.concatenate(
        [equilibrium.overlap_chances(excess, temperature) for temperature in temperatures]
    )
    covered = []
    for seed in range(SEED * seeds, (SEED + 1) * seeds):
        result = js.thermodynamics(network, temperatures, method=method, replicas=2048, seed=seed, threads=1)
        overlaps = result.overlaps
        within = (overlaps.probability_low <= chances) & (chances <= overlaps.probability_high + 1e-13)
        counted = result.ground_states.low <= (excess == 0).sum() <= result.ground_states.high
        covered.append([*(errors(result, exact) <= 1), *within, counted])
    assert np.mean(covered) > 0.91
    assert np.sum(covered, axis=0).min() >= stats.binom.ppf(truth.SIGNIFICANCE / len(covered[0]), seeds, 0.94)


def test_intervals_cover_kaufmans_torus_and_are_not_too_wide():
    temperatures = [1.5, 2.269, 4]
    exact = [equilibrium.kaufman(8, temperature) for temperature in temperatures]
    network = torus(8)
    runs = [
        js.thermodynamics(network, temperatures, replicas=2048, ground_states=False, seed=seed, threads=1)
        for seed in range(30 * SEED, 30 * SEED + 30)
    ]
    shares = np.array([errors(run, exact) for run in runs])
    assert (shares <= 1).mean() > 0.87
    assert np.sqrt((shares**2).mean()) > 0.35  # an exact 95% interval gives 0.5
    assert runs[0].ground_states is None


@pytest.mark.parametrize(
    ("method", "backend"), [("population", "numba"), ("tempering", "numba"), ("population", "jax")]
)
def test_a_torus_is_right_through_its_critical_point(method, backend):
    side = 16 if backend == "numba" else 4
    temperatures = [3, 2.269, 1.8]
    result = js.thermodynamics(
        torus(side), temperatures, method=method, replicas=4096, seed=SEED, backend=backend
    )
    assert errors(result, [equilibrium.kaufman(side, t) for t in temperatures]).max() < WIDENING
    assert result.table.temperature.tolist() == temperatures
    assert result.ground_energy == -2 * side**2
    assert_count(result, 2)
    cold = result.overlaps.query("temperature == 1.8")
    assert cold.probability.sum() == pytest.approx(1)
    assert cold.query("overlap > 0.5").probability.sum() == pytest.approx(0.5, abs=0.1)


@METHODS
@pytest.mark.parametrize("penalty", [1e11, 1e18])
@pytest.mark.parametrize(("model", "size"), [(equilibrium.independent_set, 10), (equilibrium.one_hot, 9)])
def test_costs_count_in_full_beneath_huge_penalties(method, model, size, penalty):
    terms = model(penalty)
    lowest, excess = equilibrium.qubo_levels(terms, size)
    temperatures = [0.1, 1, penalty]
    result = js.thermodynamics(js.Qubo(terms), temperatures, method=method, replicas=2048, seed=SEED)
    assert errors(result, [equilibrium.enumerated(lowest, excess, t) for t in temperatures]).max() < WIDENING
    assert (result.table.entropy_high - result.table.entropy_low < 0.6).all()
    assert_count(result, (excess == 0).sum())


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(-280, 280))
def test_any_small_network_is_right_at_any_scale(seed, exponent):
    scale = 10.0**exponent
    weights, bias = truth.random_network(6, seed, "real")
    energies = scale * truth.energies(weights, bias, truth.all_states(6))
    network = js.Network(scale * weights, scale * bias)
    result = js.thermodynamics(network, [0.3 * scale, 2 * scale], replicas=2048, seed=seed)
    exact = [
        equilibrium.enumerated(energies.min(), energies - energies.min(), t) for t in result.temperatures
    ]
    assert errors(result, exact).max() < WIDENING


@METHODS
def test_an_offset_rounds_nothing_away(method):
    terms = {(0, 0): 1.0, (0, 1): -1.0, (2, 2): -1e17}
    lowest, excess = equilibrium.qubo_levels(terms, 3)
    small = js.Qubo(np.array([[1, -1], [0, 0]])).network.terms
    for network in js.Qubo(terms).network, js.Network.from_terms(small, None, constant=-1e17):
        result = js.thermodynamics(network, 1, method=method, replicas=2048, seed=SEED)
        assert errors(result, [{"entropy": equilibrium.enumerated(lowest, excess, 1)["entropy"]}]) < WIDENING
        assert_count(result, 3)


def test_a_large_job_starts_with_fewer_replicas(monkeypatch):
    monkeypatch.setattr(thermodynamics, "MOST_SECONDS", 1e-6)
    assert js.thermodynamics(torus(4), 3, seed=SEED).replicas == 2048


def test_ground_states_are_counted_from_a_hot_table():
    assert_count(js.thermodynamics(js.MaxCut(nx.cycle_graph(21)), 10, replicas=4096, seed=SEED), 42)
    perfect = (truth.all_states(12) @ np.arange(1, 13) == 0).sum()
    assert_count(js.thermodynamics(js.Partition(range(1, 13)), 1000, replicas=4096, seed=SEED), perfect)
    tied = js.Qubo({(0, 0): -0.1, (1, 1): -0.2, (2, 2): -0.3, (0, 2): 1, (1, 2): 1})  # 0.1 + 0.2 is 0.3
    assert_count(js.thermodynamics(tied, 1, replicas=4096, seed=SEED), 2)


@METHODS
def test_free_spins_have_their_exact_entropy_and_too_many_states_for_a_float(method):
    result = js.thermodynamics(js.Network(bias=np.zeros(1100)), 1, method=method, replicas=1024, seed=SEED)
    assert result.table.log_z[0] == pytest.approx(1100 * math.log(2))
    assert result.ground_states.estimate == math.inf
    assert "e to the power of 762.4" in result.report()


def test_a_ratio_to_zero_is_unknown():
    row = js.thermodynamics(js.Network([[0, -1], [-1, 0]]), 0.01, replicas=256, seed=SEED).table.iloc[0]
    assert math.isnan(row.binder)
    assert row.binder_low == -math.inf


@METHODS
def test_runs_that_disagree_give_a_warning(method):
    problem = js.Partition(np.random.default_rng(0).integers(1, 10**9, 30))
    with pytest.warns(UserWarning, match="not converged at"):
        result = js.thermodynamics(problem, [1e20, 1e6], method=method, replicas=512, sweeps=2, seed=SEED)
    assert not result.table.converged[1]
    assert result.ground_states is None
    assert "? 1e+06" in result.report()


def test_the_work_doubles_until_the_populations_agree(monkeypatch):
    monkeypatch.setattr(thermodynamics, "FIRST_REPLICAS", 512)
    numbers = np.random.default_rng(0).integers(1, 200, 12)
    energies = (truth.all_states(12) @ numbers) ** 2.0
    result = js.thermodynamics(js.Partition(numbers), 1, seed=SEED)
    assert result.replicas == 512 * result.sweeps / 10 > 512
    exact = special.logsumexp(-energies)
    assert errors(result, [{"log_z": exact}]).max() < WIDENING


def test_a_seed_fixes_the_result_on_any_threads():
    one, two = (
        js.thermodynamics(torus(24), 30, replicas=8192, ground_states=False, seed=SEED, threads=threads)
        for threads in (1, 2)
    )
    assert one.table.equals(two.table)


def test_ctrl_c_keeps_the_temperatures_that_were_reached(monkeypatch):
    whole = js.thermodynamics(torus(4), [5, 1], replicas=1024, seed=SEED)
    cool = Populations.cool

    def interrupted(populations, temperature, sweeps):
        if temperature < 2 and len(populations.spins) == 1024:
            signal.raise_signal(signal.SIGINT)
        cool(populations, temperature, sweeps)

    monkeypatch.setattr(Populations, "cool", interrupted)
    with pytest.warns(UserWarning, match="interrupted: 1 of 2"), pytest.warns(UserWarning, match="more time"):
        part = js.thermodynamics(torus(4), [5, 1], replicas=1024, seed=SEED)
    assert part.table[:1].equals(whole.table[:1])
    assert math.isnan(part.table.log_z[1])


@METHODS
def test_a_run_without_time_gives_an_empty_table(method):
    with pytest.warns(UserWarning, match="no run got there"):
        result = js.thermodynamics(torus(4), [1, 2], method=method, time_limit=0)
    facts = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (facts["stopped"], facts["table"][0]["log_z"]) == ("time limit", None)
    assert "unknown" in result.report()
    assert len(result.plot().axes) == 8


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"temperatures": [1, 0]}, "above 0"),
        ({"temperatures": []}, "a list of 1 to"),
        ({"temperatures": [[1, 2]]}, "a list of 1 to"),
        ({"temperatures": [math.inf]}, "finite"),
        ({"method": "populaton"}, "Did you mean 'population'"),
        ({"replicas": 10}, "at least 128"),
        ({"replicas": 10**13}, "memory"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        js.thermodynamics(torus(4), **{"temperatures": [1]} | given)


def test_the_result_reports_converts_plots_and_loads(tmp_path):
    result = js.thermodynamics(torus(4), (t / 10 for t in range(10, 60)), replicas=1024, seed=SEED)
    assert "at 25 of the 50 temperatures" in str(result)
    assert result._repr_html_().count("<table") == 2
    assert result.to_dict()["table"] == result.to_pandas().to_dict("records")
    heat = result.plot().axes[3]
    np.testing.assert_array_equal(heat.lines[0].get_ydata(), result.table.specific_heat)

    result.save(tmp_path / "torus.npz")
    loaded = js.load(tmp_path / "torus.npz")
    assert loaded.to_dict() == result.to_dict()
    assert loaded.overlaps.equals(result.overlaps)


def test_the_command_prints_tabulates_and_saves(tmp_path, monkeypatch, capsys):
    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "ring.txt").write_text("6 6\n" + "".join(f"{k + 1} {(k + 1) % 6 + 1} -1\n" for k in range(6)))
    command = f"thermodynamics ising ring.txt --replicas 2048 --seed {SEED} --temperatures"
    code, report, _ = run(f"{command} 1:4:3:log --table ring.csv --out ring.npz")
    assert code == 0
    table = pd.read_csv("ring.csv")
    assert table.temperature.tolist() == [1, 2, 4]
    exact = np.log((2 * np.cosh(1 / table.temperature)) ** 6 + (2 * np.sinh(1 / table.temperature)) ** 6)
    assert (abs(table.log_z - exact) < WIDENING * (table.log_z_high - table.log_z)).all()
    assert run("report ring.npz")[1] == report
    assert json.loads(run("report ring.npz --json --plot ring.svg")[1])["ground_energy"] == -6
    assert (tmp_path / "ring.svg").exists()

    for options, message in (
        ("0,1", "above 0"),
        ("1:2", "LOW:HIGH:COUNT"),
        ("1 --out ring.txt", "something else"),
    ):
        code, _, error = run(f"{command} {options}")
        assert (code, message in error) == (2, True)
