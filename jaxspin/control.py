"""Threads, the time limit, Ctrl-C and progress: how a run is shared out and how it ends early."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")


def usable_cores() -> int:
    """The cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Control:
    """Runs work on threads, while the calling thread stays free to hear Ctrl-C and to show progress."""

    def __init__(
        self, threads: int, time_limit: float | None = None, show: Callable[[float], None] | None = None
    ) -> None:
        self.threads, self.show = threads, show
        self.deadline = math.inf if time_limit is None else time.perf_counter() + time_limit
        self.reason: str | None = None
        self.progress = 0.0  # the share of the run that is done

    def stopped(self) -> bool:
        """Whether work should end now. Workers ask between short legs."""
        if self.reason is None and time.perf_counter() > self.deadline:
            self.reason = "time limit"
        return self.reason is not None

    def share(self, work: Callable[[Item], None], items: Sequence[Item]) -> None:
        """Start `work` on each item in order, until the run stops. The first item always starts."""
        queue = enumerate(items)  # atomic under the GIL

        def worker() -> None:
            for index, item in queue:
                if index and self.stopped():
                    break
                work(item)

        with ThreadPoolExecutor(self.threads) as pool:
            try:
                futures = [pool.submit(worker) for _ in range(min(self.threads, len(items)))]
                while True:
                    done, running = wait(futures, 0.1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if not running:
                        return
                    if self.show:
                        self.show(self.progress)
            except KeyboardInterrupt:
                self.reason = "interrupt"
            except BaseException:
                self.reason = "error"
                raise
