"""`Memory`: stored patterns, and the calls that users make."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._base import archive, checks
from .._base.output import Destination
from .._base.seeds import chosen_seed
from ..runtime.process_group import ProcessGroup, collective
from . import dynamics, learning
from .form import Form, as_array
from .result import Recall
from .weights import Weights

RULES = ("hebb", "storkey", "projection", "unlearning", "polynomial", "exponential")
UNITS = ("spin", "binary")
DEFAULT_DEGREE = 4
DEGREE_LIMIT = 100  # higher powers of small overlaps would underflow


class Memory:
    """An associative memory of patterns.

    Args:
        patterns: rows or pictures of ±1 or of 0/1, or black-and-white Pillow images.
        rule: "hebb", "storkey", "projection" or "unlearning"; or, for a dense associative memory,
            "polynomial" or "exponential".
        units: "spin" for neurons of ±1, however the patterns are written; or "binary" for neurons of 0 and 1
            with threshold 0.
        degree: of the polynomial, 4 by default.
        epsilon: what unlearning subtracts for each dream; by default 0.02 over the number of patterns.
        dreams: how many states to unlearn; by default as many as make the patterns safest.
        seed: of the dreams.

    >>> memory = Memory([[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]])
    >>> memory.recall([[0, 1, 1, 0, 0, 0]]).states
    array([[1, 1, 1, 0, 0, 0]])
    """

    dreams: int  # that were unlearned
    _model: dynamics.StoredEnergy
    _spins: np.ndarray  # the patterns, as rows of ±1
    _form: Form

    def __init__(
        self,
        patterns: Any,
        rule: str = "hebb",
        *,
        units: str = "spin",
        degree: int | None = None,
        epsilon: float | None = None,
        dreams: int | None = None,
        seed: int = 0,
    ) -> None:
        self._configure(patterns, rule, units, degree, epsilon, dreams, seed)
        self._model, self.dreams = self._learn(self._spins, None)

    @property
    def patterns(self) -> np.ndarray:
        """What is stored, in the form in which it came."""
        return self._form.write(self._spins)

    @property
    def size(self) -> int:
        """The number of neurons."""
        return self._form.size

    @property
    def weights(self) -> np.ndarray:
        """W as a dense matrix with a zero diagonal, built on request."""
        if not isinstance(self._model, Weights):
            raise ValueError(f"the energy of the {self.rule} rule is not quadratic, so it has no weights")
        return self._model.dense / self._model.divisor

    def energy(self, states: Any) -> np.ndarray:
        """E of each state. Temperatures are in its units."""
        return self._model.energy(self._form.read(as_array(states, "states"), "states")[0])

    def store(self, patterns: Any) -> "Memory":
        """Add patterns. The memory becomes what it would be had all of them come at once."""
        added, form = self._form.read(as_array(patterns, "patterns"), "patterns")
        spins = np.concatenate([self._spins, added])
        self._model, self.dreams = self._learn(spins, self._model)
        self._spins, self._form = spins, replace(form, shape=self._form.shape)
        return self

    def noisy(self, noise: float, copies: int = 1, seed: int | None = None) -> np.ndarray:
        """Cues with this share of their bits flipped. Cue i is a copy of pattern i modulo their number."""
        if checks.real(noise, "noise", 0) > 1:
            raise ValueError(f"noise is a share of the bits, so at most 1, not {noise}")
        count = len(self) * checks.whole(copies, "copies", 1)
        checks.fits_in_memory(12 * count * self.size, f"a set of {count:,} cues", "use fewer copies")
        rng = np.random.default_rng(None if seed is None else [checks.whole(seed, "seed", 0), 2])
        signs = np.ones((count, self.size), np.int8)
        signs[:, : round(noise * self.size)] = -1
        return self._form.write(np.tile(self._spins, (copies, 1)) * rng.permuted(signs, axis=1))

    @collective
    def recall(
        self,
        cues: Any,
        *,
        known: Any = None,
        clamp: bool = False,
        rule: str = "auto",
        temperature: float | None = None,
        schedule: Any = None,
        sweeps: int | None = None,
        updates: int | None = None,
        order: str = "sequential",
        min_overlap: float = 1,
        seed: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        progress: bool = False,
        distributed: bool = False,
    ) -> Recall:
        """Start the network from every cue at once, and see where each ends.

        Args:
            cues: one or many, written like the patterns. NaN marks a value as unknown.
            known: a mask of the values that are known: one for all cues, or one for each.
            clamp: hold the known values fixed.
            rule: an update rule of `anneal`. "auto" is Hopfield's, or Glauber's if there is a temperature.
            temperature: a constant one, in place of a `schedule`.
            sweeps: the length of the run, or give `updates`. Without either, it goes on until every state
                is stable; a temperature then holds for 100 sweeps, before that descent.
            min_overlap: the overlap with a pattern from which a state counts as that pattern.

        The other keywords are those of `anneal`.
        """
        length = {"schedule": schedule, "sweeps": sweeps, "updates": updates}
        seed = ProcessGroup.of(distributed).gathered(chosen_seed(seed))[0]
        control = {"threads": threads, "progress": progress, "distributed": distributed}
        settings = dynamics.checked(temperature, rule=rule, order=order, seed=seed, backend=backend, **length)
        if not 0 < checks.real(min_overlap, "min_overlap") <= 1:
            raise ValueError(f"min_overlap must be above 0 and at most 1, not {min_overlap}")
        if not isinstance(clamp, bool | np.bool_):
            raise TypeError("clamp must be True or False: give the neurons to hold as the mask `known`")
        array = as_array(cues, "cues")
        known = self._form.known(array, known)
        if clamp and known is None:
            raise ValueError("clamp holds the known part of a cue: mark the rest with NaN, or give `known`")
        spins, form = self._form.read(array, "cues", known)
        starts = spins
        if known is not None and self.units == "spin":  # a 0/1 unit can be silent, but a spin must guess
            guesses = np.random.default_rng([settings.seed, 3]).choice(
                np.array([-1, 1], np.int8), spins.shape
            )
            starts = np.where(known, spins, guesses)
        held = known if known is not None and clamp else np.zeros((1, self.size), bool)
        return Recall(
            spins=dynamics.settle(self._model, starts, held, settings, **control),
            cues=spins if known is None else spins * known,
            patterns=self._spins,
            form=form,
            storage=self.rule,
            settings=settings,
            min_overlap=float(min_overlap),
            test_stability=partial(
                dynamics.stable, self._model, held=held, settings=settings, threads=threads
            ),
        )

    def save(self, path: Destination) -> None:
        """Write a file that `load` reads."""
        form, model = self._form, self._model
        facts: dict[str, Any] = {
            "shape": form.shape,
            "off": form.off,
            "dtype": form.dtype.name,
            "dreams": self.dreams,
        }
        facts |= {"rule": self.rule, "units": self.units, "options": self._options}
        arrays = {"patterns": self._spins}
        if isinstance(model, Weights) and model.matrix is not None:
            facts["divisor"], arrays["matrix"] = model.divisor, model.matrix
        archive.write(path, "memory", facts, arrays)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Memory":
        """The memory that `save` wrote. Weights that were learned step by step are not learned again."""
        memory = cls.__new__(cls)
        memory._configure(arrays["patterns"], facts["rule"], facts["units"], **facts["options"])
        form = memory._form = Form(tuple(facts["shape"]), facts["off"], np.dtype(facts["dtype"]))
        if form.size != memory._spins.shape[1] or form.off not in (-1, 0, None):
            raise ValueError("the patterns do not match their description")
        if memory.rule in ("storkey", "unlearning"):
            matrix = checks.number_array(arrays["matrix"], "the matrix").reshape(form.size, form.size)
            memory._model = Weights(
                checks.real(facts["divisor"], "the divisor", 0), matrix, None, memory.units == "binary"
            )
            memory.dreams = facts["dreams"]
        else:
            memory._model, memory.dreams = memory._learn(memory._spins, None)
        return memory

    def __len__(self) -> int:
        return len(self._spins)

    def __repr__(self) -> str:
        return f"<Memory: {len(self):,} patterns of {self.size:,} neurons, {self.rule} rule>"

    def _configure(
        self, patterns: Any, rule: str, units: str, degree: Any, epsilon: Any, dreams: Any, seed: int
    ) -> None:
        self.rule, self.units = (
            checks.choice(rule, "storage rule", RULES),
            checks.choice(units, "units", UNITS),
        )
        owners = (
            ("degree", degree, "polynomial"),
            ("epsilon", epsilon, "unlearning"),
            ("dreams", dreams, "unlearning"),
        )
        for name, value, owner in owners:
            if value is not None and self.rule != owner:
                raise ValueError(f"{name} belongs to the {owner} rule, not to {self.rule}")
        if self.rule in ("polynomial", "exponential") and self.units == "binary":
            raise ValueError(f"the {self.rule} rule has no binary units")
        if self.rule == "polynomial":
            degree = checks.whole(DEFAULT_DEGREE if degree is None else degree, "degree", 2)
            if degree > DEGREE_LIMIT:
                raise ValueError(f"degree can be at most {DEGREE_LIMIT}: take the exponential rule")
        self._options = {
            "degree": degree,
            "epsilon": None if epsilon is None else checks.real(epsilon, "epsilon", 1e-7),
            "dreams": None if dreams is None else checks.whole(dreams, "dreams", 0),
            "seed": checks.whole(seed, "seed", 0),
        }
        array = as_array(patterns, "patterns")
        self._spins, self._form = Form.of(array).read(array, "patterns")

    def _learn(self, spins: np.ndarray, earlier: Any) -> tuple[dynamics.StoredEnergy, int]:
        options, dreams = self._options, 0
        if self.rule in ("polynomial", "exponential"):
            from .dense import Dense  # slow to import

            return Dense(spins, options["degree"]), dreams
        if self.rule == "unlearning":
            weights, dreams = learning.unlearning(
                spins, options["epsilon"], options["dreams"], options["seed"]
            )
        elif self.rule == "storkey":
            weights = learning.storkey(spins, earlier, len(self) if earlier else 0)
        else:
            weights = learning.hebb(spins) if self.rule == "hebb" else learning.projection(spins)
        return replace(weights, binary=self.units == "binary"), dreams
