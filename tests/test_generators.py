"""The ensembles have the structure and the statistics that define them."""

from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxspin as js
from jaxspin import generators
from jaxspin.generators.files import as_text
from jaxspin.solving import search


def fingerprint(instance):
    return (instance if hasattr(instance, "fingerprint") else js.MaxCut(instance)).fingerprint


@pytest.mark.parametrize("name", generators.__all__)
def test_a_seed_names_one_instance(name):
    generate = getattr(js.generators, name)
    assert fingerprint(generate(12, seed=1)) == fingerprint(generate(12, seed=1))
    assert len({fingerprint(generate(12, seed=seed)) for seed in range(5)}) == 5
    with pytest.raises(ValueError, match="seed must be at least 0"):
        generate(12, seed=-1)
    with pytest.raises(ValueError, match=r"limit|at most"):
        generate(10**9)


def test_sherrington_kirkpatrick_couplings_have_variance_one_over_the_size():
    upper = np.triu_indices(80, 1)
    couplings = generators.sherrington_kirkpatrick(80).network.weights[upper] * np.sqrt(80)
    assert stats.kstest(couplings, "norm").pvalue > truth.SIGNIFICANCE
    signs = generators.sherrington_kirkpatrick(80, couplings="bimodal").network.weights[upper] * np.sqrt(80)
    assert np.allclose(abs(signs), 1)
    truth.assert_share((signs > 0).sum(), len(signs), 0.5)


def test_sizes_share_no_random_numbers():
    small, large = (generators.random_numbers(size, 40).numbers for size in (20, 21))
    assert not set(small) & set(large)


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize(("side", "dimensions"), [(3, 2), (6, 2), (4, 3)])
def test_edwards_anderson_couples_the_neighbours_of_a_lattice(side, dimensions, periodic):
    problem = generators.edwards_anderson(side, dimensions, couplings="bimodal", periodic=periodic)
    lattice = nx.grid_graph([side] * dimensions, periodic)
    assert (abs(problem.network.weights) == nx.to_numpy_array(lattice, sorted(lattice))).all()


@given(st.integers(1, 24), st.integers(0, 23), st.integers(0, 100))
def test_a_regular_graph_is_simple_and_regular(size, degree, seed):
    if degree >= size or size * degree % 2:
        with pytest.raises(ValueError, match="no graph has"):
            generators.random_regular(size, degree, seed=seed)
        return
    adjacency = generators.random_regular(size, degree, seed=seed).adjacency.toarray()
    assert (adjacency.sum(axis=0) == degree).all() and adjacency.max() <= 1 and not adjacency.trace()


def test_every_labelled_regular_graph_is_as_likely_as_its_relabellings():
    graphs = (generators.random_regular(5, 2, seed=seed).edges.toarray().tobytes() for seed in range(360))
    counts = list(Counter(graphs).values())
    assert len(counts) == 12  # the cycles through five vertices
    assert stats.chisquare(counts).pvalue > truth.SIGNIFICANCE


def test_each_edge_of_an_erdos_renyi_graph_has_its_probability():
    edges = np.array([generators.erdos_renyi(6, 0.3, seed=seed).edges.toarray() for seed in range(500)])
    counts = edges.sum(axis=0)[np.triu_indices(6, 1)]
    assert counts.sum() == edges.sum()
    assert stats.chi2.sf(((counts - 150) ** 2).sum() / (150 * 0.7), 15) > truth.SIGNIFICANCE
    sparse = generators.erdos_renyi(100_000, degree=3).edges
    assert abs(sparse.nnz - 150_000) < truth.SIGMAS * np.sqrt(150_000)


def test_numbers_and_cities_are_drawn_evenly():
    counts = np.bincount(generators.random_numbers(3000, bits=3).numbers)
    assert counts[0] == 0 and len(counts) == 8 and stats.chisquare(counts[1:]).pvalue > truth.SIGNIFICANCE
    assert generators.random_numbers(16, bits=58).numbers.max() > 2**55
    coordinates = generators.random_cities(200).coordinates
    assert stats.kstest(coordinates.ravel(), "uniform").pvalue > truth.SIGNIFICANCE


