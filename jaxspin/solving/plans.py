"""How `solve` spends its time on each kind of problem. `until` is a share of the time limit."""

import numpy as np

from ..annealing.batch import descend
from ..annealing.job import Job
from ..model.fixed_point import FixedPoint
from ..problems import Bisection, Partition, Problem, differencing
from ..problems.base import ENUMERATION_LIMIT
from ..sampling.ladder import ladder
from ..sampling.tempering import Tempering
from . import multilevel, penalties
from .reduction import Reduction
from .search import GROWTH, Search
from .selection import Selection

TEMPERING_SWEEPS = 3000  # that the time must allow each rung, for tempering to get a try
LEADING_SHARE = 8.0  # the time for selection over that for plain rounds, while it does better
TRAILING_SHARE = 0.25  # and while it does not


def by_kind(search: Search) -> None:
    """The plan that suits the search's problem."""
    problem = search.problem
    if isinstance(problem, Partition):
        partition(search, problem)
    elif isinstance(problem, Bisection):
        bisection(search, problem)
    else:
        general(search, problem)


def from_initial(search: Search, job: Job) -> None:
    """Take the given states as first answers, and give a share of the time to their neighbourhood."""
    rows = job.settings.replicas if np.ndim(job.settings.initial) == 2 else 1  # type: ignore[arg-type]
    search.offer(job.initial_spins(0, rows), "the initial state")
    search.begin()
    if search.method != "annealing":  # a brief anneal from random states has not beaten them
        search.reheat(until=0.3)


def clamped(search: Search, job: Job) -> None:
    """Search the problem that is left for the free spins. A bisection has none, and is annealed."""
    problem = search.problem
    search.begin()
    if not job.free.any():
        return search.proven(search.state, search.method)
    if isinstance(problem, Bisection):
        return search.anneal(until=1)
    held = search.state
    if isinstance(problem, Partition):  # the clamped numbers act as one more number, on the +1 side
        fixed_sum = int(problem.integers[~job.free] @ held[~job.free].astype(np.int64))
        rest: Problem = Partition(np.append(problem.integers[job.free], fixed_sum))
        exact = problem.lossless
    else:
        rest = Problem(problem.network.given(job.free, held))
        exact = problem.network.fixed.exact and problem.network.magnitude < 2**50

    def tell(state: np.ndarray, method: str) -> None:
        whole = held.copy()
        whole[job.free] = state[:-1] * state[-1] if isinstance(rest, Partition) else state
        search.offer(whole[None], method)

    inner = search.within(rest, tell, exact)
    inner.begin()
    search.anneal(until=0.05)  # for the statistics
    by_kind(inner)
    search.anneal(until=1)


def partition(search: Search, problem: Partition) -> None:
    """Differencing, with ever more of its last steps done by exact search. Annealing cannot match that."""
    control = search.control
    numbers = problem.integers
    began = control.used()
    search.offer(problem.differenced[None], "Karmarkar-Karp")
    differencing_seconds = control.used() - began
    search.begin()

    def work(seed: int) -> None:
        random = np.random.default_rng(seed)
        searched = 0
        seconds = differencing_seconds
        while search.time_left(until=1) > seconds:
            began = control.used()
            varied = random if searched == differencing.EXACT_LIMIT else None
            searched = min(searched + 8, differencing.EXACT_LIMIT)
            search.offer(differencing.split(numbers, searched, varied)[None], "differencing and exact search")
            seconds = control.used() - began
            if searched >= len(numbers):
                return

    control.share(work, [search.new_seed() for _ in range(control.threads)])
    if len(numbers) <= differencing.EXACT_LIMIT and not control.stopped():
        if problem.optimal_state is not None:
            search.proven(problem.optimal_state, "exact search")
        search.anneal(until=1)


def bisection(search: Search, problem: Bisection) -> None:
    """Meshes need the hierarchy, and random graphs long anneals. Each gets a try, and the winner the rest."""
    search.begin()
    multilevel.bisect(search, problem, until=0.3)
    search.anneal(until=0.5)
    if search.method == "annealing":
        search.anneal(until=1)
    else:
        multilevel.bisect(search, problem, until=1)


def general(search: Search, problem: Problem) -> None:
    """Work on the network's core, if exact reduction leaves a markedly smaller one."""
    search.begin()
    penalties.keep_groups(search, until=0.3)
    fixed = problem.network.forms[-1]
    couplings = np.diff(fixed.couplings.indptr) + (fixed.bias != 0)
    if fixed.rank or (couplings <= 2).sum() <= 0.05 * fixed.size:
        return _anneal_or_temper(search)
    reduction = Reduction(fixed, search.control)
    core = search.within(
        Problem(reduction.core),
        lambda state, method: search.offer(reduction.expand(state)[None], f"{method}, after exact reduction"),
        exact=_resolves(fixed, problem),
    )
    core.begin()
    search.anneal(until=0.05)  # for the statistics
    _anneal_or_temper(core if core.problem.size > ENUMERATION_LIMIT else search)


def _resolves(fixed: FixedPoint, problem: Problem) -> bool:
    """Whether the integers hold even the smallest coefficient to six digits."""
    terms = problem.network.terms
    sizes = np.abs(np.concatenate([terms.linear, terms.pairs.data]))
    return fixed.exact or bool(sizes[sizes > 0].min() > fixed.energy(2**20))


def _anneal_or_temper(search: Search) -> None:
    """Selection wins on most glasses, cluster moves on lattices, and tempering on small rugged problems."""
    selection = Selection(search)
    # Where cluster moves have helped, they must get as fair a try as selection.
    lead = LEADING_SHARE if search.method == "annealing" else 1
    _take_turns(search, selection, lead, until=min(search.control.share_done() + 0.15, 1))
    rungs = 1.5 * np.sqrt(search.problem.size)
    if TEMPERING_SWEEPS * rungs * search.seconds_a_sweep < 0.2 * search.time_left(until=1):
        _take_turns(search, selection, lead, until=0.3)
        _temper(search, until=0.5)
    while selection.promising and selection.next_round(last=True):
        pass
    search.anneal(until=1)


def _take_turns(search: Search, selection: Selection, lead: float, until: float) -> None:
    """Alternate selection with plain rounds. While promising, it gets `lead` times as much time."""
    while search.time_left(until):
        promising = selection.promising
        next_round = GROWTH * search.last_round.settings["sweeps"] * search.seconds_a_sweep
        plain = search.lengths.seconds + next_round
        is_owed_time = selection.seconds < (lead if promising else TRAILING_SHARE) * plain
        if not ((is_owed_time and selection.next_round()) or search.next_round(until if promising else 1)):
            return


def _temper(search: Search, until: float) -> None:
    """Go on past `until` if tempering has found the best state."""
    network = search.problem.network
    control = search.control
    last = search.last_round
    if not search.time_left(until) or last.schedule is None or last.settings["schedule"] is not None:
        return
    temperatures = ladder(network, last.schedule.temperatures(101)[80], control)
    tempering = Tempering(network, temperatures, search.batch, search.new_seed(), last.backend, control)
    while search.time_left(1 if search.method == "parallel tempering" else until):
        tempering.advance(20)
        search.offer(descend(network, tempering.spins[0]), "parallel tempering")
