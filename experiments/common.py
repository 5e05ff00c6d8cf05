"""What the experiments share: their two options, their figures, and how they print an interval."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import jaxspin as js


class Experiment:
    """One script's options and figure. It prints the script's question, which is its docstring."""

    def __init__(self, question: str) -> None:
        parser = argparse.ArgumentParser(description=question)
        parser.add_argument("--small", action="store_true", help="a quick run, too small to conclude from")
        parser.add_argument(
            "--figures", type=Path, default=Path(__file__).parent / "figures", help="where the figure goes"
        )
        options = parser.parse_args()
        self.small: bool = options.small
        self.path: Path = options.figures / f"{Path(sys.argv[0]).stem}.png"
        print(f"\n{question.strip()}\n", flush=True)

    def size(self, full: Any, small: Any) -> Any:
        """The one that `--small` selects."""
        return small if self.small else full

    def figure(self, rows: int = 1, columns: int = 1, size: Any = None, **options: Any) -> tuple[Figure, Any]:
        """(figure, axes), as from `pyplot.subplots`."""
        figure = Figure(figsize=size or (4.5 * columns, 3.4 * rows), layout="constrained")
        return figure, figure.subplots(rows, columns, **options)

    def save(self, figure: Figure) -> None:
        """Write the figure as a PNG that is named after the script."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.path, dpi=80)
        print(f"Figure: {self.path}")


def interval(rate: Any, form: str = ".1%") -> str:
    """An `Interval` or a `FailureRate` as `estimate (low to high)`."""
    return f"{rate.estimate:{form}} ({rate.low:{form}} to {rate.high:{form}})"


def mean(samples: Any, least: float = -np.inf, most: float = np.inf) -> js.Interval:
    """The mean of independent samples, with Student's 95% interval, cut to the range that is possible."""
    estimate = float(np.mean(samples))
    margin = float(stats.sem(samples) * stats.t.ppf(0.975, len(samples) - 1))
    return js.Interval(estimate, max(least, estimate - margin), min(most, estimate + margin))


def band(axes: Any, x: Any, rates: Any, label: str | None = None, **style: Any) -> None:
    """Draw estimates as a line, and their intervals as a band around it."""
    estimates, lows, highs = np.transpose([(rate.estimate, rate.low, rate.high) for rate in rates])
    (line,) = axes.plot(x, estimates, marker=".", label=label, **style)
    axes.fill_between(x, lows, highs, color=line.get_color(), alpha=0.25, linewidth=0)