@given(st.integers(2, 9), st.sampled_from([0.3, 0.75, 2]), st.integers(0, 100))
def test_the_planted_state_of_a_wishart_instance_is_exactly_optimal(size, ratio, seed):
    problem = generators.wishart(size, ratio, seed=seed)
    scaled = [[Fraction(weight) * 2**40 for weight in row] for row in problem.network.weights]
    assert all(weight.denominator == 1 for row in scaled for weight in row)
    states = truth.all_states(size)
    energies = -np.einsum("ri,ij,rj->r", states, np.array(scaled).astype(np.int64), states)
    assert energies[truth.state_numbers(problem.optimal_state[None])[0]] == energies.min()


def test_a_large_wishart_instance_has_a_proven_optimum_at_the_published_energy():
    problem = generators.wishart(200, ratio=2)
    # The ground state's energy is minus half the sum of 400 x 199 squares of mean 1 / 199.
    assert abs(problem.optimum() + 200) < truth.SIGMAS * 200 * np.sqrt(2 / (400 * 199))
    result = js.anneal(problem, 16, 100, seed=0, threads=1)
    assert result.failure_rate().basis == "proven" and result.best == problem.optimum()


def test_a_search_is_not_handed_the_planted_state(monkeypatch):
    monkeypatch.setattr(search, "TIME_FOR_A_PROOF", 0)
    assert js.solve(generators.wishart(60, 0.1), 0.2, threads=1).method != "exact search"


def test_every_clause_of_random_sat_is_equally_likely():
    lines = as_text(generators.random_ksat(5, ratio=400)).splitlines()
    counts = Counter(frozenset(line.split()) for line in lines[1:])
    assert lines[0] == "p cnf 5 2000" and len(counts) == 10 * 8 and set(map(len, counts)) == {4}
    assert stats.chisquare(list(counts.values())).pvalue > truth.SIGNIFICANCE


@pytest.mark.parametrize("size", [4, 5, 40])
def test_xorsat_is_regular_and_keeps_its_planted_optimum(size, tmp_path):
    problem = generators.xorsat(size)
    terms = problem.objective
    assert (terms.degrees == 3).all() and np.bincount(terms.factors).tolist() == [3] * size
    assert (terms.whole * problem.planted[terms.factors].reshape(size, 3).prod(axis=1) == -1).all()
    js.anneal(problem, 2, 0, rule="hopfield", seed=0, threads=1).save(tmp_path / "run.npz")
    rate = js.load(tmp_path / "run.npz").failure_rate()
    assert (rate.basis, rate.target) == ("proven", -size)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        *((name, js.read_model) for name in ("sherrington_kirkpatrick", "edwards_anderson", "wishart")),
        *((name, js.read_graph) for name in ("random_regular", "erdos_renyi")),
        ("random_numbers", lambda path: js.Partition(js.read_numbers(path))),
        ("random_cities", js.read_cities),
        ("random_ksat", js.read_problem),
    ],
)
@pytest.mark.parametrize("size", [4, 30])
def test_a_written_instance_reads_back_the_same(name, read, size, tmp_path):
    instance = getattr(generators, name)(size)
    (tmp_path / "instance").write_text(as_text(instance))
    assert fingerprint(read(tmp_path / "instance")) == fingerprint(instance)


def test_written_xorsat_has_a_false_clause_for_each_false_parity(tmp_path):
    problem = generators.xorsat(8)
    (tmp_path / "parity.cnf").write_text(as_text(problem))
    states = truth.all_states(8)
    false_clauses = js.read_problem(tmp_path / "parity.cnf").value((states + 1) // 2)
    assert (2 * false_clauses - 8 == problem.value(states)).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: generators.edwards_anderson(2), "size must be at least 3"),
        (lambda: generators.edwards_anderson(10, 10**9), "more than the limit"),
        (lambda: generators.sherrington_kirkpatrick(8, couplings="gauss"), "Did you mean 'gaussian'"),
        (lambda: generators.sherrington_kirkpatrick(10**7), "GB of memory"),
        (lambda: generators.erdos_renyi(10, 3), "a mean degree goes in degree="),
        (lambda: generators.erdos_renyi(10, 0.5, degree=3), "not both"),
        (lambda: generators.random_numbers(17, bits=58), "at most 57 bits"),
        (lambda: generators.random_ksat(10, k=7), "no default for k = 7"),
        (lambda: generators.wishart(10, ratio=0), "ratio must be between"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
