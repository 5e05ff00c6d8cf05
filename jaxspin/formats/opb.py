"""OPB, the format of the pseudo-Boolean competitions, with products of literals.

* a comment
min: +2 x1 -1 x2 ~x3 ;
+1 x1 +1 x2 >= 1 ;
"""

import itertools
import re
from collections.abc import Hashable, Iterator
from functools import lru_cache

from ..constrained import Constrained, Program
from .contents import Contents
from .text import number

_COMMENT = re.compile(r"^[ \t]*\*.*", re.MULTILINE)
_ANNOUNCED = re.compile(r"^[ \t]*\*\s*#variable=\s*(\d+)\s*#constraint=\s*(\d+)", re.MULTILINE)
_OBJECTIVE = re.compile(r"(min|max)\s*:", re.IGNORECASE)
_CONSTRAINT = re.compile(r"([^<>=]*)(>=|<=|==?)([^<>=]*)")
_WORD = re.compile(r"(?P<number>[-+]?\s*[\d.]+(?:[eE][-+]?\d+)?)|(?P<name>~?[A-Za-z_][^\s+*~-]*)|[^\s*]")
_MOST_NEGATIONS = 12  # in one product, which becomes 2**12 terms
_REMEMBERED_NUMBERS = 4096  # most files repeat a few coefficients


def read_opb(contents: Contents) -> Program:
    """The model in a file. Each constraint is named after its line."""
    objective: dict[Hashable, float] | None = None
    maximize = False
    names: set[str] = set()
    constraints = []
    for line, statement in _statements(contents):
        if start := _OBJECTIVE.match(statement):
            if objective is not None:
                raise contents.error(line, "this is a second objective")
            maximize = start[1].lower() == "max"
            objective = _terms(contents, line, statement[start.end() :], names)
        elif parts := _CONSTRAINT.fullmatch(statement):
            terms = _terms(contents, line, parts[1], names)
            constraints.append((line, terms, parts[2], _number(contents, line, parts[3])))
        else:
            raise contents.error(
                line, f"expected 'min:' or one constraint before ';', not {statement[:40]!r}"
            )
    if objective is None and not constraints:
        raise ValueError(f"{contents.name} holds no objective and no constraints")
    announced = _ANNOUNCED.search(contents.text)
    if announced and int(announced[2]) != len(constraints):
        raise ValueError(f"{contents.name} announces {announced[2]} constraints, but has {len(constraints)}")

    model = Constrained(objective, maximize).binary(*names)
    for line, same_line in itertools.groupby(constraints, key=lambda constraint: constraint[0]):
        for place, (_, terms, sense, bound) in enumerate(same_line):
            model.require(terms, sense, bound, f"line {line + 1}" + f" ({place + 1})" * (place > 0))
    return model.finished(sorted(names, key=_natural))


def _statements(contents: Contents) -> Iterator[tuple[int, str]]:
    """Each statement without its semicolon, and the line on which it starts."""
    *statements, rest = _COMMENT.sub("", contents.text).split(";")
    line = 0
    for statement in statements:
        if stripped := statement.strip():
            yield line + statement.count("\n", 0, statement.index(stripped[0])), stripped
        line += statement.count("\n")
    if rest.strip():
        raise contents.error(line + rest.rstrip().count("\n"), "this does not end with ';'")


def _terms(contents: Contents, line: int, text: str, names: set[str]) -> dict[Hashable, float]:
    """The coefficient of each product. It adds the variables to `names`."""
    products: list[tuple[float, list[str]]] = []
    for word in _WORD.finditer(text):
        if word.lastgroup == "number" and (not products or products[-1][1]):
            products.append((_number(contents, line, word[0]), []))
        elif word.lastgroup == "name" and products:
            products[-1][1].append(word[0])
        else:
            where = line + text.count("\n", 0, word.start())
            raise contents.error(
                where, f"expected a term such as '+2 x1', found {text[word.start() :][:20]!r}"
            )
    terms: dict[Hashable, float] = {}
    negations = "~" in text
    for coefficient, literals in products:
        if not negations:
            names.update(literals)
            terms[tuple(literals)] = terms.get(tuple(literals), 0) + coefficient
            continue
        plain = tuple(literal for literal in literals if literal[0] != "~")
        negated = [literal[1:] for literal in literals if literal[0] == "~"]
        if len(negated) > _MOST_NEGATIONS:
            raise contents.error(line, f"a product may have at most {_MOST_NEGATIONS} negated variables")
        names.update(plain, negated)
        for count in range(len(negated) + 1):  # ~x is 1 - x
            for some in itertools.combinations(negated, count):
                terms[plain + some] = terms.get(plain + some, 0) + (-1) ** count * coefficient
    return terms


def _number(contents: Contents, line: int, text: str) -> float:
    try:
        return _signed_number(text)
    except ValueError as error:
        raise contents.error(line, str(error)) from None


@lru_cache(_REMEMBERED_NUMBERS)
def _signed_number(text: str) -> float:
    """Blanks may follow the sign."""
    text = text.strip()
    return number(text[0] + text[1:].lstrip() if text[:1] in ("+", "-") else text)


def _natural(name: str) -> tuple[str, int, str]:
    """Puts x2 before x10."""
    return name.rstrip("0123456789"), len(name), name
