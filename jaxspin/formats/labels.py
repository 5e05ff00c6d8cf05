"""The labels in a file, and the names that people give its columns."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import Any

from .entries import Entries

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
    return ends + weights


def doubt_labels(entries: Entries, labels: list[str]) -> None:
    """Warn of labels that look like slips: a word among numbers, or two spellings of one name."""
    words = list(islice(filterfalse(str.isdecimal, labels), 3))
    if 0 < len(words) < min(3, len(labels) / 2):
        label, doubt = words[0], "is no number, as most labels are"
    else:
        spellings = unicodedata.normalize("NFKC", "\n".join(labels)).casefold().split("\n")
        if len(set(spellings)) == len(spellings):
            return
        common = Counter(spellings).most_common(1)[0][0]
        other, label, *_ = (
            label for label, spelling in zip(labels, spellings, strict=True) if spelling == common
        )
        doubt = f"is spelled much like {other[:40]!r}"
    place = entries.error(entries.first_with(labels.index(label)), f"{label[:40]!r} {doubt}")
    warnings.warn(f"{place}, but counts as a label of its own", stacklevel=2)
