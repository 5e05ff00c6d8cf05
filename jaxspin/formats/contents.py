"""The bytes and the text of a file or of standard input, unpacked if they are compressed."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from xopen import xopen

from .._base import checks

Source = str | os.PathLike[str]  # "-" is standard input

_BLOCK = 2**26  # bytes
_COPIES = 12  # of a file's text that reading it may hold


class Contents:
    """A source, read once, since standard input cannot be read again.

    Attributes:
        name: what messages call it.
        suffix: that of its name, in lower case, before any .gz, .xz, .bz2 or .zst.
        data: its bytes, unpacked.
    """

    def __init__(self, source: Source) -> None:
        self.name = "standard input" if source == "-" else os.fspath(source)
        self.suffix = Path(re.sub(r"\.(gz|xz|bz2|zst)$", "", self.name.lower())).suffix
        self.data = self._unpacked(sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes())

    @cached_property
    def text(self) -> str:
        """The UTF-8 text, without a BOM and with Unix line ends."""
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start)
            raise self.error(line, "this is not UTF-8 text: save it as such") from None
        if "\0" in text:
            raise self.error(text.count("\n", 0, text.index("\0")), "this is not UTF-8 text: save it as such")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def error(self, line: int, message: str) -> ValueError:
        """An error that points at a line, counted from 0."""
        return ValueError(f"{self.name}, line {line + 1}: {message}")

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Put the file's name on what the checks of its values raise."""
        try:
            yield
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(str(error) if self.name in str(error) else f"{self.name}: {error}") from None

    def _unpacked(self, packed: bytes) -> bytes:
        """Unpack block by block, so that a small file cannot fill the memory."""
        blocks = []
        try:
            with io.BytesIO(packed) as plain, xopen(plain, "rb", threads=0) as file:
                if file is plain:
                    return packed
                while block := file.read(_BLOCK):
                    blocks.append(block)
                    checks.fits_in_memory(_COPIES * sum(map(len, blocks)), self.name, "it is too large")
        except (ValueError, MemoryError):
            raise
        except Exception as error:  # each of xopen's decompressors has errors of its own
            raise ValueError(f"{self.name} is a damaged compressed file: {error}") from None
        return b"".join(blocks)
