"""The sampler for dimod's constrained, discrete and polynomial models."""

import warnings
from typing import Any

import dimod

from .._base import checks
from ..annealing.api import anneal
from ..solving import solve


class ConstrainedSampler(dimod.PolySampler):
    """Samples dimod's constrained, discrete and polynomial models as they are, with no penalties to choose.

    Every method takes these keywords:

    Args:
        time_limit: seconds. Without `num_reads` and `num_sweeps` it searches for the best answer, as
            `solve` does, for ten seconds by default. The last row is then that answer.
        num_reads: anneal this many independent replicas, as `anneal` does, and give a row for each. It is 1
            if only `num_sweeps` is given.
        num_sweeps: of each read, 1,000 by default.
        seed: drawn if not given.
        kwargs: others are ignored, with a warning.

    Examples:
        >>> x, y = dimod.Binaries("xy")
        >>> cqm = dimod.CQM()
        >>> cqm.set_objective(-2 * x - 3 * y)
        >>> _ = cqm.add_constraint(x + y <= 1)
        >>> samples = ConstrainedSampler().sample_cqm(cqm, time_limit=1)
        >>> float(samples.filter(lambda row: row.is_feasible).first.energy)
        -3.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {name: [] for name in ("time_limit", "num_reads", "num_sweeps", "seed")}
        self.properties = {}

    def sample_cqm(
        self, cqm: dimod.ConstrainedQuadraticModel, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows with `is_satisfied` and `is_feasible`, as from D-Wave's solver. The latter is exact."""
        found = self._sampled(cqm, time_limit, **kwargs)
        rows = found.record.sample, list(found.variables)
        samples = dimod.SampleSet.from_samples_cqm(rows, cqm, info=found.info, sort_labels=False)
        samples.record.is_feasible = found.record.is_feasible
        return samples

    def sample_dqm(
        self, dqm: dimod.DiscreteQuadraticModel, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows that hold the number of each variable's case."""
        return _as_vartype(self._sampled(dqm, time_limit, **kwargs), "DISCRETE")

    def sample_poly(
        self, polynomial: dimod.BinaryPolynomial, time_limit: float | None = None, **kwargs: Any
    ) -> dimod.SampleSet:
        """Rows in the polynomial's own vartype. `sample_hubo` and `sample_hising` take dicts."""
        return _as_vartype(self._sampled(polynomial, time_limit, **kwargs), polynomial.vartype)

    def _sampled(
        self,
        model: object,
        time_limit: float | None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> dimod.SampleSet:
        if kwargs:
            warning = dimod.exceptions.SamplerUnknownArgWarning
            warnings.warn(f"ignoring unknown keywords: {', '.join(kwargs)}", warning, stacklevel=3)
        if num_reads is None and num_sweeps is None:
            result = solve(model, 10 if time_limit is None else time_limit, seed=seed)
        else:
            reads = checks.whole(1 if num_reads is None else num_reads, "num_reads", 1)
            result = anneal(model, reads, num_sweeps, seed=seed, time_limit=time_limit)
        if result.stopped == "interrupt":
            raise KeyboardInterrupt
        return result.to_sampleset()


def _as_vartype(samples: dimod.SampleSet, vartype: dimod.Vartype | str) -> dimod.SampleSet:
    rows = samples.record.sample, list(samples.variables)
    return dimod.SampleSet.from_samples(rows, vartype, samples.record.energy, samples.info, sort_labels=False)
