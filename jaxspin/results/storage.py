"""Save and restore results, each with its whole problem. docs/results.md describes the layout of a file."""

import warnings
from dataclasses import fields
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._base import archive, checks
from .._base.output import Destination
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..model.schedule import Schedule
from ..problems import Bisection, Graph, Ising, MaxCut, Partition, Problem, Qubo

Arrays = dict[str, np.ndarray]
Stored = TypeVar("Stored")

_KINDS = (Problem, Partition, MaxCut, Bisection, Ising, Qubo)
_MODELS: dict[str, type[Ising | Qubo]] = {"Ising": Ising, "Qubo": Qubo}


def write(path: Destination, kind: str, facts: dict[str, Any]) -> None:
    """Store facts under a kind that `load` knows. They may nest arrays, schedules, tuples and labels."""
    arrays: Arrays = {}
    archive.write(path, kind, encoded(facts, "", arrays), arrays)


def facts_of(result: Any) -> dict[str, Any]:
    """The fields of a result's dataclass, by name."""
    return {field.name: getattr(result, field.name) for field in fields(result)}


def from_facts(kind: type[Stored], facts: dict[str, Any]) -> Stored:
    """The result that has these fields. Facts that this version does not know are left out."""
    known = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: fact for name, fact in facts.items() if name in known})


def described(problem: Problem) -> dict[str, Any]:
    """The facts from which `rebuilt` makes the same problem again."""
    if type(problem) not in _KINDS:
        raise TypeError(f"a result of a {problem.kind} cannot be saved")
    facts: dict[str, Any] = {"kind": problem.kind, "labels": problem.labels, "origin": problem.origin}
    if isinstance(problem, Partition):
        return facts | {
            "numbers": problem.numbers,
            "decimals": problem.decimals and list(map(str, problem.decimals)),
        }
    network = problem.network
    pairs = problem.network.terms.pairs
    facts["pairs"] = {"indptr": pairs.indptr, "indices": pairs.indices, "data": pairs.data}
    if isinstance(problem, Bisection):
        balance = {"penalty": problem.penalty, "automatic": problem.automatic, "slack": problem.slack}
        return facts | balance | {"weights": problem.weights}
    if isinstance(problem, MaxCut):
        return facts
    facts |= {"linear": network.terms.linear, "constant": network.constant}
    if isinstance(problem, Ising | Qubo):
        return facts | {"maximize": problem.maximize}
    return facts | {"form": network.terms.form, "factors": network.factors, "strengths": network.strengths}


def rebuilt(facts: dict[str, Any]) -> Problem:
    """The problem that was `described`."""
    kind = facts["kind"]
    labels = facts["labels"]
    problem: Problem
    if kind == "Partition":
        problem = Partition(list(map(Decimal, facts["decimals"])) if facts["decimals"] else facts["numbers"])
        problem.network.labels = labels
    elif kind == "MaxCut":
        problem = MaxCut(Graph(_pairs(**facts["pairs"]), labels))
    elif kind == "Bisection":
        graph = Graph(_pairs(**facts["pairs"]), labels, facts["weights"])
        problem = Bisection(graph, None if facts["automatic"] else facts["penalty"], slack=facts["slack"])
    elif kind == "Network":
        terms = Quadratic.of(facts["linear"], _pairs(**facts["pairs"]), facts["form"], "the weights")
        problem = Problem(
            Network.from_terms(terms, labels, facts["factors"], facts["strengths"], facts["constant"])
        )
    else:
        sign = -1 if facts["maximize"] else 1  # the coefficients are those of the energy
        linear = sign * facts["linear"]
        pairs = sign * _pairs(**facts["pairs"])
        offset = sign * facts["constant"]
        problem = _MODELS[kind].of(linear, pairs, labels, offset, facts["maximize"])
    if problem.network.terms.pairs.shape[0] != problem.size:
        raise ValueError("the couplings do not fit the spins")
    problem.origin = facts["origin"]
    return problem


def _pairs(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray) -> sparse.csr_array:
    """Rebuild a stored sparse matrix, and refuse one whose indices are damaged."""
    size = checks.spin_count(len(indptr) - 1)
    pairs = sparse.csr_array((data, indices, indptr), shape=(size, size))
    pairs.check_format()  # compiled code trusts the indices
    return pairs


def encoded(value: object, name: str, arrays: Arrays) -> Any:
    """The value in JSON's types. What JSON lacks becomes an object whose one key begins with $."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, Schedule):
        return {"$schedule": [value.kind, *encoded(list(value.parameters), name, arrays)]}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encoded(item, f"{name}.{key}".lstrip("."), arrays) for key, item in value.items()}
        return {"$dict": encoded(list(map(list, value.items())), name, arrays)}
    if isinstance(value, list | tuple | frozenset):
        items = [encoded(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
        return (
            items
            if isinstance(value, list)
            else {"$tuple" if isinstance(value, tuple) else "$frozenset": items}
        )
    warnings.warn(f"values of type {type(value).__name__} are saved as text", stacklevel=1)
    return repr(value)


def decoded(value: object, arrays: Arrays) -> Any:
    """The facts that were given to `write`, from the header and the arrays of their archive."""
    if isinstance(value, list):
        return [decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    builders: dict[str, Any] = {
        "$array": arrays.__getitem__,
        "$schedule": lambda parts: Schedule(parts[0], tuple(parts[1:])),
        "$bytes": bytes.fromhex,
        "$dict": dict,
        "$tuple": tuple,
        "$frozenset": frozenset,
    }
    items = {key: decoded(item, arrays) for key, item in value.items()}
    return next((builders[key](item) for key, item in items.items() if key in builders), items)
