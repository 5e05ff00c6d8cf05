"""`sweep`: run each point of a design, keep a row for it, and measure the winner again."""

import hashlib
import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from typing import Any

import numpy as np
import pandas as pd

from .._base import checks, stats
from .._base.output import Destination
from ..runtime.process_group import ProcessGroup, collective
from ..runtime.progress import progress_bar
from ..runtime.stopping import Control
from ..tsp import Tsp
from ..tsp.report import assignments
from .design import Design, Point, keywords, parameter, plain, point_seed
from .journal import opened
from .ranking import CRITERIA, rank
from .result import Sweep
from .subjects import FIXED_STEPS, Annealing, Cities, Subject, has_automatic_step

_STAMP_FORM = "0.1.0"  # the release that fixed it. Later ones keep it, so that they resume its files
_AUTOMATIC_STEP_FORM = "automatic step"  # sets these files apart from those with the earlier default step


@collective
def sweep(
    problem: Any,
    vary: Mapping[str, Any],
    replicas: int = 100,
    *,
    samples: int | None = None,
    target: Any = None,
    by: str = "failure_rate",
    output: Destination | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
    **fixed: Any,
) -> Sweep:
    """Measure a method at each point of a grid or of a random design.

    Args:
        problem: a `Tsp`, or anything that `anneal` takes.
        vary: values for each parameter. For a `Tsp`: A, B, C, D, n_prime, u0, tau, step, optimizer, steps,
            method (by default "classic") and noise. For annealing: rule, order, sweeps, updates, backend,
            and start with end, start with factor and hold, or temperature. "A=B" varies two as one.
        replicas: at each point.
        samples: draw this many points instead of taking every combination. A tuple (low, high) or
            (low, high, "log") is then a range, and a list is a choice.
        target: a replica fails if it ends worse than this. By default the proven optimum, or else the
            best value of the whole sweep.
        by: what makes a point the best: "failure_rate", "valid_share" or "mean". The others break ties,
            and take over in that order if the data cannot tell the points apart by this one.
        output: a CSV file that gains each row as it finishes. The same call resumes it.
        seed, threads, progress: as in `anneal`. A resumed sweep keeps its file's seed.
        distributed: share the points among the processes of `jax.distributed`. The first writes `output`.
        fixed: parameters that are the same at every point.

    Returns:
        A row for each point, the best point with those that tie with it, and a fresh run of that point.

    Raises:
        OSError: if rows cannot be written, as on a full disk. Its attribute `sweep` holds all finished rows.

    >>> sweep(Tsp(), {"A=B": [100, 1000]}, by="valid_share", seed=1).best_point
    {'A=B': 1000.0}
    """
    group, by = ProcessGroup.of(distributed), checks.choice(by, "criterion", CRITERIA)
    control = Control(threads)
    kind = Cities if isinstance(problem, Tsp) else Annealing
    design = Design(vary, samples, kind.parameters)
    subject: Subject = kind(problem, design, checks.whole(replicas, "replicas", 1), control.threads)
    names = [parameter(name, kind.parameters) for name in fixed]
    fixed = {name: plain(name, value) for name, value in zip(names, fixed.values(), strict=True)}
    for name in (given := [*design.parameters, *names]):
        if given.count(name) > 1:
            raise ValueError(f"{name} is given twice")
    probes = [has_automatic_step(subject.settings(fixed | keywords(point), 0)) for point in design.probes()]
    target = None if target is None else checks.value(target, "target")
    facts = (subject.fingerprint, design.axes, samples, sorted(fixed.items()), replicas, target)
    forms = [_AUTOMATIC_STEP_FORM, _STAMP_FORM] if any(probes) else [_STAMP_FORM]

    def digests(seed: int) -> list[str]:
        return [hashlib.sha256(repr((seed, (form, *facts))).encode()).hexdigest()[:16] for form in forms]

    group.check_alike(lambda: [digests(0), seed])
    with opened(output, seed, digests, group) as journal:
        seed = journal.seed
        if journal.has_earlier_stamp and isinstance(subject, Cities):
            subject.fixed_steps = True
            warnings.warn(
                f"{output} goes on with the default step that it began with: {assignments(FIXED_STEPS)}",
                stacklevel=3,
            )

        def run(points: Mapping[int, Point]) -> list[Any]:
            runs = [
                subject.settings(fixed | keywords(point), point_seed(seed, k)) for k, point in points.items()
            ]
            return subject.run(runs, control)

        def rows(numbers: Sequence[int]) -> list[dict[str, str]]:
            points = {number: design.point(number, seed) for number in numbers}
            measured = zip(points.items(), run(points), strict=False)  # a stop leaves fewer results
            rows = ({"point": k, **point, **_row(subject, result, target)} for (k, point), result in measured)
            return [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in rows]

        failure: OSError | None = None
        block = min(group.gathered(subject.block)) * group.size
        bar = progress_bar(lambda: journal.rows / design.size, progress)
        try:
            with group.together(), control.hearing_ctrl_c(), bar:
                for first in range(journal.rows, design.size, block):
                    numbers = range(first, min(first + block, design.size))
                    shares = group.gathered(group.in_touch(control, partial(rows, group.mine(numbers))))
                    finished = {int(row["point"]): row for row in chain(*shares)}
                    journal.append([finished[k] for k in takewhile(finished.__contains__, numbers)])
                    if control.stopped():
                        raise KeyboardInterrupt
        except KeyboardInterrupt:
            if not journal.rows:
                raise
            warnings.warn(f"interrupted: {journal.rows:,} of {design.size:,} points finished", stacklevel=3)
        except OSError as error:
            if not journal.rows:
                raise
            failure = error
        table = journal.table()
        if target is None and subject.optimum() is None:
            table = _against_overall_best(table, subject)
            try:
                if failure is None:
                    journal.replace(table)
            except OSError as error:
                failure = error

    ranking = rank(table, by, subject.maximize)
    result = Sweep(table.drop(columns="sweep"), design, subject, ranking, by, None, "interrupt", seed)
    if failure is not None:
        failure.sweep = replace(result, stopped="write error")  # type: ignore[attr-defined]
        raise failure
    if len(table) == design.size:
        with suppress(KeyboardInterrupt), control.hearing_ctrl_c():  # the table is worth returning without it
            for confirmed in run({design.size: result.best_point}):
                result = replace(result, confirmed=confirmed, stopped=None)
    return result


