"""What a sweep returns."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from .. import __version__
from .._base import stats
from .._base.stats import FailureRate
from .._base.text import aligned, counted, finite
from ..tsp.report import SHARE, assignments
from .design import Design, Point
from .ranking import Ranking
from .subjects import Subject


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """A row for each point, the best point, and a fresh run of it. Printing a sweep gives its report."""

    table: pd.DataFrame
    design: Design
    subject: Subject
    ranking: Ranking
    preferred: str  # the criterion that was asked for
    confirmed: Any  # the result of a run at the best point on fresh seeds; None after a stop
    stopped: str | None  # "interrupt" or "write error", if some points or the fresh run did not finish
    seed: int

    @property
    def winner(self) -> int:
        """The row of the best point."""
        return self.ranking.winner

    @property
    def best_point(self) -> Point:
        """The varied parameters of that row. Unless the sweep is `decisive`, any other would do as well."""
        return self.design.point(self.winner, self.seed)

    @property
    def by(self) -> str:
        """The criterion that chose the best point: the first that tells points apart."""
        return self.ranking.by

    @property
    def decisive(self) -> bool:
        """Whether the data tell any points apart, by any criterion."""
        return bool(self.ranking.telling)

    @property
    def tied(self) -> list[int]:
        """The other rows that are not clearly worse than the best point."""
        return self.ranking.tied

    def failure_rate(self) -> FailureRate:
        """Of the best point on fresh seeds, against the sweep's target. Its row in the table was lucky."""
        if self.confirmed is None:
            raise ValueError("the sweep was stopped before it could measure its best point again")
        target = self.table.target.iloc[:1].item()
        basis = self.table.basis.iloc[0]
        if pd.isna(target) or (basis == "proven" and self.subject.optimum() is not None):
            return self.confirmed.failure_rate()
        rate = self.confirmed.failure_rate(int(target) if target % 1 == 0 and abs(target) < 2**53 else target)
        return replace(rate, basis=basis, high=1.0 if basis == "best-found" else rate.high)

    def _validity(self) -> stats.Interval:
        return stats.proportion(int(self.confirmed.valid.sum()), self.confirmed.replicas)

    def report(self) -> str:
        """A few lines for people."""
        row, quantity = self.table.iloc[self.winner], self.subject.quantity
        size = f"{counted(len(self.table), 'point')} x {counted(self.subject.replicas, 'replica')}"
        lines = {"Read from": self.subject.origin} if self.subject.origin else {}
        lines["Sweep"] = f"{size}, seed {self.seed}"
        lines |= self._verdict()
        lines["In the sweep"] = f"{row.failure_rate:.1%} failed, {row.valid_share:.1%} valid"
        if self.confirmed is None:
            lines["Stopped early"] = f"{self.stopped}, with {self.design.size:,} points planned"
            return aligned(lines)
        lines["On fresh seeds"] = f"{SHARE.format(*self._validity())} valid"
        if self.confirmed.valid.any():
            lines["  failure rate"] = str(self.failure_rate())
            lines[f"  {quantity}"] = f"best {self.confirmed.best:.10g}, mean {self.confirmed.mean:.7g}"
        return aligned(lines)

    def _verdict(self) -> dict[str, str]:
        """The lines of the report on the best point, and on how sure it is."""
        point = assignments(self.best_point)
        if not self.table.valid_share.any():
            return {"Best point": "none: no replica was valid at any point"}
        if self.tied and not self.decisive:
            return {
                "Best point": "none: the data cannot tell the points apart. More replicas may",
                "One of them": f"{point} (row {self.winner})",
            }
        lines = {"Best point": f"{point} (row {self.winner}, by {self.by})"}
        if self.by != self.preferred:
            lines["  ranking"] = f"{self.preferred} cannot tell the points apart"
        if self.tied:
            lines["  ties"] = f"the data cannot tell it from {counted(len(self.tied), 'other point')}"
        return lines

    def to_dict(self) -> dict[str, Any]:
        """The same with the table, for JSON. `best`, `solution` and the rates are those of the fresh run."""
        copied = ("best", "solution", "optimal_solution", "mean")
        facts = dict.fromkeys((*copied, "valid_share", "validity", "failure_rate"))
        if self.confirmed is not None:
            fresh, validity = self.confirmed.to_dict(), self._validity()
            facts = {name: fresh.get(name) for name in copied} | {
                "valid_share": validity.estimate,
                "validity": validity._asdict(),
                "failure_rate": asdict(self.failure_rate()),
            }
        return finite(facts) | {
            "replicas": self.subject.replicas,
            "seed": self.seed,
            "problem": {"origin": self.subject.origin},
            "points": len(self.table),
            "best_point": self.best_point,
            "by": self.by,
            "decisive": self.decisive,
            "tied": self.tied,
            "stopped": self.stopped,
            "table": list(map(finite, self.table.to_dict("records"))),
            "version": __version__,
        }

    def plot(self, path: Any = None, x: str | None = None, y: str | None = None) -> Any:
        """Heat maps over two parameters, by default the first two; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path, x, y)

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return f"<Sweep: {counted(len(self.table), 'point')}, best {self.best_point}>"
