"""A generated instance as the text of a file, in a format that jaxspin and other solvers read."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..constrained import MaxSat, Polynomial
from ..problems import Graph, Ising, Partition

if TYPE_CHECKING:
    from ..tsp import Tsp  # slow to import

Instance: TypeAlias = "Graph | Ising | Partition | MaxSat | Polynomial | Tsp"


def as_text(instance: Instance) -> str:
    """A graph in rudy's format, a model in dimod's COO, clauses in DIMACS CNF, or a number or city a line."""
    return "".join(" ".join(map(str, words)) + "\n" for words in _lines(instance))


def _lines(instance: Instance) -> Iterator[Iterable[object]]:
    if isinstance(instance, Graph):
        edges = instance.edges.tocoo()
        yield edges.shape[0], edges.nnz
        yield from np.column_stack([edges.row + 1, edges.col + 1, edges.data]).tolist()
    elif isinstance(instance, Ising):
        pairs = instance.network.terms.pairs.tocoo()
        yield ["# vartype=SPIN"]
        yield from ((spin, spin, 0) for spin in np.setdiff1d(np.arange(instance.size), pairs.coords))
        weights = map(_positional, pairs.data.astype(float).tolist())
        yield from zip(pairs.row.tolist(), pairs.col.tolist(), weights, strict=True)
    elif isinstance(instance, Partition):
        yield from instance.numbers[:, None].tolist()
    elif isinstance(instance, MaxSat | Polynomial):
        clauses = _clauses(instance) if isinstance(instance, MaxSat) else _parity_clauses(instance)
        yield "p cnf", instance.size, len(clauses)
        yield from ([*clause, 0] for clause in clauses)
    else:
        yield from np.asarray(instance.coordinates).tolist()


def _positional(number: float) -> str:
    """The shortest digits that give the float back, without an exponent, which dimod's reader refuses."""
    text = repr(number)
    return np.format_float_positional(number, trim="-") if "e" in text else text.removesuffix(".0")


def _clauses(problem: MaxSat) -> list[list[int]]:
    """The literals of each clause. A negated variable has the coefficient -1 in its clause's sum."""
    terms = problem.constraints.terms
    literals = (terms.factors + 1) * terms.whole[terms.owners]
    clauses: list[list[int]] = [[] for _ in range(len(problem.constraints))]
    for row, literal in zip(terms.rows[terms.owners].tolist(), literals.tolist(), strict=True):
        clauses[row].append(literal)
    return clauses


def _parity_clauses(problem: Polynomial) -> list[list[int]]:
    """For each product of three spins, four clauses: one against each state in which its term is positive."""
    terms = problem.objective
    return [
        (-np.array(spins) * (variables + 1)).tolist()
        for variables, sign in zip(terms.factors.reshape(-1, 3), terms.whole, strict=True)
        for spins in itertools.product((-1, 1), repeat=3)
        if sign * np.prod(spins) > 0
    ]
