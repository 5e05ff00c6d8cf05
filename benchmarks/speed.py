"""CPU time per update beside dwave-samplers and OpenJij, at each vector width that this processor has.

Every figure is the least of several runs on one thread. The solvers and widths take turns, so that a busy
spell of the machine cannot favour one of them.
"""

import copy
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple
from unittest import mock

import dimod
import instances
import numpy as np
import openjij
from common import SWEEPS, heading, parser, row, timed
from peers import as_bqm, dwave, dwave_temperatures
from widths import WIDTHS, process_for

import jaxspin as js

GSET = ("G1", "G22", "G55", "G67")
PEER_UPDATES = 5e6  # about 0.1 s on a sparse network

_PREPARED: dict[str, js.Problem] = {}  # in each process, by the name of the work

Timer = Callable[[], float]
Settings = dict[str, object]


class Work(NamedTuple):
    """A problem, and enough replicas to fill its loop."""

    name: str
    problem: js.Problem
    replicas: int
    order: str = "sequential"


def nanoseconds_here(work: Work, settings: Settings) -> float:
    """CPU time per update of one whole call, after a short one that compiles and prepares the problem."""
    problem = _PREPARED.setdefault(work.name, work.problem)
    replicas = work.replicas
    settings = {"rule": "metropolis", "order": work.order, "threads": 1, "seed": 1} | settings
    js.anneal(problem, replicas, **settings | {"schedule": [1.0, 0.0], "updates": None})
    seconds = timed(js.anneal, problem, replicas, **settings)[1]
    return 1e9 * seconds / (replicas * settings.get("updates", problem.size * SWEEPS))


def own_timers(work: Work, **settings: object) -> list[Timer]:
    """A timer of jaxspin for each width."""

    def nanoseconds(width: str) -> float:
        return process_for(width).submit(nanoseconds_here, work, settings).result()

    return [partial(nanoseconds, width) for width in WIDTHS]


def dwave_nanoseconds(bqm: dimod.BQM, reads: int, temperatures: np.ndarray, order: str) -> float:
    """Per update, by the peer's own clock around its loop, which is made to read CPU time."""
    settings = {"beta_schedule_type": "custom", "randomize_order": order == "random"}
    with mock.patch("dwave.samplers.sa.sampler.perf_counter_ns", time.thread_time_ns):
        samples = dwave(bqm, reads, beta_schedule=1 / temperatures, **settings)
    return samples.info["timing"]["sampling_ns"] / (reads * bqm.num_variables * SWEEPS)


def openjij_nanoseconds(bqm: dimod.BQM, reads: int, temperatures: np.ndarray) -> float:
    """The same for OpenJij."""
    schedule = [[1 / temperature, 1] for temperature in temperatures]
    with mock.patch("time.perf_counter", time.thread_time):
        samples = openjij.SASampler().sample(bqm, schedule=schedule, num_reads=reads, sparse=True, seed=1)
    return 1e3 * samples.info["execution_time"] / (bqm.num_variables * SWEEPS)


def least(timers: Sequence[Timer], rounds: int) -> list[float]:
    """The least figure of each timer, when they take turns."""
    return np.min([[timer() for timer in timers] for _ in range(rounds)], axis=0).tolist()


def useful_temperatures(problem: js.Problem) -> np.ndarray:
    """From the typical field, about where a spin glass begins to freeze, down to a tenth of it."""
    network = problem.network.fixed
    typical = float(network.energy(math.sqrt((network.typical_fields**2).mean())))
    return np.geomspace(typical, typical / 10, SWEEPS)


