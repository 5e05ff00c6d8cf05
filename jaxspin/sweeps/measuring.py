"""Running the points of a sweep, and keeping a row for each."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, groupby, takewhile
from typing import NamedTuple

import pandas as pd

from .._base.output import Destination, harmless
from .._base.text import assignments
from ..runtime.lifecycle import Call
from . import rows
from .design import Point
from .journal import Journal, opened
from .study import Study
from .subjects import FIXED_STEPS, Outcome


class Measurements(NamedTuple):
    """The rows of all finished points."""

    table: pd.DataFrame
    seed: int  # the call's own, or that of the file that it resumed
    stopped: str | None  # why some points are missing
    failure: OSError | None  # that kept rows from the file


def measure(
    study: Study,
    call: Call,
    target: float | None,
    output: Destination | None,
    seed_is_given: bool,
    timed: bool,
) -> Measurements:
    """Run the points that `output` lacks. With `timed`, refuse a file whose rows have no times."""
    study.check(call.control)
    digests = partial(study.digests, target=target)
    call.group.check_alike(lambda: [digests(call.seed), study.first.fingerprint, seed_is_given])
    with opened(output, call, seed_is_given, digests) as journal:
        _check_resumed(study, journal, output, timed)
        failure: OSError | None = None
        stopped = None
        try:
            with call.group.together():
                _run_missing(study, call, journal, target)
        except KeyboardInterrupt:  # a second Ctrl-C, which does not wait
            call.control.interrupt()
        except OSError as error:
            if not journal.rows:
                raise
            failure = error
        if journal.rows < study.design.size:
            stopped = call.control.reason
        if not journal.rows:
            empty = pd.DataFrame(columns=["point", *study.design.axes, *rows.MEASURED])
            return Measurements(empty, journal.seed, stopped, None)

        table = _table(study, journal)
        if (table.basis == "best-found").any():
            points = [study.design.point(k, journal.seed) if study.builds else {} for k in table.point]
            _, questions, tolerances = zip(*map(study.identity, points), strict=True)
            table = rows.against_common_targets(table, questions, tolerances, study.first.maximize)
            try:
                if failure is None:
                    journal.replace(table)
            except OSError as error:
                failure = error
    for name in study.design.free_axes:  # their values may be of any type, which a file does not record
        table[name] = [study.design.point(k, journal.seed)[name] for k in table.point]
    return Measurements(
        table.drop(columns="sweep"), journal.seed, "write error" if failure else stopped, failure
    )


def run_points(study: Study, points: Mapping[int, Point], seed: int, call: Call) -> list[Outcome]:
    """A result for each numbered point or, after a stop, for those before the first unfinished one."""
    results: list[Outcome] = []
    for subject, numbers in groupby(points, lambda number: study.subject(points[number])):
        runs = [study.settings(points[number], seed, number) for number in numbers]
        finished = subject.run(runs, call.alone())
        results += finished
        if len(finished) < len(runs):
            break
    return results


def _check_resumed(study: Study, journal: Journal, output: Destination | None, timed: bool) -> None:
    """Make sure that the rows to come will match those in the file."""
    if timed and journal.rows and "seconds" not in journal.columns:
        raise ValueError(f"{output} is from a release that recorded no times: choose another file")
    if journal.has_earlier_stamp:
        study.first.fixed_steps = True
        steps = assignments(FIXED_STEPS)
        warnings.warn(f"{output} goes on with the default step that it began with: {steps}", stacklevel=4)
    if study.builds and journal.rows:
        for number, label in enumerate(_table(study, journal).problem):
            if study.identity(study.design.point(number, journal.seed)).label != label:
                raise journal.refusal(f"holds another problem at point {number} than the function builds")


def _run_missing(study: Study, call: Call, journal: Journal, target: float | None) -> None:
    """Run a block of points at a time, shared among the processes, and write their rows in order."""
    size = study.design.size
    group = call.group
    block = min(group.gathered(study.first.block)) * group.size
    call.control.share_done = lambda: journal.rows / size

    def rows_of(numbers: Sequence[int]) -> list[dict[str, str]]:
        points = {number: study.design.point(number, journal.seed) for number in numbers}
        results = run_points(study, points, journal.seed, call)
        return [_row(study, k, points[k], result, target) for k, result in zip(points, results, strict=False)]

    for first in range(journal.rows, size, block):
        numbers = range(first, min(first + block, size))
        shares = group.gathered(group.in_touch(call.control, partial(rows_of, group.mine(numbers))))
        finished = {int(row["point"]): row for row in chain(*shares)}
        journal.append([finished[k] for k in takewhile(finished.__contains__, numbers)])
        if group.stopped(call.control):
            break


def _row(study: Study, number: int, point: Point, result: Outcome, target: float | None) -> dict[str, str]:
    """The cells of a point's row, as they are written."""
    row: dict[str, object] = {"point": number, **point}
    if study.builds:
        row["problem"] = study.identity(point).label
    row |= rows.measured(result, study.first.maximize, target)
    return {name: "" if cell is None else str(harmless(cell)) for name, cell in row.items()}


def _table(study: Study, journal: Journal) -> pd.DataFrame:
    """The journal's rows, with unknown times if an earlier release began it."""
    table = journal.table(texts=study.design.free_axes)
    for name in rows.TIMED:
        if name not in table:
            table.insert(len(table.columns) - 2, name, float("nan"))
    return table
