"""Dense associative memory. Its energy is not quadratic, so it has a loop of its own, in JAX."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..rules import SOFTNESS, noise
from ..schedule import Course, Schedule
from ..settings import Settings
from ..streams import SECOND_DRAW, below, random_bits, replica_keys

_BATCH_OVERLAPS = 2**17  # cues times patterns, which stay in cache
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

    def run(self, spins: np.ndarray, held: np.ndarray, settings: Settings, **_: Any) -> np.ndarray:
        """Where each row ends. `held` is a mask of clamped neurons: one row, or one for each cue."""
        if settings.backend == "numba":
            raise ValueError("a polynomial or exponential memory runs on the jax backend only")
        # Batches have a power of two of rows, so that few shapes are compiled.
        width = 1 << (min(len(spins), max(1, _BATCH_OVERLAPS // len(self.patterns))) - 1).bit_length()
        sites = np.flatnonzero(~held.all(axis=0)).astype(np.uint32)
        free, ends = ~np.broadcast_to(held, spins.shape), np.empty_like(spins)
        with jax.enable_x64(True):
            columns = jnp.asarray(self.patterns.T, float)
            for first in range(0, len(spins), width):
                rows = np.arange(first, first + width) % len(spins)
                batch = columns, sites, free[rows], replica_keys(settings.seed, first, width)
                ends[first : first + width] = self._follow(spins[rows], batch, settings)[: len(spins) - first]
        return ends

    def _follow(self, spins: np.ndarray, batch: tuple, settings: Settings) -> np.ndarray:
        sweep, cold, random = len(batch[1]), settings.rule == "hopfield", settings.order == "random"
        schedule = Schedule.constant(0) if cold or settings.schedule is None else settings.schedule
        course = Course(schedule, settings.length(sweep), max(sweep, 1))
        for number, start in enumerate(range(0, course.updates, course.sweep)):
            temperatures = course.at(np.arange(start, start + sweep))
            timing = temperatures, np.uint32(number), np.uint32(min(sweep, course.updates - start))
            before = spins
            spins = np.asarray(_sweep(self.degree, random, spins, batch, SOFTNESS[settings.rule], *timing))
            if cold and not random and np.array_equal(before, spins):
                break
        return spins


def _energy(overlaps: jax.Array, size: int, degree: int | None) -> tuple[jax.Array, jax.Array]:
    """E for each row of overlaps, and the size of its terms."""
    if degree is None:
        energy = -jax.nn.logsumexp(overlaps, axis=1)
        return energy, 1 + abs(energy)
    terms = (overlaps / size) ** degree * (size / degree)
    return -terms.sum(axis=1), abs(terms).sum(axis=1)


@jax.jit(static_argnums=(0, 1))
def _sweep(
    degree: int | None,
    random: bool,
    spins: Any,
    batch: tuple,
    softness: Any,
    temperatures: Any,
    number: Any,
    count: Any,
) -> jax.Array:
    columns, sites, free, (low, high) = batch
    cues, size = jnp.arange(len(spins)), len(columns)

    def update(position: jax.Array, state: tuple) -> tuple:
        spins, overlaps, energy = state
        draw = random_bits(low, high, number, position + SECOND_DRAW)
        site = sites[below(draw, np.uint32(len(sites))) if random else position]
        spin = spins[cues, site]
        moved = overlaps - 2 * spin[:, None] * columns[site]
        proposed, scale = _energy(moved, size, degree)
        change = jnp.where(abs(proposed - energy) > _ROUNDING * scale, proposed - energy, 0)
        limit = temperatures[position] * noise(random_bits(low, high, number, position), softness)
        flip = (change < limit) & free[cues, site]
        return (
            spins.at[cues, site].set(jnp.where(flip, -spin, spin)),
            jnp.where(flip[:, None], moved, overlaps),
            jnp.where(flip, proposed, energy),
        )

    overlaps = spins @ columns
    return jax.lax.fori_loop(
        np.uint32(0), count, update, (spins, overlaps, _energy(overlaps, size, degree)[0])
    )[0]
