"""1. Does Hopfield descent always find the best partition of 1..100?"""

import numpy as np
from common import Experiment, interval
from partition import PROBLEM, draw_differences, draw_energies, on_both_engines

import jaxspin as js

experiment = Experiment(__doc__)
replicas = experiment.size(20_000, 200)
result = on_both_engines(replicas, updates=400, rule="hopfield", trace="update")
print(f"Updates at which the energy rose: {(np.diff(result.trace.energy) > 0).sum()}")

after_a_sweep = js.anneal(PROBLEM, sweeps=1, rule="hopfield", initial=result.states, seed=2)
stuck = (after_a_sweep.values == result.values) & (result.values > 0)
print(f"Stuck for good in a local minimum: {interval(js.FailureRate.of(stuck, 0, 'proven'))}")

figure, (left, right) = experiment.figure(1, 2)
draw_energies(left, result.trace)
draw_differences(right, result)
experiment.save(figure)
