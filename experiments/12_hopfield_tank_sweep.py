"""12. For which parameters, and for how many cities, does Hopfield and Tank's network give tours?"""

import numpy as np
from common import Experiment, band, interval

import jaxspin as js

experiment = Experiment(__doc__)
side = experiment.size(15, 3)
penalties = np.linspace(100, 1500, side)
weights = np.linspace(100, 1150, side)
sweep = js.sweep(js.Tsp(), {"D": weights, "A=B": penalties}, experiment.size(100, 32), steps=1000, seed=1)
print(sweep, end="\n\n")

figure, (valid, length, sizes) = experiment.figure(1, 3)
for axes, column, title, colours in (
    (valid, "valid_share", "valid share", "viridis"),
    (length, "mean", "mean length of the valid tours", "viridis_r"),
):
    cells = sweep.table.pivot(index="D", columns="A=B", values=column)
    figure.colorbar(axes.pcolormesh(penalties, weights, cells, cmap=colours))
    axes.plot(500, 500, "r+")
    axes.set(xlabel="A = B", ylabel="D", title=title)

counts = experiment.size([10, 15, 20, 30, 50, 100], [10, 15])
instances = [js.Tsp(np.random.default_rng(count).random((count, 2))) for count in counts]
for label, settings in {
    "classic, 1985": {"method": "classic"},
    "classic, A = B = 1000": {"method": "classic", "A": 1000, "B": 1000},
    "annealed": {},
}.items():
    runs = [
        js.hopfield_tank(tsp, experiment.size(64 if tsp.size > 30 else 256, 16), seed=2, **settings)
        for tsp in instances
    ]
    for run in runs:
        best = f", best length {run.best:.2f}" if run.valid.any() else ""
        print(f"{label}, {run.tsp.size} cities: valid {interval(run.validity)}{best}")
    band(sizes, counts, [run.validity for run in runs], label)
sizes.set(xlabel="cities, uniform in the unit square", ylabel="valid share")
sizes.legend()
experiment.save(figure)
