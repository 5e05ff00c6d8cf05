"""The graded network, against closed forms and an independent integrator."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad, solve_ivp
from scipy.special import expit
from scipy.stats import binomtest

import jaxspin as js


def random_network(seed, size=8):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.normal(size=(size, size)), 1)
    return js.Network(
        weights + weights.T, rng.normal(size=size), factors=rng.normal(size=(size, 2)), strengths=[-1, 0.5]
    )


def bowl(v):
    return ((v - jnp.array([0.2, 0.7])) ** 2).sum()


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([0.02, 0.5, 5.0]), st.floats(0.2, 5), st.floats(-1, 1))
def test_lyapunov_function_never_rises(seed, u0, resistance, current):
    run = js.relax(
        random_network(seed),
        replicas=4,
        steps=60,
        u0=u0,
        resistance=resistance,
        current=current,
        trace=1,
        seed=seed,
    )
    assert np.diff(run.trace.lyapunov).max() < 1e-10
    assert (run.trace.lyapunov[:, -1] < run.trace.lyapunov[:, 0]).all()


def test_lyapunov_function_is_energy_plus_the_leak_integral():
    run = js.relax(bowl, 2, 1, 5, u0=0.4, resistance=3, current=0.3, trace=5, seed=1)
    leak = sum(quad(lambda v: 0.4 * np.arctanh(2 * v - 1), 0.5, v)[0] for v in run.outputs[0]) / 3
    assert run.trace.lyapunov[0, -1] == pytest.approx(run.energies[0] + leak - 0.3 * run.outputs.sum())
    assert run.trace.steps.tolist() == [0, 5]


def test_steps_follow_the_circuit_equation():
    network, rng = random_network(1), np.random.default_rng(2)
    initial, current, capacitance = rng.normal(size=8), rng.normal(size=8), rng.uniform(1, 2, 8)

    def rate(_, u):
        return (-u / 0.7 + 2 * (network.weights @ np.tanh(u / 2) + network.bias) + current) / capacitance

    exact = solve_ivp(rate, (0, 0.2), initial, rtol=1e-10).y[:, -1]
    run = js.relax(
        network,
        None,
        1,
        2000,
        u0=2,
        capacitance=capacitance,
        resistance=0.7,
        current=current,
        step=1e-4,
        initial=initial,
    )
    np.testing.assert_allclose(run.potentials[0], exact, atol=2e-3)
    np.testing.assert_allclose(run.outputs, expit(2 * run.potentials / 2))


@pytest.mark.parametrize("size", [8, 100])
def test_a_network_settles_in_local_minima_with_its_own_energy(size):
    couplings = np.random.default_rng(1).permutation(np.arange(size) - size / 2 + 0.3)
    ring = js.Ising(np.full(size, 0.1), {(k, (k + 1) % size): couplings[k] for k in range(size)}).network
    network = random_network(3) if size == 8 else ring
    run = js.relax(network, replicas=16, steps=5000, seed=1)
    done = run.settled & (np.abs(run.outputs - 0.5) > 0.5 - 1e-9).all(axis=1)
    assert done.sum() >= 8
    states = run.states[done]
    np.testing.assert_allclose(run.energies[done], network.energy(states), rtol=1e-6)
    assert (states * (states @ network.weights + network.bias) >= 0).all()


def test_parameters_are_batched_and_replicas_stay_independent():
    def energy(v, row):
        return ((v - row["centre"]) ** 2).sum()

    centres, clipped = (
        np.array([[0.1, 0.2], [0.6, 0.9]]),
        optax.chain(optax.clip_by_global_norm(0.1), optax.sgd(0.001)),
    )
    both = js.relax(energy, 2, steps=2000, u0=[[1e-3], [2e-3]], parameters={"centre": centres}, seed=1)
    np.testing.assert_allclose(both.outputs, centres, atol=2e-3)
    pair, single = (
        js.relax(energy, 2, steps=30, parameters={"centre": centres[:k]}, optimizer=clipped, seed=1)
        for k in (2, 1)
    )
    np.testing.assert_allclose(pair.potentials[:1], single.potentials)


def test_euler_is_sgd_and_other_optimisers_reach_the_same_point():
    euler = js.relax(bowl, 2, 2, 50, step=0.001, seed=1)
    np.testing.assert_allclose(
        js.relax(bowl, 2, 2, 50, optimizer=optax.sgd(0.001), seed=1).potentials, euler.potentials
    )
    end = js.relax(bowl, 2, 2, seed=1).outputs
    for name in "momentum", "adam":
        np.testing.assert_allclose(js.relax(bowl, 2, 2, optimizer=name, seed=1).outputs, end, atol=5e-3)


def test_settled_looks_at_outputs_and_divergence_is_flagged():
    run = js.relax(lambda v: -v.sum(), 1, 3, 700, step=[[1e-3], [1e-6], [5.0]], seed=1)
    assert run.potentials[0, 0] < 0.6  # still far from its limit of 1
    assert run.settled.tolist() == [True, False, False]
    assert run.diverged.tolist() == [False, False, True]
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((bowl,), {}, "shape of V"),
        ((3, 2), {}, "function of V"),
        ((lambda v: v, 2), {}, "one number"),
        ((bowl, 2), {"u0": 0}, "u0 must be above 0"),
        ((bowl, 2), {"current": [1, 2, 3]}, "does not broadcast"),
        ((bowl, 2, 3), {"initial": np.zeros((2, 2))}, "one row for each replica"),
        ((bowl, 2), {"optimizer": "adm"}, "Did you mean 'adam'"),
        ((bowl, 2, 10**13), {}, "memory"),
    ],
)
def test_bad_input_is_named(arguments, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.relax(*arguments, **keywords)


def test_each_replica_has_its_own_noise():
    """From the ridge between two equal wells, only noise decides."""
    noisy = optax.noisy_sgd(0.01, key=0)
    run = js.relax(lambda v: (v * (1 - v)).sum(), 1, 1000, 50, optimizer=noisy, initial=0, seed=1)
    assert len(np.unique(run.potentials)) == 1000
    assert binomtest(int((run.states > 0).sum()), 1000).pvalue > 1e-4


def test_lbfgs_reaches_the_fixed_point():
    run = js.relax(bowl, 2, 2, 60, optimizer=optax.lbfgs(), trace=1, seed=1)
    np.testing.assert_allclose(run.potentials, -2 * (run.outputs - [0.2, 0.7]), atol=1e-6)
    assert run.settled.all() and np.diff(run.trace.lyapunov).max() < 1e-12


def test_the_default_step_stays_downhill_where_the_energy_stiffens():
    """The curvature at the start, V = 1/2, is no guide to that at the minimum."""
    run = js.relax(lambda v: (1e4 * (v - 0.5) ** 6 - v).sum(), 1, 2, 200, trace=1, seed=1)
    assert run.settled.all() and np.diff(run.trace.lyapunov).max() < 1e-12
    np.testing.assert_allclose(run.potentials, 1 - 6e4 * (run.outputs - 0.5) ** 5, atol=1e-3)


def test_a_time_limit_returns_the_replicas_as_they_are():
    keywords = {"energy": random_network(1), "replicas": 4, "seed": 1}
    js.relax(steps=1, trace=1, **keywords)  # compiles
    run = js.relax(steps=10**9, trace=10**6, time_limit=0.3, **keywords)
    assert run.stopped == "time limit" and run.trace.steps[-1] == run.steps < 10**9
    assert (js.relax(steps=run.steps, threads=1, **keywords).potentials == run.potentials).all()


def test_a_relaxation_reports_converts_and_plots():
    run = js.relax(random_network(1), replicas=4, steps=3000, trace=30, seed=1)
    table = run.to_pandas()
    assert run.to_dict()["best"] == table.energy.min() == run.energies.min()
    assert run.to_dict()["solution"] == table.loc[table.energy.idxmin(), range(8)].tolist()
    assert f"{run.best:.10g}" in str(run) and "Lowest energy" in run._repr_html_()
    assert run.plot().axes[1].get_xscale() == "symlog"
