"""The labels in a file, and the names that people give its columns."""

import re
from collections.abc import Sequence
from typing import Any

_END = "source|src|from|start|head|tail|target|dst|dest|destination|to|end|node|vertex|var|row|col|column"
_END_NAME = re.compile(rf"(({_END})[ _-]?)+(n?id|[12abuv])?|n?id[ _-]?[12]|[uvij]", re.IGNORECASE)
_WEIGHT_NAME = re.compile(r"(edge[ _-]?)?weights?|w|value|bias", re.IGNORECASE)
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


def as_labels(words: Sequence[str]) -> list[Any]:
    """Integers if all are written as such, and otherwise the words themselves: 007 is a name."""
    return list(map(int, words)) if all(map(_WHOLE.fullmatch, words)) else list(words)


def named_columns(cells: list[str]) -> list[int] | None:
    """The columns of the two ends, and of the weight if there is one, where a row has their usual names."""
    ends = [k for k, cell in enumerate(cells) if _END_NAME.fullmatch(cell)]
    weights = [k for k, cell in enumerate(cells) if _WEIGHT_NAME.fullmatch(cell)]
    if len(ends) != 2 or len(weights) > 1:
        return None
    return ends + (weights or [2] * (len(cells) == 3 and ends == [0, 1]))
