"""Dense associative memory. Its energy is not quadratic, so it has a loop of its own, in JAX."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._base.random import SECOND_DRAW, below, random_bits, replica_keys
from .._base.rules import SOFTNESS, noise
from ..annealing.settings import Settings
from ..model.schedule import Schedule, Timeline
from ..runtime import devices
from ..runtime.devices import Devices, Static
from ..runtime.process_group import ProcessGroup
from ..runtime.stopping import Control

_CACHED_OVERLAPS, _WIDE_OVERLAPS = 2**17, 2**21  # cues times patterns, on a CPU and on an accelerator
_ROUNDING = 1e-13  # of the size of the energy's terms: a smaller change is none


@dataclass(frozen=True, eq=False)
class Dense:
    """E = -(n / degree) Σ (x·s / n)^degree over the patterns x; without a degree, E = -ln Σ exp(x·s)."""

    patterns: np.ndarray
    degree: int | None

    def energy(self, spins: np.ndarray) -> np.ndarray:
        """E of each row."""
        with jax.enable_x64(True):
            overlaps = jnp.asarray(spins.astype(float) @ self.patterns.T)
            return np.array(_energy(overlaps, spins.shape[1], self.degree)[0])

    def run(
        self, spins: np.ndarray, held: np.ndarray, settings: Settings, distributed: bool = False, **_: Any
    ) -> np.ndarray:
        """Where each row ends. `held` is a mask of clamped neurons: one row, or one for each cue."""
        if settings.backend == "numba":
            raise ValueError("a polynomial or exponential memory runs on the jax backend only")
        group, columns = ProcessGroup.of(distributed), self.patterns.T.astype(float)
        group.check_alike(lambda: [self.patterns, self.degree, spins, held, *settings.described()])
        # Batches have a power of two of rows, so that few shapes are compiled.
        found, (size, count) = devices.visible(), columns.shape
        lanes = min((_WIDE_OVERLAPS if found.accelerated else _CACHED_OVERLAPS) // count or 1, len(spins))
        lanes = int(min(lanes, found.room(128 * count + 32 * size, columns)))
        on, rounds = found.rounds(len(spins), 1 << (min(group.gathered(lanes)) - 1).bit_length(), group)

        sites = np.flatnonzero(~held.all(axis=0)).astype(np.uint32)
        free, keys = ~np.broadcast_to(held, spins.shape), replica_keys(settings.seed, 0, len(spins))
        ends, done = np.empty_like(spins), np.zeros(len(spins), bool)
        with jax.enable_x64(True):
            tables, control = on.copy((columns, sites)), Control(1)

        def work(numbers: np.ndarray) -> None:
            rows, real = numbers % len(spins), numbers < len(spins)
            with jax.enable_x64(True):
                batch = on.deal((free[rows], keys[:, rows].swapaxes(0, 1), spins[rows]))
                ends[numbers[real]] = np.asarray(self._follow(on, tables, settings, control, *batch))[real]
            done[numbers[real]] = True

        group.in_touch(control, lambda: control.share(work, list(rounds)))
        group.pool(done, ends)
        return ends

    def _follow(
        self,
        on: Devices,
        tables: tuple,
        settings: Settings,
        control: Control,
        free: Any,
        keys: Any,
        spins: Any,
    ) -> Any:
        sweep, cold, random = len(tables[1]), settings.rule == "hopfield", settings.order == "random"
        schedule = Schedule.constant(0) if cold or settings.schedule is None else settings.schedule
        course = Timeline(schedule, settings.length(sweep), max(sweep, 1))
        rule = Static(self.degree), Static(random), SOFTNESS[settings.rule]
        for number, start in enumerate(range(0, course.updates, course.sweep)):
            updates = np.arange(start, start + sweep)
            temperatures = np.where(updates < course.updates, course.at(updates), np.nan)  # NaN flips nothing
            spins, quiet = on.run(
                _sweep, (*tables, *rule, temperatures, np.uint32(number)), free, keys, spins
            )
            if (np.asarray(quiet).all() and cold and not random) or control.stopped():
                break
        return spins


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
    softness: Any,
    temperatures: jax.Array,
    number: Any,
    free: jax.Array,
    keys: jax.Array,
    spins: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The spins after one sweep, and whether none has changed."""
    cues, size, (low, high) = jnp.arange(len(spins)), len(columns), keys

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
