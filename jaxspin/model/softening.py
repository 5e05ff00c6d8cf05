"""Forms of a network for temperatures far below its penalties.

64-bit fields cannot hold a penalty of 1e18 beside a cost of 0.3. But once a penalty is far above the
temperature, its size no longer matters: any smaller one that still forbids the same flips gives the same
dynamics and the same ground states. So cold sweeps run with lowered penalties, and see the costs in full.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from . import csr
from .fixed_point import FixedPoint, common_denominator
from .quadratic import Quadratic

_LOUDEST_NOISE = 32  # no rule accepts a flip that costs this many times the temperature
_LEAST_GAIN = 2**12  # in precision, for which another form is worth building
_LATTICE_SLACK = 2.0**-28  # of the largest coefficient
_LATTICE_STEPS = 2**12


def colder_forms(
    fixed: FixedPoint, terms: Quadratic, factors: np.ndarray, strengths: np.ndarray
) -> Iterator[FixedPoint]:
    """Integer forms for ever lower temperatures, each for where the one before is too coarse. Often none."""
    if fixed.exact:
        return
    sizes = np.abs(factors).astype(float)
    low_rank_change = 2 * (sizes @ (np.abs(strengths) * sizes.sum(axis=0))).max()
    while not fixed.exact:
        softer = softened(terms, _LOUDEST_NOISE * fixed.coldest + low_rank_change)
        if not 0 < _LEAST_GAIN * _largest(softer) < _largest(terms):
            return
        terms = softer
        fixed = replace(FixedPoint.of(terms, factors, strengths), hottest=fixed.coldest)
        yield fixed


def softened(terms: Quadratic, margin: float) -> Quadratic:
    """Smaller terms, under which each flip's ΔE is the same or else, as before, is beyond ±`margin`."""
    pairs = terms.pairs
    values = np.concatenate([terms.linear, pairs.data]).astype(float)
    spins = np.arange(len(terms.linear))
    # The two spins of each term. A linear term has one, and the second end is a spare spin.
    firsts = np.concatenate([spins, csr.rows_of(pairs)])
    seconds = np.concatenate([np.full(len(spins), len(spins)), pairs.indices])
    capped = _capped_bits if terms.form == "binary" else _capped_spins
    values = _on_a_finer_lattice(capped(values, firsts, seconds, margin), margin)
    return Quadratic(values[: len(spins)], csr.with_data(pairs, values[len(spins) :]), terms.form)


def _largest(terms: Quadratic) -> float:
    """The largest magnitude of a coefficient."""
    return float(max(np.abs(terms.linear).max(), np.abs(terms.pairs.data).max(initial=0)))


def _at_either_end(amounts: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """For each spin, the sum of the amounts of its terms. The spare spin has none."""
    spare = seconds[0]
    sums = np.bincount(firsts, amounts, spare + 1) + np.bincount(seconds, amounts, spare + 1)
    sums[spare] = 0
    return sums


def _capped_bits(values: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, margin: float) -> np.ndarray:
    """Shrink each term over 0/1 that outweighs those of the other sign at its ends, until it just does."""
    gains = _at_either_end(np.maximum(-values, 0), firsts, seconds)
    values = np.minimum(values, margin + 2 * np.maximum(gains[firsts], gains[seconds]))
    costs = _at_either_end(np.maximum(values, 0), firsts, seconds)
    return np.maximum(values, -margin - 2 * np.maximum(costs[firsts], costs[seconds]))


def _capped_spins(values: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, margin: float) -> np.ndarray:
    """Shrink each term over ±1 that outweighs all the others at its ends, until it just does."""
    sizes = np.abs(values)
    totals = _at_either_end(sizes, firsts, seconds)
    if (2 * sizes <= np.maximum(totals[firsts], totals[seconds])).all():  # none outweighs the others
        return values
    peaks = np.zeros(seconds[0] + 1)
    for ends in firsts, seconds:
        np.maximum.at(peaks, ends, sizes)
    peaks[-1] = 0
    leading = (sizes >= peaks[firsts]) & (sizes >= peaks[seconds])
    leading &= _at_either_end(leading * 1.0, firsts, seconds)[[firsts, seconds]].max(axis=0) == 1
    others = _at_either_end(np.where(leading, 0, sizes), firsts, seconds)
    caps = margin + 2 * np.maximum(others[firsts], others[seconds])
    return np.where(leading, np.clip(values, -caps, caps), values)


def _on_a_finer_lattice(values: np.ndarray, margin: float) -> np.ndarray:
    """If the values are multiples of one large step plus small remainders, shorten the step."""
    largest = np.abs(values).max()
    if not largest or not (steps := common_denominator(values / largest, _LATTICE_SLACK, _LATTICE_STEPS)):
        return values
    step = largest / steps
    remainders = np.fmod(values, step)  # this and the next line round nothing
    remainders -= step * np.rint(remainders / step)
    shorter = 2.0 ** math.frexp(margin + 4 * np.abs(remainders).sum())[1]
    return np.rint(values / step) * shorter + remainders if shorter < step else values
