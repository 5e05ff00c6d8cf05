"""5. How does the penalty λ trade a graph's cut against the balance of its two sides?"""

import numpy as np
from common import Experiment, band, interval, mean
from matplotlib.collections import LineCollection

import jaxspin as js

experiment = Experiment(__doc__)

# Two clouds of unequal size, with an edge between near points: the cheap cut is not the balanced one.
points = np.random.default_rng(1).normal(size=(60, 2)) * [0.6, 0.8]
points[:22, 0] += 2.6
distances = np.linalg.norm(points[:, None] - points, axis=2)
graph = ((distances > 0) & (distances < 1)).astype(int)

figure, (left, middle, right) = experiment.figure(1, 3, size=(11, 3.4))
penalties = experiment.size([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 2, 3, 5, 10], [0.01, 3])
results = [
    js.anneal(js.Bisection(graph, penalty), experiment.size(2000, 64), seed=seed)
    for seed, penalty in enumerate(penalties)
]
cuts = [mean(result.values) for result in results]
imbalances = [mean(np.abs(result.states.sum(axis=1))) for result in results]
best = min(results, key=lambda result: result.best)
for penalty, cut, imbalance, result in zip(penalties, cuts, imbalances, results, strict=True):
    print(
        f"λ = {penalty:<6} cut {interval(cut, '.1f'):<22} imbalance {interval(imbalance, '.1f'):<22} "
        f"unbalanced or above the best cut {interval(result.failure_rate(best.best))}"
    )
print(f"The best balanced cut found has {best.best} of {graph.sum() // 2} edges.")
band(middle, penalties, cuts, "cut")
band(middle, penalties, imbalances, "imbalance |Σs|")
middle.set(xlabel="λ", xscale="log")
middle.legend()

weights = js.Bisection(graph, 0.1).network.weights
derived = (graph / 2 - 2 * 0.1) * (1 - np.eye(len(graph)))
print(f"W differs from A / 2 - 2λ by at most {np.abs(weights - derived).max():.1g}")
figure.colorbar(left.imshow(weights, cmap="RdBu_r", vmin=-0.3, vmax=0.3))
left.set_title("W at λ = 0.1")

edges = np.argwhere(np.triu(graph))
colours = np.where(best.solution[edges[:, 0]] == best.solution[edges[:, 1]], "lightgrey", "C3")
right.add_collection(LineCollection(points[edges], colors=colours, linewidths=0.7))
right.scatter(*points.T, c=np.where(best.solution > 0, "C0", "C1"), s=20, zorder=2)
right.set(title=f"a cut of {best.best}", xticks=[], yticks=[])
experiment.save(figure)
