"""Runs as lanes of equal batches: every lane has its own parameters and its own random stream."""

from collections.abc import Hashable, Sequence
from types import ModuleType
from typing import Any

import jax
import numpy as np

from .._base import checks
from .._base.random import replica_keys
from .._base.seeds import Seed, chosen_seed
from ..graded.circuit import CircuitState, Flow, Pytree
from ..graded.optimizers import Optimizer
from ..runtime import devices
from ..runtime.devices import Devices, Static
from ..runtime.process_group import ALONE, ProcessGroup
from . import annealed, classic
from .instance import Tsp

Setting = float | Optimizer | None
TourSettings = dict[str, Any]  # under the keywords of `hopfield_tank`

METHODS: dict[str, ModuleType] = {"annealed": annealed, "classic": classic}
DEFAULT_REPLICAS = 256
_STEP_LIMIT = 10**9
_BYTES_A_NEURON = 128  # on a device, at the most


def checked_settings(
    tsp: Tsp, method: str = "annealed", replicas: int | None = None, seed: Seed = None, **given: Setting
) -> TourSettings:
    """Everything that decides a run, under the keywords of `hopfield_tank`."""
    if not isinstance(tsp, Tsp):
        raise TypeError(f"expected a Tsp, not {type(tsp).__name__}: wrap the cities in one")
    if tsp.obstacle:
        raise ValueError(f"no tour exists: {tsp.obstacle}")
    method = checks.choice(method, "method", METHODS)
    given = {name: value for name, value in given.items() if value is not None}
    known = [*METHODS[method].PARAMETERS, *METHODS[method].OPTIONS]
    for name in given:
        if name not in known:
            is_classic = name in (*classic.PARAMETERS, *classic.OPTIONS)
            hint = f" {name} belongs to the classic method." if is_classic else ""
            raise ValueError(f"the {method} method takes {', '.join(known)}, and no {name}.{hint}")
    replicas = checks.whole(DEFAULT_REPLICAS if replicas is None else replicas, "replicas", 1)
    checks.fits_in_memory(replicas * (100 + 40 * tsp.size), "the result", "use fewer replicas")
    parameters = METHODS[method].checked(tsp, given)
    if parameters["steps"] > _STEP_LIMIT:
        raise ValueError(f"a run can have at most {_STEP_LIMIT:,} steps")
    return {"method": method, "replicas": replicas, "seed": chosen_seed(seed)} | parameters


def shared_part(settings: TourSettings) -> tuple[Hashable, ...]:
    """What runs must have in common to share batches."""
    method = METHODS[settings["method"]]
    automatic = tuple(name for name in method.PARAMETERS if settings[name] is None)
    return settings["method"], automatic, *(settings[name] for name in method.OPTIONS)


class Batches:
    """The replicas of some runs, laid end to end and cut into batches of one width, one for each device."""

    def __init__(
        self, tsp: Tsp, runs: Sequence[TourSettings], group: ProcessGroup = ALONE, lanes: int = 0
    ) -> None:
        """The width suits `lanes`, by default as many as the runs have."""
        self.tsp = tsp
        self.method = METHODS[runs[0]["method"]]
        self.options = {name: runs[0][name] for name in self.method.OPTIONS}
        self.steps: int = self.options["steps"]
        self.tables = self.method.tables(tsp)
        counts = [run["replicas"] for run in runs]
        self.keys = np.hstack([replica_keys(run["seed"], 0, run["replicas"]) for run in runs])
        self.lanes = {
            name: np.repeat(np.array([run[name] for run in runs], np.float32), counts)
            for name in self.method.PARAMETERS
            if runs[0][name] is not None
        }
        self.count = sum(counts)
        self.width = min(*group.gathered(width(tsp.size)), 1 << ((lanes or self.count) - 1).bit_length())

    def start(self, on: Devices, lanes: np.ndarray) -> tuple[Flow, CircuitState]:
        """The networks and first states of lanes that are numbered [device, lane]. The last pads them."""
        chosen = np.minimum(lanes, self.count - 1)
        own = (
            {name: values[chosen] for name, values in self.lanes.items()},
            self.keys[:, chosen].swapaxes(0, 1),
        )
        options = {name: np.int32(x) if name == "steps" else Static(x) for name, x in self.options.items()}
        return on.run(_start, (Static(self.method), self.tables, options), *on.deal(own))


def width(size: int) -> int:
    """Enough lanes to keep a device busy, and few enough to stay in its cache or at least its memory."""
    found = devices.visible()
    neurons = size**2
    wanted = max(2**22 // neurons, 8) if found.accelerated else min(max(2**15 // neurons, 32), 512)
    lanes = min(wanted, 2**15, max(2**23 // neurons, 1), found.room(_BYTES_A_NEURON * neurons))
    return 1 << (int(lanes).bit_length() - 1)


def _start(
    method: Static,
    tables: Pytree,
    options: dict[str, Static | jax.Array],
    lanes: dict[str, jax.Array],
    keys: jax.Array,
) -> tuple[Flow, CircuitState]:
    """The network and first state of one device's lanes."""
    options = {name: x.value if isinstance(x, Static) else x for name, x in options.items()}
    return method.value.start(tables, lanes, keys, **options)
