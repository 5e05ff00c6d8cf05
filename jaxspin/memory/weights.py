"""The weights of a quadratic memory, and recall from them on the annealing engines."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from .._base import checks
from ..annealing.execution import execute
from ..annealing.settings import Settings
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..model.schedule import Schedule
from ..problems import Problem
from ..runtime.lifecycle import Call
from . import descent

_BYTES_A_WEIGHT = 100  # at the peak, while a dense matrix is made ready for the engines
_USUAL_SIZE = 2048  # neurons, whose full matrix is quickly made
_LOUDEST_NOISE = 25  # of any rule, in units of the temperature

Way = Literal["full", "low rank", "products"]


@dataclass(frozen=True, eq=False)
class Weights:
    """W = A / divisor off the diagonal, where A is `matrix`, or else F F' for the `factors` F.

    Where a rule allows it A holds integers, so that a zero field is exactly zero.
    """

    divisor: float
    matrix: np.ndarray | None = None
    factors: np.ndarray | None = None
    binary: bool = False  # the units are 0 or 1, and E = -1/2 v'Wv

    @cached_property
    def dense(self) -> np.ndarray:
        """A, with a zero diagonal."""
        if self.factors is None:
            return np.asarray(self.matrix)
        check_dense(len(self.factors))
        factors = self.factors.astype(float)
        product = (factors @ factors.T).astype(_widened(self.factors.dtype))
        np.fill_diagonal(product, 0)
        product[np.abs(product) < 1e-13] = 0  # rounding must not decide a zero field
        return product

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Each row times A."""
        if self.factors is None:
            return rows @ self.dense
        factors = self.factors.astype(_widened(np.result_type(rows, self.factors)), copy=False)
        return rows @ factors @ factors.T - rows * (factors**2).sum(axis=1)

    def energy(self, spins: np.ndarray) -> np.ndarray:
        """E of each row."""
        values = (spins > 0 if self.binary else spins).astype(float)
        return (self.times(values) * values).sum(axis=1) / (-2 * self.divisor)

    def run(self, spins: np.ndarray, held: np.ndarray, settings: Settings, call: Call) -> np.ndarray:
        """See `StoredEnergy.run`."""
        way = self._fastest_way(len(spins), settings)
        if way == "products" and self.factors is not None:
            return descent.descend(self.factors, self.binary, spins, held, settings.sweeps or 0, call)
        size = spins.shape[1]
        everywhere = held.all(axis=0)
        network = self._low_rank if way == "low rank" else self._full
        schedule = _scaled(settings.schedule, self.divisor * (4 if self.binary else 1))
        if len(pinned := np.flatnonzero(held.any(axis=0) & ~everywhere)):
            network = _with_pins(network, pinned, _hottest(schedule, settings, int((~everywhere).sum())))
            values = spins[:, pinned]
            spins = np.hstack([spins, values, np.where(held[:, pinned], values, -values)])
        clamp = [*np.flatnonzero(everywhere).tolist(), *range(size, network.size)]
        settings = replace(
            settings, replicas=len(spins), schedule=schedule, initial=spins, clamp=clamp or None
        )
        return execute(_Unscored(network), settings, call).states[:, :size]

    def _fastest_way(self, cues: int, settings: Settings) -> Way:
        """The engines on the full matrix or on the factors, or for a plain descent matrix products.

        Integer factors give the same states every way. Real ones round differently, so their size decides.
        """
        if self.factors is None:
            return "full"
        size, rank = self.factors.shape
        descent_in_order = settings.rule == "hopfield" and settings.order == "sequential"
        products_serve = descent_in_order and bool(settings.sweeps) and settings.backend != "jax"
        if self.factors.dtype.kind == "f":
            return "full" if size <= _USUAL_SIZE else "products" if products_serve else "low rank"
        may_be_full = size <= 2 * _USUAL_SIZE
        if may_be_full and settings.backend == "jax" and settings.order != "random":
            return "full"  # a matrix product beats single updates
        a_factor, a_weight = (6, 0.045) if settings.order == "random" else (0.8, 0.013)
        nanoseconds: dict[Way, float] = {  # roughly, for each neuron
            "full": size * (50 + a_weight * cues) if may_be_full else math.inf,
            "low rank": rank * (300 + a_factor * cues),
            "products": cues * (20 + 0.15 * rank) if products_serve else math.inf,
        }
        return min(nanoseconds, key=nanoseconds.__getitem__)

    @cached_property
    def _full(self) -> Network:
        return self._network(sparse.csr_array(-np.triu(self.dense, 1)), None)

    @cached_property
    def _low_rank(self) -> Network:
        assert self.factors is not None
        return self._network(None, self.factors.astype(_widened(self.factors.dtype), copy=False))

    def _network(self, pairs: sparse.csr_array | None, factors: np.ndarray | None) -> Network:
        """With v = (1 + s) / 2, 0/1 units are spins that have the bias A 1 and a quarter of the energy."""
        ones = np.ones(len(self.dense if factors is None else factors), np.int64)
        bias = self.times(ones[None])[0] if self.binary else 0 * ones
        return Network.from_terms(Quadratic.of(-bias, pairs, "spin", "the weights"), None, factors)


