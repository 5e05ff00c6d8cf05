"""The manual's Python examples and the experiments run."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """A page's examples run in order. A line `expression  # -> text` must print as that text."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(EXAMPLE.findall(page.read_text()))
    exec(
        re.sub(r"(?m)^(\S.*?)  +# -> (.*)$", lambda m: f"assert str(({m[1]})) == {m[2]!r}, ({m[1]})", code),
        {},
    )


def test_make_run_reports_the_failure_rate(capsys):
    runpy.run_path(str(ROOT / "experiments" / "boltzmann_failure_rate.py"))
    percent = float(re.search(r"Failure rate +([\d.]+)%", capsys.readouterr().out)[1])
    assert abs(percent - 21.9) < 2.5  # six standard errors, since its seed is drawn


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], (
                    page.name
                )
