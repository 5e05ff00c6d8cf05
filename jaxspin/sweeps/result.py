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
from .subjects import Subject


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """A row for each point, the best point, and a fresh run of it. Printing a sweep gives its report."""

    table: pd.DataFrame
    design: Design
    subject: Subject
    winner: int  # the row of the best point
    best_point: Point
    confirmed: Any  # the result of a run at that point on fresh seeds; None after Ctrl-C
    by: str
    seed: int

    @property
    def stopped(self) -> str | None:
        """Says "interrupt" if some points, or the fresh run, did not finish."""
        return "interrupt" if self.confirmed is None else None

    def failure_rate(self) -> FailureRate:
        """Of the best point on fresh seeds, against the sweep's target. Its row in the table was lucky."""
        if self.confirmed is None:
            raise ValueError("the sweep was interrupted before it could measure its best point again")
        target, basis = self.table.target.iloc[0].item(), self.table.basis.iloc[0]
        if pd.isna(target):
            return self.confirmed.failure_rate()
        rate = self.confirmed.failure_rate(int(target) if target % 1 == 0 and abs(target) < 2**63 else target)
        return replace(rate, basis=basis, high=1.0 if basis == "best-found" else rate.high)

    def _validity(self) -> stats.Interval:
        return stats.proportion(int(self.confirmed.valid.sum()), self.confirmed.replicas)

    def report(self) -> str:
        """A few lines for people."""
        row, quantity = self.table.iloc[self.winner], self.subject.quantity
        size = f"{counted(len(self.table), 'point')} x {counted(self.subject.replicas, 'replica')}"
        lines = {"Read from": self.subject.origin} if self.subject.origin else {}
        lines |= {
            "Sweep": f"{size}, seed {self.seed}",
            "Best point": f"{assignments(self.best_point)} (row {self.winner}, by {self.by})",
            "In the sweep": f"{row.failure_rate:.1%} failed, {row.valid_share:.1%} valid",
        }
        if not self.table.valid_share.any():
            lines["Best point"] = "none: no replica was valid at any point"
        if self.confirmed is None:
            return aligned(lines | {"Stopped early": f"interrupt, with {self.design.size:,} points planned"})
        lines["On fresh seeds"] = f"{SHARE.format(*self._validity())} valid"
        if self.confirmed.valid.any():
            lines["  failure rate"] = str(self.failure_rate())
            lines[f"  {quantity}"] = f"best {self.confirmed.best:.10g}, mean {self.confirmed.mean:.7g}"
        return aligned(lines)

    def to_dict(self) -> dict[str, Any]:
        """The same with the table, for JSON. `best`, `solution` and the rates are those of the fresh run."""
        facts = dict.fromkeys(("best", "solution", "mean", "valid_share", "validity", "failure_rate"))
        if self.confirmed is not None:
            fresh, validity = self.confirmed.to_dict(), self._validity()
            facts = {name: fresh[name] for name in ("best", "solution", "mean")} | {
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
