"""The constraints that moves can keep: groups of 0/1 variables with a fixed sum, and permutation matrices."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .presolve import Presolved

_SPARSEST = 4  # columns for each row of a matrix. With more, rows seldom meet, and weights do as well


class Count(NamedTuple):
    """A constraint on how many of some variables are 1."""

    row: int  # -1 for a one-of-k variable
    members: list[int]
    ones: int
    at_most: bool = False


@dataclass
class Groups:
    """Groups without a variable in common.

    "At most one" gains a hidden variable that stands for none, and so do the spare columns of a matrix.
    """

    variables: int  # with the hidden ones, which come last
    members: list[list[int]] = field(default_factory=list)  # in a matrix, in the order of its columns
    ones: list[int] = field(default_factory=list)
    grids: list[int] = field(default_factory=list)  # the first group of the same matrix, or -1
    kept_rows: list[int] = field(default_factory=list)

    def add(self, members: list[int], ones: int = 1, grid: int = -1) -> None:
        """Note one more group."""
        self.members.append(members)
        self.ones.append(ones)
        self.grids.append(grid)

    def hidden(self, count: int) -> list[int]:
        """New hidden variables."""
        self.variables += count
        return list(range(self.variables - count, self.variables))


def groups_of(presolved: Presolved) -> Groups:
    """The groups among a program's one-of-k variables and hard constraints."""
    variables = presolved.program.variables
    other = (presolved.low != 0) | (presolved.high != 1)
    only_binary = (presolved.linear != 0) @ other == 0
    rows = np.flatnonzero(only_binary & presolved.is_linear & (presolved.prices == 0))
    counts = list(_counts_in(presolved.linear, presolved.lower, presolved.upper, rows))
    for column in variables.options:
        members = list(range(*variables.firsts[column : column + 2]))
        if not other[members[0]]:
            counts.append(Count(-1, members, 1))
    return _chosen_groups(counts, len(variables))


def _counts_in(
    linear: sparse.csr_array, lower: np.ndarray, upper: np.ndarray, rows: np.ndarray
) -> Iterator[Count]:
    """Of these rows over 0/1 variables, those with equal coefficients that say k, or at most 1."""
    linear = linear[rows]
    sizes = np.diff(linear.indptr)
    owners = np.repeat(np.arange(len(rows)), sizes)
    first = np.append(linear.data, 1)[linear.indptr[:-1]]
    equal = (np.bincount(owners, linear.data != first[owners], len(rows)) == 0) & (sizes > 1)
    least = -(np.where(first > 0, -lower[rows], upper[rows]) // np.abs(first))
    most = np.where(first > 0, upper[rows], -lower[rows]) // np.abs(first)
    exactly = (least == most) & (most > 0) & (most < sizes)
    at_most_one = (least <= 0) & (most == 1) & (sizes > 2)
    for k in np.flatnonzero(equal & (exactly | at_most_one)):
        members = linear.indices[linear.indptr[k] : linear.indptr[k + 1]].tolist()
        yield Count(int(rows[k]), members, int(most[k]), bool(at_most_one[k]))


def _chosen_groups(counts: list[Count], variables: int) -> Groups:
    """Choose counts that do not overlap: one-of-k variables, then exactly 1, at most 1, and exactly k."""
    owner: dict[int, int] = {}
    chosen: list[Count] = []
    others: list[Count] = []
    for count in sorted(counts, key=lambda count: (count.row >= 0, count.ones > 1, count.at_most)):
        if owner.keys().isdisjoint(count.members):
            owner |= dict.fromkeys(count.members, len(chosen))
            chosen.append(count)
        elif count.ones == 1:
            others.append(count)

    # Counts that take one variable from each of the same groups may be the columns of a matrix.
    crossing = defaultdict(list)
    taken: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)  # so that no diagonal counts as one
    for count in others:
        column = {owner.get(member, -1): member for member in count.members}
        lines = tuple(sorted(column))
        if -1 not in column and len(column) == len(count.members) and taken[lines].isdisjoint(count.members):
            crossing[lines].append((count, column))
            taken[lines].update(count.members)

    groups = Groups(variables, kept_rows=[count.row for count in chosen if count.row >= 0])
    left = dict(enumerate(chosen))
    for lines, columns in crossing.items():
        width = len(columns)
        cells = [[column[line] for _, column in columns] for line in lines]
        whole = all(
            line in left and left[line][2:] == (1, False) and sorted(row) == sorted(left[line].members)
            for line, row in zip(lines, cells, strict=True)
        )
        if whole and (width == len(lines) or (width > len(lines) and all(c.at_most for c, _ in columns))):
            if width > _SPARSEST * len(lines):
                continue
            grid = len(groups.ones)
            for row in cells + [groups.hidden(width) for _ in range(width - len(lines))]:
                groups.add(row, grid=grid)
            groups.kept_rows += [count.row for count, _ in columns]
            for line in lines:
                del left[line]
    for count in left.values():
        groups.add(count.members + groups.hidden(count.at_most), count.ones)
    return groups
