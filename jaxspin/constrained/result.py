"""What `anneal` and `solve` return for constrained and higher-order problems."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base import extras
from .._base.output import Destination
from .._base.stats import Interval, proportion
from .._base.text import counted, finite, percent_interval, plain_label, shortened
from ..results import report, storage
from ..results.result import Goal, Result, Scored
from .models.assignment import Assignment
from .models.base import Model
from .models.coloring import Coloring
from .models.polynomials import MaxSat, Polynomial
from .models.program import Program

_KINDS: dict[str, type[Model]] = {
    "Assignment": Assignment,
    "Coloring": Coloring,
    "Constrained": Program,
    "MaxSat": MaxSat,
    "Polynomial": Polynomial,
}
_NAMED_IN_JSON = 100  # broken constraints


def scored(model: Model, states: np.ndarray) -> Scored:
    """States with their values and feasibility, worked out afresh."""
    scores = model.compare.scores(states)
    return Scored(states, scores.values, scores.valid)


@dataclass(frozen=True, repr=False, eq=False)
class ConstrainedResult(Result):
    """A `Result` whose states are rows of integers, and which may have no feasible answer.

    `valid` says which replicas are feasible. The others count as failures. If no state met the constraints,
    `best` and `solution` are None, and `nearest_miss` holds the state that came closest.

    Examples:
        >>> import jaxspin as js
        >>> result = js.anneal(js.Constrained().require(["a", "b"], ">=", 3, "too many"), 10, seed=1)
        >>> result.best, result.nearest_miss, result.broken
        (None, {'a': 1, 'b': 1}, {'too many': 10})
    """

    problem: Model  # type: ignore[assignment]

    @cached_property
    def feasible(self) -> bool:
        """Whether a state that meets every hard constraint was found."""
        return self.problem.is_feasible(self.best_state)

    @cached_property
    def best(self) -> Any:
        """The best value of a feasible state, or None."""
        return self.problem.value(self.best_state).item() if self.feasible else None

    @property
    def solution(self) -> Any:
        """The state of that value, or None: a dict if the variables have labels, otherwise an array."""
        return self._labelled(self.best_state) if self.feasible else None

    @property
    def nearest_miss(self) -> Any:
        """Where there is no solution, the state that came closest to the constraints. Otherwise None."""
        return None if self.feasible else self._labelled(self.best_state)

    @property
    def feasible_share(self) -> Interval:
        """The share of replicas that ended feasible, with its 95% interval."""
        return proportion(int(self.valid.sum()), self.replicas)

    @cached_property
    def broken(self) -> dict[Hashable, int]:
        """For each constraint that replicas ended by breaking, how many did. The commonest comes first."""
        return self.problem.broken(self.states[~self.valid])

    @property
    def optimal_state(self) -> np.ndarray | None:
        """A state of the proven optimum, whether or not a replica reached it; None without a proof."""
        if self.settings.get("clamp") is not None:
            return None
        if self.feasible and self.best == self.problem.bound:
            return self.best_state
        enumerated = self.problem.enumerated if self.problem.planted is None else self.problem.planted
        if enumerated is None or not self.problem.is_feasible(enumerated):
            return None
        return self.problem.compare.leader(np.array([self.best_state, enumerated]))

    def goal(self, target: float | None = None) -> Goal:
        """What a replica must reach. With no target, no proof and nothing feasible, its value is NaN."""
        if target is None and not self.feasible and self.optimal_state is None:
            return Goal(math.nan, "best-found")
        return super().goal(target)

    def to_dict(self, target: Any = None) -> dict[str, Any]:
        """The facts of the report, with the solution and the settings, in types that JSON holds."""
        optimal = self.optimal_state
        shown = self._in_json(self.best_state)
        return report.as_dict(self, target) | {
            "solution": shown if self.feasible else None,
            "optimal_solution": None if optimal is None else self._in_json(optimal),
            "feasible": self.feasible,
            "feasible_share": finite(self.feasible_share._asdict()),
            "broken": [[plain_label(name), count] for name, count in self.broken.items()][:_NAMED_IN_JSON],
            "nearest_miss": None
            if self.feasible
            else {"solution": shown, "broken": list(map(plain_label, self._broken_by_best))},
        }

    def save(self, path: Destination) -> None:
        """Write the whole result, with its problem, to a file that `js.load` and `jaxspin report` open."""
        facts = storage.facts_of(self)
        facts |= {name: facts[name] and facts[name].states for name in ("final", "visited")}
        facts["problem"] = self.problem.described() | {
            "kind": self.problem.kind,
            "origin": self.problem.origin,
            "planted": self.problem.planted,
        }
        storage.write(path, "constrained", facts)

    def save_solution(self, path: Destination) -> None:
        """Write the best solution as CSV: a row for each variable, under its label or its position from 1."""
        if not self.feasible:
            raise ValueError(f"no feasible solution was found, so {path} is not written")
        super().save_solution(path)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "ConstrainedResult":
        """The result that `save` wrote, for `load`. Its states are checked and scored afresh."""
        facts = storage.decoded(facts, arrays)
        model = _KINDS[facts["problem"]["kind"]].rebuilt(facts["problem"])
        model.origin = facts["problem"]["origin"]
        if (planted := facts["problem"].get("planted")) is not None:
            model.planted = model.states(planted)
        for name in "final", "visited":
            facts[name] = None if facts[name] is None else scored(model, model.states(facts[name]))
        facts |= {"problem": model, "best_state": model.states(facts["best_state"])}
        return storage.from_facts(cls, facts)

    def to_sampleset(self) -> Any:
        """dimod's `SampleSet`, a row for each replica, with `value` and `is_feasible`.

        The energy is the value, negated if that is maximised. A one-of-k variable holds its option's index.
        """
        dimod = extras.imported("dimod")
        states, values, valid = self._answers
        spins = self.problem.steps == 2
        binary = (self.problem.low >= 0) & (self.problem.high <= 1)
        return dimod.SampleSet.from_samples(
            (states, self._columns),
            "BINARY" if binary.all() else "SPIN" if spins.all() else "INTEGER",
            (-values if self.problem.maximize else values).astype(float),
            {"seed": self.seed},
            sort_labels=False,
            value=values,
            is_feasible=valid,
        )

    def _report_lines(self, target: Any = None) -> dict[str, str]:
        lines: dict[str, str] = {}
        for name, text in report.as_lines(self, target).items():
            lines |= self._reworded(name, text, target)
        return lines

    def _reworded(self, name: str, text: str, target: Any) -> dict[str, str]:
        """The lines that take the place of one in a spin network's report."""
        if name == "Problem":
            text = f"{self.problem.kind}, {self.problem.summary()}"
        elif name.startswith("Best ") and not self.feasible:
            verdict = "no state is feasible" if self._proven_infeasible else "nothing feasible was found"
            return {name: f"none: {verdict}", "Nearest miss breaks": shortened(self._broken_by_best)}
        elif name.startswith("Best "):
            text = text.replace(", cooled quickly", "")
        elif name.startswith("Solution") and not self.feasible:
            name = name.replace("Solution", "Nearest miss")
        elif name == "Plain annealing":
            text = "the lines below describe one of its last rounds"
        elif name == "Failure rate":
            if self.replicas and math.isnan(self.goal(target).target):
                text = "every replica failed"
            return {name: text} | self._feasibility_lines()
        elif name == "Invalid":
            return {}
        elif name == "Schedule":
            text = text.replace("then descent", "keeping the best state visited")
        elif name == "Engine":
            return {"Moves": self.loop, name: f"{self.backend}, seed {self.seed}"}
        return {name: text}

    def _feasibility_lines(self) -> dict[str, str]:
        if not (self.replicas and self.problem.hard_constraints):
            return {}
        share = self.feasible_share
        lines = {"Feasible": f"{self.valid.sum():,} of {counted(self.replicas, 'replica')}"}
        if self.stopped not in ("target", "optimum"):
            lines["Feasible"] += f", {percent_interval(*share)}"
        if self.broken:
            lines["Most often broken"] = shortened(
                [f"{name} ({count:,})" for name, count in self.broken.items()]
            )
        return lines

    def __repr__(self) -> str:
        found = f"best {self.problem.quantity} {self.best}" if self.feasible else "nothing feasible"
        return f"<ConstrainedResult: {found} from {self.replicas:,} replicas>"

    @property
    def _proven_infeasible(self) -> bool:
        return self.problem.enumerated is not None and not self.problem.is_feasible(self.problem.enumerated)

    @property
    def _broken_by_best(self) -> list[Hashable]:
        return list(self.problem.broken(self.best_state[None]))

    @property
    def _answers(self) -> Scored:
        if self.method is None:
            return self.final
        found = scored(self.problem, self.best_state[None])
        return Scored(*map(np.concatenate, zip(self.final, found, strict=True)))

    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        states, values, valid = self._answers
        rows = np.pad(states[valid], [(0, 0), (0, 1)])  # the spare column serves rows of no variables
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}")
        _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
        return states[valid], values[valid], first, counts

    def _energies(self, states: np.ndarray) -> np.ndarray:
        values = self.problem.compare.scores(states).values
        return -values if self.problem.maximize else values

    def _labelled(self, state: np.ndarray) -> Any:
        return self.problem.solution(state)

    def _in_json(self, state: np.ndarray) -> list[Any]:
        return list(map(plain_label, self.problem.shown(state)))
