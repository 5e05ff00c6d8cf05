"""2. How often does Boltzmann annealing of the partition of 1..100 converge to a suboptimal answer?"""

import numpy as np
import partition
from common import Experiment, interval
from partition import BOLTZMANN, FACTOR, HOLD, NUMBERS, PROBLEM, START, UPDATES
from scipy.special import expit

import jaxspin as js


def textbook(replicas: int, seed: int) -> np.ndarray:
    """The final states of the literal rule, P(s_k = +1) = 1 / (1 + exp(-h_k / T)), in plain NumPy."""
    rng = np.random.default_rng(seed)
    rows = np.arange(replicas)
    spins = rng.choice([-1, 1], (replicas, len(NUMBERS)))
    sums = spins @ NUMBERS
    for update in range(UPDATES):
        k = rng.integers(len(NUMBERS), size=replicas)
        others = sums - NUMBERS[k] * spins[rows, k]
        field = -NUMBERS[k] * others  # Σ_j w_kj s_j, with w = -k k' off the diagonal
        spin = np.where(rng.random(replicas) < expit(field / (START * FACTOR ** (update // HOLD))), 1, -1)
        spins[rows, k] = spin
        sums = others + NUMBERS[k] * spin
    return spins


experiment = Experiment(__doc__)
replicas = experiment.size(20_000, 1000)
result = partition.on_both_engines(replicas, updates=UPDATES, **BOLTZMANN)
literal = js.FailureRate.of(PROBLEM.value(textbook(replicas, seed=2)) > 0, 0, "proven")
print(f"The literal formula: {interval(literal)}, p = {partition.chance(literal, result.failure_rate()):.2f}")

trace = js.anneal(PROBLEM, 200, updates=UPDATES, order="random", trace="update", seed=3, **BOLTZMANN).trace
figure, (left, middle, right) = experiment.figure(1, 3, size=(11, 3.4))
partition.draw_energies(left, trace)
left.set_xscale("log")
middle.semilogy(trace.updates, trace.temperature / 4)
middle.set(xlabel="update", ylabel="the textbook's temperature")
partition.draw_differences(right, result)
experiment.save(figure)
