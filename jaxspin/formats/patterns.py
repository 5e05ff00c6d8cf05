"""Patterns and cues in files: rows of text, NumPy arrays, or black-and-white images."""

import io
import math
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from .._base import archive, checks
from ..memory.form import ORDERS, as_array, flattened, pixels
from .contents import Contents
from .text import TextFile, number

IMAGE_SUFFIXES = (
    ".png",
    ".pbm",
    ".pgm",
    ".ppm",
    ".pnm",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".jpg",
    ".jpeg",
    ".webp",
)
_RUN = re.compile(r'(?m)^[ \t"]*([01?]{2,})(?=[ \t",;]*(#.*)?$)')  # a row without separators
_TRUTH = re.compile(r"(?i)\b(true|false)\b")
_UNKNOWN = re.compile(r'(?<![^\s,;|"])\?(?![^\s,;|"])')
_EMPTY_CELL = re.compile(r"[^\s,;] *([,;\t]) *\1[\s,;]*[^\s,;]")


def read_patterns(*sources: Any, shape: tuple[int, int] | None = None, order: str = "row") -> np.ndarray:
    """The patterns in these files, or in all the files of these folders. Unknown values are NaN.

    Args:
        sources: text with a pattern in each row, `.npy` arrays, or images, in which white is True.
        shape: (height, width), which makes pictures of the rows.
        order: whether a row lists its picture by "row" or by "column".
    """
    order = checks.choice(order, "order", ORDERS)
    if shape is not None:
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (height, width), not {shape!r}")
        shape = checks.whole(shape[0], "the height", 1), checks.whole(shape[1], "the width", 1)
    elif order == "column":
        raise ValueError("column order needs the shape of the pictures")
    parts: list[np.ndarray] = []
    for source in files(sources):
        contents = Contents(source)
        part = _images(contents) if contents.suffix in IMAGE_SUFFIXES else _rows(contents)
        parts.append(part if shape is None else _pictures(part, shape, order, contents.name))
        if parts[-1].shape[1:] != parts[0].shape[1:]:
            raise ValueError(
                f"{contents.name} holds patterns of shape {parts[-1].shape[1:]}, "
                f"but the earlier ones have {parts[0].shape[1:]}"
            )
    if not parts:
        raise ValueError("no files of patterns were given")
    if any((part == -1).any() for part in parts):
        parts = [np.where(part, 1, -1) if part.dtype == bool else part for part in parts]
    return np.concatenate(parts)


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
            Image.fromarray(picture > 0).save(target, lossless=True)
    elif suffix == ".npy":
        with path.open("wb") as file:
            np.save(file, patterns)
    else:
        np.savetxt(path, flattened(patterns, order), "%d", "," if suffix == ".csv" else " ")


def files(sources: Any) -> list[Any]:
    """The sources, with each folder replaced by its files: by name, with 2 before 10."""
    found = []
    for source in sources:
        if isinstance(source, list | tuple):
            found += files(source)
        elif not isinstance(source, str | os.PathLike):
            raise TypeError(f"patterns are read from paths, not from {source!r:.60}")
        elif source == "-" or not Path(source).is_dir():
            found.append(source)
        elif inside := [path for path in Path(source).iterdir() if path.is_file() and path.name[0] != "."]:
            found += sorted(inside, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(20), str(path)))
        else:
            raise ValueError(f"the folder {source} holds no files")
    return found


def _images(contents: Contents) -> np.ndarray:
    """A picture for each frame."""
    try:
        with Image.open(io.BytesIO(contents.data)) as image:
            frames = [ImageOps.exif_transpose(frame) for frame in ImageSequence.Iterator(image)]
    except (*archive.DAMAGE, Image.DecompressionBombError):
        raise ValueError(f"{contents.name} is not an image, or is damaged or too large") from None
    return as_array([pixels(frame, contents.name) for frame in frames], f"frames of {contents.name}")


def _rows(contents: Contents) -> np.ndarray:
    if contents.data.startswith(b"\x93NUMPY"):
        try:
            array = np.load(io.BytesIO(contents.data), allow_pickle=False)
        except archive.DAMAGE:
            raise ValueError(f"{contents.name} is not an array of numbers, or is damaged") from None
        return np.atleast_2d(as_array(array, f"patterns in {contents.name}"))
    text = _RUN.sub(lambda run: " ".join(run[1]), contents.text)
    text = _TRUTH.sub(lambda word: "1" if word[1].lower() == "true" else "0", _UNKNOWN.sub("nan", text))
    file = TextFile(contents, text.replace("[", " ").replace("]", " "))
    for title in file.titles:
        if re.search(r"\b[01]\b|[01]{2}", title):
            warnings.warn(f"{file.name}: {title.strip()[:40]!r} was taken as a title", stacklevel=3)
    rows: list[np.ndarray] = []
    low_values: set[float] = set()
    for index, (row, original) in enumerate(zip(file.rows, file.original_rows(), strict=True)):
        if _EMPTY_CELL.search(original.replace("\t", ";") if "," not in original else original):
            raise file.error(index, "a cell is empty: write ? for an unknown value")
        if re.search(r"\d,\d", original) and re.search(r'\d[;\t ]+[-+]?\d|"[-+]?\d+,\d+"', original):
            raise file.error(index, "these commas could be decimal marks: write whole numbers")
        words = row.split()
        values = {word: _value(word, file, index) for word in dict.fromkeys(words)}
        low_values |= {0, -1} & set(values.values())
        if len(low_values) > 1:
            raise file.error(index, "both 0 and -1 occur: keep to one, and write ? for an unknown value")
        if rows and len(words) != len(rows[0]):
            raise file.error(index, f"this row has {len(words)} values, but the first has {len(rows[0])}")
        rows.append(np.array([values[word] for word in words]))
    return np.array(rows)


def _value(word: str, file: TextFile, row: int) -> float:
    if word.lower() in ("nan", "na"):
        return math.nan
    try:
        if (value := number(word)) in (-1, 0, 1):
            return int(value)
    except ValueError:
        pass
    raise file.error(row, f"expected -1, 0, 1 or ?, found {word[:40]!r}")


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
