"""dimod's constrained, discrete and polynomial models. They are known by their methods, without dimod."""

import itertools
from collections.abc import Hashable, Mapping
from fractions import Fraction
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


def program(model: DimodModel) -> Program:
    """Any of dimod's models."""
    if hasattr(model, "add_constraint"):
        return constrained(model, False, {})
    if hasattr(model, "num_cases"):
        return _discrete(model)
    if hasattr(model, "to_hubo"):
        return Polynomial(dict(model), model.vartype)
    return Program(*expression(model), Constraints.none())


def expression(model: DimodModel) -> tuple[tuple[Hashable, ...], list[Domain], Terms]:
    """The labels, domains and terms of a binary quadratic or a quadratic model."""
    labels = tuple(model.variables)
    products, coefficients = _terms(model, model.offset, fixed={})
    return labels, _domains(model, labels), Terms.labelled(products, coefficients, _index(labels))


def _index(labels: tuple[Hashable, ...]) -> Mapping[Hashable, int]:
    return {label: number for number, label in enumerate(labels)}


def _domains(model: DimodModel, labels: tuple[Hashable, ...]) -> list[Domain]:
    """A continuous variable that its bounds fix at a whole number counts as an integer."""
    if hasattr(model.vartype, "name"):  # a binary quadratic model, which has no bounds
        return [SPIN if model.vartype.name == "SPIN" else BINARY] * len(labels)
    domains = []
    for label in labels:
        vartype = model.vartype(label).name
        low = model.lower_bound(label)
        high = model.upper_bound(label)
        if vartype == "REAL" and (low != high or low % 1):
            raise ValueError(
                f"{label!r} is continuous, and jaxspin solves only for 0/1, spin, one-of-k and integer "
                "variables: count it in whole units, or use a solver such as HiGHS"
            )
        domains.append(SPIN if vartype == "SPIN" else Domain.integer(low, high))
    return domains


def _terms(
    model: DimodModel, *constants: float, fixed: Mapping[Hashable, float]
) -> tuple[list[tuple[Hashable, ...]], list[float]]:
    terms = [*model.iter_linear(), *model.iter_quadratic(), *((constant,) for constant in constants)]
    if fixed:
        terms = [_substituted(term, fixed) for term in terms]
    return [term[:-1] for term in terms], [term[-1] for term in terms]


def _substituted(term: tuple[Any, ...], fixed: Mapping[Hashable, float]) -> tuple[Any, ...]:
    """A term with its fixed variables multiplied into its coefficient as decimals, so that 3 * 0.1 is 0.3."""
    *labels, coefficient = term
    for label in labels:
        if label in fixed:
            coefficient = float(Fraction(str(coefficient)) * Fraction(str(fixed[label])))
    return *(label for label in labels if label not in fixed), coefficient


def constrained(model: DimodModel, maximize: bool, fixed: Mapping[Hashable, float]) -> Program:
    """A CQM, with numbers in place of the `fixed` variables. With `maximize`, its objective is negated."""
    labels = tuple(label for label in model.variables if label not in fixed)
    index = _index(labels)
    domains = _domains(model, labels)
    products, coefficients = _terms(model.objective, model.objective.offset, fixed=fixed)
    objective = Terms.labelled(products, np.array(coefficients) * (-1 if maximize else 1), index)  # type: ignore[arg-type]

    products = []
    coefficients = []
    rows: list[int] = []
    senses = []
    weights = []
    squared = []
    for row, constraint in enumerate(model.constraints.values()):
        left = constraint.lhs
        own_products, own_coefficients = _terms(left, left.offset, -constraint.rhs, fixed=fixed)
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
