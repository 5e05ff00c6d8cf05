"""Parallel tempering on any loop (Hukushima and Nemoto, 1996).

Each rung of the ladder is a batch of replicas, and replica c of every rung belongs to chain c. Neighbouring
rungs swap states within a chain. Chains never meet, so they are independent of each other.
"""

import math
from collections.abc import Callable
from itertools import groupby

import numpy as np

from .._base.bitpack import pack, unpack
from .._base.random import random_spins, replica_keys
from ..engines import Batch
from ..engines.numba.shared import LANES
from ..engines.numba.sparse import Sparse
from ..model.network import Network
from ..runtime.stopping import Control
from . import moves
from .forms import Forms
from .moves import Sets

SWEEPS_A_PART_MOVE = 10
_COOLING_SWEEPS = 20  # at each rung
_SECONDS_A_THREAD = 5e-4  # less work than this does not repay starting one


class Tempering:
    """Chains under way. Rung 0 is the coldest, and each rung runs the form that is right at its temperature.

    Even and odd pairs of rungs take turns to swap, which carries states along the ladder faster than pairs
    drawn at random (Okabe, Kawata, Okamoto and Mikami, 2001).

    Attributes:
        bits: the present states, packed, for each rung.
        sweeps: made so far, by every rung.
        round_trips: how many states have come down from the top rung to the bottom, in all chains together.
        seconds_a_sweep: of one core, for all rungs. It is estimated from constants.
    """

    def __init__(
        self,
        network: Network,
        temperatures: np.ndarray,
        chains: int,
        seed: int,
        backend: str,
        control: Control,
    ) -> None:
        self.network = network
        self.temperatures = temperatures
        self.chains = chains
        self.control = control
        self.sweeps = 0

        rungs = len(temperatures)
        forms = Forms(network, backend, chains)
        self._forms = [forms.at(temperature) for temperature in temperatures]
        self._thresholds = np.array([forms.at(t).threshold(t) for t in temperatures])

        lanes = LANES * math.ceil(chains / LANES)
        keys = replica_keys(seed, 0, 3 * rungs * lanes).reshape(2, 3, rungs, lanes).transpose(1, 2, 0, 3)
        self._sweep_keys = keys[0, ..., :chains].copy()  # [rung, half, chain]
        self._flip_keys = keys[1].copy()
        self.bits = np.array([pack(random_spins(own, network.size)) for own in self._sweep_keys])
        self._swapper = moves.Swapper(self.bits[..., 0], keys[2].copy(), self._thresholds, network.fixed.rank)
        self._whole_state = Sets.of_equal_size(np.arange(network.size)[None])
        self._rounds = 0
        self._part_moves = 0

        # A batch that holds nothing but bits can be kept, and handed new ones. Others must begin afresh.
        keeps_batches = all(isinstance(form.loop, Sparse) and not form.fixed.rank for form in self._forms)
        self._batches = [self._new_batch(rung) for rung in range(rungs) if keeps_batches]
        self._sweeps_a_round = 2 if keeps_batches else 10
        seconds_a_call = 5e-6 if keeps_batches else 1e-4 if backend == "numba" else 5e-4
        self._kernel_seconds = sum(form.seconds_a_sweep for form in self._forms)
        self.seconds_a_sweep = (
            1.5 * self._kernel_seconds + (rungs + 5) * seconds_a_call / self._sweeps_a_round
        )

        self._real_lanes = pack(np.ones((chains, 1), np.int8))[:, 0, 0]
        self._from_top = np.zeros((rungs, lanes // LANES), np.uint64)  # hottest since it was last coldest
        self.reset_counts()

    def reset_counts(self) -> None:
        """Count swaps and round trips from now on."""
        self.round_trips = 0
        self._swaps = np.zeros(len(self.temperatures) - 1)
        self._offers = np.zeros(len(self.temperatures) - 1)

    @property
    def swap_rates(self) -> np.ndarray:
        """The share of swaps that succeeded, between each rung and the next."""
        return self._swaps / np.maximum(self._offers, 1)

    @property
    def spins(self) -> np.ndarray:
        """The present states as [rung, chain, spin]."""
        return np.array([self.states(rung) for rung in range(len(self.temperatures))])

    def states(self, rung: int, down: int = -1) -> np.ndarray:
        """The present states of one rung, a row of 1 and `down` for each chain."""
        return unpack(self.bits[rung], np.empty((self.chains, self.network.size), np.int8), down)

    def energies(self, rungs: int | None = None) -> np.ndarray:
        """The present energies as [rung, chain], of so many of the coldest rungs or else of all."""
        bits = self.bits[:rungs]
        energies = self.network.energy_of_bits(bits.reshape(-1, *bits.shape[2:]))
        return energies.reshape(len(bits), -1)[:, : self.chains]

    def burn_in(self, sweeps: int) -> None:
        """Anneal one state in each chain down the ladder, leave a copy at every rung, and run from there."""
        cooling = min(sweeps // 4, _COOLING_SWEEPS)
        for rung in reversed(range(len(self.temperatures))):
            if not self.control.stopped():
                self._sweep(rung, cooling)
            if rung:
                self.bits[rung - 1] = self.bits[rung]
        self.sweeps += cooling
        self.run(sweeps - cooling)

    def run(self, sweeps: int) -> None:
        """Make so many sweeps, with swaps and moves of stiff parts as often as they repay their cost."""
        end = self.sweeps + sweeps
        alone = len(self.temperatures) == 1  # then nothing is stiff, and there is nothing to swap with
        while self.sweeps < end and not self.control.stopped():
            length = min(SWEEPS_A_PART_MOVE if alone else self._sweeps_a_round, end - self.sweeps)
            self.advance(length)
            if not alone and self.sweeps % SWEEPS_A_PART_MOVE < length:
                self._move_parts()

    def advance(self, sweeps: int) -> None:
        """One round: sweep every rung, and offer swaps to every other pair of neighbours."""
        top = len(self.temperatures) - 1
        first = self._rounds % 2

        def sweep_and_swap(lower_rungs: range) -> None:
            for rung in range(max(lower_rungs[0], 0), min(lower_rungs[-1] + 1, top) + 1):
                self._sweep(rung, sweeps)
            self._swap(self._whole_state, [rung for rung in lower_rungs if 0 <= rung < top], 2 * self._rounds)

        # A rung at either end that has no partner in this round is paired with one beyond the ladder.
        self._share(sweep_and_swap, range(-first, top + 1, 2), sweeps)
        self._count_swaps(lower=slice(first, top, 2), upper=slice(first + 1, top + 1, 2))
        self.sweeps += sweeps
        self._rounds += 1

    def _move_parts(self) -> None:
        """Pass stiff parts down the ladder, from the top to the bottom, and then flip parts and pairs."""
        offers = self._forms[0].stiffness(self.temperatures[0]).offers(self._part_moves)
        rungs = range(len(self.temperatures))
        if len(offers.small_parts.sites):
            self._swap(offers.small_parts, list(rungs[-2::-1]), 2 * self._part_moves + 1)

        def flip(some_rungs: range) -> None:
            for rung in some_rungs:
                bits = self.bits[rung, ..., 0]
                model = self._forms[rung].model
                for turn, sets in enumerate([offers.parts, offers.pairs], 2 * self._part_moves):
                    moves.flip(bits, self._flip_keys[rung], model, self._thresholds[rung], sets, turn)

        self._share(flip, rungs, sweeps=1)
        self._part_moves += 1

    def _swap(self, sets: Sets, lower_rungs: list[int], turn: int) -> None:
        """Offer each of these rungs, in order, to swap each set with the rung above."""
        for (lower, upper), rungs in groupby(lower_rungs, lambda rung: self._forms[rung : rung + 2]):
            self._swapper.swap(lower.model, upper.model, sets, np.array(list(rungs)), turn)

    def _share(self, work: Callable[[range], None], rungs: range, sweeps: int) -> None:
        """Do work as long as so many sweeps on the rungs, in slices on several threads where that pays."""
        slices = min(len(rungs), int(sweeps * self._kernel_seconds / _SECONDS_A_THREAD))
        if slices < 2:
            work(rungs)
        else:
            length = len(rungs) // slices
            self.control.share(
                work, [rungs[start : start + length] for start in range(0, len(rungs), length)]
            )

    def _new_batch(self, rung: int) -> Batch:
        return self._forms[rung].loop.start(self.states(rung), self._sweep_keys[rung])

    def _sweep(self, rung: int, sweeps: int) -> None:
        if self._batches:
            batch = self._batches[rung]
            batch.bits()[...] = self.bits[rung]
            batch.advance(self._thresholds[rung].repeat(sweeps), self.sweeps)
            self.bits[rung] = batch.bits()
        else:
            batch = self._new_batch(rung)
            self._forms[rung].sweep(batch, self.temperatures[rung], sweeps, self.sweeps)
            self.bits[rung] = pack(batch.spins())

    def _count_swaps(self, lower: slice, upper: slice) -> None:
        """Count the swaps just made, and follow the states that came from the top."""
        swapped = self._swapper.swapped[lower] & self._real_lanes
        self._swaps[lower] += np.bitwise_count(swapped).sum(axis=1)
        self._offers[lower] += self.chains
        changed = (self._from_top[lower] ^ self._from_top[upper]) & swapped
        self._from_top[lower] ^= changed
        self._from_top[upper] ^= changed
        self._from_top[-1] = self._real_lanes
        self.round_trips += int(np.bitwise_count(self._from_top[0]).sum())
        self._from_top[0] = 0
