"""Threads, the time limit and Ctrl-C: how a run is shared out and how it ends early."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from .._base import checks

Item = TypeVar("Item")


def usable_cores() -> int:
    """The cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Control:
    """Shares work among threads, and tells them when to stop."""

    def __init__(self, threads: int | None, time_limit: float | None = None) -> None:
        self.threads = usable_cores() if threads is None else checks.whole(threads, "threads", 1)
        self.time_limit = math.inf if time_limit is None else checks.real(time_limit, "time_limit", 0)
        self.began = time.perf_counter()
        self._pauses: list[float] = []  # when each of those under way began
        self._paused_for = 0.0
        self.reason: str | None = None
        self.progress = 0.0  # the share of the work that is done; batches add to it
        # What the progress bar shows. A call that is measured otherwise, such as by its clock, replaces it.
        self.share_done: Callable[[], float] = lambda: self.progress

    def elapsed(self) -> float:
        """Seconds since the start."""
        return time.perf_counter() - self.began

    def used(self) -> float:
        """The seconds that count against the time limit: all but the pauses."""
        return min([self.elapsed(), *self._pauses]) - self._paused_for

    def pause(self) -> None:
        """Stop the time limit's clock until `resume`. Pauses may nest."""
        self._pauses.append(self.elapsed())

    def resume(self) -> None:
        """End the latest pause."""
        if len(self._pauses) == 1:
            self._paused_for += self.elapsed() - self._pauses[0]
        del self._pauses[-1:]

    def stopped(self) -> bool:
        """Whether work should end now. Workers ask every few hundredths of a second."""
        if self.reason is None and self.used() > self.time_limit:
            self.reason = "time limit"
        return self.reason is not None

    def part(self, threads: int) -> "Control":
        """The control for a part of the work, which has these threads and stops when the whole does."""
        return _Part(self, threads)

    def interrupt(self) -> None:
        """Stop in good order, because of Ctrl-C or SIGTERM."""
        self.reason = "interrupt"

    def share(self, work: Callable[[Item], None], items: Sequence[Item], at_once: int | None = None) -> None:
        """Start `work` on each item in order, until the run stops. By default every thread takes part."""
        queue = iter(items)  # atomic under the GIL

        def worker() -> None:
            for item in queue:
                if self.stopped():
                    break
                work(item)

        def helper() -> None:
            with self._stopping_at_an_error():
                worker()

        helpers = min(at_once or self.threads, len(items)) - 1
        if helpers <= 0:
            return worker()
        with ThreadPoolExecutor(helpers) as pool, self._stopping_at_an_error():
            running = {pool.submit(helper) for _ in range(helpers)}
            worker()  # one more new thread would often wait milliseconds for the core that this one leaves
            while running:
                done, running = wait(running, 0.1)  # wakes to let signals in
                for future in done:
                    future.result()

    @contextmanager
    def _stopping_at_an_error(self) -> Iterator[None]:
        """An error in one thread stops the others."""
        try:
            yield
        except BaseException:
            self.reason = "error"
            raise


class _Part(Control):
    """The control of a part of the work, with threads of its own. It stops when the whole does."""

    def __init__(self, whole: Control, threads: int) -> None:
        super().__init__(threads)
        self._whole = whole

    def stopped(self) -> bool:
        if self.reason is None and self._whole.stopped():
            self.reason = self._whole.reason
        return self.reason is not None
