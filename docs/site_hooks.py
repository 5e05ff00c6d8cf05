"""What the manual's site adds to its pages: the README, the changelog, the tutorial as run, and the API."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbconvert import MarkdownExporter
from nbconvert.preprocessors import ExecutePreprocessor

import jaxspin

ROOT = Path(__file__).parent.parent
MODULES = ("generators", "functional", "dimod")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the tutorial with its outputs, and the top folder's two pages with their links made relative."""
    exporter = MarkdownExporter()
    exporter.register_preprocessor(ExecutePreprocessor(), enabled=True)
    tutorial, resources = exporter.from_filename(str(ROOT / "docs" / "tutorial.ipynb"))
    for name, content in ({"tutorial.md": tutorial} | resources["outputs"]).items():
        files.append(File.generated(config, name, content=content))
    for page, source in ("index.md", "README.md"), ("changelog.md", "CHANGELOG.md"):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        text = text.replace("tutorial.ipynb", "tutorial.md")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Give the reference an entry for every public name."""
    if page.file.src_uri != "api.md":
        return markdown
    names = [*sorted(jaxspin.__all__, key=lambda name: (name[0].isupper(), name)), *MODULES]
    return "\n\n".join([markdown, *(f"::: jaxspin.{name}" for name in names)])
