"""The processes that share one call, through `jax.distributed`. Usually there is just this one.

Each process works through its own batches, on its own devices or cores and at its own pace. They *meet* to
exchange messages, and every process must come to every meeting. One that fails says so at the next.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import __version__
from .stopping import Control

Item = TypeVar("Item")
_MEETING_SECONDS = 0.2  # between meetings, while the processes work
_WELL = b"."  # this and the next two are a message's first byte, which tells how its sender is doing
_FAILED = b"!"
_INTERRUPTED = b"C"
_POOLED = 2**28  # bytes of one array, at a time


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those that share a call, and the ways in which they exchange things."""

    rank: int = 0
    size: int = 1

    @classmethod
    def of(cls, distributed: bool) -> "ProcessGroup":
        """This process alone, or all those of `jax.distributed`, which is started if need be."""
        if not distributed:
            return cls()
        from . import allgather  # slow to import

        return cls(*allgather.join())

    def mine(self, items: Sequence[Item]) -> Sequence[Item]:
        """This process's share. Items are dealt in turn, so that an early stop leaves a long prefix."""
        return items[self.rank :: self.size]

    def gathered(self, facts: object) -> list[Any]:
        """Exchange facts, in types that JSON holds, and return those of every process by rank."""
        if self.size == 1:
            return [facts]
        return [json.loads(part.tobytes()) for part in self._exchange(json.dumps(facts).encode())]

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make an error inside the block, in any process, an error in all of them."""
        try:
            yield
            self.gathered(None)
        except BaseException as error:
            if self.size > 1 and not hasattr(error, "known_to_all"):
                from . import allgather

                kind = _INTERRUPTED if isinstance(error, KeyboardInterrupt) else _FAILED
                allgather.messages(kind + (str(error) or type(error).__name__).encode(errors="replace"))
                _known_to_all(error)
            raise

    def stopped(self, control: Control) -> bool:
        """Whether any process has stopped, and then this one does too. All get the same answer."""
        reasons = list(filter(None, self.gathered(control.reason if control.stopped() else None)))
        if reasons:
            control.reason = reasons[0]
        return bool(reasons)

    def in_touch(self, control: Control, work: Callable[[], Item]) -> Item:
        """What `work` gives, once every process has done its own.

        Meanwhile they keep meeting. That spreads a stop or a failure, and no meeting can time out.
        """
        if self.size == 1:
            return work()
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(work)
            ended = False
            try:
                while not ended:
                    if done := bool(wait([job], _MEETING_SECONDS).done):
                        job.result()
                    ended = all(self.gathered(done))
                    self.stopped(control)
            except BaseException:
                control.reason = "error"
                raise
        return job.result()

    def check_alike(self, describe: Callable[[], Sequence[Any]]) -> None:
        """Refuse to pool the work of different jobs. Each is described by arrays and by plain values."""
        if self.size == 1:
            return
        digest = hashlib.sha256(__version__.encode())
        for fact in describe():
            digest.update(fact.tobytes() if isinstance(fact, np.ndarray) else repr(fact).encode())
        if len(set(self.gathered(digest.hexdigest()))) > 1:
            raise ValueError("the processes of a distributed run differ in problem, settings or version")

    def concatenated(self, rows: np.ndarray) -> np.ndarray:
        """Exchange rows, and return those of all processes end to end."""
        if self.size == 1:
            return rows
        parts = self._exchange(np.int64(len(rows)).tobytes() + rows.tobytes())
        count = sum(int(part[:8].view(np.int64)[0]) for part in parts)
        return np.concatenate([part[8:] for part in parts]).view(rows.dtype).reshape(count, *rows.shape[1:])

    def pool(self, done: np.ndarray, *arrays: np.ndarray) -> None:
        """Fill in the rows that other processes have `done`, and mark them so."""
        if self.size == 1:
            return
        for span in _spans(len(done), max(array[:1].nbytes for array in arrays)):
            own = span.start + np.flatnonzero(done[span])
            rows = self.concatenated(own)
            for array in arrays:
                array[rows] = self.concatenated(array[own])
            done[rows] = True

    def _exchange(self, message: bytes) -> list[np.ndarray]:
        """Hold one meeting, and return every process's message. Raise if any reports a failure."""
        from . import allgather

        parts = allgather.messages(_WELL + message)
        for rank, part in enumerate(parts):
            if (kind := part[:1].tobytes()) != _WELL:
                failure = ValueError(f"process {rank} has failed: {part[1:].tobytes().decode()}")
                raise _known_to_all(KeyboardInterrupt() if kind == _INTERRUPTED else failure)
        return [part[1:] for part in parts]


ALONE = ProcessGroup()


def _known_to_all(error: BaseException) -> BaseException:
    """Mark an error that every process has heard of, so that it is not announced again."""
    error.known_to_all = True  # type: ignore[attr-defined]
    return error


def _spans(rows: int, each: int) -> Iterator[slice]:
    """Cut rows of `each` bytes into slices that are small enough to exchange at once."""
    step = max(1, _POOLED // max(each, 8))
    return (slice(first, first + step) for first in range(0, rows, step))
