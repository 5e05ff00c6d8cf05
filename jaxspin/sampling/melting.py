"""The temperature at which even the stiffest part of a network moves freely: the top of a ladder."""

import math

import numpy as np

from .._base.random import random_spins, replica_keys
from ..model.fixed_point import FixedPoint
from ..model.network import Network
from ..runtime.stopping import Control
from .diagnosis import Summary
from .forms import Form, Forms

SCOUT_SEED = 2**64  # of the trials that find temperatures; beyond the seeds that are drawn
RESTLESS = 0.3  # the least chance that a melted spin has changed after three sweeps; pure noise gives 0.5

_REPLICAS = 64
_SETTLING_DRAWS = 5
_WATCHED_DRAWS = 12
_OVERLAP_R_HAT = 1.3  # over so few draws, a memory of about ten sweeps


def melting_point(network: Network, coldest: float, control: Control) -> float:
    """The least temperature from `coldest` up at which the network is melted, by bisection."""
    forms = Forms(network, "numba", _REPLICAS)
    if _is_melted(forms.at(coldest), coldest, control):
        return coldest
    largest_field = float(network.fixed.energy(_largest_fields(network.fixed).max()))
    frozen = math.log(coldest)
    melted = math.log(2 * max(coldest, largest_field))
    rung_or_two = min(0.2, 2 / math.sqrt(network.size))
    while melted - frozen > rung_or_two and not control.stopped():
        middle = (frozen + melted) / 2
        if _is_melted(forms.at(math.exp(middle)), math.exp(middle), control):
            melted = middle
        else:
            frozen = middle
    return math.exp(melted)


def _is_melted(form: Form, temperature: float, control: Control) -> bool:
    """Whether every spin changes often, and replicas soon forget how they overlap with each other.

    A spin whose bias is at least twice the sum of its couplings need not change. Such spins meet Dobrushin's
    condition at any temperature, and so cannot hold each other in a well.
    """
    fixed = form.fixed
    keys = replica_keys(SCOUT_SEED, 0, _REPLICAS)
    batch = form.loop.start(random_spins(keys, fixed.size), keys)
    draws = []
    for draw in range(_SETTLING_DRAWS + _WATCHED_DRAWS):
        if control.stopped():
            return False
        form.sweep(batch, temperature, sweeps=3, first=3 * draw)
        draws.append(batch.spins())
    states = np.stack(draws[_SETTLING_DRAWS:], axis=1)

    restless = (states[:, 1:] != states[:, :-1]).mean(axis=(0, 1)) >= RESTLESS
    biases = np.abs(fixed.bias).astype(float)
    pinned = biases >= 2 * (_largest_fields(fixed) - biases)
    return bool((restless | pinned).all() and not Summary.of_overlaps(states).unmixed(_OVERLAP_R_HAT).any())


def _largest_fields(fixed: FixedPoint) -> np.ndarray:
    """A bound on the field at each spin, with its low-rank part."""
    sizes = np.abs(fixed.factors).astype(float)
    return fixed.reaches + np.abs(fixed.strengths) @ (sizes * (sizes.sum(axis=1, keepdims=True) - sizes))
