"""Patterns and cues in files: rows of text, NumPy arrays, or black-and-white images."""

import io
import math
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from .._base import archive, checks
from .._base.output import replacing
from ..memory.form import ORDERS, as_array, flattened, pixels
from .arrays import one_array, saved_format
from .contents import Contents, Source
from .headings import ID
from .table import Table
from .text import counts_up, number, with_blanks

IMAGE_SUFFIXES = ".png .pbm .pgm .ppm .pnm .bmp .gif .tif .tiff .jpg .jpeg .webp".split()  # noqa: SIM905
_RUN = re.compile(r'(?m)^[ \t"]*([01?]{2,})(?=[ \t",;]*(#.*)?$)')  # a row without separators
_NAME = re.compile(r"name|label|class|pattern|target", re.IGNORECASE)  # headings of what is no neuron
_TRUTH = re.compile(r"(?i)\b(true|false)\b")
_UNKNOWN = re.compile(r'(?<![^\s,;|"])\?(?![^\s,;|"])')
_EMPTY_CELL = re.compile(r"[^\s,;] *([,;\t]) *\1[\s,;]*[^\s,;]")


def read_patterns(
    *sources: Source | Sequence[Source],
    shape: tuple[int, int] | None = None,
    order: str = "row",
    threshold: float | None = None,
) -> np.ndarray:
    r"""Read the patterns in these files, or in all the files of these folders.

    Args:
        sources: text with a pattern in each row, saved arrays, or images, in which white is True.
        shape: (height, width), which makes pictures of the rows.
        order: whether a row lists its picture by "row" or by "column".
        threshold: the grey level, from 0 to 255, above which a pixel is white; below 1, a share of 255.
            Without it, a picture with grey in it is refused.

    Returns:
        A pattern along the first axis. Unknown values are NaN.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("patterns.txt").write_text("0110\n1001\n")
        >>> read_patterns("patterns.txt", shape=(2, 2))[0].tolist()
        [[0, 1], [1, 0]]
    """
    return read_named_patterns(*sources, shape=shape, order=order, threshold=threshold)[0]


def read_named_patterns(
    *sources: Source | Sequence[Source],
    shape: tuple[int, int] | None = None,
    order: str = "row",
    threshold: float | None = None,
) -> tuple[np.ndarray, list[str] | None]:
    """The same, with each one's file name, numbered if the file holds several. One such file gives None."""
    if threshold is not None:
        if checks.real(threshold, "threshold", 0) >= 255:
            raise ValueError(f"threshold must be a grey level below 255, not {threshold}")
        threshold = threshold * 255 if threshold < 1 else threshold
    order = checks.choice(order, "order", ORDERS)
    if shape is not None:
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (height, width), not {shape!r}")
        shape = checks.whole(shape[0], "the height", 1), checks.whole(shape[1], "the width", 1)
    elif order == "column":
        raise ValueError("column order needs the shape of the pictures")
    parts: list[np.ndarray] = []
    names: list[str] = []
    for source in files(sources):
        contents = Contents(source)
        part = _images(contents, threshold) if contents.suffix in IMAGE_SUFFIXES else _rows(contents)
        parts.append(part if shape is None else _pictures(part, shape, order, contents.name))
        name = Path(contents.name).name
        count = len(parts[-1])
        names += [name] if count == 1 else [f"{name} #{k + 1}" for k in range(count)]
        if parts[-1].shape[1:] != parts[0].shape[1:]:
            raise ValueError(
                f"{contents.name} holds patterns of shape {parts[-1].shape[1:]}, "
                f"but the earlier ones have {parts[0].shape[1:]}"
            )
    if not parts:
        raise ValueError("no files of patterns were given")
    if any((part == -1).any() for part in parts):
        parts = [np.where(part, 1, -1) if part.dtype == bool else part for part in parts]
    return np.concatenate(parts), names if len(parts) > 1 or len(names) == 1 else None


def written_paths(path: Path, count: int) -> list[Path]:
    """Text and arrays take one file. Several images are numbered from 1."""
    if path.suffix.lower() not in IMAGE_SUFFIXES or count == 1:
        return [path]
    return [path.with_stem(f"{path.stem}-{k + 1:0{len(str(count))}}") for k in range(count)]


