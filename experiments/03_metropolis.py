"""3. Which rule partitions 1..100 best on this schedule, and is the difference significant?"""

import numpy as np
from common import Experiment, interval
from partition import BOLTZMANN, FACTOR, HOLD, PROBLEM, START, UPDATES, chance, on_both_engines
from scipy.special import expit

import jaxspin as js

RULES = {
    "Hopfield": {"rule": "hopfield"},
    "Boltzmann": BOLTZMANN,
    "Metropolis at T": {"rule": "metropolis", "schedule": js.Schedule.stepwise(START, FACTOR, HOLD)},
    "Metropolis at 4T": BOLTZMANN | {"rule": "metropolis"},  # Boltzmann's equilibrium at every update
}

experiment = Experiment(__doc__)
print("Metropolis at T:")
on_both_engines(experiment.size(10_000, 100), updates=UPDATES, **RULES["Metropolis at T"])

figure, (left, right) = experiment.figure(1, 2)
replicas = experiment.size(100_000, 200)
seeds = iter(range(10, 100))
for shift, order in (-0.2, "random"), (0.2, "sequential"):
    rates = {
        name: js.anneal(
            PROBLEM, replicas, updates=UPDATES, order=order, seed=next(seeds), **rule
        ).failure_rate()
        for name, rule in RULES.items()
    }
    best = min(rates, key=lambda name: rates[name].estimate)
    print(f"\nFailures in {order} order, of {replicas:,} replicas each:")
    for name, rate in rates.items():
        verdict = "the best" if name == best else f"p = {chance(rate, rates[best]):.1g} against the best"
        print(f"  {name:<17} {interval(rate, '.2%')}  {verdict}")
    estimates = [rate.estimate for rate in rates.values()]
    errors = np.transpose([(rate.estimate - rate.low, rate.high - rate.estimate) for rate in rates.values()])
    right.barh(np.arange(len(RULES)) + shift, estimates, 0.4, xerr=errors, label=f"{order} order")
right.set(yticks=range(len(RULES)), yticklabels=list(RULES), xlabel="failure rate")
right.legend()

change = np.linspace(-12, 12, 481)  # ΔH / T
left.plot(change, expit(-change / 4), label="Boltzmann")
left.plot(change, np.exp(-np.maximum(change, 0)), label="Metropolis at T")
left.plot(change, np.exp(-np.maximum(change, 0) / 4), label="Metropolis at 4T")
left.set(xlabel="ΔH / T", ylabel="chance of a flip")
left.legend(loc="lower left")
experiment.save(figure)
