"""What the experiments on the partition of 1..100 share."""

from typing import Any

import numpy as np
from common import interval
from scipy import stats

import jaxspin as js

NUMBERS = np.arange(1, 101)
PROBLEM = js.Partition(NUMBERS)
START = 1000
FACTOR = 0.9
HOLD = 20
UPDATES = 10_000

# The textbook's rule at T is Glauber's at 4T.
BOLTZMANN = {"rule": "glauber", "schedule": js.Schedule.stepwise(4 * START, FACTOR, HOLD)}


def chance(one: js.FailureRate, other: js.FailureRate) -> float:
    """The p-value of Fisher's exact test that two independent rates are equal."""
    table = [[rate.failures, rate.replicas - rate.failures] for rate in (one, other)]
    return stats.fisher_exact(table).pvalue


def on_both_engines(replicas: int, **settings: Any) -> js.Result:
    """Print the failure rate in random order on each engine, from separate seeds. Return Numba's result."""
    results = [
        js.anneal(PROBLEM, replicas, order="random", backend=backend, seed=seed, **settings)
        for seed, backend in enumerate(["numba", "jax"])
    ]
    rates = [result.failure_rate() for result in results]
    for result, rate in zip(results, rates, strict=True):
        print(f"{result.backend:<6} {interval(rate)} of {replicas:,} replicas end above the optimum")
    print(f"Test that the engines agree: p = {chance(*rates):.2f}")
    return results[0]


def draw_energies(axes: Any, trace: Any) -> None:
    """A few replicas, and the median of all."""
    axes.plot(trace.updates, trace.energy[:4].T, linewidth=0.7)
    axes.plot(trace.updates, np.median(trace.energy, axis=0), color="black", label="median")
    axes.set(xlabel="update", ylabel="energy: the difference squared", yscale="symlog")
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper right")


def draw_differences(axes: Any, result: js.Result) -> None:
    """Where the replicas end."""
    differences, counts = np.unique(result.values, return_counts=True)
    axes.bar(differences, counts / result.replicas, width=1.6)
    axes.set(xlabel="final difference", ylabel="share of replicas", yscale="log")
