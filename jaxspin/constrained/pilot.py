"""The automatic schedule. A few replicas cool through every scale of cost, and count their uphill moves.

Temperatures are then named by that activity, which means the same for problems of any scale.
"""

from dataclasses import dataclass

import numpy as np

from .._base.random import replica_keys
from ..model.schedule import Schedule
from ..runtime.stopping import Control
from .dynamics import ModelDynamics, Style
from .replicas import Outcome, Recipe, run_replica

_FROZEN = 0.1  # uphill moves in a sweep, below which little more happens
_USEFUL_RANGE = 2000  # of activities, in a large problem
_REPLICAS = 2
_FIRST_KEY = 2**48  # beyond those of any run
_ATTEMPTS = 5
_KNOTS = 33
_LEAD_IN = 6  # knots
_BANDS = 40  # of temperature, in each of which the moves are averaged


@dataclass(frozen=True)
class Ladder:
    """How many uphill moves a replica makes in a sweep, at rising temperatures."""

    temperatures: np.ndarray
    activities: np.ndarray
    outcomes: list[Outcome]

    @property
    def liveliest(self) -> float:
        """The activity above which states are as good as random."""
        return max(0.5 * self.activities[-1], 2 * _FROZEN)

    @property
    def frozen(self) -> float:
        """The activity below which states hardly improve."""
        return max(_FROZEN, self.liveliest / _USEFUL_RANGE)

    def schedule(self, hot: float, cold: float) -> Schedule:
        """From one activity down to another in equal ratios, and at the very end to 0."""
        logs = np.log(self.activities)
        knots = np.exp(
            np.interp(np.log(np.geomspace(hot, cold, _KNOTS - 2)), logs, np.log(self.temperatures))
        )
        return Schedule.through([*knots, np.sqrt(knots[-1] * self.temperatures[0]), 0])

    def whole_schedule(self) -> Schedule:
        """The automatic schedule: quickly down from the hottest, and then through all useful activities."""
        useful = self.schedule(self.liveliest, self.frozen).parameters
        return Schedule.through([*np.geomspace(self.temperatures[-1], useful[0], _LEAD_IN)[:-1], *useful])


def least_rate(sweeps: int) -> float:
    """The pace at which weights can still find their size in a run of this length."""
    return min(40 / (sweeps + 1), 0.3)


def usual_style(dynamics: ModelDynamics, sweeps: int) -> Style:
    """The style that does well on most problems."""
    return Style(rate=max(least_rate(sweeps), 0.1), repair_share=0.5, soft_rate=0.3 * (not dynamics.weighted))


def climb(dynamics: ModelDynamics, style: Style, sweeps: int, seed: int, control: Control) -> Ladder:
    """Run the pilot, and again to lower temperatures while it does not freeze.

    Moves can cost far less than any coefficient, as when all of a group's differ little from a million.
    """
    hottest = 2 * dynamics.largest_cost or 1
    coldest = min(dynamics.smallest_cost or hottest, hottest) / 10
    for _ in range(_ATTEMPTS):
        ladder = _cool(dynamics, Recipe(Schedule.geometric(hottest, coldest), sweeps, style), seed, control)
        if ladder.activities[0] < max(2 * _FROZEN, ladder.liveliest / 100) or control.stopped():
            break
        coldest /= 1000
    return ladder


def _cool(dynamics: ModelDynamics, recipe: Recipe, seed: int, control: Control) -> Ladder:
    sweeps = recipe.sweeps
    keys = replica_keys(seed, _FIRST_KEY, _REPLICAS).T.copy()
    uphill = np.zeros((_REPLICAS, sweeps), np.int64)
    outcomes: dict[int, Outcome] = {}

    def work(replica: int) -> None:
        outcomes[replica] = run_replica(dynamics, recipe, keys[replica], control, uphill=uphill[replica])

    control.share(work, range(_REPLICAS))
    if not outcomes:  # even a run that is stopped at once has an answer
        work(0)

    bands = np.array_split(np.arange(sweeps)[::-1], min(sweeps, _BANDS))
    temperatures = recipe.schedule.temperatures(sweeps)
    activities = np.sort([uphill[:, band].mean() for band in bands])
    return Ladder(
        np.array([temperatures[band].mean() for band in bands]),
        activities + _FROZEN / 100 * np.geomspace(0.01, 1, len(bands)),  # so that they rise strictly
        [outcomes[replica] for replica in sorted(outcomes)],
    )