def write_patterns(path: Path, patterns: np.ndarray, order: str = "row") -> None:
    """Write what `read_patterns` reads, in the format of the suffix."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        for target, picture in zip(written_paths(path, len(patterns)), patterns, strict=True):
            with replacing(target) as file:
                Image.fromarray(picture > 0).save(file, Image.registered_extensions()[suffix], lossless=True)
        return
    with replacing(path) as file:
        if suffix == ".npy":
            np.save(file, patterns)
        else:
            np.savetxt(file, flattened(patterns, order), "%d", "," if suffix == ".csv" else " ")


def files(sources: Sequence[Source | Sequence[Source]]) -> list[str | Path]:
    """The sources, with each folder replaced by its files: by name, with 2 before 10."""
    found: list[str | Path] = []
    for source in sources:
        if isinstance(source, list | tuple):
            found += files(source)
        elif not isinstance(source, str | os.PathLike):
            raise TypeError(f"patterns are read from paths, not from {source!r:.60}")
        elif source == "-" or not Path(source).is_dir():
            found.append(os.fspath(source))
        elif inside := [path for path in Path(source).iterdir() if path.is_file() and path.name[0] != "."]:
            found += sorted(inside, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(20), str(path)))
        else:
            raise ValueError(f"the folder {source} holds no files")
    return found


def _images(contents: Contents, threshold: float | None) -> np.ndarray:
    """A picture for each frame."""
    try:
        with Image.open(io.BytesIO(contents.data)) as image:
            frames = [ImageOps.exif_transpose(frame) for frame in ImageSequence.Iterator(image)]
    except (*archive.DAMAGE, Image.DecompressionBombError):
        raise ValueError(f"{contents.name} is not an image, or is damaged or too large") from None
    pictures = [pixels(frame, contents.name, threshold) for frame in frames]
    return as_array(pictures, f"frames of {contents.name}")


def _rows(contents: Contents) -> np.ndarray:
    """A saved array, or text with a pattern in each row."""
    if saved_format(contents) in ("numpy", "mat"):
        return np.atleast_2d(as_array(one_array(contents), f"patterns in {contents.name}"))
    text = _RUN.sub(lambda run: " ".join(run[1]), re.sub(r"\][ \t]*,?[ \t]*\[", "\n", contents.text))
    if "?" in text:  # a plain search is far quicker than these patterns
        text = _UNKNOWN.sub("nan", text)
    if "e" in text.lower():
        text = _TRUTH.sub(lambda word: "1" if word[1].lower() == "true" else "0", text)
    table = Table(contents, text.replace("[", " ").replace("]", " "))
    if table.width > 2 and len(table.body) > 1 and counts_up(table.cells(table.start)):
        table.start += 1  # pandas numbers the columns
    header = table.header if len(table.header) == table.width else [""]
    indexed = table.indexed or bool(ID.fullmatch(header[0]) or _NAME.fullmatch(header[0]))
    if named := [name for name in header[indexed:] if _NAME.fullmatch(name) or name.lower() == "id"]:
        raise table.error(f"the column {named[0]!r} is no neuron: remove it", table.start - 1)
    if indexed and (header[0] or not counts_up(table.column(0))):
        warnings.warn(f"{table.name}: the first column was taken as the patterns' names", stacklevel=3)
    for row in range(table.start - (len(header) > 1 and (indexed or counts_up(header)))):
        if re.search(r"\b[01]\b|[01]{2}", table.rows[row]):
            warnings.warn(f"{table.name}: {table.shown(row)} was taken as a title", stacklevel=3)
    rows: list[np.ndarray] = []
    low_values: set[float] = set()
    for row in table.body:
        line = table.rows[row].partition("#")[0]
        if (header[0] and line.startswith((",", ";"))) or _has_empty_cell(line):
            raise table.error("a cell is empty: write ? for an unknown value", row)
        if not indexed and _may_have_decimal_commas(line):
            raise table.error("these commas could be decimal marks: write whole numbers", row)
        words = table.cells(row)[1:] if indexed else with_blanks(line).split()
        values = {word: _value(word, table, row) for word in dict.fromkeys(words)}
        low_values |= {0, -1} & set(values.values())
        if len(low_values) > 1:
            raise table.error("both 0 and -1 occur: keep to one, and write ? for an unknown value", row)
        if rows and len(words) != len(rows[0]):
            raise table.error(f"this row has {len(words)} values, but the first has {len(rows[0])}", row)
        rows.append(np.array(list(map(values.__getitem__, words))))
    return np.array(rows)


def _has_empty_cell(line: str) -> bool:
    line = line if "," in line else line.replace("\t", ";")
    packed = line.replace(" ", "")
    return any(2 * mark in packed for mark in ",;\t") and bool(_EMPTY_CELL.search(line))


def _may_have_decimal_commas(line: str) -> bool:
    """Whether commas stand between digits, though other marks separate or quote the numbers."""
    mixed = "," in line and any(mark in line for mark in ';\t "')
    return bool(mixed and re.search(r"\d,\d", line) and re.search(r'\d[;\t ]+[-+]?\d|"[-+]?\d+,\d+"', line))


def _value(word: str, table: Table, row: int) -> float:
    if word.lower() in ("nan", "na"):
        return math.nan
    with suppress(ValueError):
        if (value := number(word)) in (-1, 0, 1):
            return int(value)
    raise table.error(f"expected -1, 0, 1 or ?, found {word[:40]!r}", row)


def _pictures(part: np.ndarray, shape: tuple[int, int], order: str, name: str) -> np.ndarray:
    """Each row is a picture; or, where rows are as long as a picture is wide, each is a line of one."""
    height, width = shape
    if part.shape[1:] == (height * width,):
        return part.reshape(-1, *shape) if order == "row" else part.reshape(-1, width, height).swapaxes(1, 2)
    if part.shape[1:] == shape or (part.shape[1:] == (width,) and len(part) % height == 0):
        return part.reshape(-1, *shape)
    raise ValueError(
        f"{name} holds patterns of shape {part.shape[1:]}, which are no {height} x {width} pictures"
    )
