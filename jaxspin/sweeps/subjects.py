"""What a sweep can run: the TSP networks and annealing, behind one small interface."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ..annealing.execution import execute
from ..annealing.settings import Settings
from ..model.schedule import Schedule
from ..problems import as_problem
from ..runtime import devices
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control
from ..tsp import Tsp
from ..tsp.batches import METHODS, Batches, checked_settings, shared_part, width
from ..tsp.result import TourResult
from ..tsp.settling import Settling, do_jobs
from .design import Design, Point

_BLOCK_NEURONS = 2**19  # for each thread, between two writes
FIXED_STEPS = {"euler": 1e-5, "momentum": 1e-6, "adam": 1e-3}  # the defaults in files of releases up to 0.2


def has_automatic_step(settings: dict[str, Any]) -> bool:
    """Whether these are the settings of a classic network that chooses its own steps."""
    return "step" in settings and settings["step"] is None


class Cities:
    """Points that differ only in real parameters run side by side, in one compiled program."""

    parameters = ("method", *(name for way in METHODS.values() for name in (*way.PARAMETERS, *way.OPTIONS)))
    quantity, maximize = "length", False

    def __init__(self, tsp: Tsp, design: Design, replicas: int, threads: int) -> None:
        self.tsp, self.replicas = tsp, replicas
        self.origin = tsp.origin
        self.fixed_steps = False  # whether FIXED_STEPS stand in for the automatic step
        self.fingerprint, self.tolerance = tsp.fingerprint, tsp.tolerance
        # A batch's width can change its floats, so it must not follow the size of a block.
        shared = ["method", *(name for way in METHODS.values() for name in way.OPTIONS)]
        self.lanes, found = replicas * design.alike_in(shared), devices.visible()
        lanes = (
            4 * width(tsp.size) * len(found) if found.accelerated else _BLOCK_NEURONS * threads // tsp.size**2
        )
        self.block = max(1, lanes // replicas)

    def optimum(self, found: Any = None) -> Any:
        """The proven best value, or None."""
        return self.tsp.optimum()

    def settings(self, point: Point, seed: int) -> dict[str, Any]:
        """The checked keywords of a run."""
        settings = checked_settings(
            self.tsp, **{"method": "classic"} | point, replicas=self.replicas, seed=seed
        )
        if self.fixed_steps and has_automatic_step(settings):
            settings["step"] = FIXED_STEPS[settings["optimizer"]]
        return settings

    def run(self, runs: Sequence[dict[str, Any]], control: Control) -> list[Any]:
        """A result for each run or, after a stop, for those before the first unfinished one."""
        groups = defaultdict(list)
        for number, settings in enumerate(runs):
            groups[shared_part(settings)].append(number)
        began = control.elapsed()
        settlings = [
            Settling(Batches(self.tsp, [runs[number] for number in numbers], lanes=self.lanes), control)
            for numbers in groups.values()
        ]
        # Batches of all groups start in the order of their first points, so that rows finish in order.
        jobs = {
            (numbers[lane // self.replicas], lane): job
            for numbers, settling in zip(groups.values(), settlings, strict=True)
            for lane, job in settling.jobs().items()
        }
        if jobs:
            do_jobs([jobs[place] for place in sorted(jobs)], control, max((s.on for s in settlings), key=len))

        results = {}
        seconds = (control.elapsed() - began) / max(len(runs), 1)
        for numbers, settling in zip(groups.values(), settlings, strict=True):
            for k, number in enumerate(numbers):
                own = slice(k * self.replicas, (k + 1) * self.replicas)
                if settling.finished[own].all():
                    results[number] = TourResult.of_ends(
                        self.tsp, settling.ends.part(own), runs[number], seconds
                    )
        return [results[number] for number in takewhile(results.__contains__, range(len(runs)))]

    def details(self, result: TourResult) -> dict[str, int]:
        """Further columns of the table."""
        return dict(zip(("settled_invalid", "moving_invalid", "diverged"), result.failures(), strict=False))


class Annealing:
    """One point at a time, since its replicas already fill the machine."""

    _SCHEDULE = ("start", "end", "factor", "hold", "temperature")
    parameters = ("rule", "order", "sweeps", "updates", "backend", *_SCHEDULE)
    block = 1

    def __init__(self, problem: Any, design: Design, replicas: int, threads: int) -> None:
        self.problem, self.replicas = as_problem(problem), replicas
        self.origin = self.problem.origin
        self.quantity, self.maximize = self.problem.quantity, self.problem.maximize
        self.fingerprint, self.optimum = self.problem.fingerprint, self.problem.optimum

    def tolerance(self, value: float) -> float:
        """How far values of this size may differ and still count as equal.

        The problem's own tolerance also counts large terms, such as penalties, that good states never pay.
        """
        return min(self.problem.tolerance, 2.0**-40 * abs(value))

    def settings(self, point: Point, seed: int) -> dict[str, Any]:
        """The checked keywords of a run."""
        given = {name: value for name, value in point.items() if name not in self._SCHEDULE}
        schedule = self._schedule(**{name: point[name] for name in self._SCHEDULE if name in point})
        given |= {"replicas": self.replicas, "seed": seed, "schedule": schedule}
        Settings.checked(self.problem, **given)
        return given

    def _schedule(self, **given: Any) -> Schedule | None:
        if given.keys() == {"start", "end"}:
            return Schedule.geometric(**given)
        if given.keys() - {"hold"} == {"start", "factor"}:
            return Schedule.stepwise(**{"hold": max(1, self.problem.size)} | given)
        if given.keys() == {"temperature"}:
            return Schedule.constant(**given)
        if given:
            ways = "start and end; start, factor and perhaps hold; or temperature alone"
            raise ValueError(f"a schedule takes {ways}; not {' and '.join(given)}")
        return None

    def run(self, runs: Sequence[dict[str, Any]], control: Control) -> list[Any]:
        """A result for each run. A run that Ctrl-C cut short is no measurement."""
        checked = (Settings.checked(self.problem, **settings) for settings in runs)
        results = [execute(self.problem, settings, Call(settings.seed, control)) for settings in checked]
        return list(takewhile(lambda result: not result.stopped, results))

    def details(self, result: Any) -> dict[str, int]:
        """Further columns of the table."""
        return {}


Subject = Cities | Annealing
