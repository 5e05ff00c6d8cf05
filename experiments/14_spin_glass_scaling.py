"""14. How does each rule's time to the ground state of a Sherrington-Kirkpatrick glass grow with its size?"""

import numpy as np
from common import Experiment, interval

import jaxspin as js

# From the freezing temperature down. The automatic schedule would end with a descent that no sweep counts.
COOLING = {"start": 1, "end": 0.1}
RULES = {
    "Hopfield": {"rule": "hopfield"},
    "Boltzmann": {"rule": "glauber", **COOLING},
    "Metropolis": {"rule": "metropolis", **COOLING},
}


def lowest(measure: str, intervals: dict[str, js.Interval]) -> str:
    """Say which rule has the lowest estimate, and which others the intervals cannot tell from it."""
    best = min(intervals, key=lambda name: intervals[name].estimate)
    level = [name for name in intervals if name != best and intervals[name].low <= intervals[best].high]
    clear = [name for name in intervals if name != best and name not in level]
    parts = [f"clearly below {' and '.join(clear)}"] * bool(clear)
    parts += [f"not told apart from {' or '.join(level)}"] * bool(level)
    return f"{best} has the lowest {measure}: {', but '.join(parts)}."


experiment = Experiment(__doc__)
sizes = experiment.size([16, 24, 32, 48, 64, 96], [12, 40])
figure, (left, right) = experiment.figure(1, 2)
studies = {}
for seed, (name, rule) in enumerate(RULES.items()):
    # Descent stops within a few sweeps, and needs many starts to find the ground state at all.
    descends = name == "Hopfield"
    lengths = experiment.size([1, 2, 4, 8, 16] if descends else [2, 4, 8, 16, 32, 64, 128], [4, 16])
    study = studies[name] = js.scaling(
        js.generators.sherrington_kirkpatrick,
        sizes,
        lengths,
        instances=experiment.size(60, 10),
        replicas=experiment.size(16_384 if descends else 1024, 256),
        cost="sweeps",
        seed=seed,
        **rule,
    )
    print(f"{name}: median sweeps to solution, which go as exp(b n), b = {interval(study.exponent, '.3f')}")
    print(study.table.round(1).to_string(index=False), end="\n\n")
    table = study.table
    errors = [table["median"] - table.low, table.high - table["median"]]
    dots = left.errorbar(table["size"], table["median"], errors, fmt="o", markersize=4, label=name)
    law = study.fit()
    left.plot(sizes, np.exp(law.intercept + law.slope.estimate * np.array(sizes)), color=dots[0].get_color())
    right.loglog(study.medians.iloc[-1], marker="o", markersize=4)

largest = {
    name: js.Interval(*study.table[["median", "low", "high"]].iloc[-1]) for name, study in studies.items()
}
conclusions = [
    lowest("exponent", {name: study.exponent for name, study in studies.items()}),
    lowest(f"time at {sizes[-1]} spins", largest),
]
print(*conclusions, sep="\n")
left.set(xlabel="spins", ylabel="median sweeps to solution", yscale="log")
left.legend()
right.set(xlabel="sweeps in each run", ylabel=f"the same at {sizes[-1]} spins")
experiment.save(figure)
