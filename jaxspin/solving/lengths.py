"""Whether longer anneals or more short ones reach better values in the same time.

On a spin glass a longer run is better until it reaches the optimum. Under stiff penalties the state freezes
early whatever the length, and the best of many quick tries wins.
"""

from dataclasses import dataclass, field

import numpy as np

_RANK = 4  # lengths are compared by the fourth best value of equal times: the very best is mostly luck
_TRIAL_SHARE = 0.25  # of the longest length's time, for a short one that may be better
_WINNER_SHARE = 16  # the same for one that is better: four times what the next longer round will take
_KEPT = 4096  # values of each length
_ENOUGH_REPLICAS = 8  # for a comparison


@dataclass
class _Record:
    """What all rounds of one length have given."""

    seconds: float = 0.0
    replicas: int = 0
    lowest: np.ndarray = field(default_factory=lambda: np.empty(0))  # energies, in rising order

    def reached_in(self, seconds: float) -> float:
        """The energy that `_RANK` replicas reach in this much of the length's time."""
        rank = round(_RANK * self.seconds / seconds)
        return self.lowest[rank - 1] if rank <= len(self.lowest) else np.inf


class Lengths:
    """The record of each length that a search has tried."""

    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}

    def note(self, sweeps: int, energies: np.ndarray, seconds: float) -> None:
        """Take in a round: the energies of its valid replicas, and its time."""
        record = self._records.setdefault(sweeps, _Record())
        record.seconds += max(seconds, 1e-6)
        record.replicas += len(energies)
        record.lowest = np.sort(np.concatenate([record.lowest, energies]))[:_KEPT]

    @property
    def lowest(self) -> float:
        """The lowest energy of all rounds."""
        return min((record.lowest[0] for record in self._records.values() if record.replicas), default=np.inf)

    @property
    def seconds(self) -> float:
        """The time of all rounds."""
        return sum(record.seconds for record in self._records.values())

    def short_winner(self) -> int | None:
        """The length that does best in equal times, if that is not the longest, which wins a tie."""
        records = self._records
        if not records or (longest := records[max(records)]).replicas < _ENOUGH_REPLICAS:
            return None
        rivals = [
            sweeps for sweeps in records if records[sweeps].seconds >= _TRIAL_SHARE / 2 * longest.seconds
        ]
        time = min(records[sweeps].seconds for sweeps in rivals)
        winner = min(rivals, key=lambda sweeps: (records[sweeps].reached_in(time), -sweeps))
        return None if records[winner] is longest else winner

    def owed(self) -> tuple[int, float] | None:
        """A length below the longest that is owed more time, and how many seconds; or None.

        The shortest that has ever beaten the best tenth of the longest is owed enough to be compared, and
        a short winner is owed most of the time.
        """
        records = self._records
        if not records or (longest := records[max(records)]).replicas < _ENOUGH_REPLICAS:
            return None
        good = longest.lowest[min(longest.replicas // 10, _KEPT - 1)]
        hopeful = min(
            (sweeps for sweeps in records if (records[sweeps].lowest[:1] < good).any()), default=None
        )
        for sweeps, share in (hopeful, _TRIAL_SHARE), (self.short_winner(), _WINNER_SHARE):
            if sweeps is not None and records[sweeps].seconds < share / 2 * longest.seconds:
                return sweeps, share * longest.seconds - records[sweeps].seconds
        return None

    def seconds_a_replica(self, sweeps: int) -> float:
        """The pace of the rounds of this length."""
        record = self._records[sweeps]
        return record.seconds / max(record.replicas, 1)
