"""Patterns as users write them, and as rows of ±1."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .._base import checks

ORDERS = ("row", "column")
Patterns = ArrayLike | Image.Image | Iterable[ArrayLike | Image.Image]  # as users give them
_SMUDGE = 64  # of 255: how far from black or white a pixel may be, as after lossy compression


@dataclass(frozen=True)
class PatternForm:
    """How a user writes patterns, so that recalled states can be given back in the same way."""

    shape: tuple[int, ...]  # of one pattern
    off: int | None  # -1 or 0; None while every value seen has been 1
    dtype: np.dtype

    @classmethod
    def of(cls, patterns: np.ndarray) -> "PatternForm":
        """The form of one row, or of many rows or pictures."""
        return cls(patterns.shape[patterns.ndim > 1 :], None, patterns.dtype)

    @property
    def size(self) -> int:
        """The number of neurons."""
        return math.prod(self.shape)

    def rows(self, array: np.ndarray, name: str) -> tuple[np.ndarray, "PatternForm"]:
        """A row for each item, and the form in which the items came. Pictures may come flattened."""
        for shape in self.shape, (self.size,):
            if shape in (array.shape, array.shape[1:]):
                return array.reshape(-1, self.size), PatternForm(shape, self.off, self.dtype)
        raise ValueError(f"each of the {name} must have shape {self.shape}, but they come as {array.shape}")

    def known(self, cues: np.ndarray, mask: ArrayLike | None) -> np.ndarray | None:
        """Which values of each cue are neither NaN nor masked out. None if there is no NaN and no mask."""
        rows = self.rows(cues, "cues")[0]
        known = ~np.isnan(rows)
        if mask is None:
            return None if known.all() else known
        masks = self.rows(as_array(mask, "masks"), "masks")[0]
        if len(masks) not in (1, len(rows)) or ((masks != 0) & (masks != 1)).any():
            raise ValueError(f"known must be one mask of True and False, or one for each of {len(rows)} cues")
        return known & (masks == 1)

    def read(
        self, array: np.ndarray, name: str, known: np.ndarray | None = None
    ) -> tuple[np.ndarray, "PatternForm"]:
        """Check patterns or cues, and return them as int8 rows of ±1, with the form in which they came.

        Values that are not `known` become -1.
        """
        rows, form = self.rows(array, name)
        up = rows == 1 if known is None else (rows == 1) & known
        down = ~up if known is None else known & ~up
        spins = up.view(np.int8) * np.int8(2) - np.int8(1)
        if not down.any():
            return spins, form
        off = rows.flat[down.argmax()]
        if off not in (0, -1) or (down & (rows != off)).any():
            if np.isnan(rows[down]).any():
                raise ValueError(f"the {name} hold unknown values (NaN or ?), which only cues may have")
            found = ", ".join(f"{value:g}" for value in np.unique(rows[up | down])[:6])
            raise ValueError(f"the {name} must hold only -1 and +1, or only 0 and 1, but hold {found}")
        if off == 0 and self.off == -1 and rows.dtype != bool:
            raise ValueError(f"the {name} hold 0, but the stored patterns are -1 and +1 (NaN means unknown)")
        if self.off is None:
            form = PatternForm(
                form.shape, int(off), np.promote_types(self.dtype, np.int8) if off else self.dtype
            )
        return spins, form

    def write(self, spins: np.ndarray) -> np.ndarray:
        """Convert rows of ±1 back to this form."""
        values = spins > 0 if self.off == 0 or self.dtype.kind in "bu" else spins
        return values.astype(self.dtype).reshape(-1, *self.shape)


def as_array(given: Any, name: str) -> np.ndarray:
    """Users' patterns as an array of numbers: NaN where an array is masked, and pixels for Pillow images."""
    items = [given] if isinstance(given, Image.Image | str | os.PathLike) else given
    items = list(items) if isinstance(items, Iterator) else items
    if isinstance(items, list | tuple):
        if any(isinstance(item, str | os.PathLike) for item in items):
            raise TypeError(f"the {name} must be arrays or images, not text: read files with read_patterns")
        items = [
            pixels(item, f"image {k + 1}") if isinstance(item, Image.Image) else item
            for k, item in enumerate(items)
        ]
        if any(np.ma.isMaskedArray(item) for item in items):
            items = [as_array(item, name) for item in items]
    elif isinstance(items, np.ma.MaskedArray):
        items = np.ma.filled(items.astype(float), np.nan)
    try:
        array = np.asarray(items)
    except ValueError:
        raise ValueError(f"the {name} are of unequal length") from None
    if array.dtype.kind not in "biuf":
        array = checks.number_array(array, f"the {name}")
    if not array.ndim:
        raise TypeError(f"the {name} must be arrays or images, not {given!r}")
    if not array.size:
        raise ValueError(f"no {name} were given, or they are empty")
    return array


def flattened(patterns: np.ndarray, order: str) -> np.ndarray:
    """Rows of integers, which list each picture by "row" or by "column"."""
    by_column = checks.choice(order, "order", ORDERS) == "column"
    return (patterns.swapaxes(1, -1) if by_column else patterns).reshape(len(patterns), -1).astype(int)


def pixels(image: Image.Image, name: str, threshold: float | None = None) -> np.ndarray:
    """True where a black-and-white image is white, as in Pillow. What is transparent is white."""
    if image.mode.startswith("I") and np.asarray(image).max() > 255:  # 16 bits, which Pillow would clip
        grey = np.asarray(image) // 257
    else:
        paper = Image.new("RGBA", image.size, "white")
        grey = np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L"))
    if threshold is not None and grey.max() > 1:
        return grey > threshold
    if image.mode == "L" and grey.max() == 1:  # a mask of 0 and 1
        return grey == 1
    if len(between := np.argwhere((grey > _SMUDGE) & (grey < 255 - _SMUDGE))):
        y, x = between[0]
        raise ValueError(
            f"{name} is not black and white: the pixel at x={x}, y={y} has grey level {grey[y, x]} of 255. "
            "Give --threshold, or threshold= to read_patterns"
        )
    return grey > 127
