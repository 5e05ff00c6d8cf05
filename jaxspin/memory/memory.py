"""`Memory`: stored patterns, and the calls that users make."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base import archive, checks
from .._base.output import Destination
from .._base.seeds import Seed, chosen_seed
from ..model.schedule import ScheduleLike
from ..runtime.lifecycle import lifecycle
from . import dynamics, learning
from .form import PatternForm, Patterns, as_array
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
        names: one for each pattern, for reports, tables and figures.

    Examples:
        >>> memory = Memory([[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]])
        >>> memory.recall([[0, 1, 1, 0, 0, 0]]).states
        array([[1, 1, 1, 0, 0, 0]])

    References:
        Hopfield, PNAS 79 (1982); Hopfield, Feinstein and Palmer, Nature 304 (1983), for unlearning;
        Personnaz, Guyon and Dreyfus, J. Physique Lett. 46 (1985), for the projection; Storkey, ICANN (1997);
        Krotov and Hopfield, NeurIPS (2016), and Demircigil et al., J. Stat. Phys. 168 (2017), for the
        dense memories.
    """

    dreams: int  # that were unlearned
    names: tuple[str, ...] | None  # of the patterns; empty for one that has none
    _model: dynamics.StoredEnergy
    _spins: np.ndarray  # the patterns, as rows of ±1
    _form: PatternForm

    def __init__(
        self,
        patterns: Patterns,
        rule: str = "hebb",
        *,
        units: str = "spin",
        degree: int | None = None,
        epsilon: float | None = None,
        dreams: int | None = None,
        seed: Seed = 0,
        names: Iterable[str] | None = None,
    ) -> None:
        self._configure(patterns, rule, units, degree, epsilon, dreams, chosen_seed(seed))
        self.names = _checked_names(names, len(self), "patterns")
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

    def energy(self, states: Patterns) -> np.ndarray:
        """E of each state. Temperatures are in its units."""
        return self._model.energy(self._form.read(as_array(states, "states"), "states")[0])

    def store(self, patterns: Patterns, names: Iterable[str] | None = None) -> "Memory":
        """Add patterns. The memory becomes what it would be had all of them come at once.

        Args:
            patterns: written like those that are stored.
            names: one for each new pattern.

        Returns:
            This memory.
        """
        added, form = self._form.read(as_array(patterns, "patterns"), "patterns")
        new_names = _checked_names(names, len(added), "patterns")
        spins = np.concatenate([self._spins, added])
        self._model, self.dreams = self._learn(spins, self._model)
        if self.names or new_names:
            self.names = (self.names or ("",) * len(self)) + (new_names or ("",) * len(added))
        self._spins = spins
        self._form = replace(form, shape=self._form.shape)
        return self

    def noisy(self, noise: float, copies: int = 1, seed: Seed = None) -> np.ndarray:
        """Cues made from the patterns.

        Args:
            noise: the share of each cue's bits that are flipped.
            copies: how many cues to make of each pattern.
            seed: as for `anneal`.

        Returns:
            The cues, written like the patterns. Cue i is a copy of pattern i modulo their number.
        """
        if checks.real(noise, "noise", 0) > 1:
            raise ValueError(f"noise is a share of the bits, so at most 1, not {noise}")
        count = len(self) * checks.whole(copies, "copies", 1)
        checks.fits_in_memory(12 * count * self.size, f"a set of {count:,} cues", "use fewer copies")
        rng = np.random.default_rng([chosen_seed(seed), 2])
        signs = np.ones((count, self.size), np.int8)
        signs[:, : round(noise * self.size)] = -1
        return self._form.write(np.tile(self._spins, (copies, 1)) * rng.permuted(signs, axis=1))

    def recall(
        self,
        cues: Patterns,
        *,
        known: ArrayLike | None = None,
        clamp: bool = False,
        rule: str = "auto",
        temperature: float | None = None,
        schedule: ScheduleLike | None = None,
        sweeps: int | None = None,
        updates: int | None = None,
        order: str = "sequential",
        min_overlap: float = 1,
        names: Iterable[str] | None = None,
        seed: Seed = None,
        backend: str = "auto",
        time_limit: float | None = None,
        threads: int | None = None,
        progress: bool = False,
        distributed: bool = False,
    ) -> Recall:
        """Start the network from every cue at once, and see where each ends.

        The keywords that are not listed here are those of `anneal`.

        Args:
            cues: one or many, written like the patterns. NaN marks a value as unknown.
            known: a mask of the values that are known: one for all cues, or one for each.
            clamp: hold the known values fixed.
            rule: an update rule of `anneal`. "auto" is Hopfield's, or Glauber's if there is a temperature.
            temperature: a constant one, in place of a `schedule`.
            sweeps: the length of the run, or give `updates`. Without either, it goes on until every state
                is stable; a temperature then holds for 100 sweeps, before that descent.
            min_overlap: the overlap with a pattern from which a state counts as that pattern.
            names: one for each cue, for reports, tables and figures.
            time_limit: stop after this many seconds, as Ctrl-C does, and keep the first cues that finished.

        Returns:
            A `Recall`: the final states, and for each whether it is a stored pattern.
        """
        with lifecycle(seed, time_limit, threads, progress, distributed) as call:
            settings = dynamics.checked(
                temperature,
                rule=rule,
                order=order,
                schedule=schedule,
                sweeps=sweeps,
                updates=updates,
                seed=call.seed,
                backend=backend,
            )
            if not 0 < checks.real(min_overlap, "min_overlap") <= 1:
                raise ValueError(f"min_overlap must be above 0 and at most 1, not {min_overlap}")
            if not isinstance(clamp, bool | np.bool_):
                raise TypeError("clamp must be True or False: give the neurons to hold as the mask `known`")
            array = as_array(cues, "cues")
            mask = self._form.known(array, known)
            if clamp and mask is None:
                raise ValueError(
                    "clamp holds the known part of a cue: mark the rest with NaN, or give `known`"
                )
            spins, form = self._form.read(array, "cues", mask)
            cue_names = _checked_names(names, len(spins), "cues")
            held = mask if mask is not None and clamp else np.zeros((1, self.size), bool)
            ends = dynamics.settle(self._model, self._filled(spins, mask, call.seed), held, settings, call)
        stopped = call.control.reason if len(ends) < len(spins) else None
        if stopped:
            call.warn_if_interrupted(f"{len(ends):,} of {len(spins):,} cues finished")
        return Recall(
            spins=ends,
            cues=(spins if mask is None else spins * mask)[: len(ends)],
            patterns=self._spins,
            form=form,
            storage=self.rule,
            settings=settings,
            min_overlap=float(min_overlap),
            test_stability=partial(
                dynamics.stable, self._model, held=held, settings=settings, call=call.alone()
            ),
            pattern_names=self.names,
            cue_names=cue_names and cue_names[: len(ends)],
            stopped=stopped,
        )

    def save(self, path: Destination) -> None:
        """Write a file that `load` reads."""
        form = self._form
        model = self._model
        facts: dict[str, Any] = {
            "shape": form.shape,
            "off": form.off,
            "dtype": form.dtype.name,
            "dreams": self.dreams,
        }
        facts |= {"rule": self.rule, "units": self.units, "options": self._options, "names": self.names}
        arrays = {"patterns": self._spins}
        if isinstance(model, Weights) and model.matrix is not None:
            facts["divisor"] = model.divisor
            arrays["matrix"] = model.matrix
        archive.write(path, "memory", facts, arrays)

    @classmethod
    def from_archive(cls, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Memory":
        """The memory that `save` wrote. Weights that were learned step by step are not learned again."""
        memory = cls.__new__(cls)
        memory._configure(arrays["patterns"], facts["rule"], facts["units"], **facts["options"])
        memory.names = _checked_names(facts.get("names"), len(memory), "patterns")
        form = memory._form = PatternForm(tuple(facts["shape"]), facts["off"], np.dtype(facts["dtype"]))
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

    def _filled(self, spins: np.ndarray, known: np.ndarray | None, seed: int) -> np.ndarray:
        """The cues with a start for their unknown values: a 0/1 unit can be silent, but a spin must guess."""
        if known is None or self.units == "binary":
            return spins
        guesses = np.random.default_rng([seed, 3]).choice(np.array([-1, 1], np.int8), spins.shape)
        return np.where(known, spins, guesses)

    def _configure(
        self,
        patterns: Patterns,
        rule: str,
        units: str,
        degree: int | None,
        epsilon: float | None,
        dreams: int | None,
        seed: int,
    ) -> None:
        """Check and keep the patterns and the options."""
        self.rule = checks.choice(rule, "storage rule", RULES)
        self.units = checks.choice(units, "units", UNITS)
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
        self._options: dict[str, Any] = {
            "degree": degree,
            "epsilon": None if epsilon is None else checks.real(epsilon, "epsilon", 1e-7),
            "dreams": None if dreams is None else checks.whole(dreams, "dreams", 0),
            "seed": checks.whole(seed, "seed", 0),
        }
        array = as_array(patterns, "patterns")
        self._spins, self._form = PatternForm.of(array).read(array, "patterns")

    def _learn(self, spins: np.ndarray, earlier: Any) -> tuple[dynamics.StoredEnergy, int]:
        """The energy that stores these patterns, and the dreams that it took."""
        options = self._options
        dreams = 0
        if self.rule in ("polynomial", "exponential"):
            from .dense import DenseMemory  # slow to import

            return DenseMemory(spins, options["degree"]), dreams
        if self.rule == "unlearning":
            weights, dreams = learning.unlearning(
                spins, options["epsilon"], options["dreams"], options["seed"]
            )
        elif self.rule == "storkey":
            weights = learning.storkey(spins, earlier, len(self) if earlier else 0)
        else:
            weights = learning.hebb(spins) if self.rule == "hebb" else learning.projection(spins)
        return replace(weights, binary=self.units == "binary"), dreams


def _checked_names(names: Iterable[str] | None, count: int, what: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    given = (names,) if isinstance(names, str) else tuple(map(str, names))
    if len(given) != count:
        raise ValueError(f"there are {len(given):,} names for {count:,} {what}")
    return given
