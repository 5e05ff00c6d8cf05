"""Dense associative memory. Its energy is not quadratic, so it has a loop of its own, in JAX."""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np

from .._base.random import SECOND_DRAW, below, random_bits, replica_keys
from .._base.rules import SOFTNESS, noise
from ..annealing.settings import Settings
from ..model.schedule import Schedule, Timeline
from ..runtime import devices
from ..runtime.devices import Devices, Static, joined
from ..runtime.lifecycle import Call
from ..runtime.process_group import ProcessGroup
from ..runtime.stopping import Control

_CACHED_OVERLAPS = 2**17  # cues times patterns in a batch, on a CPU
_WIDE_OVERLAPS = 2**21  # the same on an accelerator
_ROUNDING = 1e-13  # of the size of the energy's terms: a smaller change is none


@dataclass(frozen=True, eq=False)
class DenseMemory:
    """E = -(n / degree) Σ (x·s / n)^degree over the patterns x; without a degree, E = -ln Σ exp(x·s)."""

    patterns: np.ndarray
    degree: int | None

    def energy(self, spins: np.ndarray) -> np.ndarray:
        """E of each row."""
        with jax.enable_x64(True):
            overlaps = jnp.asarray(spins.astype(float) @ self.patterns.T)
            return np.array(_energy(overlaps, spins.shape[1], self.degree)[0])

    def run(self, spins: np.ndarray, held: np.ndarray, settings: Settings, call: Call) -> np.ndarray:
        """See `StoredEnergy.run`."""
        if settings.backend == "numba":
            raise ValueError("a polynomial or exponential memory runs on the jax backend only")
        call.group.check_alike(lambda: [self.patterns, self.degree, spins, held, *settings.described()])
        columns = self.patterns.T.astype(float)
        sites = np.flatnonzero(~held.all(axis=0)).astype(np.uint32)
        free = ~np.broadcast_to(held, spins.shape)
        keys = replica_keys(settings.seed, 0, len(spins))
        width = _batch_width(columns, len(spins), call.group)

        @cache
        def tables(on: Devices) -> tuple[jax.Array, jax.Array]:
            """The same for every batch, so copied to the devices only once."""
            return on.copy((columns, sites))

        def work(on: Devices, rows: np.ndarray) -> list[np.ndarray] | None:
            with jax.enable_x64(True):
                batch = on.deal((free[rows], keys[:, rows].swapaxes(0, 1), spins[rows]))
                share = rows.size * call.group.size / len(spins)
                ends = self._follow(on, tables(on), settings, call.control, share, *batch)
            return None if ends is None else [joined(ends, 0)]

        ends = np.empty_like(spins)
        done = devices.run_lanes(call, work, width, [ends])
        return ends[np.logical_and.accumulate(done)]

    def _follow(
        self,
        on: Devices,
        tables: tuple[jax.Array, jax.Array],
        settings: Settings,
        control: Control,
        share: float,
        free: jax.Array,
        keys: jax.Array,
        spins: jax.Array,
    ) -> jax.Array | None:
        """Take one batch through the schedule. None if the control stops it."""
        sweep = len(tables[1])
        cold = settings.rule == "hopfield"
        random = settings.order == "random"
        schedule = Schedule.constant(0) if cold or settings.schedule is None else settings.schedule
        timeline = Timeline(schedule, settings.length(sweep), max(sweep, 1))
        rule = Static(self.degree), Static(random), SOFTNESS[settings.rule]
        starts = range(0, timeline.updates, timeline.sweep)
        for number, start in enumerate(starts):
            if control.stopped():
                return None
            updates = np.arange(start, start + sweep)
            temperatures = np.where(
                updates < timeline.updates, timeline.at(updates), np.nan
            )  # no flip at NaN
            spins, quiet = on.run(
                _sweep, (*tables, *rule, temperatures, np.uint32(number)), free, keys, spins
            )
            settled = np.asarray(quiet).all() and cold and not random
            control.progress += share * (len(starts) - number if settled else 1) / len(starts)
            if settled:
                break
        return spins


def _batch_width(columns: np.ndarray, cues: int, group: ProcessGroup) -> int:
    """Cues on a device at a time: a power of two, so that few shapes are compiled."""
    found = devices.visible()
    size, count = columns.shape
    lanes = min((_WIDE_OVERLAPS if found.accelerated else _CACHED_OVERLAPS) // count or 1, cues)
    lanes = int(min(lanes, found.room(128 * count + 32 * size, columns)))
    return 1 << (min(group.gathered(lanes)) - 1).bit_length()


def _energy(overlaps: jax.Array, size: int, degree: int | None) -> tuple[jax.Array, jax.Array]:
    """E for each row of overlaps, and the size of its terms."""
    if degree is None:
        energy = -jax.nn.logsumexp(overlaps, axis=1)
        return energy, 1 + abs(energy)
    terms = (overlaps / size) ** degree * (size / degree)
    return -terms.sum(axis=1), abs(terms).sum(axis=1)


def _sweep(
    columns: jax.Array,
    sites: jax.Array,
    degree: Static,
    random: Static,
    softness: jax.Array,
    temperatures: jax.Array,
    number: jax.Array,
    free: jax.Array,
    keys: jax.Array,
    spins: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The spins after one sweep, and whether none has changed."""
    cues = jnp.arange(len(spins))
    size = len(columns)
    low, high = keys

    def update(position: jax.Array, state: tuple) -> tuple:
        spins, overlaps, energy = state
        draw = random_bits(low, high, number, position + SECOND_DRAW)
        site = sites[below(draw, np.uint32(len(sites))) if random.value else position]
        spin = spins[cues, site]
        moved = overlaps - 2 * spin[:, None] * columns[site]
        proposed, scale = _energy(moved, size, degree.value)
        change = jnp.where(abs(proposed - energy) > _ROUNDING * scale, proposed - energy, 0)
        limit = temperatures[position] * noise(random_bits(low, high, number, position), softness)
        flip = (change < limit) & free[cues, site]
        return (
            spins.at[cues, site].set(jnp.where(flip, -spin, spin)),
            jnp.where(flip[:, None], moved, overlaps),
            jnp.where(flip, proposed, energy),
        )

    overlaps = spins @ columns
    state = spins, overlaps, _energy(overlaps, size, degree.value)[0]
    ends = jax.lax.fori_loop(np.uint32(0), np.uint32(len(sites)), update, state)[0]
    return ends, (ends == spins).all()
