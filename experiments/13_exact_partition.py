"""13. What is each rule's exact chance of a suboptimal partition of 1..16, and does sampling find it?"""

import itertools

from common import Experiment, interval
from partition import BOLTZMANN, FACTOR, HOLD, START

import jaxspin as js

RULES = {
    "Hopfield": {"rule": "hopfield"},
    "Boltzmann": BOLTZMANN,
    "Metropolis": {"rule": "metropolis", "schedule": js.Schedule.stepwise(START, FACTOR, HOLD)},
}
ORDERS = "random", "sequential"
UPDATES = 2000  # by which the temperature has fallen to 0.03
LEVEL = 0.01  # of the test that all six samples agree with their exact values

experiment = Experiment(__doc__)
problem = js.Partition(range(1, experiment.size(16, 8) + 1))
precision = experiment.size(0.001, 0.02)
figure, panels = experiment.figure(1, 2, sharey=True)
seeds = itertools.count()
exact = {}
p_values = []
conclusions = []
for order, axes in zip(ORDERS, panels, strict=True):
    print(f"In {order} order:")
    for name, rule in RULES.items():
        chain = js.exact(problem, updates=UPDATES, order=order, **rule)
        sample = js.anneal(problem, precision=precision, seed=next(seeds), **chain.settings)
        exact[order, name] = chain.failure_rate()
        p_values.append(js.compare(sample, chain).p_value)
        rate = sample.failure_rate()
        print(
            f"  {name:<11} exact {exact[order, name]:.6%}, sampled {interval(rate, '.2%')} "
            f"of {rate.replicas:,} replicas, p = {p_values[-1]:.2f}"
        )
        (line,) = axes.plot(chain.table.updates, chain.table.failure, label=name)
        errors = [[rate.estimate - rate.low], [rate.high - rate.estimate]]
        axes.errorbar(UPDATES, rate.estimate, errors, fmt="o", color=line.get_color(), fillstyle="none")
    best, second, _ = sorted(RULES, key=lambda name: exact[order, name])
    lead = 100 * (exact[order, second] - exact[order, best])
    conclusions.append(f"In {order} order {best} fails least, {lead:.2f} points ahead of {second}.")
    axes.set(xlabel="update", title=f"{order} order", ylim=(0, 1))

agree = min(p_values) >= LEVEL / len(p_values)  # Bonferroni's correction
conclusions.append(f"The samples {'agree' if agree else 'disagree'} with the exact values.")
print("", *conclusions, sep="\n")
panels[0].set(ylabel="probability of a suboptimal state")
panels[0].legend(title="lines exact, circles sampled", loc="lower left")
experiment.save(figure)
