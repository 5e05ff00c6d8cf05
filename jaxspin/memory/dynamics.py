"""How a recall runs, on any kind of memory: for a given length, or until stable."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .._base import checks
from ..annealing.settings import Settings
from ..model.network import Network
from ..model.schedule import Schedule
from ..problems import Problem
from ..runtime.lifecycle import Call
from ..runtime.stopping import Control

WARM_SWEEPS = 100  # before the descent, if a temperature is given without a length
_RANDOM_SWEEPS = 8  # between tests for stability
_ENOUGH_SWEEPS = 10**6  # a descent in fixed order stops at its first quiet sweep


class StoredEnergy(Protocol):
    """What a storage rule makes."""

    def energy(self, spins: np.ndarray) -> np.ndarray:
        """E of each row."""

    def run(self, spins: np.ndarray, held: np.ndarray, settings: Settings, call: Call) -> np.ndarray:
        """Where each row ends; if the call stops, only the rows before the first unfinished one.

        `held` is a mask of clamped neurons: one row, or one for each cue.
        """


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


UNTIL_STABLE = checked(sweeps=_ENOUGH_SWEEPS, seed=0, backend="numba")


def settle(
    model: StoredEnergy, spins: np.ndarray, held: np.ndarray, settings: Settings, call: Call
) -> np.ndarray:
    """Run for the length that is set. Without one, run warm if asked, and then descend until stable."""
    if settings.sweeps is not None or settings.updates is not None:
        return model.run(spins, held, settings, call)
    if settings.rule != "hopfield":
        spins = model.run(spins, held, replace(settings, sweeps=WARM_SWEEPS), call)
        if not len(spins):
            return spins
        held = held[: len(spins)]
        if call.group.stopped(call.control):  # the descent is brief, and without it no cue would count
            call = replace(call, control=Control(call.control.threads))
    cold = replace(settings, rule="hopfield", schedule=None, sweeps=_ENOUGH_SWEEPS)
    if settings.order == "random":
        return _descend_in_random_order(model, spins, held, cold, call)
    return model.run(spins, held, cold, call)


def stable(
    model: StoredEnergy, spins: np.ndarray, held: np.ndarray, settings: Settings, call: Call
) -> np.ndarray:
    """Whether each row is a state in which no free neuron's flip lowers the energy. Nothing stops this."""
    if not len(spins):
        return np.zeros(0, bool)
    sweep = replace(UNTIL_STABLE, sweeps=1, backend=settings.backend)
    call = replace(call, control=Control(call.control.threads))
    return (model.run(spins, held[: len(spins)], sweep, call) == spins).all(axis=1)


def _descend_in_random_order(
    model: StoredEnergy, spins: np.ndarray, held: np.ndarray, cold: Settings, call: Call
) -> np.ndarray:
    """A quiet sweep in random order proves nothing, so the states are tested after every few."""
    spins = spins.copy()
    moving = np.arange(len(spins))
    seeds = np.random.default_rng([cold.seed, 1])
    while len(moving) and not call.group.stopped(call.control):
        some = held if len(held) == 1 else held[moving]
        leg = replace(cold, sweeps=_RANDOM_SWEEPS, seed=int(seeds.integers(2**63)))
        ends = model.run(spins[moving], some, leg, call)
        spins[moving[: len(ends)]] = ends
        moving = np.delete(moving, np.flatnonzero(stable(model, ends, some, cold, call)))
    return spins[: moving[0]] if len(moving) else spins
