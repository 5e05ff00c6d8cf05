"""11. How does Hopfield and Tank's network settle on ten cities, and how good are its tours?"""

import itertools

import numpy as np
from common import Experiment, interval, mean

import jaxspin as js

experiment = Experiment(__doc__)
tsp = js.Tsp()
replicas = experiment.size(10_000, 256)
orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, 10)) if rest[0] < rest[-1]])
every_length = np.sort(tsp.lengths(orders))
print(f"{len(orders):,} tours, from {every_length[0]:.6f} to {every_length[-1]:.6f}")

runs = {
    "classic, 1985": js.hopfield_tank(tsp, replicas, method="classic", seed=1),
    "classic, A = B = 1000": js.hopfield_tank(tsp, replicas, method="classic", A=1000, B=1000, seed=2),
    "annealed": js.hopfield_tank(tsp, replicas, seed=3),
}
figure = runs["classic, 1985"].plot_settling()
figure.set_size_inches(12, 8)
figure.get_layout_engine().set(rect=(0, 0.36, 1, 0.64))
axes = figure.add_axes((0.06, 0.06, 0.92, 0.27))

for name, run in runs.items():
    ranks = 1 + np.searchsorted(every_length, run.values[run.valid] - 1e-9)
    print(f"{name}: valid {interval(run.validity)}, not optimal {interval(run.failure_rate())}")
    length = interval(mean(run.values[run.valid]), ".3f")
    print(f"  its tours: mean length {length}, median rank {np.median(ranks):,.0f}")
    axes.step(
        [*np.sort(ranks), len(orders)],
        [*np.arange(1, len(ranks) + 1) / len(ranks), 1],
        where="post",
        label=name,
    )
chance = np.geomspace(1, len(orders))
axes.plot(chance, chance / len(orders), "k:", label="a random tour")
axes.set(xscale="log", xlabel="rank among all 181,440 tours", ylabel="share of valid tours")
axes.legend(loc="center left")
experiment.save(figure)