class _Unscored(Problem):
    """Recall needs the states alone, and their energies would take longer than finding them."""

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        return np.zeros(bits.shape[0] * bits.shape[2] * 64, np.int64)


def _widened(dtype: np.dtype) -> np.dtype:
    """The type of 64 bits in which sums of such numbers fit. Hebb's factors are kept in bytes."""
    return np.promote_types(dtype, np.int64)


def _scaled(schedule: Schedule | None, factor: float) -> Schedule | None:
    """The schedule with every temperature multiplied by the factor."""
    if schedule is None:
        return None
    count = 1 if schedule.kind == "stepwise" else len(schedule.parameters)
    temperatures = (temperature * factor for temperature in schedule.parameters[:count])
    return replace(schedule, parameters=(*temperatures, *schedule.parameters[count:]))


def _hottest(schedule: Schedule | None, settings: Settings, free: int) -> float:
    """The highest temperature of a run in which so many neurons are free."""
    if schedule is None:
        return 0
    if schedule.kind != "stepwise":
        return max(schedule.parameters)
    return schedule.temperatures(settings.length(free) // free + 2, free).max()


def _with_pins(network: Network, pinned: np.ndarray, hottest: float) -> Network:
    """Lets each cue clamp its own neurons, though the engines clamp the same spins in every replica.

    Each `pinned` neuron gets two clamped spins, coupled to it more strongly than any field or noise. Where
    the two agree they hold it, and where they differ they cancel exactly.
    """
    terms = network.terms
    factors = np.abs(network.factors)
    added = 2 * len(pinned)
    couplings = abs(terms.pairs + terms.pairs.T).sum(axis=1)
    strongest = (couplings + np.abs(terms.linear) + factors @ factors.sum(axis=0)).max()
    if hottest > 1e6 * max(strongest, 1):
        raise ValueError("the temperature is too high to clamp other neurons in each cue")
    strength = -(2 ** int(strongest + _LOUDEST_NOISE * hottest + 1).bit_length()) // 2
    size = network.size + added
    if terms.pairs.nnz:
        checks.fits_in_memory(32 * size**2, "clamping other neurons in each cue", "recall them one by one")
    pairs = terms.pairs.copy()
    pairs.resize(size, size)
    ends = np.tile(pinned, 2), np.arange(network.size, size)
    pairs = pairs + sparse.csr_array((np.full(added, strength), ends), shape=pairs.shape)
    pinned_terms = Quadratic.of(np.pad(terms.linear, (0, added)), pairs, "spin", "the weights")
    return Network.from_terms(pinned_terms, None, np.pad(network.factors, [(0, added), (0, 0)]))


def check_dense(size: int) -> None:
    """Refuse a full matrix of weights that would not fit."""
    checks.fits_in_memory(
        _BYTES_A_WEIGHT * size**2,
        f"a full matrix of weights between {size:,} neurons",
        "the hebb and projection rules recall without one",
    )
