"""9. How much noise does recall survive at each load? Is the rule of thumb of 15% right?"""

import numpy as np
from common import Experiment, band, interval, mean

import jaxspin as js

SIZE = 500
THUMB = 0.15
NOISES = [0, 0.05, 0.1, THUMB, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]


def successes(load: float, seed: int) -> list[float]:
    """On fresh patterns, the share of cues that end within an overlap of 0.95 of their own, at each noise."""
    count = round(load * SIZE)
    memory = js.Memory(np.random.default_rng([count, seed]).choice([-1, 1], (count, SIZE)))
    cues = [memory.noisy(noise, -(-60 // count), seed) for noise in NOISES]
    overlaps = memory.recall(np.concatenate(cues)).overlaps
    own = overlaps[np.arange(len(overlaps)), np.arange(len(overlaps)) % count]
    return (own >= 0.95).reshape(len(NOISES), -1).mean(axis=1)


experiment = Experiment(__doc__)
figure, axes = experiment.figure(size=(6.5, 3.6))
for load in experiment.size([0.01, 0.05, 0.08, 0.1, 0.12, 0.14, 0.16, 0.2], [0.01, 0.2]):
    shares = np.array([successes(load, seed) for seed in range(experiment.size(30, 2))])
    rates = [mean(column, 0, 1) for column in shares.T]
    safe = [noise for noise, rate in zip(NOISES, rates, strict=True) if rate.low >= 0.9]
    print(
        f"Load {load:<5} recalled from {THUMB:.0%} noise {interval(rates[NOISES.index(THUMB)]):<27} "
        f"from none {interval(rates[0]):<27} " + (f"9 in 10 survive {max(safe):.0%}" if safe else "")
    )
    band(axes, NOISES, rates, f"{load}")
axes.axvline(THUMB, color="black", linestyle=":")
axes.set(xlabel="share of bits flipped", ylabel="share recalled")
figure.legend(title="load", loc="outside right upper")
experiment.save(figure)
