"""A sweep before it runs: its points, and the problem and the settings at each."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from .._base import checks
from ..constrained import as_model
from ..memory import Memory
from ..problems import Problem, as_problem
from ..runtime.stopping import Control
from . import rows
from .design import Design, Point, keywords, parameter, plain, point_seed
from .subjects import (
    METHOD_PARAMETERS,
    Annealing,
    Keywords,
    Recalling,
    Subject,
    Tolerance,
    has_automatic_step,
)

INSTANCE = "instance"  # the name under which a sweep varies the `seed` of a function that builds problems
_STAMP_FORM = "0.1.0"  # the release that fixed it. Later ones keep it, so that they resume its files
_AUTOMATIC_STEP_FORM = "automatic step"  # sets these files apart from those with the earlier default step
_KEPT_PROBLEMS = 16


class Identity(NamedTuple):
    """What is remembered of a problem after it is dropped."""

    label: str  # the beginning of its hash, for the table
    question: str  # rows with the same one face the same target
    tolerance: Tolerance


class Study:
    """The checked plan of a sweep.

    Attributes:
        design: the points.
        arguments: the parameters that go to the function that builds the problems, if there is one.
        first: the subject at the first point. All are of its kind.
    """

    def __init__(
        self,
        problem: object,
        vary: Mapping[str, object],
        samples: int | None,
        fixed: Mapping[str, object],
        replicas: int,
        threads: int,
    ) -> None:
        if not isinstance(vary, Mapping) or not vary:
            raise TypeError("a sweep needs a dict from at least one parameter to its values")
        self.replicas = checks.whole(replicas, "replicas", 1)
        self.builds = callable(problem)
        self._samples = samples
        self._identities: dict[tuple[object, ...], Identity] = {}
        self._subject = lru_cache(_KEPT_PROBLEMS, typed=True)(self._new_subject)
        self._problem = problem
        self._keywords: dict[str, str] = {}  # the function's own name for each of its parameters
        if callable(problem):
            self._keywords = _keywords_of(problem, [*vary, *fixed])
            if self._keywords.get(INSTANCE) == "seed" and INSTANCE not in vary:
                vary = {INSTANCE if name == "seed" else name: values for name, values in vary.items()}
            known = sorted(METHOD_PARAMETERS)
        else:
            known = list(self._subject().parameters)
        self.arguments = tuple(self._keywords)
        self.design = Design(vary, samples, known, self.arguments)
        self._varied_arguments = [name for name in self.design.parameters if name in self.arguments]

        names = [parameter(name, known, self.arguments) for name in fixed]
        given = [*self.design.parameters, *names]
        for name in given:
            if given.count(name) > 1:
                raise ValueError(f"{name} is given twice")
        if callable(problem):
            _refuse_missing(problem, {self._keywords.get(name) for name in given})
        for name in self._varied_arguments:
            if name in rows.RESERVED:
                raise ValueError(f"the table has its own column {name}: give the function's another name")
        values = dict(zip(names, fixed.values(), strict=True))
        self._fixed_arguments = {name: value for name, value in values.items() if name in self.arguments}
        self.fixed = {
            name: plain(name, value) for name, value in values.items() if name not in self.arguments
        }

        self.first = self.subject(next(self.design.probes()))
        for name in given:
            parameter(name, self.first.parameters, self.arguments)
        if not self.builds:
            self.first.share_batches(self.design, threads)
        self._has_automatic_step = False

    def check(self, control: Control) -> None:
        """Try every listed value and both ends of every range, so that no error comes late."""
        for point in self.design.probes():
            if self.builds and control.stopped():
                break
            self._has_automatic_step |= has_automatic_step(self.settings(point, 0, 0))

    def subject(self, point: Point) -> Subject:
        """The problem at a point, ready to run."""
        return self._subject(*self._values(point))

    def identity(self, point: Point) -> Identity:
        """The same in brief. It builds the problem only if that was never done."""
        if self._values(point) not in self._identities:
            self.subject(point)
        return self._identities[self._values(point)]

    def settings(self, point: Point, seed: int, number: int) -> Keywords:
        """The checked keywords of the run at a point, which has this number in a sweep with this seed."""
        own = {name: value for name, value in keywords(point).items() if name not in self.arguments}
        return self.subject(point).settings(self.fixed | own, point_seed(seed, number))

    def digests(self, seed: int, target: float | None) -> list[str]:
        """The hashes that a file of this sweep may bear, the present one first.

        A function has no hash. Its rows each name their problem instead.
        """
        problem = "built" if self.builds else self.first.fingerprint
        facts = problem, self.design.axes, self._samples, sorted(self.fixed.items()), self.replicas, target
        forms = [_STAMP_FORM]
        if self._has_automatic_step and not self.builds:
            forms.insert(0, _AUTOMATIC_STEP_FORM)
        return [hashlib.sha256(repr((seed, (form, *facts))).encode()).hexdigest()[:16] for form in forms]

    def _values(self, point: Point) -> tuple[object, ...]:
        """The point's values of the function's varied parameters."""
        values = keywords(point)
        return tuple(values[name] for name in self._varied_arguments)

    def _new_subject(self, *values: object) -> Subject:
        """Build the problem for these values, and refuse one that differs from what they gave before."""
        problem = self._problem
        if callable(problem):
            given = self._fixed_arguments | dict(zip(self._varied_arguments, values, strict=True))
            problem = _built(problem, {self._keywords[name]: value for name, value in given.items()})
        subject = _subject_of(problem, self.replicas)
        identity = Identity(f"h{subject.fingerprint[:15]}", subject.question, subject.tolerance)
        if self._identities.setdefault(values, identity).label != identity.label:
            raise ValueError("the function built two different problems from the same values: seed it")
        first = getattr(self, "first", subject)
        if (type(subject), subject.maximize) != (type(first), first.maximize):
            raise ValueError("the function must build problems of one kind, all to minimise or to maximise")
        return subject


def _subject_of(problem: object, replicas: int) -> Subject:
    """The way to run a memory, anything that `anneal` takes, or cities."""
    if isinstance(problem, Memory):
        return Recalling(problem, replicas)
    model = as_model(problem)
    if not (model or isinstance(problem, Problem)):
        from ..tsp import Tsp  # slow to import
        from .touring import Touring

        if isinstance(problem, Tsp):
            return Touring(problem, replicas)
    return Annealing(model or as_problem(problem), replicas)


def _keywords_of(build: Callable[..., object], given: list[str]) -> dict[str, str]:
    """The parameters that a sweep passes to the function, each with the function's own name for it.

    With `**keywords` it also gets those of the `given` names that belong to no method.
    """
    declared = inspect.signature(build).parameters.values()
    names = [item.name for item in declared if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)]
    if any(item.kind is item.VAR_KEYWORD for item in declared):
        parts = (part.strip() for name in given for part in str(name).split("="))
        methods = {name.lower() for name in METHOD_PARAMETERS}
        names += [part for part in parts if part.lower() not in methods]
    return {INSTANCE if name == "seed" and INSTANCE not in names else name: name for name in names}


def _refuse_missing(build: Callable[..., object], given: set[str | None]) -> None:
    """Name a parameter of the function that has no default, and to which the sweep gives no value."""
    for name, item in inspect.signature(build).parameters.items():
        needed = item.default is item.empty and item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)
        if needed and name not in given:
            remedy = "vary it, or fix it with a keyword"
            if name == "seed":
                remedy = f"vary or fix it as {INSTANCE}, since the sweep's own seed is only for the replicas"
            raise TypeError(f"the function that builds the problems needs its {name}: {remedy}")


def _built(build: Callable[..., object], arguments: dict[str, object]) -> object:
    """What the function builds. One with `**keywords` cannot show that it wants its seed by that name."""
    try:
        return build(**arguments)
    except TypeError as error:
        if f"unexpected keyword argument {INSTANCE!r}" not in str(error):
            raise
        raise TypeError(f"{error}: vary seed in its place, or give your function a parameter seed") from None
