"""Anneals that are too brief to repay a pilot, a plan and a `Result`, such as dimod's single read.

They run on the calling thread, straight from arrays of coefficients. In place of the pilot, one descent
shows the temperatures at which the spins freeze.
"""

import math

import numpy as np

from .._base.random import random_spins, replica_keys
from .._base.rules import SOFTNESS
from ..engines.numba import brief
from ..model import csr
from ..model.fixed_point import FixedPoint
from .autotune import SEED, has_long_chain

# Work is counted in updates of an uncoupled spin, which take a few nanoseconds.
_COUPLINGS_AN_UPDATE = 16
_SET_UP_WORK = 2**21  # `anneal` repays its set-up only beyond this, even where few spins flip
_PILOT_SPIN_WORK = 4000
_PILOT_COUPLING_WORK = 150
_LEG_WORK = 2**22  # between two chances for Ctrl-C
_LEAST_LEG = 8  # sweeps, since each leg sums its fields afresh

_DIGITS = 58  # binary digits of the coefficients' total
_LEAST_DIGITS = 12  # that the smallest coefficient must keep

_PROBE_KEYS = replica_keys(SEED, 0, 1)
_PROBE_START = random_spins(_PROBE_KEYS, 4096)
_NO_SWEEPS = np.empty(0, np.float32)
_BY_NUMBER = np.linspace(0, 1, 16)
_BY_STRENGTH = (np.arange(8) + 0.5) / 8
_BY_SCALE = np.linspace(-0.2, 1, 8)  # and a little below the smallest, since other minima have other gaps
_PENALTY_RATIO = 6  # of a spin's typical field from couplings over its own field, if only a cost holds it
_LEAST_COSTS = 0.025  # the share of the spins that must be held so
_BY_COST = np.linspace(1, 2.2, 128)  # times their mean field. These get four fifths of the time
_FREEZING = np.geomspace(0.06, 0.38, 8)  # the temperatures at which a spin freezes, as shares of its gap


def is_brief(size: int, couplings: int, replicas: int, sweeps: int, automatic: bool) -> bool:
    """Whether a job is too little work to repay the set-up of `anneal`, with its pilot if it needs one."""
    overhead = _SET_UP_WORK
    if automatic:  # a short run has a shorter pilot
        pilot = _PILOT_SPIN_WORK * size + _PILOT_COUPLING_WORK * couplings
        overhead += pilot * min(sweeps, 100) // 100
    return replicas * (sweeps + _LEAST_LEG) * _sweep_work(size, couplings) <= overhead


def _sweep_work(size: int, couplings: int) -> int:
    """The work in one sweep of one replica."""
    return size + couplings // _COUPLINGS_AN_UPDATE


def integer_form(
    linear: np.ndarray, rows: np.ndarray, columns: np.ndarray, quadratic: np.ndarray, binary: bool
) -> FixedPoint | None:
    """The network of an Ising model or a QUBO whose float64 coefficients name each pair once.

    It is None if they are all zero, not finite, or too unequal for one integer form. `Network` sees to those.
    """
    size = len(linear)
    values = np.concatenate([linear, quadratic])
    sizes = np.abs(values)
    if not 1e-280 < sizes.max(initial=0) < 1e280:
        return None
    unit = math.ldexp(1, math.frexp(sizes.sum())[1] - _DIGITS)
    if np.count_nonzero(sizes >= unit * 2**_LEAST_DIGITS) < np.count_nonzero(sizes):
        return None
    integers = np.rint(values / -unit).astype(np.int64)
    couplings = csr.symmetric(integers[size:], rows, columns, size)
    bias = integers[:size]
    if binary:
        bias = 2 * bias + csr.row_sums(couplings, couplings.data)
        unit /= 4
    return FixedPoint(couplings, bias, np.empty((0, size), np.int64), np.empty(0), unit, exact=False)


def estimated_temperatures(network: FixedPoint) -> np.ndarray:
    """A schedule, as temperatures at equal steps of time.

    A spin's *gap* is what its flip costs in a local minimum, and it freezes somewhat below that temperature.
    Gaps far below their spins' couplings are costs beneath a penalty, and get most of the time.
    """
    size = network.size
    spins = _PROBE_START[:, :size].copy() if size <= _PROBE_START.size else random_spins(_PROBE_KEYS, size)
    fields = np.abs(brief.run(network, spins, _PROBE_KEYS, _NO_SWEEPS, descent=True))
    starts = network.couplings.indptr
    # A spin without couplings needs no annealing. Failing that, as on a plateau, the weights give the scale.
    counted = (starts[1:] > starts[:-1]) & (fields > 0)
    sizes = _lingering(fields[counted] if counted.any() else network.reaches[network.reaches > 0])
    costs = fields[counted & _held_by_a_cost(network, fields)]
    if len(costs) >= max(3, _LEAST_COSTS * size):
        sizes = np.concatenate([sizes, _BY_COST * costs.mean()])
    gaps = network.energy(2 * sizes)
    temperatures = (gaps[:, None] * _FREEZING).ravel()
    temperatures.sort()
    return temperatures[::-1]


def _held_by_a_cost(network: FixedPoint, fields: np.ndarray) -> np.ndarray:
    """The spins whose couplings cancel a far larger bias, as those of a penalty that is met do."""
    typical = np.sqrt(csr.row_sums(network.couplings, np.square(network.couplings.data, dtype=float)))
    return (_PENALTY_RATIO * fields < typical) & (np.abs(network.bias) > 1.4 * typical)


def _lingering(fields: np.ndarray) -> np.ndarray:
    """Fields that get equal times: half for the spins alike, a quarter by size, and a quarter by scale."""
    fields = np.sort(fields)
    strengths = fields.cumsum()
    by_number = fields[(_BY_NUMBER * (len(fields) - 1) + 0.5).astype(int)]
    by_strength = fields[strengths.searchsorted(_BY_STRENGTH * strengths[-1])]
    by_scale = fields[0] * (fields[-1] / fields[0]) ** _BY_SCALE
    return np.concatenate([by_number, by_strength, by_scale])


def estimated_rule(network: FixedPoint, order: str) -> str:
    """Metropolis, except where sweeping in order would keep the domain walls of chains."""
    if order == "random":
        return "metropolis"
    starts = network.couplings.indptr
    links = np.count_nonzero(starts[1:] - starts[:-1] == 2)
    return (
        "glauber"
        if 2 * links > network.size or (links and has_long_chain(network.couplings))
        else "metropolis"
    )


def anneal_briefly(
    network: FixedPoint,
    replicas: int,
    temperatures: np.ndarray,
    rule: str,
    order: str,
    initial: np.ndarray | None,
    seed: int,
    descent: bool,
) -> np.ndarray:
    """The ±1 states after a sweep at each temperature, and then perhaps a descent to a local minimum."""
    keys = replica_keys(seed, 0, replicas)
    spins = (
        random_spins(keys, network.size) if initial is None else (initial > 0).astype(np.int8, "C") * 2 - 1
    )
    thresholds = network.thresholds(temperatures)
    leg = max(_LEAST_LEG, _LEG_WORK // (replicas * _sweep_work(network.size, network.couplings.nnz // 2)))
    for first in range(0, len(thresholds), leg):
        descend = descent and first + leg >= len(thresholds)
        some = thresholds[first : first + leg]
        brief.run(network, spins, keys, some, first, SOFTNESS[rule], order == "random", descend)
    return spins
