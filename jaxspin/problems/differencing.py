"""Partitioning integers without annealing: Karmarkar and Karp's differencing, and exact search."""

import numpy as np

from .._base.checks import absolute_sum
from .._base.jit import inline, kernel

EXACT_LIMIT = 40  # numbers that `split` searches in a fraction of a second
_BITSET_WORK = 2**32  # numbers times their total
_MOST_NEAR_SPLITS = 2**18


def split(numbers: np.ndarray, searched: int = 1, random: np.random.Generator | None = None) -> np.ndarray:
    """Partition int64 numbers by differencing, and return the ±1 side of each.

    The two largest are put on opposite sides and replaced by their difference, until `searched` numbers
    remain. Those are split exactly, so the result is never worse than differencing to the end. With
    `random`, a few steps take the third largest for the second, which gives another split.
    """
    sizes = np.abs(numbers)
    steps = max(len(sizes) - searched, 0)
    detours = np.zeros(len(sizes) + 1, bool)
    if random is not None:
        detours[random.integers(searched, len(sizes) + 1, 3)] = True
    owners = np.argsort(-sizes, kind="stable")  # a sorted array is a heap
    heap = np.stack([sizes[owners], owners], axis=1)
    opposed = np.empty((steps, 2), np.int64)
    _difference(heap, detours, opposed)
    rest = heap[: len(sizes) - steps]
    sides = np.ones(len(sizes), np.int8)
    sides[rest[:, 1]] = _meet_in_the_middle(rest[:, 0])
    _oppose(opposed, sides)
    return np.where(numbers < 0, -sides, sides)


@kernel
def _difference(heap: np.ndarray, detours: np.ndarray, opposed: np.ndarray) -> None:
    """Replace the two largest by their difference, once for each row of `opposed`, which notes their owners.

    A row of the heap is a size and the index of the number that stands for it. The largest is first.
    """
    count = len(heap)
    for step in range(len(opposed)):
        largest, leader = heap[0]
        count -= 1
        _replace_top(heap, count, heap[count, 0], heap[count, 1])
        second, follower = heap[0]
        if detours[count + 1] and count > 1:  # take the third largest, and leave the second
            child = 2 if count > 2 and _precedes(heap[2, 0], heap[2, 1], heap[1, 0], heap[1, 1]) else 1
            third, other = heap[child]
            heap[child, 0] = second
            heap[child, 1] = follower
            second = third
            follower = other
        _replace_top(heap, count, largest - second, leader)
        opposed[step, 0] = leader
        opposed[step, 1] = follower


@inline
def _precedes(size: int, owner: int, other_size: int, other_owner: int) -> bool:
    """The order of the heap: larger sizes first, and among equals the lower index."""
    return size > other_size or (size == other_size and owner < other_owner)


@inline
def _replace_top(heap: np.ndarray, count: int, size: int, owner: int) -> None:
    """Put an entry in place of the first, and let it sink among the first `count` rows."""
    place = 0
    while 2 * place + 1 < count:
        child = 2 * place + 1
        if child + 1 < count and _precedes(
            heap[child + 1, 0], heap[child + 1, 1], heap[child, 0], heap[child, 1]
        ):
            child += 1
        if _precedes(size, owner, heap[child, 0], heap[child, 1]):
            break
        heap[place, 0] = heap[child, 0]
        heap[place, 1] = heap[child, 1]
        place = child
    heap[place, 0] = size
    heap[place, 1] = owner


@kernel
def _oppose(opposed: np.ndarray, sides: np.ndarray) -> None:
    """Undo the differencing: put each follower on the side opposite its leader."""
    for step in range(len(opposed) - 1, -1, -1):
        sides[opposed[step, 1]] = -sides[opposed[step, 0]]


def _meet_in_the_middle(sizes: np.ndarray) -> np.ndarray:
    """The sides of a best split, found by pairing the subset sums of the two halves of the list."""
    middle = len(sizes) // 2
    half = absolute_sum(sizes) // 2
    left = subset_sums(sizes[:middle])
    right = subset_sums(sizes[middle:])
    lefts = np.sort(left[left <= half])[::-1]
    rights = np.sort(right)
    partners = rights[np.searchsorted(rights, half - lefts, "right") - 1]
    best = (lefts + partners).argmax()
    subset = int((left == lefts[best]).argmax()) | int((right == partners[best]).argmax()) << middle
    return 1 - 2 * (subset >> np.arange(len(sizes)) & 1)


def near_splits(numbers: np.ndarray, window: int) -> np.ndarray | None:
    """The sides of every split whose difference is within `window` of the least; None if they are many."""
    sizes = np.abs(numbers)
    middle = len(sizes) // 2
    total = absolute_sum(sizes)
    reach = abs(int(sizes @ _meet_in_the_middle(sizes))) + window
    left = subset_sums(sizes[:middle])
    right = subset_sums(sizes[middle:])
    lefts = np.argsort(-left)
    rights = np.argsort(right)
    firsts = np.searchsorted(right[rights], (total - reach) // 2 - left[lefts])
    counts = np.searchsorted(right[rights], (total + reach) // 2 - left[lefts], "right") - firsts
    if counts.sum() > _MOST_NEAR_SPLITS:
        return None
    partners = rights[np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)]
    subsets = np.repeat(lefts, counts) | partners << middle
    sides = (1 - 2 * (subsets[:, None] >> np.arange(len(sizes)) & 1)).astype(np.int8)
    return np.where(numbers < 0, -sides, sides)


def split_by_subset_sums(numbers: np.ndarray) -> np.ndarray | None:
    """The sides of a best split, by dynamic programming over the sums; None if those are too many."""
    sizes = np.abs(numbers) // (int(np.gcd.reduce(numbers)) or 1)
    total = absolute_sum(sizes)
    if len(sizes) * total > _BITSET_WORK:
        return None
    nearest = (_reachable(sizes.tolist()) & ((2 << total // 2) - 1)).bit_length() - 1
    return np.where(np.array(_subset(sizes.tolist(), nearest)) == (numbers < 0), -1, 1).astype(np.int8)


def _reachable(sizes: list[int]) -> int:
    """The sums that subsets of the sizes can have, as a bit set: bit k is 1 if some subset sums to k."""
    reachable = 1
    for size in sorted(sizes):
        reachable |= reachable << size
    return reachable


def _subset(sizes: list[int], goal: int) -> list[bool]:
    """A subset with this sum. Halving the list, as Hirschberg does, spares a bit set for every number."""
    if len(sizes) == 1:
        return [goal > 0]
    left = sizes[: len(sizes) // 2]
    right = sizes[len(sizes) // 2 :]
    # The right half gives `goal - k` if its other numbers sum to `k + sum(right) - goal`.
    share = (_reachable(left) & (_reachable(right) << goal >> sum(right))).bit_length() - 1
    return _subset(left, share) + _subset(right, goal - share)


def subset_sums(sizes: np.ndarray) -> np.ndarray:
    """The sum of every subset. Entry k is that of the sizes that the bits of k choose."""
    sums = np.zeros(1, sizes.dtype)
    for size in sizes:
        sums = np.concatenate([sums, sums + size])
    return sums
