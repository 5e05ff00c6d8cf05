"""What a sweep returns."""

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import __version__
from .._base import stats
from .._base.output import Destination
from .._base.stats import FailureRate
from .._base.text import assignments, counted, duration, finite, percent, percent_interval
from ..results.face import Reportable
from .design import Design, Point
from .measuring import Measurements
from .ranking import SOONEST, Ranking, rank, rank_by_time
from .study import Study
from .subjects import Outcome, Recalling, Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Reportable):
    """A row for each point, the best point, and a fresh run of it. Printing a sweep gives its report.

    Attributes:
        table: a row for each finished point.
        design: all the points.
        subject: the problem at the first point, and how it runs.
        problems: how many the rows are about. Bisections that differ only in their penalty count as one.
        ranking: what the rows say about the best point; None if there are none.
        preferred: the criterion that was asked for.
        confirmed: the result of a run at the best point on fresh seeds; None after a stop.
        stopped: "time limit", "interrupt" or "write error", if some points or that run did not finish.
        seed: as given, as drawn, or that of the file that was resumed.

    Examples:
        >>> import jaxspin as js
        >>> js.sweep(js.Partition(range(1, 9)), {"temperature": [1, 1000]}, sweeps=50, seed=1)
        <Sweep: 2 points, best {'temperature': 1.0}>
    """

    table: pd.DataFrame
    design: Design
    subject: Subject
    problems: int
    ranking: Ranking | None
    preferred: str
    confirmed: "Outcome | None"
    stopped: str | None
    seed: int

    @classmethod
    def of(cls, study: Study, found: Measurements, by: str) -> "Sweep":
        """Rank the rows. The best point is not yet confirmed."""
        table = found.table
        problems = 1
        if study.builds:
            problems = len({study.identity(study.design.point(k, found.seed)).question for k in table.point})
        ranking = rank(table, by, study.first.maximize, problems == 1) if len(table) else None
        return cls(table, study.design, study.first, problems, ranking, by, None, found.stopped, found.seed)

    @property
    def winner(self) -> int:
        """The row of the best point."""
        if self.ranking is None:
            raise ValueError("the sweep was stopped before any point finished")
        return self.ranking.winner

    @property
    def best_point(self) -> Point:
        """The varied parameters of that row. Unless the sweep is `decisive`, any other would do as well."""
        return self.design.point(self.winner, self.seed)

    @property
    def by(self) -> str:
        """The criterion that chose the best point: the first that tells points apart."""
        return self.preferred if self.ranking is None else self.ranking.by

    @property
    def decisive(self) -> bool:
        """Whether the data tell any points apart, by any criterion."""
        return self.ranking is not None and bool(self.ranking.telling)

    @property
    def tied(self) -> list[int]:
        """The other rows that are not clearly worse than the best point."""
        return [] if self.ranking is None else self.ranking.tied

    def failure_rate(self) -> FailureRate:
        """Of the best point on fresh seeds, against the sweep's target. Its row in the table was lucky."""
        if self.confirmed is None:
            raise ValueError("the sweep was stopped before it could measure its best point again")
        target = self.table.target.tolist()[self.winner]
        basis = self.table.basis[self.winner]
        own = self.confirmed.failure_rate()
        if pd.isna(target) or basis == own.basis == "proven":
            return own
        if basis == "best-found" and own.target is not None:
            improved = own.target > target if self.subject.maximize else own.target < target
            if improved:  # the fresh run has beaten the whole sweep
                return own
        rate = self.confirmed.failure_rate(int(target) if target % 1 == 0 and abs(target) < 2**53 else target)
        return replace(rate, basis=basis, high=1.0 if basis == "best-found" else rate.high)

    def _report_lines(self) -> dict[str, str]:
        size = f"{counted(len(self.table), 'point')} x {counted(self.subject.replicas, 'replica')}"
        lines = {"Read from": self.subject.origin} if self.subject.origin and self.problems == 1 else {}
        lines["Sweep"] = f"{size}, seed {self.seed}"
        if self.problems > 1:
            shared = "" if (self.table.basis == "given").all() else ", each with its own target"
            lines["Problems"] = f"{self.problems:,}{shared}"
        if len(self.table):
            lines |= self._verdict()
            lines |= self._winners_row()
        fresh = self.confirmed
        if fresh is None:
            lines["Stopped early"] = f"{self.stopped}, with {self.design.size:,} points planned"
            return lines
        lines["On fresh seeds"] = f"{percent_interval(*_validity(fresh))} valid"
        if fresh.valid.any():
            lines["  failure rate"] = str(self.failure_rate())
            lines[f"  {self.subject.quantity}"] = f"best {fresh.best:.10g}, mean {fresh.mean:.7g}"
        return lines

    def _winners_row(self) -> dict[str, str]:
        """The lines on how the best point did, and on another that clearly reaches the target sooner."""
        row = self.table.iloc[self.winner]
        text = f"{percent(row.failure_rate)} failed, {percent(row.valid_share)} valid"
        if math.isfinite(row[SOONEST]):
            text += f", time to solution {duration(row[SOONEST])}"
        lines = {"In the sweep": text}
        comparable = self.problems == 1 and not isinstance(
            self.subject, Recalling
        )  # its times hold compilation
        if comparable and np.isfinite(self.table[SOONEST]).any():
            timed = rank_by_time(self.table)
            if self.winner not in (timed.winner, *timed.tied):
                point = assignments(self.design.point(timed.winner, self.seed))
                time = duration(self.table[SOONEST][timed.winner])
                lines["Soonest"] = f"{point} (row {timed.winner}), time to solution {time}"
        return lines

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
            fresh = self.confirmed.to_dict()
            validity = _validity(self.confirmed)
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
            "best_point": finite(self.best_point) if len(self.table) else None,
            "by": self.by,
            "decisive": self.decisive,
            "tied": self.tied,
            "stopped": self.stopped,
            "table": list(map(finite, self.table.to_dict("records"))),
            "version": __version__,
        }

    def to_pandas(self) -> pd.DataFrame:
        """A copy of `table`."""
        return self.table.copy()

    def plot(self, path: Destination | None = None, x: str | None = None, y: str | None = None) -> "Figure":
        """Heat maps over two parameters, by default the first two; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path, x, y)

    def __repr__(self) -> str:
        best = f", best {self.best_point}" if len(self.table) else ""
        return f"<Sweep: {counted(len(self.table), 'point')}{best}>"


def _validity(result: Outcome) -> stats.Interval:
    """The share of valid replicas, with its interval."""
    return stats.proportion(int(result.valid.sum()), result.replicas)
