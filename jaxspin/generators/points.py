"""Random numbers to partition, and random cities to visit."""

from typing import TYPE_CHECKING

from .._base import checks
from .._base.seeds import Seed
from ..problems import Partition
from .shared import check_terms, checked_size, random_stream

if TYPE_CHECKING:
    from ..tsp import Tsp


def random_numbers(size: int, bits: int = 16, *, seed: Seed = 0) -> Partition:
    """The partition of integers that are drawn evenly from 1 to 2 ** bits - 1.

    Perfect partitions abound while `bits` is well below `size`, and vanish above it: see Mertens,
    Phys. Rev. Lett. 81, 4281 (1998).

    Args:
        size: how many numbers.
        bits: of each number. `size * 2 ** bits` may be at most 2 ** 62, so that sums stay exact.
        seed: which instance.

    Returns:
        A `Partition`, whose `numbers` are the integers.

    Examples:
        >>> int(random_numbers(1000, bits=4).numbers.max())
        15
    """
    size = checked_size(size, 1)
    most = (checks.INTEGER_LIMIT // size).bit_length() - 1
    if checks.whole(bits, "bits", 1) > most:
        raise ValueError(f"{size:,} numbers can have at most {most} bits, or their sum would pass 2**62")
    check_terms(size)
    return Partition(random_stream("numbers", size, seed).integers(1, 2 ** int(bits), size))


def random_cities(size: int, seed: Seed = 0) -> "Tsp":
    """Cities that are drawn evenly from the unit square, at their Euclidean distances.

    Args:
        size: the number of cities.
        seed: which instance.

    Returns:
        A `Tsp`, with `coordinates`.

    Examples:
        >>> random_cities(12).coordinates.shape
        (12, 2)
    """
    from ..tsp import Tsp  # slow to import

    size = checked_size(size, 3)
    return Tsp(coordinates=random_stream("cities", size, seed).random((size, 2)))
