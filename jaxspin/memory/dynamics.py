"""How a recall runs, on any kind of memory: for a given length, or until stable."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .._base import checks
from ..annealing.settings import Settings
from ..model.network import Network
from ..model.schedule import Schedule
from ..problems import Problem

WARM_SWEEPS = 100  # before the descent, if a temperature is given without a length
_RANDOM_SWEEPS = 8  # between tests for stability
_ENOUGH_SWEEPS = 10**6  # a descent in fixed order stops at its first quiet sweep


class StoredEnergy(Protocol):
    """What a storage rule makes."""

    def energy(self, spins: np.ndarray) -> np.ndarray:
        """E of each row."""

    def run(self, spins: np.ndarray, held: np.ndarray, settings: Settings, **control: Any) -> np.ndarray:
        """Where each row ends. `held` is a mask of clamped neurons: one row, or one for each cue."""


def checked(temperature: float | None = None, **given: Any) -> Settings:
    """Keywords as for `anneal`, but with no automatic schedule, which would melt the cue."""
    if temperature is not None:
        if given.get("schedule") is not None:
            raise ValueError("give a temperature or a schedule, not both")
        given["schedule"] = Schedule.constant(checks.real(temperature, "temperature", 0))
    settings = Settings.checked(Problem(Network(bias=[0])), **given)
    if settings.rule == "auto":
        settings = replace(settings, rule="hopfield" if settings.schedule is None else "glauber")
    if settings.rule != "hopfield" and settings.schedule is None:
        raise ValueError(f"the {settings.rule} rule needs a temperature or a schedule")
    if given["sweeps"] is None and isinstance(given.get("schedule"), Schedule | None):
        settings = replace(settings, sweeps=None)
    return settings


QUENCH = checked(sweeps=_ENOUGH_SWEEPS, seed=0, backend="numba")


def settle(
    model: StoredEnergy, spins: np.ndarray, held: np.ndarray, settings: Settings, **control: Any
) -> np.ndarray:
    """Run for the length that is set. Without one, run warm if asked, and then descend until stable."""
    if settings.sweeps is not None or settings.updates is not None:
        return model.run(spins, held, settings, **control)
    if settings.rule != "hopfield":
        spins = model.run(spins, held, replace(settings, sweeps=WARM_SWEEPS), **control)
    cold = replace(settings, rule="hopfield", schedule=None, sweeps=_ENOUGH_SWEEPS)
    if settings.order != "random":
        return model.run(spins, held, cold, **control)
    spins, moving, seeds = spins.copy(), np.arange(len(spins)), np.random.default_rng([settings.seed, 1])
    while len(moving):
        some = held if len(held) == 1 else held[moving]
        leg = replace(cold, sweeps=_RANDOM_SWEEPS, seed=int(seeds.integers(2**63)))
        spins[moving] = model.run(spins[moving], some, leg, **control)
        moving = moving[~stable(model, spins[moving], some, settings, **control)]
    return spins


def stable(
    model: StoredEnergy, spins: np.ndarray, held: np.ndarray, settings: Settings, **control: Any
) -> np.ndarray:
    """Whether each row is a state in which no free neuron's flip lowers the energy."""
    sweep = replace(QUENCH, sweeps=1, backend=settings.backend)
    return (model.run(spins, held, sweep, **control) == spins).all(axis=1)