def compare(work: Work, rounds: int, peer_schedule: bool) -> list[float]:
    """Print a row, and return dwave-samplers' time over ours at each width."""
    bqm = as_bqm(work.problem)
    temperatures = dwave_temperatures(bqm) if peer_schedule else useful_temperatures(work.problem)
    cost = 1 + bqm.num_interactions / bqm.num_variables / 50
    reads = math.ceil(PEER_UPDATES / (work.problem.size * SWEEPS * cost))
    peers = [partial(dwave_nanoseconds, bqm, reads, temperatures, work.order)]
    if work.order == "sequential" and bqm.num_interactions < 10**5:  # its set-up would take seconds
        peers.append(partial(openjij_nanoseconds, bqm, reads, temperatures))
    figures = least([*own_timers(work, schedule=temperatures), *peers], rounds)
    own = figures[: len(WIDTHS)]
    peer, *other = figures[len(WIDTHS) :]
    ratios = [peer / nanoseconds for nanoseconds in own]
    loop = js.anneal(work.problem, work.replicas, order=work.order, schedule=temperatures[:1]).loop
    row(work.name, loop, *(other or [""]), peer, *own, *(f"**{ratio:.3g}**" for ratio in ratios))
    return ratios


def table(title: str) -> None:
    """The heading for rows of `compare`."""
    ratios = [f"Ratio, {width}" for width in WIDTHS]
    heading(f"{title}, ns per update", "Work", "Loop", "OpenJij", "dwave", *WIDTHS, *ratios)


def gset(data: Path, rounds: int, peer_schedule: bool = False) -> None:
    """Max-cut on four graphs of the G-set."""
    table("G-set, on dwave-samplers' schedule" if peer_schedule else "G-set")
    ratios = [compare(Work(*instances.gset(data, name), 512), rounds, peer_schedule) for name in GSET]
    means = [f"**{geometric_mean(column):.3g}**" for column in zip(*ratios, strict=True)]
    row("geometric mean of the four", *[""] * (3 + len(WIDTHS)), *means)


def weights(data: Path, rounds: int) -> None:
    """Sparse and dense spin glasses, with whole and real weights."""
    table("Other weights")
    for work in [
        Work("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian"), 128),
        Work("2,000 spins, degree 20, integers to 99", instances.sparse_glass(2000, 20, "integers"), 128),
        Work("dense 900, ±1", instances.dense_glass(900, "signs"), 512),
        Work("dense 900, Gaussian", instances.dense_glass(900, "gaussian"), 64),
    ]:
        compare(work, rounds, peer_schedule=False)


def random_order(data: Path, rounds: int) -> None:
    """Against `randomize_order=True`."""
    table("Random order")
    for name in GSET[1:]:
        compare(Work(*instances.gset(data, name), 64, "random"), rounds, peer_schedule=False)


def partition(data: Path, rounds: int) -> None:
    """A network of rank one, which the peers hold as a dense matrix."""
    table("Partition of 1..100, on dwave-samplers' schedule")
    for order in "sequential", "random":
        compare(Work(f"{order} order", js.Partition(range(1, 101)), 1024, order), rounds, peer_schedule=True)


def options(data: Path, rounds: int) -> None:
    """What `keep_best` and a trace cost, and the job of `make run`."""
    extras = {"`keep_best`": {"keep_best": True}, '`trace="sweep"`': {"trace": "sweep"}}
    columns = [f"{extra}, {width}" for extra in extras for width in WIDTHS]
    heading("CPU time with an option, over that without", "Work", *columns)
    for work in [
        Work(*instances.gset(data, "G22"), 512),
        Work(*instances.gset(data, "G67"), 512),
        Work("40 spins, degree 20, ±1", instances.sparse_glass(40, 20, "signs"), 2048),
        Work("G22, random order", instances.gset(data, "G22")[1], 64, "random"),
        Work("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian"), 64),
        Work("dense 300, Gaussian", instances.dense_glass(300, "gaussian"), 64),
    ]:
        schedule = useful_temperatures(work.problem)
        timers = [
            timer
            for extra in ({}, *extras.values())
            for timer in own_timers(work, schedule=schedule, **extra)
        ]
        plain, *dearer = np.reshape(least(timers, rounds), (-1, len(WIDTHS)))
        row(work.name, *np.ravel(dearer / plain).tolist())

    heading("The job of `make run`, ns per update", *WIDTHS)
    work = Work("partition", js.Partition(range(1, 101)), 10_000, "random")
    schedule = js.Schedule.stepwise(4000, 0.9, 20)
    row(*least(own_timers(work, rule="glauber", schedule=schedule, updates=10_000, keep_best=True), rounds))


