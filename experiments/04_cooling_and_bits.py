"""4. How does the failure rate depend on the cooling, and on the number of bits in the numbers?"""

import math

import numpy as np
from common import Experiment, band, interval, mean
from partition import FACTOR, HOLD, PROBLEM, START

import jaxspin as js

FROZEN = 0.01  # a temperature at which the least rise in energy, 4, is never accepted
COUNT = 32  # numbers in a set
SWEEPS = 320  # the cost of a trial
DESCENT = 4  # and of one descent, in sweeps


def cooled(factor: float, hold: int, seed: int) -> js.FailureRate:
    """Boltzmann annealing until frozen, and then 20 sweeps in which to settle."""
    updates = hold * math.ceil(math.log(FROZEN / (4 * START), factor)) + 20 * PROBLEM.size
    schedule = js.Schedule.stepwise(4 * START, factor, hold)
    replicas = experiment.size(5000, 64)
    settings = {"rule": "glauber", "order": "random", "schedule": schedule, "seed": seed}
    rate = js.anneal(PROBLEM, replicas, updates=updates, **settings).failure_rate()
    print(f"  factor {factor:<6} phase {hold:<5} {updates:>7,} updates  {interval(rate, '.2%')}")
    return rate


def contest(bits: int, seed: int, trials: int = 16) -> dict[str, float]:
    """Each method's failure rate on one fresh set of numbers, against the proven optimum."""
    problem = js.Partition(np.random.default_rng([bits, seed]).integers(1, 2**bits, COUNT, endpoint=True))
    annealed = js.anneal(problem, trials, SWEEPS, keep_best=True, seed=seed)
    descents = js.anneal(problem, trials * SWEEPS // DESCENT, DESCENT, rule="hopfield", seed=seed)
    ends = {
        "annealing": annealed.values,
        "its best visited": annealed.visited.values,
        "restarted descent": descents.values.reshape(trials, -1).min(axis=1),
        "Karmarkar-Karp": problem.karmarkar_karp,
    }
    return {name: np.mean(values > problem.optimum()) for name, values in ends.items()}


experiment = Experiment(__doc__)
figure, (left, middle, right) = experiment.figure(1, 3, size=(11, 3.4))
factors = experiment.size([0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995], [0.5, 0.9])
holds = experiment.size([5, 10, 20, 50, 100, 200, 500], [5, 50])
print("Slower cooling:")
band(left, 1 - np.array(factors), [cooled(factor, HOLD, seed) for seed, factor in enumerate(factors)])
left.set(xlabel="1 - cooling factor", ylabel="failure rate", xscale="log")
left.invert_xaxis()
print("Longer phases:")
band(middle, holds, [cooled(FACTOR, hold, seed) for seed, hold in enumerate(holds, 100)])
middle.set(xlabel="updates in a phase", xscale="log")

sizes = experiment.size([4, 6, 8, 10, 12, 14, 16, 20], [4, 12])
sets = experiment.size(60, 3)
contests = {bits: [contest(bits, seed) for seed in range(sets)] for bits in sizes}
for name in contests[sizes[0]][0]:
    rates = [mean([rates[name] for rates in contests[bits]], 0, 1) for bits in sizes]
    band(right, sizes, rates, name)
    print(f"Failures of {name}, over {sets} sets of {COUNT} numbers:")
    for bits, rate in zip(sizes, rates, strict=True):
        print(f"  {bits:>2} bits  {interval(rate, '.0%')}")
right.set(xlabel="bits in each number")
right.legend(fontsize="small")
experiment.save(figure)
