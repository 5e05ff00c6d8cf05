"""The one way in which files are written: a failure, such as a full disk, leaves what was there."""

import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Destination = str | os.PathLike[str]


def check_writable(path: Destination) -> None:
    """Refuse a path that `replacing` could not replace, before the work that it should keep."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no such folder")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise ValueError(f"cannot write {path}: it is read-only, or is not an ordinary file")
    try:
        (draft := _draft(target)).touch()
        draft.unlink()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Destination) -> Iterator[IO[bytes]]:
    """A new file that takes the path's place at once when the block ends."""
    check_writable(path)
    target = Path(path).resolve()
    draft = _draft(target)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)  # the user knows nothing of the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: Destination, columns: Mapping[str, Iterable[object]]) -> None:
    """Write named columns as CSV. Text that a spreadsheet would run as a formula gets a leading `'`."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in columns, *zip(*columns.values(), strict=True):
        writer.writerow(map(harmless, row))
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def harmless(cell: object) -> object:
    """The cell, with a leading `'` if it is text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def save_figure(figure: "Figure", path: Destination | IO[bytes] | None, dpi: int = 150) -> "Figure":
    """Save a figure, if there is a path, in the format that its suffix names. Return the figure."""
    if isinstance(path, str | os.PathLike):
        path = Path(path) if Path(path).suffix else Path(path).with_suffix(".png")  # as Matplotlib does
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=dpi)
    elif path is not None:
        figure.savefig(path, dpi=dpi)
    return figure


def _draft(path: Path) -> Path:
    return path.with_name(f".jaxspin-{secrets.token_hex(8)}.draft")