def jax_on_cpu(data: Path, rounds: int) -> None:
    """The JAX engine, on all cores and at the processor's own width."""
    heading("JAX engine on the CPU, ns per update", "Work", "dwave", "jaxspin", "Ratio")
    for work in [
        Work(*instances.gset(data, "G22"), 1024),
        Work(*instances.gset(data, "G67"), 1024),
        Work("partition 1..100, random order", js.Partition(range(1, 101)), 1024, "random"),
    ]:
        bqm = as_bqm(work.problem)
        schedule = dwave_temperatures(bqm)
        timers = [
            partial(dwave_nanoseconds, bqm, 2, schedule, work.order),
            partial(nanoseconds_here, work, {"schedule": schedule, "backend": "jax"}),
        ]
        peer, own = least(timers, rounds)
        row(work.name, peer, own, f"**{peer / own:.3g}**")


def call_seconds(problem: js.Problem, replicas: int, settings: Settings) -> float:
    """CPU time of a call on a fresh copy of the problem, so that set-up and the pilot run every time."""
    return timed(js.anneal, copy.deepcopy(problem), replicas, threads=1, **settings)[1]


def peer_call_seconds(bqm: dimod.BQM, reads: int, settings: Settings) -> float:
    """CPU time of a call. Beyond 16 reads, that of the further ones is scaled up."""
    one, some = (timed(dwave, bqm, count, **settings)[1] for count in (1, min(reads, 16)))
    return some if reads <= 16 else one + (some - one) * (reads - 1) / 15


def few_replicas(data: Path, rounds: int) -> None:
    """Whole calls, at the processor's own width."""
    counts = (1, 16, 100)
    title = "Whole call, warm: how many times faster, on the peer's schedule / with all defaults"
    heading(title, "Work", *map(str, counts))
    for name, problem in [
        instances.gset(data, "G22"),
        ("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian")),
        ("dense 256, Gaussian", instances.dense_glass(256, "gaussian")),
        ("partition 1..100", js.Partition(range(1, 101))),
        ("100 spins, degree 6, ±1", instances.sparse_glass(100, 6, "signs")),
    ]:
        bqm = as_bqm(problem)
        temperatures = dwave_temperatures(bqm)
        same = ({"beta_range": 1 / temperatures[[0, -1]]}, {"rule": "metropolis", "schedule": temperatures})
        cells = []
        for replicas in counts:
            ratios = []
            for theirs, ours in same, ({}, {}):
                timers = [
                    partial(peer_call_seconds, bqm, replicas, theirs),
                    partial(call_seconds, problem, replicas, ours),
                ]
                peer, own = least(timers, max(rounds, 2))  # the first may compile
                ratios.append(f"{peer / own:.1f}")
            cells.append(" / ".join(ratios))
        row(name, *cells)


def wall_seconds(work: Work, threads: int) -> float:
    """Wall time of a call with all defaults."""
    return timed(js.anneal, work.problem, work.replicas, order=work.order, threads=threads)[2]


def cores(data: Path, rounds: int) -> None:
    """In wall time, which needs an idle machine."""
    heading("Two threads against one", "Work", "Speed-up")
    for work in [
        Work(*instances.gset(data, "G22"), 4096),
        Work("2,000 spins, degree 20, Gaussian", instances.sparse_glass(2000, 20, "gaussian"), 512),
        Work("dense 900, ±1", instances.dense_glass(900, "signs"), 1024),
        Work("partition 1..100, random order", js.Partition(range(1, 101)), 4096, "random"),
    ]:
        one, two = least([partial(wall_seconds, work, threads) for threads in (1, 2)], max(rounds, 2))
        row(work.name, one / two)


SECTIONS = {
    "gset": gset,
    "weights": weights,
    "random_order": random_order,
    "gset_peer_schedule": partial(gset, peer_schedule=True),
    "partition": partition,
    "options": options,
    "jax_on_cpu": jax_on_cpu,
    "few_replicas": few_replicas,
    "cores": cores,
}

if __name__ == "__main__":
    command = parser(__doc__, SECTIONS)
    command.add_argument("--rounds", type=int, default=5, help="runs of which the least counts")
    given = command.parse_args()
    for section in given.only:
        SECTIONS[section](given.data, given.rounds)
