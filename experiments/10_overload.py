"""10. How does a memory fail when overloaded, how much does each rule hold, and what does unlearning do?"""

from functools import partial

import numpy as np
from common import Experiment, band, interval, mean

import jaxspin as js

SIZE = 200
STARTS = 1000
QUADRATIC = [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8]
DENSE = [2, 8, 16, 32]
RULES = {rule: ({"rule": rule}, QUADRATIC) for rule in ("hebb", "storkey", "unlearning", "projection")}
RULES |= {
    "cubic": ({"rule": "polynomial", "degree": 3}, DENSE),
    "exponential": ({"rule": "exponential"}, DENSE),
}


def random_rows(count: float, *seed: int) -> np.ndarray:
    return np.random.default_rng([round(count), *seed]).choice([-1, 1], (round(count), SIZE))


def from_random_states(memory: js.Memory, seed: int) -> tuple[float, np.ndarray]:
    """The share that ends spurious, and how many end in each pattern or its inverse."""
    result = memory.recall(random_rows(STARTS, seed, 1), min_overlap=0.95)
    found = result.pattern[result.outcome != "spurious"]
    return result.rates["spurious"].estimate, np.bincount(found, minlength=len(memory))


def lost(memory: js.Memory) -> float:
    """The share of the patterns from which the network drifts away."""
    return (memory.recall(memory.patterns).overlaps.diagonal() < 0.95).mean()


def overloaded(load: float, seed: int) -> tuple[float, float]:
    memory = js.Memory(random_rows(load * SIZE, seed))
    return from_random_states(memory, seed)[0], lost(memory)


def final_overlap(options: dict, load: float, seed: int) -> float:
    memory = js.Memory(random_rows(load * SIZE, seed), **options)
    return memory.recall(memory.noisy(0.05, seed=seed)[:16], sweeps=30).overlaps.diagonal().mean()


def unlearned(copies: int, dreams: int, seed: int) -> tuple[float, float, float]:
    """Twelve patterns, of which the first is stored `copies` times."""
    patterns = random_rows(12, seed)
    memory = js.Memory([*patterns[1:], *[patterns[0]] * copies], "unlearning", dreams=dreams, seed=seed)
    spurious, found = from_random_states(memory, seed)
    return spurious, found.max() / max(found.sum(), 1), lost(memory)


def curves(axes, name: str, xs: list, trial, labels: list[str]) -> None:
    """Print and draw the shares that `trial(x, seed)` gives."""
    shares = np.array([[trial(x, seed) for seed in range(experiment.size(10, 2))] for x in xs])
    for label, table in zip(labels, shares.transpose(2, 0, 1), strict=True):
        rates = [mean(row, 0, 1) for row in table]
        band(axes, xs, rates, label)
        print(f"{label}:")
        for x, rate in zip(xs, rates, strict=True):
            print(f"  {name} {x:<5} {interval(rate, '.0%')}")
    axes.set(xlabel=name, ylabel="share")
    axes.legend(fontsize="small")


experiment = Experiment(__doc__)
figure, ((left, right), lower) = experiment.figure(2, 2)
loads = experiment.size([0.01, 0.02, 0.04, 0.07, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.4], [0.02, 0.3])
curves(left, "load", loads, overloaded, ["random starts that end spurious", "patterns lost"])
left.set_title("Hebb's rule under load")

for name, (options, loads) in RULES.items():
    loads = experiment.size(loads, loads[:1])
    sets = experiment.size(6, 2)
    overlaps = [mean([final_overlap(options, load, seed) for seed in range(sets)], -1, 1) for load in loads]
    band(right, loads, overlaps, name)
    print(f"Final overlap from 5% noise, {name}:")
    for load, overlap in zip(loads, overlaps, strict=True):
        print(f"  load {load:<5} {interval(overlap, '.3f')}")
right.set(xlabel="load", ylabel="final overlap", xscale="log", title="Recall from 5% noise")
right.legend(fontsize="x-small", loc=(0.5, 0.03))

dreams = experiment.size([0, 100, 200, 300, 400, 500, 600], [0, 50])
for axes, copies, title in zip(lower, (1, 2), ("Unlearning", "With one pattern stored twice"), strict=True):
    print(f"\n{title}:")
    labels = ["random starts that end spurious", "the favourite pattern's share of the rest", "patterns lost"]
    curves(axes, "dreams", dreams, partial(unlearned, copies), labels)
    axes.set_title(title)
experiment.save(figure)
