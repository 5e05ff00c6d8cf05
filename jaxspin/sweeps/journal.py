"""The CSV file of a sweep. Rows arrive in order, and each names its sweep, so the file can be resumed."""

import csv
import io
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from .._base.output import Destination, replacing
from .._base.seeds import chosen_seed
from ..formats.text import number
from ..runtime.process_group import ProcessGroup

_STAMP = re.compile(rb",seed(\d+)-[0-9a-f]{16}\r?\n")


class Journal:
    """An open file, with the number of rows that it holds."""

    def __init__(
        self, file: IO[bytes], path: Path | None, seed: int | None, digest: Callable[[int], str]
    ) -> None:
        """Take up the file if its rows bear the stamp of these settings. Its seed is the default."""
        self.file, self.path = file, path
        file.seek(0)
        header, first = file.readline(), file.readline()
        found = _STAMP.search(first)
        self.seed = int(found[1]) if found and seed is None else chosen_seed(seed)
        self.stamp = f"seed{self.seed}-{digest(self.seed)}"
        if header and not (header.startswith(b"point,") and header.rstrip().endswith(b",seed,sweep")):
            raise self._refusal("is not the table of a sweep")

        self.rows, kept = 0, len(header)
        file.seek(kept)
        for line in file:
            if not line.endswith(b"\n"):  # cut short by a kill
                break
            if not line.rstrip().endswith(f",{self.stamp}".encode()):
                raise self._refusal("holds a sweep with another problem, seed, version or settings")
            if not line.startswith(b"%d," % self.rows) or line.count(b",") != header.count(b","):
                raise self._refusal(f"was changed at line {self.rows + 2}")
            self.rows, kept = self.rows + 1, kept + len(line)
        file.truncate(kept if self.rows else 0)
        file.seek(0, os.SEEK_END)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.path} {reason}: choose another file, or delete it")

    def append(self, rows: list[dict[str, Any]]) -> None:
        """Write rows through to the file."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if not self.rows:
            writer.writerow([*rows[0], "sweep"])
        writer.writerows([*row.values(), self.stamp] for row in rows)
        self.file.write(text.getvalue().encode())
        self.file.flush()
        self.rows += len(rows)

    def table(self) -> pd.DataFrame:
        """Everything written so far."""
        self.file.seek(0)
        exact = dict.fromkeys(("target", "best"), lambda cell: number(cell) if cell else math.nan)
        return pd.read_csv(self.file, converters=exact, dtype={"basis": "category", "sweep": "category"})

    def replace(self, table: pd.DataFrame) -> None:
        """Put a revised table in the file's place, at once. The journal takes no rows after that."""
        if self.path is not None:
            self.file.close()
            with replacing(self.path) as file:
                table.to_csv(file, index=False, lineterminator="\n")


@contextmanager
def opened(
    output: Destination | None, seed: int | None, digest: Callable[[int], str], group: ProcessGroup
) -> Iterator[Journal]:
    """The journal in `output`, or else in a temporary file, so that rows never pile up in memory.

    Only the first process keeps `output`. Each of the others starts from a copy of what it holds.
    """
    path = None if output is None or group.rank else Path(output).resolve()
    if path is not None and path.exists() and not path.is_file():
        raise ValueError(f"{output} is not a regular file")
    with tempfile.TemporaryFile() if path is None else path.open("a+b") as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"another sweep is writing to {output}") from None
        journal = None if group.rank else Journal(file, path, seed, digest)
        if group.size > 1:
            file.seek(0)
            seed, text = group.gathered((journal and journal.seed, file.read().decode()))[0]
            if group.rank:
                file.write(text.encode())
        yield journal or Journal(file, path, seed, digest)
