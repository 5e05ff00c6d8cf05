"""dimod's constrained, discrete and polynomial models. They are known by their methods, without dimod."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .constraints import SENSES, Constraints
from .polynomials import Polynomial
from .program import Program, checked_weights
from .terms import Terms
from .variables import BINARY, SPIN, Domain

DimodModel = Any


def is_model(source: object) -> bool:
    """Whether this is a CQM, a DQM, a `BinaryPolynomial`, or a quadratic model with integers."""
    return any(hasattr(source, name) for name in ("add_constraint", "num_cases", "to_hubo")) or (
        is_expression(source) and not hasattr(source, "to_numpy_vectors")
    )


def is_expression(source: object) -> bool:
    """Whether this is a binary quadratic or a quadratic model."""
    return hasattr(source, "iter_quadratic")


def program(model: DimodModel, maximize: bool = False) -> Program:
    """Any of dimod's models. With `maximize`, the objective is the negative of a CQM's."""
    if hasattr(model, "add_constraint"):
        return _constrained(model, maximize)
    if hasattr(model, "num_cases"):
        return _discrete(model)
    if hasattr(model, "to_hubo"):
        return Polynomial(dict(model), model.vartype)
    return Program(*expression(model), Constraints.none())


def expression(model: DimodModel) -> tuple[tuple[Hashable, ...], list[Domain], Terms]:
    """The labels, domains and terms of a binary quadratic or a quadratic model."""
    labels = tuple(model.variables)
    products, coefficients = _terms(model, model.offset)
    return labels, _domains(model), Terms.labelled(products, coefficients, _index(labels))


def _index(labels: tuple[Hashable, ...]) -> Mapping[Hashable, int]:
    return {label: number for number, label in enumerate(labels)}


def _domains(model: DimodModel) -> list[Domain]:
    domains = []
    for label in model.variables:
        vartype = getattr(model.vartype, "name", None) or model.vartype(label).name
        if vartype == "REAL":
            raise ValueError(
                f"{label!r} is continuous, and jaxspin solves only for 0/1, spin, one-of-k and integer "
                "variables: count it in whole units, or use a solver such as HiGHS"
            )
        if vartype == "INTEGER":
            domains.append(Domain.integer(model.lower_bound(label), model.upper_bound(label)))
        else:
            domains.append(SPIN if vartype == "SPIN" else BINARY)
    return domains


def _terms(model: DimodModel, *constants: float) -> tuple[list[tuple[Hashable, ...]], list[float]]:
    terms = [*model.iter_linear(), *model.iter_quadratic(), *((constant,) for constant in constants)]
    return [term[:-1] for term in terms], [term[-1] for term in terms]


def _constrained(model: DimodModel, maximize: bool) -> Program:
    labels = tuple(model.variables)
    index = _index(labels)
    domains = _domains(model)
    products, coefficients = _terms(model.objective, model.objective.offset)
    objective = Terms.labelled(products, np.array(coefficients) * (-1 if maximize else 1), index)  # type: ignore[arg-type]

    products = []
    coefficients = []
    rows: list[int] = []
    senses = []
    weights = []
    squared = []
    for row, constraint in enumerate(model.constraints.values()):
        left = constraint.lhs
        own_products, own_coefficients = _terms(left, left.offset, -constraint.rhs)
        products += own_products
        coefficients += own_coefficients
        rows += itertools.repeat(row, len(own_products))
        senses.append(SENSES[constraint.sense.value])
        weights.append(left.weight())
        squared.append(left.is_soft() and left.penalty() == "quadratic")
    constraints = Constraints(
        Terms.labelled(products, coefficients, index, rows),
        np.array(senses, np.int64),
        checked_weights(weights, "the weights of the soft constraints"),
        np.array(squared, bool),
        tuple(model.constraints),
    )
    return Program(labels, domains, objective, constraints, maximize)


def _discrete(model: DimodModel) -> Program:
    labels = tuple(model.variables)
    firsts, linear, (rows, columns, quadratic), _, offset = model.to_numpy_vectors(return_offset=True)
    counts = np.diff(firsts, append=len(linear)).astype(int)
    objective = Terms.joined(
        [
            Terms.of([0], [], [offset]),
            Terms.of(np.ones(len(linear), int), np.arange(len(linear)), linear),
            Terms.of(np.full(len(rows), 2), np.column_stack([rows, columns]).ravel(), quadratic),
        ]
    )
    named = hasattr(model, "get_cases")  # a model whose cases have labels
    domains = [
        Domain.choice(model.get_cases(label) if named else range(count))
        for label, count in zip(labels, counts, strict=True)
    ]
    return Program(labels, domains, objective, Constraints.none())
