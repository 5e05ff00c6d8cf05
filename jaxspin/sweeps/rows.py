"""The rows of a sweep's table: what is measured at a point, and how rows come to share a target."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._base import stats
from ..results.result import Result
from .subjects import Outcome, RecallTrial, Tolerance

VALIDITY = ("valid_share", "valid_low", "valid_high")
CAUSES = ("settled_invalid", "moving_invalid", "diverged")
FAILURE = ("failure_rate", "failure_low", "failure_high")
MEAN = ("mean", "mean_low", "mean_high")
TIME_TO_SOLUTION = ("time_to_solution", "time_to_solution_low", "time_to_solution_high")
TIMED = ("seconds", *TIME_TO_SOLUTION)  # the only columns that a seed does not decide
MEASURED = ("replicas", *VALIDITY, "failures", *FAILURE, "target", "basis", "best", *MEAN, *TIMED, "seed")
RESERVED = ("point", "problem", *MEASURED, *CAUSES, "sweep")


def measured(result: Outcome, maximize: bool, target: float | None) -> dict[str, object]:
    """A point's measurements. Without a target or a proof they are, for now, against its own best."""
    values = result.values[result.valid]
    rate = result.failure_rate(target)
    mean = stats.mean(values.astype(float)) if len(values) > 1 else (result.mean, math.nan, math.nan)
    seconds = _seconds(result)
    causes = () if isinstance(result, Result | RecallTrial) else result.failures()[: len(CAUSES)]
    return {
        "replicas": result.replicas,
        **dict(zip(VALIDITY, stats.proportion(len(values), result.replicas), strict=True)),
        **dict(zip(CAUSES, causes, strict=False)),
        "failures": rate.failures,
        **dict(zip(FAILURE, (rate.estimate, rate.low, rate.high), strict=True)),
        "target": rate.target,
        "basis": rate.basis,
        "best": (values.max() if maximize else values.min()).item() if len(values) else None,
        **{name: None if math.isnan(value) else value for name, value in zip(MEAN, mean, strict=True)},
        "seconds": seconds,
        **dict(zip(TIME_TO_SOLUTION, rate.time_to_solution(seconds / result.replicas), strict=True)),
        "seed": result.seed,
    }


def _seconds(result: Outcome) -> float:
    """The wall time of the replicas themselves."""
    if isinstance(result, Result):
        return result.timings["run"]
    return result.seconds if isinstance(result, RecallTrial) else result.stepping_seconds


def against_common_targets(
    table: pd.DataFrame, questions: Sequence[str], tolerances: Sequence[Tolerance], maximize: bool
) -> pd.DataFrame:
    """Judge the rows of each question by one target. Where a row's own best misses it, all its replicas do.

    `questions` and `tolerances` have an entry for each row.
    """
    table = table.astype({"basis": object})
    groups = table.groupby(np.array(questions), sort=False)
    parts = [_against_one_target(part, tolerances[part.index[0]], maximize) for _, part in groups]
    return pd.concat(parts).sort_index().astype({"basis": "category"})


def _against_one_target(part: pd.DataFrame, tolerance: Tolerance, maximize: bool) -> pd.DataFrame:
    """The same for the rows of one question: against the optimum if one proved it, or else their best."""
    proofs = part.target[part.basis == "proven"]
    if len(proofs) == len(part) or part.best.isna().all():
        return part
    candidates = proofs if len(proofs) else part.best
    best = (candidates.max() if maximize else candidates.min()).item()
    missed = stats.misses(part.best.to_numpy(), best, maximize, tolerance.at(best))
    failures = part.failures.where(~missed, part.replicas)
    rates = np.array(list(map(stats.proportion, failures, part.replicas)))
    times = np.vectorize(stats.runs_to_solution)(rates) * (part.seconds / part.replicas).to_numpy()[:, None]
    if not len(proofs):
        rates[:, 2] = 1
    return part.assign(
        failures=failures,
        **dict(zip(FAILURE, rates.T, strict=True)),
        **dict(zip(TIME_TO_SOLUTION, times.T, strict=True)),
        target=best,
        basis="proven" if len(proofs) else "best-found",
    )
