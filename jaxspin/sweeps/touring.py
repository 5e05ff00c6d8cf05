"""The TSP networks as the subject of a sweep. They need JAX, so this is imported only for cities."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from ..runtime import devices
from ..runtime.lifecycle import Call
from ..tsp import Tsp
from ..tsp.batches import METHODS, Batches, checked_settings, shared_part, width
from ..tsp.result import TourResult
from ..tsp.settling import Settling
from .design import Design, Point
from .subjects import FIXED_STEPS, TOUR_PARAMETERS, Keywords, Outcome, Subject, Tolerance, has_automatic_step

_BLOCK_NEURONS = 2**19  # for each thread, between two writes


class Touring(Subject):
    """Points that differ only in real parameters run side by side, in one compiled program."""

    parameters = TOUR_PARAMETERS
    quantity = "length"
    maximize = False

    def __init__(self, tsp: Tsp, replicas: int) -> None:
        super().__init__(replicas)
        self.tsp = tsp
        self.origin = tsp.origin
        self.fingerprint = tsp.fingerprint
        self.tolerance = Tolerance(math.inf, tsp.tolerance(1))
        self.lanes = replicas  # that the width of a batch suits

    def share_batches(self, design: Design, threads: int) -> None:
        """Let the points of this design, all on these cities, fill batches together."""
        # A batch's width can change its floats, so it must not follow the size of a block.
        shared = ["method", *(name for way in METHODS.values() for name in way.OPTIONS)]
        self.lanes = self.replicas * design.alike_in(shared)
        found = devices.visible()
        size = self.tsp.size
        lanes = 4 * width(size) * len(found) if found.accelerated else _BLOCK_NEURONS * threads // size**2
        self.block = max(1, lanes // self.replicas)

    def settings(self, point: Point, seed: int) -> Keywords:
        given = {"method": "classic"} | point
        settings = checked_settings(self.tsp, **given, replicas=self.replicas, seed=seed)
        if self.fixed_steps and has_automatic_step(settings):
            settings["step"] = FIXED_STEPS[settings["optimizer"]]
        return settings

    def run(self, runs: Sequence[Keywords], call: Call) -> Sequence[Outcome]:
        groups = defaultdict(list)
        for number, settings in enumerate(runs):
            groups[shared_part(settings)].append(number)
        settlings = [
            Settling(Batches(self.tsp, [runs[number] for number in numbers], lanes=self.lanes), call)
            for numbers in groups.values()
        ]
        # Batches of all groups start in the order of their first points, so that rows finish in order.
        jobs = {
            (numbers[lane // self.replicas], lane): job
            for numbers, settling in zip(groups.values(), settlings, strict=True)
            for lane, job in settling.jobs().items()
        }
        at_once = min(len(jobs), *(settling.at_once for settling in settlings))
        for settling in settlings:
            settling.side_by_side = at_once
        call.run_batches(lambda place: jobs[place](), sorted(jobs), at_once)

        results = {}
        for numbers, settling in zip(groups.values(), settlings, strict=True):
            for k, number in enumerate(numbers):
                own = slice(k * self.replicas, (k + 1) * self.replicas)
                if settling.finished[own].all():
                    ends = settling.ends.part(own)
                    results[number] = TourResult.of_ends(self.tsp, ends, runs[number], ends.seconds.sum())
        return [results[number] for number in takewhile(results.__contains__, range(len(runs)))]
