"""The processes that share one call, through `jax.distributed`. Usually there is just this one.

Each process works through its own batches, on its own devices or cores and at its own pace. They meet only
to agree on the job and to pool what they have done, and every process must come to every meeting.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import __version__

Item = TypeVar("Item")
_POOLED = 2**28  # bytes of one array, at a time


@dataclass(frozen=True)
class Crew:
    rank: int = 0
    size: int = 1

    @classmethod
    def of(cls, distributed: bool) -> "Crew":
        """This process alone, or all those of `jax.distributed`, which is started if need be."""
        if not distributed:
            return cls()
        from . import exchange  # slow to import

        return cls(*exchange.join())

    def mine(self, items: Sequence[Item]) -> Sequence[Item]:
        """This process's share. Items are dealt in turn, so that an early stop leaves a long prefix."""
        return items[self.rank :: self.size]

    def gathered(self, facts: Any) -> list[Any]:
        """The facts of every process, in types that JSON holds."""
        if self.size == 1:
            return [facts]
        return [json.loads(part.tobytes()) for part in self._exchange(json.dumps(facts).encode())]

    def led(self, work: Callable[[], Any]) -> Any:
        """What `work` gives in the first process. Its refusal is raised in all of them."""
        if self.size == 1:
            return work()
        answer = refusal = None
        try:
            answer = None if self.rank else work()
        except (ValueError, TypeError, OSError) as error:
            refusal = str(error)
        answer, refusal = self.gathered((answer, refusal))[0]
        if refusal is not None:
            raise ValueError(refusal)
        return answer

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
        """The rows of every process."""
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
        from . import exchange

        return exchange.messages(message)


ALONE = Crew()


def _spans(rows: int, each: int) -> Iterator[slice]:
    step = max(1, _POOLED // max(each, 8))
    return (slice(first, first + step) for first in range(0, rows, step))
