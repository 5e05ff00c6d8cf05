"""The bytes of a file or of standard input, unpacked if they are gzipped."""

import gzip
import io
import os
import sys
import zlib
from functools import cached_property
from pathlib import Path

from .._base import checks

Source = str | os.PathLike[str]  # "-" is standard input

_BLOCK = 2**26
_COPIES = 12  # of a file's text that reading it may hold


class Contents:
    """A source, read once, since standard input cannot be read again."""

    def __init__(self, source: Source) -> None:
        self.name = "standard input" if source == "-" else os.fspath(source)
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        self.data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        if self.data.startswith(b"\x1f\x8b"):
            self.data = self._unzipped()

    @cached_property
    def text(self) -> str:
        """Without a BOM, and with Unix line ends."""
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.error(
                error.object.count(b"\n", 0, error.start), "this is not UTF-8 text: save it as such"
            ) from None
        if "\0" in text:
            raise self.error(text.count("\n", 0, text.index("\0")), "this is not UTF-8 text: save it as such")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def error(self, line: int, message: str) -> ValueError:
        """An error that points at a line, counted from 0."""
        return ValueError(f"{self.name}, line {line + 1}: {message}")

    def _unzipped(self) -> bytes:
        blocks = []
        try:
            with gzip.open(io.BytesIO(self.data)) as file:
                while block := file.read(_BLOCK):
                    blocks.append(block)
                    checks.fits_in_memory(_COPIES * sum(map(len, blocks)), self.name, "it is too large")
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"{self.name} is a damaged gzip file: {error}") from None
        return b"".join(blocks)
