"""LP files. dimod parses them, and this file sees to it that nothing in them is skipped or misread."""

import re
from collections.abc import Callable, Hashable
from typing import NoReturn

from ..constrained.models.from_dimod import DimodModel
from .contents import Contents

Parser = Callable[[str], DimodModel]

_COMMENT = re.compile(r"\\.*|/\*[\s\S]*?\*/")
_SENSE = re.compile(r"\s*(min|max)(imize|imise|imum)?(?=\s)", re.IGNORECASE)
_WORD_START = r"(?<![^\s:+\-<>=\[\]*^])"
_ZERO_BEFORE_X = re.compile(_WORD_START + "0(?=[xX])")  # which dimod would take for a hexadecimal number

_OBJECTIVE = r"(?:min|max)(?:imize|imum)?"
_UNSUPPORTED = (
    r"sos|semi-continuous|semis?|lazy[ \t]+constraints|user[ \t]+cuts|general[ \t]+constraints|pwlobj"
)
_SUPPORTED = r"subject\s+to|such\s+that|st|s\.t\.|bounds?|bin|binary|binaries|gen|generals?|integers?"
_HEADING = re.compile(
    rf"(?<!\S)(?:(?P<objective>{_OBJECTIVE})|(?P<unsupported>{_UNSUPPORTED})|(?P<end>end)|{_SUPPORTED})(?!\S)",
    re.IGNORECASE,
)

# What dimod would skip or misread, and what to tell the user.
_MISREAD = {
    r";[ \t]*\S": "';' hides the rest of its line, so begin a new line, or a comment with '\\'",
    r"->": "indicator constraints are not supported",
    r"multi-objectives": "several objectives are not supported",
    _WORD_START
    + r"(?!inf(?:inity)?(?![^\s<>=]))(?:inf|nan)[^\s:<>=]*": "a name cannot begin with inf or nan",
}
_NUMBER = r"[-+\s]*(?:[\d.]+(?:e[-+]?\d+)?|inf(?:inity)?)"
_MISREAD_IN_CONSTRAINTS = {
    r"[<>]=[^<>=:\n]*[<>]=": "write a range as two constraints, each on its own line",
    # After its number, a constraint's line ends, or the name of the next constraint follows.
    rf"(?<!=)=(?![<>=])(?!{_NUMBER}(?:[ \t\r;]*$|[ \t]+[^\s:]+[ \t]*:)).*": (
        "only a number can follow a comparison, so move the other terms to the left"
    ),
}

# What dimod refuses without saying why. The first to match is named.
_LIKELY_CAUSES = {
    _WORD_START + r"[^\s:+\-\[]+\[[^\s\]*^]*\]": "a name cannot hold square brackets, so write x(0) for x[0]",
    r"=[<>]|[<>](?!=)|==": "write comparisons as <=, >= or =",
}
_FLAGS = re.IGNORECASE | re.MULTILINE


