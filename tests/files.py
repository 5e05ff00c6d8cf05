"""Files as people save or damage them."""

import pytest
from hypothesis import strategies as st

AS_SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", " \r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip(),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "My instance\n" + text,
    "comments": lambda text: "% 1 2\n" + text.replace("\n", " # 3\n"),
    "commas": lambda text: text.replace(" ", ",").replace("\n", ",\n"),
    "semicolons": lambda text: text.replace(" ", ";"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "quotes": lambda text: "\n".join(
        ",".join(f'"{word}"' for word in line.split()) for line in text.split("\n")
    ),
}


@st.composite
def damaged(draw, text):
    """The text with a few characters removed, added or replaced in one place."""
    place, removed = draw(st.integers(0, len(text))), draw(st.integers(0, 3))
    return text[:place] + draw(st.text('0123456789 \n-.,;"e#x\0', max_size=3)) + text[place + removed :]


def saving_fixture():
    """A fixture that writes text or bytes to input.txt, and returns the path."""

    @pytest.fixture(scope="module")
    def saved(tmp_path_factory):
        path = tmp_path_factory.mktemp("formats") / "input.txt"

        def save(content):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return path

        return save

    return saved
