"""7. At what temperature does noise free a memory from spurious mixtures, and at what is the memory lost?"""

import numpy as np
from common import Experiment, band, interval, mean

import jaxspin as js

SIZE = 600
COUNT = 3
COPIES = 32
CRITICAL = SIZE / COUNT  # of mean-field theory, in which the overlap solves m = tanh(m CRITICAL / T)


def trial(rule: str, heat: float, seed: int) -> tuple[float, float, float]:
    """On fresh patterns: the overlap while warm, and the shares that are freed, and kept, once cold again."""
    patterns = np.random.default_rng(seed).choice([-1, 1], (COUNT, SIZE))
    memory = js.Memory(patterns)
    settings = {"rule": rule, "temperature": heat * CRITICAL, "order": "random"}
    starts = np.repeat([patterns[0], np.sign(patterns.sum(axis=0))], COPIES, axis=0)
    warm = memory.recall(starts, sweeps=100, seed=seed, **settings)
    cold = memory.recall(warm.states)
    freed = cold.outcome[COPIES:] == "stored"
    kept = cold.overlaps[:COPIES, 0] == 1
    return warm.overlaps[:COPIES, 0].mean(), freed.mean(), kept.mean()


experiment = Experiment(__doc__)
heats = experiment.size([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.3], [0.1, 0.6])
sets = experiment.size(20, 2)
figure, (left, right) = experiment.figure(1, 2)
for name, rule, line in ("Boltzmann", "glauber", "-"), ("Metropolis", "metropolis", "--"):
    trials = np.array([[trial(rule, heat, seed) for seed in range(sets)] for heat in heats])
    overlaps = [mean(values) for values in trials[..., 0]]
    freed, kept = ([mean(values, 0, 1) for values in trials[..., column]] for column in (1, 2))
    print(f"{name}, over {sets} sets of patterns:")
    for heat, overlap, free, keep in zip(heats, overlaps, freed, kept, strict=True):
        print(
            f"  T = {heat:<3} Tc  overlap {interval(overlap, '.2f'):<23} "
            f"mixture freed {interval(free, '.0%'):<20} pattern kept {interval(keep, '.0%')}"
        )
    band(left, heats, overlaps, name, linestyle=line)
    band(right, heats, freed, f"mixture freed, {name}", color="C2", linestyle=line)
    band(right, heats, kept, f"pattern kept, {name}", color="C4", linestyle=line)
theory = np.linspace(0.001, 0.99999, 200)
left.plot(theory / np.arctanh(theory), theory, ":", color="black", label="mean field")
left.set(xlabel="T / Tc", ylabel="overlap after 100 sweeps")
right.set(xlabel="T / Tc", ylabel="share")
left.legend()
right.legend(fontsize="x-small", loc="lower center")
experiment.save(figure)
