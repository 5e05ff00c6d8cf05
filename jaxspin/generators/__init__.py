"""Seeded random instances from the standard ensembles.

Every generator can be called as `generator(size, seed=k)`. The same arguments give the same instance, and
instances of different sizes or seeds are independent.

Examples:
    >>> import jaxspin as js
    >>> [js.generators.sherrington_kirkpatrick(8, seed=k).size for k in range(3)]
    [8, 8, 8]
"""

from .clauses import random_ksat, xorsat
from .graphs import erdos_renyi, random_regular
from .points import random_cities, random_numbers
from .spin_glasses import edwards_anderson, sherrington_kirkpatrick, wishart

__all__ = [
    "edwards_anderson",
    "erdos_renyi",
    "random_cities",
    "random_ksat",
    "random_numbers",
    "random_regular",
    "sherrington_kirkpatrick",
    "wishart",
    "xorsat",
]
