"""Lay out a sparse network for `block_sweep`: which row holds each site, and which rows update together.

The visiting order falls into levels of spins that are not coupled to each other. Each level is cut into
blocks, hubs first, whose height and width are those that a simple model of the device finds cheapest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._base.random import Array
from ...model.ordering import levels
from ...runtime.devices import Static
from ..contract import Dynamics
from ..rows import Rows, starts_of
from .block_sweep import UNROLLED_BLOCKS, Overflow, Section
from .sweeping import Order

SEGMENT = 8  # neighbours in a segment
_PLACES = 440  # in all sections together, which then compile in a few seconds
PADDING = 2**16  # spare rows or segments that any layout may have, however small its network


class BlockCosts(NamedTuple):
    """What blocks cost a loop, and which it allows. Times are in units of one neighbour of one row."""

    launch: float  # of a kernel
    row: float  # apart from its neighbours
    tallest: int = 2**30  # rows in a block
    separate_levels: int = 0  # up to this many levels are each a section, of just the right shape
    widest: int = 72  # places in a row, each of which is compiled
    double_buffered: bool = False  # a long section keeps the state twice, to save kernels
    layered: bool = False  # a row's segments come one after another, as suits a CPU, and not side by side


class Layout(NamedTuple):
    """The tables of a sparse network, in the order of the rows."""

    order: Order
    positions: Array  # of each row in the visiting order
    sections: list[Section]
    numbers: Array = None  # one for each row that is visited, with a meaning that the loop gives it

    @classmethod
    def of(cls, dynamics: Dynamics, entries: Rows, costs: BlockCosts) -> "Layout":
        """Lay out `entries`, which has a row for each site and may name the ghost as a neighbour."""
        network = dynamics.network
        starts = entries.starts.astype(np.int64)
        level = levels(network.couplings, dynamics.sites) - 1
        degrees = np.diff(starts)[dynamics.sites]
        costs = costs._replace(launch=costs.launch * max(1, network.size / 2**16))  # for its narrow batches
        visits = np.argsort(level * (degrees.max() + 1) - degrees, kind="stable")
        sites = dynamics.sites[visits]
        degrees = degrees[visits]
        sizes = np.bincount(level)
        groups = np.split(sizes, len(sizes)) if len(sizes) <= costs.separate_levels else [sizes]

        costs = costs._replace(widest=min(costs.widest, _PLACES // len(groups)))
        rows = np.zeros(len(sites), np.int64)
        shapes = []
        done = 0
        end = 0
        for group in groups:
            part = slice(done, done := done + int(group.sum()))
            height = _height(group, degrees[part], costs)
            blocks = starts_of(-(-group // height))
            if double_buffered := bool(costs.double_buffered and blocks[-1] >= 2 * UNROLLED_BLOCKS):
                end = end + height
                blocks[-1] = blocks[-1] + -blocks[-1] % UNROLLED_BLOCKS
            rows[visits[part]] = end + _ranks(group) + np.repeat(blocks[:-1] * height, group)
            own = np.arange(end, end := end + blocks[-1] * height).reshape(-1, height)
            shapes.append((part, costs._replace(double_buffered=double_buffered), own))
        order = Order.of(dynamics, rows, end)
        positions = np.zeros(end, np.uint32)
        positions[rows] = np.arange(len(sites))

        sections = []
        for part, costs, own in shapes:
            taken = _ranks(degrees[part]) + np.repeat(starts[sites[part]], degrees[part])
            counts = np.zeros(own.shape, np.int64)
            counts.flat[rows[visits[part]] - own[0, 0]] = degrees[part]
            sections.append(
                _section(own, counts, order.rows[entries.neighbours[taken]], entries.weights[taken], costs)
            )
        return cls(order, positions, sections)

    @property
    def launches(self) -> int:
        """Kernels in a sweep, roughly."""
        return 4 + sum(
            len(s.firsts) * (5 if s.overflow else 2 - s.double_buffered.value) for s in self.sections
        )

    def footprint(self, each: int) -> int:
        """A replica's bytes on a device, if each row and each segment of a chunk takes so many."""
        segments = max(s.overflow.neighbours.shape[2] if s.overflow else 0 for s in self.sections)
        return each * (len(self.order.sites) + 2 * segments) + 64

    def with_numbers(self, values: np.ndarray, dtype: DTypeLike) -> "Layout":
        """The layout with a number for each row, from `values`, which has one for each site."""
        return self._replace(
            numbers=np.append(values, 0)[self.order.sites[: len(self.positions)]].astype(dtype)
        )


