"""The common base of all results, so that each can be printed, converted and plotted in the same way."""

import html
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from .._base.output import Destination
from .._base.text import aligned

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Reportable(ABC):
    """The base of all results. Each prints its report, shows in a notebook, and converts and plots itself.

    A kind of result may add optional arguments to these methods, such as a target.
    """

    @abstractmethod
    def _report_lines(self) -> dict[str, str]:
        """The facts of the report, each under its heading."""

    def report(self) -> str:
        """Summarise the result in a few lines of text. `print(result)` shows the same."""
        return aligned(self._report_lines())

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The facts of the report and the settings, in types that JSON holds."""

    @abstractmethod
    def to_pandas(self) -> "pd.DataFrame":
        """The data behind the report, as a table."""

    @abstractmethod
    def plot(self, path: Destination | None = None) -> "Figure":
        """A Matplotlib figure, which is also saved if there is a `path`."""

    def __str__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        """The report as a table, for notebooks. The classes keep MathJax off users' text."""
        left = 'style="text-align: left"'
        rows = (
            f"<tr><th {left}>{html.escape(name)}</th><td {left}>{html.escape(text)}</td></tr>"
            for name, text in self._report_lines().items()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
