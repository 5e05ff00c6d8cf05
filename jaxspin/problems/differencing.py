"""Partitioning integers without annealing: Karmarkar and Karp's differencing, and exact search."""

import heapq

import numpy as np

from .._base.checks import absolute_sum

EXACT_LIMIT = 40  # numbers that `split` searches in a fraction of a second
_BITSET_WORK = 2**32  # numbers times their total
_MOST_NEAR_SPLITS = 2**18


def split(numbers: np.ndarray, searched: int = 1, random: np.random.Generator | None = None) -> np.ndarray:
    """The ±1 sides of int64 numbers.

    The two largest are put on opposite sides and replaced by their difference, until `searched` numbers
    remain. Those are split exactly, so the result is never worse than differencing to the end. With
    `random`, a few steps take the third largest for the second, which gives another split.
    """
    sizes = np.abs(numbers)
    heap, opposed = sorted(zip((-sizes).tolist(), range(len(sizes)), strict=True)), []
    detours = set() if random is None else set(random.integers(searched, len(sizes) + 1, 3).tolist())
    while len(heap) > searched:
        detour = len(heap) in detours and len(heap) > 2
        (largest, leader), second = heapq.heappop(heap), heapq.heappop(heap)
        if detour:
            second = heapq.heapreplace(heap, second)
        heapq.heappush(heap, (largest - second[0], leader))
        opposed.append((leader, second[1]))
    sides = np.ones(len(sizes), np.int8)
    sides[[index for _, index in heap]] = _meet_in_the_middle(np.array([-size for size, _ in heap], np.int64))
    for leader, follower in reversed(opposed):
        sides[follower] = -sides[leader]
    return np.where(numbers < 0, -sides, sides)


def _meet_in_the_middle(sizes: np.ndarray) -> np.ndarray:
    """The sides for which one sum comes closest to half the total from below."""
    middle, half = len(sizes) // 2, absolute_sum(sizes) // 2
    left, right = subset_sums(sizes[:middle]), subset_sums(sizes[middle:])
    lefts, rights = np.sort(left[left <= half])[::-1], np.sort(right)
    partners = rights[np.searchsorted(rights, half - lefts, "right") - 1]
    best = (lefts + partners).argmax()
    subset = int((left == lefts[best]).argmax()) | int((right == partners[best]).argmax()) << middle
    return 1 - 2 * (subset >> np.arange(len(sizes)) & 1)


def near_splits(numbers: np.ndarray, window: int) -> np.ndarray | None:
    """The sides of every split whose difference is within `window` of the least; None if they are many."""
    sizes = np.abs(numbers)
    middle, total = len(sizes) // 2, absolute_sum(sizes)
    reach = abs(int(sizes @ _meet_in_the_middle(sizes))) + window
    left, right = subset_sums(sizes[:middle]), subset_sums(sizes[middle:])
    lefts, rights = np.argsort(-left), np.argsort(right)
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
    """Bit k tells whether some subset sums to k."""
    reachable = 1
    for size in sorted(sizes):
        reachable |= reachable << size
    return reachable


def _subset(sizes: list[int], goal: int) -> list[bool]:
    """A subset with this sum. Halving the list, as Hirschberg does, spares a bit set for every number."""
    if len(sizes) == 1:
        return [goal > 0]
    left, right = sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]
    # The right half gives `goal - k` if its other numbers sum to `k + sum(right) - goal`.
    share = (_reachable(left) & (_reachable(right) << goal >> sum(right))).bit_length() - 1
    return _subset(left, share) + _subset(right, goal - share)


def subset_sums(sizes: np.ndarray) -> np.ndarray:
    """Entry k sums the sizes that the bits of k choose."""
    sums = np.zeros(1, sizes.dtype)
    for size in sizes:
        sums = np.concatenate([sums, sums + size])
    return sums
