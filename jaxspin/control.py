"""Threads, the time limit and Ctrl-C: how a run is shared out and how it ends early."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from . import checks
from .crew import ALONE, Crew

Item = TypeVar("Item")
_MEETING_SECONDS = 0.2


def usable_cores() -> int:
    """The cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Control:
    """Shares work among the threads of this process, and tells them when to stop."""

    def __init__(self, threads: int | None, time_limit: float | None = None, crew: Crew = ALONE) -> None:
        self.threads = usable_cores() if threads is None else checks.whole(threads, "threads", 1)
        self.time_limit = math.inf if time_limit is None else checks.real(time_limit, "time_limit", 0)
        self.crew = crew
        self.began = time.perf_counter()
        self.reason: str | None = None
        self.progress = 0.0  # the share of the run that is done

    def elapsed(self) -> float:
        """Seconds since the start."""
        return time.perf_counter() - self.began

    def stopped(self) -> bool:
        """Whether work should end now. Workers ask between short legs."""
        if self.reason is None and self.elapsed() > self.time_limit:
            self.reason = "time limit"
        return self.reason is not None

    def stopped_anywhere(self) -> bool:
        """Whether any process has stopped, and then this one does too. All get the same answer."""
        reasons = list(filter(None, self.crew.gathered(self.reason if self.stopped() else None)))
        if reasons:
            self.reason = reasons[0]
        return bool(reasons)

    def in_touch(self, work: Callable[[], Item]) -> Item:
        """What `work` gives, once every process has done its own.

        Meanwhile they keep meeting. That spreads a stop or a failure, and no meeting can time out.
        """
        if self.crew.size == 1:
            return work()
        with ThreadPoolExecutor(1) as pool:
            job, ended = pool.submit(work), (False,)
            try:
                while not all(ended):
                    done = bool(wait([job], _MEETING_SECONDS).done)
                    ended, failed = zip(
                        *self.crew.gathered((done, done and bool(job.exception()))), strict=True
                    )
                    self.stopped_anywhere()
                    self.reason = "error" if any(failed) else self.reason
            except BaseException:
                self.reason = "error"
                raise
        if any(failed) and not job.exception():
            raise ValueError(f"process {failed.index(True)} of the distributed run has failed")
        return job.result()

    @contextmanager
    def hearing_ctrl_c(self) -> Iterator[None]:
        """Let the first Ctrl-C stop the run in good order. Another, a second later, aborts it."""
        usual = signal.default_int_handler
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not usual
        ):
            yield
            return

        heard: list[float] = []

        def interrupt(*_: object) -> None:
            heard.append(self.elapsed())
            if heard[-1] - heard[0] > 1:  # one Ctrl-C can arrive twice: from the terminal, and from a wrapper
                raise KeyboardInterrupt
            self.reason = "interrupt"

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    def share(self, work: Callable[[Item], None], items: Sequence[Item], at_once: int | None = None) -> None:
        """Start `work` on each item in order, until the run stops. By default every thread takes part."""
        queue = iter(items)  # atomic under the GIL

        def worker() -> None:
            for item in queue:
                if self.stopped():
                    break
                work(item)

        workers = min(at_once or self.threads, len(items))
        if workers <= 1:
            return worker()
        with ThreadPoolExecutor(workers) as pool:
            try:
                running = {pool.submit(worker) for _ in range(workers)}
                while running:
                    done, running = wait(running, 0.1, FIRST_EXCEPTION)  # wakes to let signals in
                    for future in done:
                        future.result()
            except BaseException:
                self.reason = "error"
                raise
