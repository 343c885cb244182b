"""A report: an answer, then cards of text, tables and plots, as one HTML page with no script."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from scalenet.io.atomic import staged
from scalenet.report.sections import Section
from scalenet.report.svg import Plot, shortened
from scalenet.report.text import printable

_LONGEST_CELL, _LONGEST_NAME = 400, 40
_FIGURE = re.compile(r"[-+~\d\s.,%e/±†\[\]]+")


@dataclass(frozen=True)
class Card(Section):
    plots: Mapping[str, Plot] = field(default_factory=dict)
    """By their names in `Report.plots`."""
    wide: bool = False
    folded: bool = False
    """Closed until its title is clicked."""


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Displays in a notebook, and saves as one file that needs no network."""

    subject: str
    headline: str
    answer: Sequence[str]
    """The sentences under the headline."""
    cautions: Sequence[str]
    chapters: Mapping[str, Sequence[Section]]
    """Cards under their headings. A plain `Section` is a wide card."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Lists that the page shows the start of."""

    @property
    def plots(self) -> dict[str, Plot]:
        cards = (card for cards in self.chapters.values() for card in cards)
        return {k: plot for it in cards if isinstance(it, Card) for k, plot in it.plots.items()}

    def html(self) -> str:
        return self._render("page.html")

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        with staged(Path(path), overwrite=overwrite) as (draft,):
            draft.write_text(self.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return f"Report({self.headline!r})"

    def _repr_html_(self) -> str:
        return self._render("report.html")

    def _render(self, template: str) -> str:
        chapters = {
            heading: [it if isinstance(it, Card) else Card(**vars(it), wide=True) for it in cards]
            for heading, cards in self.chapters.items()
            if cards
        }
        page = _templates().get_template(template)
        return page.render(report=self, chapters=chapters, version=version("scalenet-gnn"))


def quoted(name: str) -> str:
    """A user's name for something, to stand in a sentence."""
    return f"“{shortened(name, _LONGEST_NAME)}”"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("scalenet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    templates.filters["cell"] = lambda text: shortened(text, _LONGEST_CELL)
    templates.filters["figure_columns"] = _figure_columns
    return templates


def _figure_columns(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """Those to align on the right. The first column holds names, even if they are numbers."""
    return [name for name in [*rows[0]][1:] if all(_FIGURE.fullmatch(row[name]) for row in rows)]
