"""Energies as an exact lowest value and each state's excess over it.

Boltzmann weights need differences of energy to a small share of the temperature. A float that holds an
offset or a reward of 1e18 has lost them.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .._base.bitpack import unpack
from ..model.network import Network
from ..model.objective import VALUE_ERROR

_PRECISION = 1e-6  # of an excess, as a share of the temperature
_LARGEST_RATIO = 1e50  # of an energy to a temperature; its powers stay finite


class Energies(NamedTuple):
    """The energies `lowest + excess` of some states."""

    lowest: Fraction
    excess: np.ndarray

    @classmethod
    def of(cls, network: Network, bits: np.ndarray, count: int, temperature: float) -> "Energies":
        """Of the first `count` packed states, precisely enough for this temperature."""
        values = network.energy_of_bits(bits)[:count]
        lowest = values.min().item()
        if values.dtype.kind == "i":
            return cls(Fraction(lowest), (values - lowest).astype(np.uint64).astype(float))
        # The first step from infinite temperature goes to about the spread of the energies.
        scale = temperature if math.isfinite(temperature) else values.max() - lowest
        if VALUE_ERROR * abs(lowest) <= _PRECISION * scale:
            return cls(Fraction(lowest), values - lowest)
        integers, unit = network.objective.exact(unpack(bits, np.empty((count, network.size), np.int8)))
        least = integers.min()
        return cls(least * unit, ((integers - least) * unit.numerator / unit.denominator).astype(float))

    @classmethod
    def joined(cls, parts: Sequence["Energies"]) -> "Energies":
        """Several sets of rows as one."""
        lowest = min(part.lowest for part in parts)
        return cls(lowest, np.concatenate([part.excess + float(part.lowest - lowest) for part in parts]))

    def in_rows(self, rows: int) -> "Energies":
        """With the states cut into equal rows."""
        return Energies(self.lowest, self.excess.reshape(rows, -1))

    def at_lowest(self, network: Network, temperature: float) -> np.ndarray:
        """Which states have the lowest energy, up to the rounding of the coefficients: 0.1 + 0.2 is 0.3."""
        rounding = network.objective.tolerance + VALUE_ERROR * abs(float(self.lowest))
        return self.excess <= min(rounding, _PRECISION * temperature)


def reduced(energy: np.ndarray | Fraction, temperature: float) -> np.ndarray:
    """Energy over temperature, kept from overflowing."""
    limit = _LARGEST_RATIO * float(temperature)
    return np.clip(np.asarray(energy, float), -limit, limit) / temperature
