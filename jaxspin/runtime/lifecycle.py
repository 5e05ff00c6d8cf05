"""What every long call needs: a seed, a time limit, Ctrl-C, threads, a progress bar, and other processes.

A public function opens the lifecycle first, and does everything inside it, its checks too:

    with lifecycle(seed, time_limit, threads, progress, distributed) as call:
        call.run_batches(work, call.group.mine(batches))  # `work` asks `call.control.stopped()` often
        count = call.pool(done, *arrays)
    call.warn_if_interrupted(f"{count} replicas finished")
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from .._base.seeds import Seed, chosen_seed
from .process_group import ALONE, ProcessGroup
from .progress import progress_bar
from .signals import on_interrupt
from .stopping import Control

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Call:
    """One long call under way."""

    seed: int  # the same in every process
    control: Control  # the clock, the threads, the progress so far, and whether to stop
    group: ProcessGroup = ALONE

    def alone(self) -> "Call":
        """The same call, for a part of the work that this process does without the others."""
        return replace(self, group=ALONE)

    def run_batches(
        self, work: Callable[[Batch], None], batches: Sequence[Batch], at_once: int | None = None
    ) -> None:
        """Do this process's batches on `at_once` threads, until they are done or the call stops.

        It returns when every process has ended. A stop or a failure in one reaches all.
        """
        self.group.in_touch(self.control, partial(self.control.share, work, batches, at_once))

    def pool(self, done: np.ndarray, *arrays: np.ndarray) -> int:
        """Fill in the rows that other processes have `done`, and count the rows before the first gap.

        Only those may enter statistics, since the replicas that finish out of turn may be untypical.
        """
        self.group.pool(done, *arrays)
        return len(done) if done.all() else int(done.argmin())

    def warn_if_interrupted(self, what_is_kept: str) -> None:
        """After Ctrl-C, tell whoever called the public function that its result is partial."""
        if self.control.reason == "interrupt":
            warnings.warn(f"interrupted: {what_is_kept}", stacklevel=3)


@contextmanager
def lifecycle(
    seed: Seed = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    distributed: bool = False,
) -> Iterator[Call]:
    """Start the clock, settle the seed, turn Ctrl-C into an orderly stop, and show progress if asked.

    With `distributed`, an error inside the block in one process is raised in all, so that none hangs.
    """
    group = ProcessGroup.of(distributed)
    with group.together():
        control = Control(threads, time_limit)
        own_seed = chosen_seed(seed)
        first_seed = group.gathered(own_seed)[0]
        with on_interrupt(control.interrupt), progress_bar(lambda: control.share_done(), progress):
            yield Call(first_seed if seed is None else own_seed, control, group)