def _height(sizes: np.ndarray, degrees: np.ndarray, costs: BlockCosts) -> int:
    """The cheapest number of rows in a block, for levels of these sizes."""
    heights = np.unique(-(-sizes.max() // np.geomspace(1, sizes.max(), 64).round().astype(int)))
    heights = heights[heights <= costs.tallest]
    (distinct, repeats) = np.unique(sizes, return_counts=True)
    blocks = -(-distinct // heights[:, None]) @ repeats
    times = blocks * (3 * costs.launch + heights * (costs.row + degrees.mean()))
    if costs.layered:  # a level's first block takes as long as its first row
        excess = np.maximum(degrees[starts_of(sizes)[:-1]] - degrees.mean(), 0).sum()
        times += heights * excess / 2 + blocks * degrees.mean() / SEGMENT * costs.launch
    return int(heights[np.where(blocks * heights <= _padded_limit(sizes.sum()), times, np.inf).argmin()])


def _width(degrees: np.ndarray, costs: BlockCosts) -> int:
    """The cheapest number of places. A segment costs about double, and takes three more kernels."""
    if degrees.max() <= SEGMENT:
        return max(1, int(degrees.max()))
    if costs.layered:
        return 0
    widths = np.arange(1, costs.widest + 1)
    (distinct, repeats) = np.unique(degrees, return_counts=True)
    segments = -(-np.maximum(distinct - widths[:, None], 0) // SEGMENT) @ repeats
    times = widths * degrees.size + 2 * SEGMENT * segments + (segments > 0) * 3 * costs.launch * len(degrees)
    return int(widths[(times + widths * costs.launch / 20).argmin()])  # each place also takes time to compile


def _section(
    rows: np.ndarray, degrees: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, costs: BlockCosts
) -> Section:
    """Build the tables of one section.

    `rows` and `degrees` are [block, row]. The rows' neighbours and weights lie end to end.
    """
    width = _width(degrees, costs)
    owner = np.repeat(np.arange(rows.size), degrees.ravel())
    place = _ranks(degrees.ravel())

    def tables(
        own: np.ndarray, width: int, chosen: np.ndarray, columns: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chosen entries as [block or chunk, place, column]. `columns` count through `own`."""
        named = np.repeat(own[:, None].astype(np.uint32), width, axis=1)
        weighed = np.zeros(named.shape, weights.dtype)
        spots = columns // own.shape[1], places, columns % own.shape[1]
        named[spots] = neighbours[chosen]
        weighed[spots] = weights[chosen]
        return named, weighed

    near = place < width
    overflow = None
    if not near.all():
        length = SEGMENT // 2 if costs.layered and degrees.mean() < 12 else SEGMENT
        segments = -(-np.maximum(degrees - width, 0) // length)
        chunks, owners, columns = _layers(segments) if costs.layered else _side_by_side(segments)
        segment, within = np.divmod(place[~near] - width, length)
        columns = columns[starts_of(segments.ravel())[owner[~near]] + segment]
        overflow = Overflow(
            *tables(np.repeat(rows[:, :1], chunks, axis=0) + owners, length, ~near, columns, within),
            None if (chunks == 1).all() else starts_of(chunks).astype(np.uint32),
            None if costs.layered else owners.astype(np.uint32),
            Static(int(owners.max()) + 1),
        )
    first_places = tables(rows, width, near, owner[near], place[near])
    return Section(
        rows[:, 0].astype(np.uint32), *first_places, overflow, Static(costs.double_buffered and not overflow)
    )


def _layers(segments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Arrange segments so that a block's chunk k holds the k-th segment of each of its rows.

    Returns the number of chunks of each block, the owner of each column, and the column of each segment.
    """
    chunks = segments.max(axis=1)
    height = segments.shape[1]
    lowest = starts_of(chunks)[:-1, None] * height + np.arange(height)
    columns = np.repeat(lowest, segments.ravel()) + _ranks(segments.ravel()) * height
    return chunks, np.arange(height), columns


def _side_by_side(segments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Arrange each block's segments in one chunk, unless that is mostly padding. Returns as `_layers`."""
    totals = segments.sum(axis=1)
    alike = totals.max() * len(totals) <= _padded_limit(totals.sum())
    size = int(totals.max() if alike else totals[totals > 0].mean())
    chunks = np.ones_like(totals) if alike else -(-totals // size)
    columns = _ranks(totals) + np.repeat(starts_of(chunks)[:-1] * size, totals)
    owners = np.zeros((chunks.sum(), size), np.int64)
    owners.flat[columns] = np.repeat(np.indices(segments.shape)[1], segments.ravel())
    return chunks, owners, columns


def _padded_limit(needed: int) -> int:
    """How many rows or segments there may be, with padding."""
    return 4 * needed + PADDING


def _ranks(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ... within each of some sequences that lie end to end."""
    return np.arange(lengths.sum()) - np.repeat(starts_of(lengths)[:-1], lengths)
