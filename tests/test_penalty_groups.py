"""`solve` finds the one-hot and exactly-k groups that a QUBO's penalties stand for."""

import numpy as np
import pytest
from scipy import sparse

import jaxspin as js
from jaxspin.solving import penalties


def with_penalties(costs, groups, ones, penalty):
    """The upper triangle of the QUBO costs + penalty Σ (Σ x - ones)², without its constant."""
    matrix = costs.astype(float)
    for group in groups:
        matrix[np.ix_(group, group)] += penalty
        matrix[group, group] -= 2 * penalty * ones
    return np.triu(matrix + matrix.T, 1) + np.diag(matrix.diagonal())


def assignment(size):
    flow, distance = np.random.default_rng(1).integers(0, 10, (2, size, size)) * (1 - np.eye(size, dtype=int))
    cells = np.arange(size**2).reshape(size, size)
    lines = [*cells.tolist(), *cells.T.tolist()]
    return js.Assignment(flow, distance), with_penalties(np.kron(flow, distance), lines, 1, 1000), lines


def found(matrix, states):
    groups = penalties.find_groups(sparse.csr_array(np.triu(matrix, 1)), np.array(states, bool))
    return sorted((members.tolist(), ones) for members, ones in groups)


def test_rows_and_columns_and_exactly_k_are_found():
    rng = np.random.default_rng(1)
    _, matrix, lines = assignment(5)
    states = [np.eye(5)[rng.permutation(5)].ravel() for _ in range(8)]
    for state in states[:5]:
        state[:5] = 0  # most brief anneals leave the first row empty
    assert found(matrix, states) == sorted((line, 1) for line in lines)

    matrix = with_penalties(rng.normal(size=(20, 20)), [list(range(20))], 6, 30)
    assert found(matrix, [rng.permutation(20) < 6 for _ in range(8)]) == [(list(range(20)), 6)]


def test_a_glass_has_no_groups():
    rng = np.random.default_rng(2)
    assert found(rng.choice([-1, 0, 0, 1], (60, 60)), rng.random((16, 60)) < 0.5) == []


def test_a_penalty_qubo_is_solved_as_a_permutation():
    problem, matrix, _ = assignment(12)
    best = js.anneal(problem, 16, 300, seed=1).best - 24 * 1000
    result = js.solve(js.Qubo(matrix), 30, target=best, seed=1)
    assert result.method == penalties.METHOD
    assert result.best <= best
    assert result.best == pytest.approx(result.solution @ matrix @ result.solution)
