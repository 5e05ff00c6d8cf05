"""The usual headings of columns, and what they name."""

import re

_END = "source|src|from|start|head|tail|target|dst|dest|destination|to|end|node|vertex|var|row|col|column"
END = re.compile(rf"(({_END})[ _-]?)+(n?id|[12abuv])?|n?id[ _-]?[12]|[uvij]", re.IGNORECASE)
ID = re.compile(r"((edge|row|pattern)[ _]?)?(id|idx|key|no\.?|nr\.?|number)|row|edge", re.IGNORECASE)
INDEX = re.compile(r"|#|index|level_0|unnamed: \d+", re.IGNORECASE)
WEIGHT = re.compile(r"(edge[ _-]?)?weights?|w|value|bias", re.IGNORECASE)
_QUANTITY = re.compile(
    r"\b(w(eight|g?t)?|val(ue)?|cost|price|toll|amount|dist(ance)?|len(gth)?|km|mile|minute|duration|"
    r"cap(acity)?|flow|strength|coupling|coeff?(icient)?|count|freq(uency)?|score|rating|similarity|sign)s?\b"
)
_OF_CITIES = {
    "latitude": r"(.* )?(lat|\w*latitude?)( .*)?",
    "longitude": r"(.* )?(lon|lng|long(?= deg| dd|$)|\w*longitude?)( .*)?",
    **{axis: rf"((coord|pos)\w* )?{axis}( ?(coord|pos)\w*| (k?m|mi|ft|px))?" for axis in "xyz"},
    "height": r"elev(ation)?|alt(itude)?|height",
    "id": r"(?=.)(city|town|place|node|stop)? ?(id|name|label|no|number)?|index",
}


def names_ends(cells: list[str], width: int = 0) -> bool:
    """Whether a row of at least `width` cells has the usual names of an edge's two ends."""
    return len(cells) >= width and sum(bool(END.fullmatch(cell)) for cell in cells) == 2


def is_quantity(heading: str) -> bool:
    """Whether a heading names something that an edge may weigh."""
    return bool(WEIGHT.fullmatch(heading) or _QUANTITY.search(_words(heading)))


def city_kind(heading: str) -> str:
    """What a heading says of a city, if it is a usual one."""
    return next((kind for kind in _OF_CITIES if re.fullmatch(_OF_CITIES[kind], _words(heading))), "")


def named_axes(cells: list[str]) -> tuple[str, ...]:
    """Latitude and longitude if both are among the headings, or else x, y and perhaps z."""
    kinds = set(map(city_kind, cells))
    return next((axes for axes in [("latitude", "longitude"), (*"xyz",), (*"xy",)] if kinds >= {*axes}), ())


def is_no_prose(cells: list[str], separated: bool) -> bool:
    """Whether cells name two ends or coordinates, and all are usual headings or `separated` single words."""
    usual = all(END.fullmatch(c) or ID.fullmatch(c) or is_quantity(c) or city_kind(c) for c in cells)
    single = separated and " " not in "".join(cells)
    return (usual or single) and bool(names_ends(cells) or named_axes(cells))


def _words(heading: str) -> str:
    """In small letters, with blanks between the words, and without what stands in brackets."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\S)\s*[(\[].*", " ", heading)
    return " ".join(re.findall(r"[^\W\d_]+", plain)).lower()
