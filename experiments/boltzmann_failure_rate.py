"""How often does Boltzmann annealing of the partition of 1..100 end at a suboptimal answer?"""

import jaxspin as js

result = js.anneal(
    js.Partition(range(1, 101)),
    replicas=10_000,
    updates=10_000,
    rule="glauber",
    order="random",
    schedule=js.Schedule.stepwise(4000, 0.9, 20),
    keep_best=True,
    progress=True,
)
print(result)