def _row(subject: Subject, result: Any, target: Any) -> dict[str, Any]:
    """A point's measurements. Without a target or a proof they are, for now, against its own best."""
    valid, rate = int(result.valid.sum()), result.failure_rate(target)
    values = result.values[result.valid].astype(float)
    mean = stats.mean(values) if valid > 1 else (result.mean, math.nan, math.nan)
    best = (np.max if subject.maximize else np.min)(result.values[result.valid]).item() if valid else None
    return {
        "replicas": result.replicas,
        **dict(
            zip(
                ("valid_share", "valid_low", "valid_high"),
                stats.proportion(valid, result.replicas),
                strict=True,
            )
        ),
        **subject.details(result),
        "failures": rate.failures,
        "failure_rate": rate.estimate,
        "failure_low": rate.low,
        "failure_high": rate.high,
        "target": rate.target,
        "basis": rate.basis,
        "best": best,
        **{
            name: None if math.isnan(x) else x
            for name, x in zip(("mean", "mean_low", "mean_high"), mean, strict=True)
        },
        "seed": result.seed,
    }


def _against_overall_best(table: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """Judge all rows by one target: where a point's own best misses it, all its replicas do."""
    if table.best.isna().all():
        return table
    best = (table.best.max() if subject.maximize else table.best.min()).item()
    proven = subject.optimum(best) is not None
    missed = stats.misses(table.best.to_numpy(), best, subject.maximize, subject.tolerance(best))
    failures = table.failures.where(~missed, table.replicas)
    rates = np.array(list(map(stats.proportion, failures, table.replicas)))
    return table.assign(
        failures=failures,
        failure_rate=rates[:, 0],
        failure_low=rates[:, 1],
        failure_high=rates[:, 2] if proven else 1.0,
        target=best,
        basis="proven" if proven else "best-found",
    )