class LpFile:
    """An LP file, checked and parsed.

    Attributes:
        model: dimod's CQM, whose objective is negated if it is to be maximised.
        maximize: whether it is.
        constants: the continuous variables that their bounds fix at a value that is not a whole number.
    """

    def __init__(self, contents: Contents, parse: Parser) -> None:
        self._contents = contents
        self._parse = parse
        self._text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), contents.text)
        self.maximize = self._read_sense()
        self._text = _ZERO_BEFORE_X.sub("0 ", self._text)
        self._refuse_any(_MISREAD, "dimod's LP reader cannot take", 0, len(self._text))
        self._sections = self._checked_sections()
        for start, end in self._spans("s"):
            self._refuse_any(_MISREAD_IN_CONSTRAINTS, "dimod's LP reader cannot take", start, end)
        try:
            self.model = parse("".join(self._text[heading.start() : end] for heading, end in self._sections))
        except (ValueError, RuntimeError, TypeError) as error:
            self._explain(error)
        self.constants: dict[Hashable, float] = {}
        self._read_bounds()

    def _error(self, position: int, message: str) -> ValueError:
        return self._contents.error(self._text.count("\n", 0, position), message)

    def _refuse_any(self, causes: dict[str, str], opening: str, start: int, end: int) -> None:
        """Raise an error if one of these patterns matches in a part of the text."""
        for pattern, cause in causes.items():
            if found := re.compile(pattern, _FLAGS).search(self._text, start, end):
                raise self._error(found.start(), f"{opening} {found[0][:40].strip()!r}: {cause}") from None

    def _read_sense(self) -> bool:
        """Whether the file maximises. Its first word is respelled as dimod wants it."""
        if not (sense := _SENSE.match(self._text)):
            raise self._error(len(self._text) - len(self._text.lstrip()), "expected Minimize or Maximize")
        self._text = f"{self._text[: sense.end(1)]}imize{self._text[sense.end() :]}"
        return sense[1].lower() == "max"

    def _checked_sections(self) -> list[tuple[re.Match[str], int]]:
        """The heading of each section that has something to read, and where that section ends."""
        headings = list(_HEADING.finditer(self._text))
        if not any(heading["end"] for heading in headings):
            raise ValueError(f"{self._contents.name} does not close with End: is it cut short?")
        ends = [heading.start() for heading in headings[1:]] + [len(self._text)]
        sections: list[tuple[re.Match[str], int]] = []
        for heading, end in zip(headings, ends, strict=True):
            empty = not self._text[heading.end() : end].strip()
            word = repr(heading[0])
            if heading["end"] and not (empty and end == len(self._text)):
                raise self._error(heading.start(), f"{word} closes the file, but more follows")
            if heading["objective"] and sections:
                raise self._error(heading.start(), f"{word} begins a second objective, and cannot be a name")
            if not heading["unsupported"]:
                sections.append((heading, end))
            elif not empty:
                raise self._error(
                    heading.start(), f"the section {word} is not supported: state it under Subject To"
                )
        return sections

    def _spans(self, *beginnings: str) -> list[tuple[int, int]]:
        """Where the sections lie whose headings begin in one of these ways."""
        return [
            (heading.end(), end)
            for heading, end in self._sections
            if heading[0].lower().startswith(beginnings)
        ]

    def _read_bounds(self) -> None:
        """Find the constants, and refuse a binary variable's bounds that dimod moved to 0 or 1."""
        for start, end in self._spans("bound"):
            stated = self._parse(f"Minimize\nBounds{self._text[start:end]}\nEnd")
            for name in stated.variables:
                low = float(stated.lower_bound(name))
                high = float(stated.upper_bound(name))
                kind = self.model.vartype(name).name
                if kind == "REAL" and low == high and not low.is_integer():
                    self.constants[name] = low
                elif kind == "BINARY" and not (low <= 0 <= high or low <= 1 <= high):
                    mention = re.compile(rf"(?<![^\s=]){re.escape(name)}(?![^\s<>=])")
                    found = mention.search(self._text, start, end)
                    raise self._error(
                        found.start() if found else start,
                        f"{name!r} is binary, but its bounds allow neither 0 nor 1",
                    )

    def _explain(self, error: Exception) -> NoReturn:
        """Say that dimod could not parse the file, and what the likely cause is."""
        refused = "dimod's LP reader refused the file"
        self._refuse_any(_LIKELY_CAUSES, f"{refused}, probably for", 0, len(self._text))
        for heading, _ in self._sections[1:]:
            before = self._text[self._text.rfind("\n", 0, heading.start()) + 1 : heading.start()]
            if before.strip():
                cause = "a keyword cannot be a name"
                raise self._error(heading.start(), f"{refused}, probably for {heading[0]!r}: {cause}")
        names = set()
        for start, end in self._spans("s"):
            for found in re.compile(r"(?<!\S)([^\s:]+)[ \t]*:").finditer(self._text, start, end):
                if found[1] in names:
                    raise self._error(found.start(), f"{refused}: two constraints are named {found[1]!r}")
                names.add(found[1])
        cause = str(error)
        if isinstance(error, TypeError) or "not existent" in cause:
            cause = (
                "check that each constraint is terms, a comparison and a number, that products are in "
                "[ ] ([ ] / 2 in the objective), and that no section comes twice"
            )
        raise ValueError(f"{self._contents.name}: {refused}: {cause}")
