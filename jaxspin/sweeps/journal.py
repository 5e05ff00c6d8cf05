"""The CSV file of a sweep. Rows arrive in order, and each names its sweep, so the file can be resumed."""

import csv
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from .._base.output import Destination, replacing
from ..runtime.lifecycle import Call

_STAMP = re.compile(rb",seed(\d+)-([0-9a-f]{16})\r?\n")


Digests = Callable[[int], Sequence[str]]  # from a seed to the hashes that a file may bear, the present first


class Journal:
    """An open file without a buffer, and the number of rows so far."""

    def __init__(
        self, file: IO[bytes], path: Path | None, seed: int, seed_is_given: bool, digests: Digests
    ) -> None:
        """Take up the file if its rows bear a stamp of these settings. Its seed beats one that was drawn."""
        self.file = file
        self.path = path
        self.unwritten = b""  # the rows that the disk had no room for
        with self._reader() as lines:
            header = lines.readline()
            first = lines.readline()
            found = _STAMP.search(first)
            self.seed = int(found[1]) if found and not seed_is_given else seed
            present, *earlier = digests(self.seed)
            borne = found[2].decode() if found else present
            self.has_earlier_stamp = borne in earlier
            self.stamp = f"seed{self.seed}-{borne if self.has_earlier_stamp else present}"
            if header and not (header.startswith(b"point,") and header.rstrip().endswith(b",seed,sweep")):
                raise self.refusal("is not the table of a sweep")
            lines.seek(len(header))
            self.rows, length = self._whole_rows(lines, header)
        file.truncate(len(header) + length if self.rows else 0)
        self.columns = header.decode().rstrip().split(",") if self.rows else []

    def _reader(self) -> IO[bytes]:
        """The file from its start, with a buffer."""
        self.file.seek(0)
        return open(self.file.fileno(), "rb", closefd=False)

    def _whole_rows(self, lines: IO[bytes], header: bytes) -> tuple[int, int]:
        """How many there are, and their length in bytes."""
        rows = 0
        length = 0
        for line in lines:
            if not line.endswith(b"\n"):  # cut short by a kill
                break
            if not line.rstrip().endswith(f",{self.stamp}".encode()):
                raise self.refusal("holds a sweep with another problem, seed, version or settings")
            if not line.startswith(b"%d," % rows) or _cell_count(line) != header.count(b",") + 1:
                raise self.refusal(f"was changed at line {rows + 2}")
            rows += 1
            length += len(line)
        return rows, length

    def refusal(self, reason: str) -> ValueError:
        """The error for a file that this sweep must leave alone."""
        return ValueError(f"{self.path} {reason}: choose another file, or delete it")

    def append(self, rows: list[dict[str, str]]) -> None:
        """Write rows through to the file. If that fails, it keeps those that fit, and `table` has all."""
        text = io.StringIO()
        if rows and not self.rows:
            self.columns = [*rows[0], "sweep"]
        writer = csv.DictWriter(text, self.columns, extrasaction="ignore", lineterminator="\n")
        if rows and not self.rows:
            writer.writeheader()
        writer.writerows(row | {"sweep": self.stamp} for row in rows)
        data = text.getvalue().encode()
        end = self.file.seek(0, os.SEEK_END)
        written = 0
        try:
            while written < len(data):
                written += self.file.write(data[written:])
        except OSError as error:
            whole = data.rfind(b"\n", 0, written) + 1
            self.file.truncate(end + whole)
            self.unwritten = data[whole:]
            error.filename = self.path or tempfile.gettempdir()
            raise
        finally:
            self.rows += len(rows)

    def table(self, texts: Collection[str] = ()) -> pd.DataFrame:
        """All rows so far, with every digit of their numbers. The columns in `texts` stay as written."""
        with self._reader() as lines:
            source = io.BytesIO(lines.read() + self.unwritten) if self.unwritten else lines
            names = source.readline().decode().rstrip().split(",")
            labels = {"basis": "category", "sweep": "category"}
            exact = {name: str if name in texts else _cell for name in names if name not in labels}
            return pd.read_csv(source, names=names, converters=exact, dtype=labels)

    def replace(self, table: pd.DataFrame) -> None:
        """Put a revised table in the file's place, at once. The journal takes no rows after that."""
        if self.path is not None:
            self.file.close()
            with replacing(self.path) as file:
                table.to_csv(file, columns=self.columns, index=False, lineterminator="\n")


def _cell_count(line: bytes) -> int:
    """How many cells a line has. Quoted ones may hold commas."""
    return len(next(csv.reader([line.rstrip().decode(errors="replace")])))


def _cell(text: str) -> int | float | str:
    """A number or a word. Before version 3, pandas' own parser changes the last digits of floats."""
    if text.lstrip("-").isdigit():
        return int(text)
    return text if text[:1].isalpha() and text != "inf" else float(text or "nan")


@contextmanager
def opened(
    output: Destination | None, call: Call, seed_is_given: bool, digests: Digests
) -> Iterator[Journal]:
    """The journal in `output`, or else in a temporary file, so that rows never pile up in memory.

    Only the first process keeps `output`. Each of the others starts from a copy of what it holds.
    """
    group = call.group
    seed = call.seed
    path = None if output is None or group.rank else Path(output).resolve()
    if path is not None and path.exists() and not path.is_file():
        raise ValueError(f"{output} is not a regular file")
    with tempfile.TemporaryFile(buffering=0) if path is None else path.open("a+b", buffering=0) as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"another sweep is writing to {output}") from None
        journal = None if group.rank else Journal(file, path, seed, seed_is_given, digests)
        if group.size > 1:
            file.seek(0)
            seed, text = group.gathered((journal and journal.seed, file.read().decode()))[0]
            if group.rank:
                file.write(text.encode())
        yield journal or Journal(file, path, seed, True, digests)
