"""What `relax` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import __version__
from .._base import stats
from .._base.output import Destination
from .._base.text import counted, duration, percent_interval, shortened
from ..results.face import Reportable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class RelaxationTrace(NamedTuple):
    """Samples of a run, the start and the end among them.

    Attributes:
        steps: how many were made before each sample.
        outputs: V[replica, sample, ...].
        energy: E[replica, sample].
        lyapunov: the Lyapunov function, likewise.
    """

    steps: np.ndarray
    outputs: np.ndarray
    energy: np.ndarray
    lyapunov: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Relaxation(Reportable):
    """Where each replica of a graded network ended. Replicas are on the first axis of every array.

    Attributes:
        outputs: V.
        potentials: u.
        energies: E(V).
        settled: whether no V moves by more than 1e-6 in a step.
        diverged: whether some u is no longer finite.
        trace: samples along the way, if they were asked for.
        seed: as given, or as drawn.
        steps: how many every replica has made.
        seconds: of wall time, with compilation.
        stopped: "time limit" or "interrupt" if the run ended early.

    Examples:
        >>> import jaxspin as js
        >>> js.relax(js.Network([[0, 1], [1, 0]], bias=0.5), replicas=1, seed=0)
        <Relaxation: 1 replica, 1 settled, 0 diverged>
    """

    outputs: np.ndarray
    potentials: np.ndarray
    energies: np.ndarray
    settled: np.ndarray
    diverged: np.ndarray
    trace: RelaxationTrace | None
    seed: int
    steps: int
    seconds: float
    stopped: str | None

    @property
    def replicas(self) -> int:
        """How many there are."""
        return len(self.energies)

    @property
    def states(self) -> np.ndarray:
        """The outputs read as spins: +1 where V > 1/2, -1 elsewhere, and 0 in a replica that diverged."""
        states = np.where(self.outputs > 0.5, 1, -1).astype(np.int8)
        states[self.diverged] = 0
        return states

    @property
    def valid(self) -> np.ndarray:
        """Whether each replica has finite potentials and a finite energy."""
        return ~self.diverged & np.isfinite(self.energies)

    @property
    def best(self) -> float | None:
        """The lowest energy of a valid replica; None if there is none."""
        return float(self.energies[self.valid].min()) if self.valid.any() else None

    @property
    def solution(self) -> np.ndarray | None:
        """The outputs V of that replica."""
        return self.outputs[self.valid][self.energies[self.valid].argmin()] if self.valid.any() else None

    def to_dict(self) -> dict[str, Any]:
        """The facts of the report, in types that JSON holds."""
        return {
            "best": self.best,
            "solution": None if self.solution is None else self.solution.tolist(),
            "replicas": self.replicas,
            "settled": int(self.settled.sum()),
            "diverged": int(self.diverged.sum()),
            "steps": self.steps,
            "seed": self.seed,
            "stopped": self.stopped,
            "timings": {"run": self.seconds},
            "version": __version__,
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each replica: its outputs, flattened, then `energy`, `settled` and `diverged`."""
        import pandas as pd  # slow to import

        table = pd.DataFrame(self.outputs.reshape(self.replicas, -1)).rename_axis("replica")
        return table.assign(energy=self.energies, settled=self.settled, diverged=self.diverged)

    def plot(self, path: Destination | None = None) -> "Figure":
        """A figure of the final energies, and of any trace; saved to `path` if given."""
        from .plots import plot  # slow to import

        return plot(self, path)

    def _report_lines(self) -> dict[str, str]:
        lines = {"Stopped early": f"{self.stopped}: no replica made all its steps"} if self.stopped else {}
        if self.solution is None:
            lines["Lowest energy"] = "none: no replica stayed finite"
        else:
            lines["Lowest energy"] = f"{self.best:.10g} (median {np.median(self.energies[self.valid]):.7g})"
            lines["Its outputs"] = shortened([f"{output:.3f}" for output in self.solution.flat])
        lines["Settled"] = percent_interval(*stats.proportion(int(self.settled.sum()), self.replicas))
        if self.diverged.any():
            lines["Diverged"] = f"{counted(int(self.diverged.sum()), 'replica')}: try a shorter step"
        lines["Run"] = (
            f"{counted(self.replicas, 'replica')} x {counted(self.steps, 'step')}, seed {self.seed}"
        )
        lines["Time"] = duration(self.seconds)
        return lines

    def __repr__(self) -> str:
        counts = f"{self.settled.sum():,} settled, {self.diverged.sum():,} diverged"
        return f"<Relaxation: {counted(self.replicas, 'replica')}, {counts}>"
