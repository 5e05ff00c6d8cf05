"""Multilevel bisection: anneal a coarsened graph, then refine the cut on each finer one.

A single flip cannot move a cut across a mesh, but a flip of a coarse vertex moves a whole patch.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.jit import kernel
from .._base.random import replica_keys
from ..annealing.autotune import Pilot
from ..annealing.batch import anneal_states, descend
from ..model.network import Network
from ..model.quadratic import Quadratic
from ..model.schedule import Schedule
from ..problems import Bisection
from ..runtime.stopping import Control
from .search import Search

REPLICAS = 64
# Each cycle draws its own setting from each of the next three ranges.
COARSEST = 50, 500  # vertices, at which coarsening ends
HEAT = 0.1, 0.45  # where a refinement begins, as a share of a vertex's typical field
MILDNESS = 0.25, 1.0  # of the problem's penalty
MOST_SWEEPS = 200  # on each level
STALLED = 0.93  # coarsening also ends when a step keeps more than this share of the vertices


class Level(NamedTuple):
    """A graph whose vertices stand for groups of the problem's."""

    edges: sparse.csr_array  # symmetric
    sizes: np.ndarray  # a column for each kind of weight
    sides: np.ndarray  # ±1; no group straddles this cut

    @property
    def typical_field(self) -> float:
        """The root mean square field at a vertex, which sets the scale of the temperatures."""
        weights = np.abs(self.edges.data).astype(float)
        largest = weights.max(initial=0)
        return largest * np.sqrt(((weights / largest) ** 2).sum() / len(self.sizes)) if largest else 1.0

    def network(self, strengths: np.ndarray) -> Network:
        """The network of this graph's cut, with a penalty of these strengths on the imbalance."""
        cut = Quadratic(np.zeros(len(self.sizes), self.edges.dtype), sparse.triu(self.edges, 1, "csr"), "cut")
        return Network.from_terms(cut, None, self.sizes, strengths)


def bisect(search: Search, problem: Bisection, until: float) -> None:
    """Offer the search one cut after another, from every thread, until this share of the time limit.

    Half of the cycles start from the best cut so far.
    """
    network = problem.network
    control = search.control
    edges = (network.terms.pairs + network.terms.pairs.T).tocsr()
    sizes = network.factors
    if control.stopped() or not (edges.nnz and len(network.strengths)):  # no edges, or no penalty
        return
    sweeps = int(np.clip(5e5 * control.time_limit / (network.size + edges.nnz / 20), 8, MOST_SWEEPS))

    def work(seed: int) -> None:
        random = np.random.default_rng(seed)
        for cycle in itertools.count():
            sides = search.state if cycle and random.random() < 0.5 else np.ones(network.size, np.int8)
            spins = _cycle(Level(edges, sizes, sides), problem, sweeps, random, control)
            search.offer(spins, "multilevel annealing")
            if not search.time_left(until):
                return

    control.share(work, [search.new_seed() for _ in range(control.threads)])


def _cycle(
    finest: Level, problem: Bisection, sweeps: int, random: np.random.Generator, control: Control
) -> np.ndarray:
    """Coarsen the graph afresh, anneal the coarsest, and refine level by level. Returns rows of ±1."""
    coarsest, heat, mildness = (np.exp(random.uniform(*np.log(span))) for span in (COARSEST, HEAT, MILDNESS))
    firm = problem.firm_network
    largest = 3 * finest.sizes.sum(axis=0) / coarsest

    def run(network: Network, spins: np.ndarray, schedule: Schedule, sweeps: int) -> np.ndarray:
        keys = replica_keys(int(random.integers(2**53)), 0, REPLICAS)
        return anneal_states(network, spins, keys, schedule, sweeps, "metropolis", control)

    def cooling(level: Level, share: float) -> Schedule:
        return Schedule.linear(share * level.typical_field, share * level.typical_field / 8)

    def penalty(level: Level) -> np.ndarray:
        """The strengths of the penalty on a level. They shrink with the weight of the edges that are left."""
        return problem.network.strengths * (mildness * abs(level.edges).sum() / abs(finest.edges).sum())

    levels = [finest]
    groupings = []
    while len(levels[-1].sizes) > coarsest and not control.stopped():
        coarse, groups = _coarsen(levels[-1], largest, random)
        if len(coarse.sizes) > STALLED * len(groups):
            break
        levels.append(coarse)
        groupings.append(groups)

    level = levels.pop()
    network = level.network(penalty(level))
    spins = np.tile(level.sides, (REPLICAS, 1))
    schedule = Pilot(network, control, sweeps).schedule() if (spins > 0).all() else None
    spins = run(network, spins, schedule or cooling(level, heat), 2 * sweeps)
    while levels and not control.stopped():
        level = levels.pop()
        spins = run(level.network(penalty(level)), spins[:, groupings.pop()], cooling(level, heat), sweeps)

    # Raise the penalty in steps, so that the cheapest vertices are the ones that restore the balance.
    rising = 3 * penalty(finest)
    while (-3 * rising < -firm.strengths).any() and not control.stopped():
        spins = run(finest.network(rising), spins, cooling(finest, 0.07), 8)
        rising = 3 * rising
    if control.stopped():
        return np.empty((0, firm.size), np.int8)
    spins = descend(firm, spins)
    return np.concatenate([spins, problem.mended(spins[np.argsort(firm.energy(spins))[:4]])])


def _coarsen(level: Level, largest: np.ndarray, random: np.random.Generator) -> tuple[Level, np.ndarray]:
    """Merge vertices in pairs along heavy edges. Return the coarser graph, and each vertex's place in it."""
    edges = level.edges
    count = len(level.sizes)
    fullness = (level.sizes / largest).max(axis=1)
    groups = np.full(count, -1)
    weights = edges.data / level.typical_field
    appeal = (
        weights
        * np.abs(weights)
        * (random.uniform(1, 1.2, count) / np.maximum(fullness, 1e-9))[edges.indices]
    )
    rows = edges.indptr.astype(np.int64), edges.indices.astype(np.int64), appeal
    merged = _match(*rows, fullness, level.sides, random.permutation(count), groups)
    merge = sparse.csr_array((np.ones(count, np.int8), (groups, np.arange(count))), shape=(merged, count))
    upper = sparse.triu(merge @ edges @ merge.T, 1, "csr")
    sides = np.empty(merged, np.int8)
    sides[groups] = level.sides
    return Level((upper + upper.T).tocsr(), merge @ level.sizes, sides), groups


@kernel
def _match(
    starts: np.ndarray,
    neighbours: np.ndarray,
    appeal: np.ndarray,
    fullness: np.ndarray,
    sides: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
) -> int:
    """Pair each vertex in `order` with its most appealing free neighbour. Fills `groups`, and counts them."""
    count = 0
    for vertex in order:
        if groups[vertex] < 0:
            partner = vertex
            most = 0.0
            for edge in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[edge]
                fits = sides[other] == sides[vertex] and fullness[vertex] + fullness[other] <= 1
                if groups[other] < 0 and fits and appeal[edge] > most:
                    partner = other
                    most = appeal[edge]
            groups[vertex] = groups[partner] = count
            count += 1
    return count
