"""Runs as lanes of equal batches: every lane has its own parameters and its own random stream."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..control import Control
from ..graded import circuit
from ..settings import chosen_seed
from ..streams import replica_keys
from . import annealed, classic
from .improve import repair
from .instance import Tsp

METHODS: dict[str, ModuleType] = {"annealed": annealed, "classic": classic}
DEFAULT_REPLICAS = 256
_STEP_LIMIT = 10**9


def checked_settings(
    tsp: Tsp, method: str = "annealed", replicas: int | None = None, seed: int | None = None, **given: Any
) -> dict[str, Any]:
    """Everything that decides a run, under the keywords of `hopfield_tank`."""
    if not isinstance(tsp, Tsp):
        raise TypeError(f"expected a Tsp, not {type(tsp).__name__}: wrap the cities in one")
    method = checks.choice(method, "method", METHODS)
    given = {name: value for name, value in given.items() if value is not None}
    known = [*METHODS[method].PARAMETERS, *METHODS[method].OPTIONS]
    for name in given:
        if name not in known:
            hint = f" {name} belongs to the classic method." * (
                name in (*classic.PARAMETERS, *classic.OPTIONS)
            )
            raise ValueError(f"the {method} method takes {', '.join(known)}, and no {name}.{hint}")
    replicas = checks.whole(DEFAULT_REPLICAS if replicas is None else replicas, "replicas", 1)
    checks.fits_in_memory(replicas * (100 + 40 * tsp.size), "the result", "use fewer replicas")
    parameters = METHODS[method].checked(tsp, given)
    if parameters["steps"] > _STEP_LIMIT:
        raise ValueError(f"a run can have at most {_STEP_LIMIT:,} steps")
    return {"method": method, "replicas": replicas, "seed": chosen_seed(seed)} | parameters


def shared_part(settings: dict[str, Any]) -> tuple[Any, ...]:
    """What runs must have in common to share batches."""
    return settings["method"], *(settings[name] for name in METHODS[settings["method"]].OPTIONS)


class Ends(NamedTuple):
    """Where each lane ended."""

    tours: np.ndarray  # the city at each position; see `read`
    valid: np.ndarray
    settled: np.ndarray
    diverged: np.ndarray

    def part(self, lanes: Any) -> "Ends":
        """Some of the lanes."""
        return Ends(*(array[lanes] for array in self))


def read(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(tours, valid) from V[city, position, lane]: valid where V > 1/2 marks a permutation."""
    on = v > 0.5
    return v.argmax(axis=0).T, ((on.sum(axis=0) == 1) & (on.sum(axis=1) == 1)).all(axis=0)


class Batches:
    """The replicas of some runs, laid end to end and cut into batches of one width."""

    def __init__(self, tsp: Tsp, runs: Sequence[dict[str, Any]]) -> None:
        self.size, self.method = tsp.size, METHODS[runs[0]["method"]]
        self.options = {name: runs[0][name] for name in self.method.OPTIONS}
        self.steps: int = self.options["steps"]
        self.tables = self.method.tables(tsp)
        counts = [run["replicas"] for run in runs]
        self.keys = np.hstack([replica_keys(run["seed"], 0, run["replicas"]) for run in runs])
        self.lanes = {
            name: np.repeat(np.array([run[name] for run in runs], np.float32), counts)
            for name in self.method.PARAMETERS
        }
        self.count = sum(counts)
        self.width = min(_width(tsp.size), 1 << (self.count - 1).bit_length())

    def start(self, first: int) -> tuple[Any, circuit.State]:
        """The network and first state of the batch that begins at this lane. The last lane pads it."""
        chosen = np.minimum(np.arange(first, first + self.width), self.count - 1)
        lanes = {name: values[chosen] for name, values in self.lanes.items()}
        return self.method.start(self.tables, lanes, self.keys[:, chosen], **self.options)

    def run(self, control: Control, repairing: bool = False) -> Ends:
        """The ends of all lanes or, if the run is stopped, of those before the first unfinished batch.

        With `repairing`, the row of `tours` of a lane that is invalid but finite holds its nearest tour.
        """
        ends = Ends(np.zeros((self.count, self.size), np.int32), *np.zeros((3, self.count), bool))
        finished = np.zeros(self.count, bool)

        def work(first: int) -> None:
            network, state = self.start(first)
            leg = circuit.leg_length(state)
            for begin in range(0, self.steps, leg):
                if control.stopped():
                    return
                last = min(begin + leg, self.steps)
                state = circuit.advance(network, state, begin, last)
                control.progress += (last - begin) * self.width / (self.steps * max(self.count, self.width))
            v, (settled, diverged) = np.asarray(state.v), circuit.condition(network, state, self.steps)
            tours, valid = read(v)
            for lane in np.flatnonzero(~valid & ~diverged & repairing):
                tours[lane] = repair(v[..., lane])
            lanes = slice(first, first + self.width)
            for whole, part in zip(ends, (tours, valid & ~diverged, settled, diverged), strict=True):
                whole[lanes] = part[: self.count - first]
            finished[lanes] = True

        control.share(work, range(0, self.count, self.width))
        return ends.part(np.logical_and.accumulate(finished))


def _width(size: int) -> int:
    """Enough lanes to fill the vector units, and few enough to stay in the cache or at least in memory."""
    lanes = min(max(2**15 // size**2, 32), 512, max(2**23 // size**2, 1))
    return 1 << (lanes.bit_length() - 1)
