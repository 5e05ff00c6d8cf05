"""What the manual's site takes from outside `docs/`: the README, the changelog, and the public names."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import jaxspin

ROOT = Path(__file__).parent.parent
MODULES = ("generators", "functional", "dimod")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the two pages of the repository's top folder, with their links made relative to `docs/`."""
    for page, source in ("index.md", "README.md"), ("changelog.md", "CHANGELOG.md"):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Give the reference an entry for every public name."""
    if page.file.src_uri != "api.md":
        return markdown
    names = [*sorted(jaxspin.__all__, key=lambda name: (name[0].isupper(), name)), *MODULES]
    return "\n\n".join([markdown, *(f"::: jaxspin.{name}" for name in names)])
