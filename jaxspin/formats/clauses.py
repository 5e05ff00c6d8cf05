"""DIMACS CNF, and weighted CNF with a `p wcnf` line or, as since 2022, with `h` before each hard clause."""

import itertools
import re
from collections.abc import Iterator

from ..constrained import MaxSat
from .contents import Contents
from .text import number


def read_clauses(contents: Contents, weighted: bool | None) -> MaxSat:
    """The clauses of a file. Its `p` line, if it has one, says whether they are `weighted`."""
    lines = _lines(contents)
    first = next(lines, None)
    variables = None
    count = None
    top = None
    if first and first[1][0].lower() == "p":
        header, words = first
        shape = re.fullmatch(r"p (cnf \d+ \d+|wcnf \d+ \d+( \S+)?)", " ".join(words).lower(), re.ASCII)
        if not shape:
            raise contents.error(
                header, "expected 'p cnf VARIABLES CLAUSES' or 'p wcnf VARIABLES CLAUSES TOP'"
            )
        weighted = words[1].lower() == "wcnf"
        variables = int(words[2])
        count = int(words[3])
        top = _weight(contents, header, words[4]) if words[4:] else None
    elif not weighted:
        raise ValueError(f"{contents.name} has no line 'p cnf VARIABLES CLAUSES' before its clauses")
    elif first:
        lines = itertools.chain([first], lines)

    clauses: list[list[int]] = []
    weights: list[float | None] = []
    clause: list[int] | None = None
    for line, words in lines:
        for word in words:
            if clause is None:
                clause = []
                if weighted:
                    weight = None if word.lower() == "h" else _weight(contents, line, word)
                    weights.append(None if weight is None or (top is not None and weight >= top) else weight)
                    continue
            try:
                literal = int(word)
            except ValueError:
                raise contents.error(line, f"expected a literal such as -3, found {word[:40]!r}") from None
            if variables is not None and abs(literal) > variables:
                raise contents.error(
                    line, f"there is no variable {abs(literal)}: the p line says {variables}"
                )
            if literal:
                clause.append(literal)
            else:
                clauses.append(clause)
                clause = None
    if clause is not None:
        if count != len(clauses) + 1:  # DIMACS lets the last clause end with the file
            raise contents.error(line, "the last clause does not end with 0: is the file cut short?")
        clauses.append(clause)
    if count not in (None, len(clauses)):
        raise contents.error(header, f"this announces {count:,} clauses, but {len(clauses):,} follow")
    if count is None and not clauses:
        raise ValueError(f"{contents.name} holds no clauses")
    return MaxSat(clauses, weights if weighted else None, variables)


def _lines(contents: Contents) -> Iterator[tuple[int, list[str]]]:
    """The number and words of each line that is no comment. In SATLIB's files, % ends the clauses."""
    for line, text in enumerate(contents.text.split("\n")):
        words = text.split()
        if words == ["%"]:
            break
        if words and words[0][0] not in "cC":
            yield line, words


def _weight(contents: Contents, line: int, word: str) -> float:
    try:
        weight = number(word)
    except ValueError as error:
        raise contents.error(line, f"expected a weight, but {error}") from None
    if weight < 0:
        raise contents.error(line, f"expected a weight of at least 0, found {word[:40]!r}")
    return weight
