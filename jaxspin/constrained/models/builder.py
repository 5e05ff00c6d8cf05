"""`Constrained`: a model that users build one constraint at a time."""

import itertools
import math
import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._base import checks
from ...model import convert
from ...problems import Ising, Qubo
from . import from_dimod
from .base import State
from .comparison import Number
from .constraints import SENSES, Constraints
from .polynomials import Polynomial
from .program import Program, checked_weights
from .terms import Terms
from .variables import BINARY, SPIN, VARTYPES, Domain

Expression = Any  # a dict, an array, a `Polynomial`, a `Qubo`, an `Ising`, or dimod's BQM or QM


class _Table(NamedTuple):
    """An expression whose terms are arrays already, over labels of its own."""

    labels: tuple[Hashable, ...]
    terms: Terms


class _Condition(NamedTuple):
    """What a constraint asks of its expression."""

    sense: int
    bound: Number
    weight: Number | None
    squared: bool


class Constrained:
    """An objective to minimise or maximise, subject to constraints. There are no penalties to choose.

    An expression, here and in `require`, is one of these:

    - a dict from labels to coefficients. The key `()` is a constant, and a tuple of variables their product;
    - a vector c for c'x, or a square matrix Q for x'Qx, whose variables are labelled from 0;
    - a `Polynomial`, a `Qubo` or an `Ising`, or dimod's binary quadratic or quadratic model.

    Args:
        objective: an expression, or None if any feasible state will do.
        maximize: seek the largest value. By default, as the objective says, or else the smallest.
        vartype: "binary" or "spin", for variables whose kind nothing else states.
        penalty: a fixed energy for each unit by which a hard constraint is missed, for studies of the
            dynamics. By default each replica adjusts a weight for each constraint as it goes.

    Examples:
        >>> import jaxspin as js
        >>> model = js.Constrained({"tent": 5, "stove": 3, "book": 1}, maximize=True)
        >>> js.solve(model.require({"tent": 4, "stove": 3, "book": 2}, "<=", 6)).solution
        {'book': 1, 'stove': 0, 'tent': 1}
    """

    def __init__(
        self,
        objective: Expression = None,
        maximize: bool | None = None,
        *,
        vartype: str = "binary",
        penalty: float | None = None,
    ) -> None:
        self._maximize = bool(getattr(objective, "maximize", False) if maximize is None else maximize)
        self._usual = VARTYPES[checks.choice(vartype, "vartype", VARTYPES)]
        self._penalty = None if penalty is None else checks.real(penalty, "penalty", 0)
        self._declared: dict[Hashable, Domain] = {}
        self._implied: dict[Hashable, Domain] = {}  # by the kind of an expression
        self._in_tables: set[Hashable] = set()  # the labels of matrices, which imply no kind
        self._objective = self._read({} if objective is None else objective, "the objective")
        self._expressions: list[dict[Hashable, Number] | _Table] = []
        self._conditions: dict[Hashable, _Condition] = {}
        self._maybe_labels: dict[Hashable, list[int]] = {}  # vectors of distinct integers, by constraint
        self._program: Program | None = None

    def require(
        self,
        terms: Expression,
        sense: str,
        bound: Number,
        name: Hashable = None,
        *,
        weight: Number | None = None,
        squared: bool = False,
    ) -> Self:
        """Add the constraint `terms sense bound`.

        Args:
            terms: an expression, or a list, set or range of labels that stands for their sum. A list of
                numbers is a vector of coefficients.
            sense: "<=", "==" or ">=".
            bound: a number.
            name: what reports call it. By default "constraint 1", "constraint 2" and so on.
            weight: makes it soft: it may be broken, at this price for each unit of violation.
            squared: price the square of the violation.

        Returns:
            This model, so that calls can be chained.
        """
        name = f"constraint {len(self._conditions) + 1}" if name is None else name
        if name in self._conditions:
            raise ValueError(f"there is a constraint named {name!r} already")
        if sense not in SENSES and sense != "=":
            raise ValueError(f"the sense of {name!r} must be '<=', '==' or '>=', not {sense!r}")
        if weight is not None:
            checked_weights([weight], f"the weight of {name!r}")
        elif squared:
            raise ValueError(f"{name!r} is squared, so it needs a weight")
        bound = checks.value(bound, f"the bound of {name!r}")
        terms = list(terms) if isinstance(terms, Iterator) else terms
        self._expressions.append(self._read(terms, repr(name)))
        if _are_distinct_integers(terms):
            self._maybe_labels[name] = list(map(int, terms))
        self._conditions[name] = _Condition(SENSES.get(sense, 0), bound, weight, bool(squared))
        self._program = None
        return self

    def binary(self, *labels: Hashable) -> Self:
        """Declare variables that are 0 or 1, and return this model."""
        return self._declare(labels, BINARY)

    def spin(self, *labels: Hashable) -> Self:
        """Declare variables that are -1 or +1, and return this model."""
        return self._declare(labels, SPIN)

    def integer(self, label: Hashable, low: Number | None = 0, high: Number | None = None) -> Self:
        """Declare an integer variable, and return this model. A bound of None is inferred."""
        least = -math.inf if low in (None, -math.inf) else checks.real(low, f"the lower bound of {label!r}")
        most = math.inf if high in (None, math.inf) else checks.real(high, f"the upper bound of {label!r}")
        return self._declare([label], Domain.integer(least, most))

    def choice(self, label: Hashable, options: Iterable[Hashable] | int) -> Self:
        """Declare a variable that takes one of several options, and return this model.

        In expressions, `(label, option)` is 1 if it takes that option and 0 if not. A number k of options
        stands for 0 to k - 1.
        """
        listed = list(options if isinstance(options, Iterable) else range(options))
        if not listed or len(set(listed)) < len(listed):
            raise ValueError(f"the options of {label!r} must be one or more, and all different")
        return self._declare([label], Domain.choice(listed))

    def value(self, state: State) -> Any:
        """The value of one state, which may be a dict, or an array with the value of each row of many."""
        return self.program.value(state)

    def is_feasible(self, state: State) -> Any:
        """Whether one state, or each row of many, meets every hard constraint."""
        return self.program.is_feasible(state)

    def broken(self, state: State) -> list[Hashable]:
        """The names of the hard constraints that a state breaks."""
        return list(self.program.broken(np.atleast_2d(self.program.states(state))))

    @property
    def labels(self) -> convert.Labels:
        """The label of each column of the states."""
        return self.program.labels

    @property
    def program(self) -> Program:
        """The model as it stands, in the form that is solved. Later changes leave that form alone."""
        if self._program is None:
            self._program = self.finished()
        return self._program

    def __repr__(self) -> str:
        return f"<Constrained: {len(self._conditions):,} constraints>"

    def _declare(self, labels: Iterable[Hashable], domain: Domain) -> Self:
        for label in labels:
            if self._declared.setdefault(label, domain) != domain:
                raise ValueError(f"{label!r} has been declared already, as another kind of variable")
        self._program = None
        return self

    def _read(self, expression: Expression, name: str) -> dict[Hashable, Number] | _Table:
        """A copy of an expression, as a dict or as arrays."""
        if isinstance(expression, Polynomial):
            domains = [SPIN if spin else BINARY for spin in expression.variables.spin]
            return self._table(expression.labels or (), domains, expression.given or expression.objective)
        if isinstance(expression, Qubo | Ising):
            labels = expression.labels or tuple(range(expression.size))
            domains = [BINARY if expression.binary else SPIN] * expression.size
            return self._table(labels, domains, quadratic_terms(expression))
        if from_dimod.is_expression(expression):
            return self._table(*from_dimod.expression(expression))
        if hasattr(expression, "iloc") and expression.ndim == 1:
            expression = expression.to_dict()
        if isinstance(expression, Mapping) and not sparse.issparse(expression):
            return dict(expression)
        if isinstance(expression, tuple | Iterator):
            expression = list(expression)
        if isinstance(expression, Set | range):
            return dict.fromkeys(expression, 1)
        if isinstance(expression, list) and any(isinstance(item, str | tuple) for item in expression):
            return {
                label: len(list(same)) for label, same in itertools.groupby(convert.sorted_labels(expression))
            }
        if isinstance(expression, str) or not (
            isinstance(expression, Iterable) or sparse.issparse(expression)
        ):
            raise TypeError(
                f"{name} must be a dict, an array, a Polynomial or a Qubo, not {expression!r:.60}"
            )
        if np.ndim(expression) == 1:
            return dict(enumerate(checks.number_array(expression, name).tolist()))
        square = convert.labels_of(expression, name)
        pairs = convert.matrix(expression, name, square).tocoo()
        terms = Terms.of(np.full(pairs.nnz, 2), np.column_stack([pairs.row, pairs.col]).ravel(), pairs.data)
        labels = square or tuple(range(pairs.shape[0]))
        self._in_tables.update(labels)
        return _Table(labels, terms)

    def _table(self, labels: tuple[Hashable, ...], domains: list[Domain], terms: Terms) -> _Table:
        for label, domain in zip(labels, domains, strict=True):
            if self._implied.setdefault(label, domain) != domain and label not in self._declared:
                raise ValueError(
                    f"{label!r} is one kind of variable here and another before: declare it first"
                )
        return _Table(labels, terms)

    def finished(self, order: Iterable[Hashable] | None = None) -> Program:
        """The same, with all the variables in this order, or else sorted."""
        options = {
            (label, option): (label, place)
            for label, domain in self._declared.items()
            for place, option in enumerate(domain.options or ())
        }
        known = self._variables({*self._declared, *self._implied, *self._in_tables, *options})
        labels = tuple(convert.sorted_labels(known.difference(options)) if order is None else order)
        self._refuse_labels_as_coefficients(known, len(labels))
        domains = [self._declared.get(label) or self._implied.get(label, self._usual) for label in labels]
        widths = (len(domain.options) if domain.options else 1 for domain in domains)
        index = dict(zip(labels, itertools.accumulate(widths, initial=0), strict=False))
        index |= {key: index[label] + place for key, (label, place) in options.items()}
        for label in {label for label, _ in options.values()}:
            del index[label]
        try:
            terms = self._terms(index, known)
        except KeyError as error:
            raise ValueError(f"{error} is a choice: in expressions, write ({error}, option)") from None

        conditions = self._conditions.values()
        constraints = Constraints(
            terms.part(terms.rows >= 0),
            np.array([condition.sense for condition in conditions], np.int64),
            checked_weights([condition.weight for condition in conditions], "the weights"),
            np.array([condition.squared for condition in conditions], bool),
            tuple(self._conditions),
        )
        objective = terms.part(terms.rows < 0)
        objective = replace(objective, rows=objective.rows + 1)
        return Program(labels, domains, objective, constraints, self._maximize, self._penalty)

    def _variables(self, known: set[Hashable]) -> set[Hashable]:
        """Add the labels in the dicts. A tuple is a product if its parts are variables, and else a label."""
        keys = set().union(*(e for e in (self._objective, *self._expressions) if isinstance(e, dict))) - known
        tuples = {key for key in keys if isinstance(key, tuple)}
        known |= keys - tuples
        fresh = {key for key in tuples if key and known.isdisjoint(key)}
        known |= {key for key in fresh if fresh.isdisjoint(key)}
        for key in tuples - known:
            if not known.issuperset(key):
                self._refuse(key, known)
        return known

    def _terms(self, index: dict[Hashable, int], known: set[Hashable]) -> Terms:
        """Every expression less its bound, with the objective as row -1."""
        expressions = dict(enumerate([self._objective, *self._expressions], -1))
        dicts = {row: terms for row, terms in expressions.items() if isinstance(terms, dict)}
        keys = list(itertools.chain.from_iterable(dicts.values()))
        values = list(itertools.chain.from_iterable(terms.values() for terms in dicts.values()))
        rows = np.repeat(np.array(list(dicts), int), list(map(len, dicts.values())))
        if known.issuperset(keys):
            parts = [Terms.of(np.ones(len(keys), int), list(map(index.__getitem__, keys)), values, rows)]
        else:
            products: list[Any] = [(key,) if key in known else key for key in keys]
            parts = [Terms.labelled(products, values, index, rows)]
        for row, table in expressions.items():
            if isinstance(table, _Table):
                terms = table.terms.renumbered(np.array([index[label] for label in table.labels], int))
                parts.append(replace(terms, rows=np.full(len(terms), row)))
        bounds = [-condition.bound for condition in self._conditions.values()]
        return Terms.joined(
            [*parts, Terms.of(np.zeros(len(bounds), int), [], bounds, np.arange(len(bounds)))]
        )

    def _refuse_labels_as_coefficients(self, known: set[Hashable], size: int) -> None:
        for name, numbers in self._maybe_labels.items():
            if len(numbers) < size and known.issuperset(numbers):
                raise ValueError(
                    f"the list {reprlib.repr(numbers)} in {name!r} could be labels or coefficients: for the "
                    f"sum of those variables give a set, {reprlib.repr(set(numbers))}, and for coefficients "
                    f"a dict, {reprlib.repr(dict(enumerate(numbers)))}"
                )

    def _refuse(self, key: tuple[Hashable, ...], known: set[Hashable]) -> None:
        if len(key) == 2 and self._declared.get(key[0], BINARY).options:
            raise ValueError(f"{key[1]!r} is not one of the options of {key[0]!r}")
        stranger = next(part for part in key if part not in known)
        raise ValueError(
            f"{key!r} could be one variable or a product: for a product declare .binary({stranger!r}), "
            f"and for one variable .binary({key!r})"
        )


def _are_distinct_integers(terms: Expression) -> bool:
    is_vector = isinstance(terms, list | tuple) or (type(terms) is np.ndarray and terms.ndim == 1)
    return (
        is_vector and all(isinstance(item, Integral) for item in terms) and len(set(terms)) == len(terms) > 0
    )


def quadratic_terms(model: Qubo | Ising) -> Terms:
    """The terms of a quadratic model's value."""
    energy = model.network.terms
    sign = -1 if model.maximize else 1
    pairs = energy.pairs.tocoo()
    factors = np.column_stack([pairs.row, pairs.col]).ravel()
    return Terms.joined(
        [
            Terms.of([0], [], [sign * model.network.constant]),
            Terms.of(np.ones(model.size, int), np.arange(model.size), sign * energy.linear),
            Terms.of(np.full(pairs.nnz, 2), factors, sign * pairs.data),
        ]
    )
