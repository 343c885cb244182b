"""A plot as SVG. Text is left to the browser, so labels in any script stay text."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas as pd
from rich.cells import cell_len, set_cell_size

from scalenet.errors import InputError
from scalenet.io.atomic import staged
from scalenet.report.text import printable

# Each can be read on white and on black, since a saved plot does not know its page.
BLUE, ORANGE, GREY = "#2f7de1", "#d9650f", "#737b86"
INK = "currentColor"
_HEAD = 7

type Point = tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class Plot:
    """A picture that displays in a notebook."""

    svg: str
    data: pd.DataFrame
    """The numbers that it shows."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise InputError(f"Cannot write {path}: a plot is SVG, so its name must end in .svg.")
        with staged(Path(path), overwrite=overwrite) as (draft,):
            draft.write_text(self.svg + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return f"Plot({', '.join(self.data.columns)})"

    def _repr_html_(self) -> str:
        return self.svg


def canvas(description: str, width: int, height: int, **attributes: Any) -> Element:
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    font = {"font_family": "system-ui, sans-serif", "font_size": 12, "fill": INK}
    _set(root, width=width, height=height, aria_label=description, **font, **attributes)
    return root


def add(parent: Element, tag: str, text: str = "", /, **attributes: Any) -> Element:
    """An underscore in an attribute's name stands for a hyphen."""
    element = SubElement(parent, tag)
    element.text = printable(text) or None
    _set(element, **attributes)
    return element


def add_label(parent: Element, text: str, room: int, **attributes: Any) -> None:
    """A user's text, cut to `room` characters. The whole of it is then the tooltip."""
    short = shortened(printable(text), room)
    element = add(parent, "text", short, **attributes)
    if short != printable(text):
        add(element, "title", shortened(text, 500))


def add_arrow(
    parent: Element,
    source: Point,
    target: Point,
    radius: float,
    start: float | None = None,
    **attributes: Any,
) -> None:
    """Between the rims of two circles."""
    tip, start = math.dist(source, target) - radius - 2, radius + 2 if start is None else start
    angle = math.degrees(math.atan2(target[1] - source[1], target[0] - source[0]))
    along = f"translate({source[0]:.1f} {source[1]:.1f}) rotate({angle:.1f})"
    shaft = f"M{start} -.7H{tip - _HEAD:.1f}v-2.5l{_HEAD} 3.2l-{_HEAD} 3.2v-2.5H{start}z"
    add(parent, "path", d=shaft, transform=along, fill=GREY, **attributes)


def shortened(text: str, room: int) -> str:
    """Cut in the middle, since long names often differ only at one end."""
    if cell_len(text) <= room:
        return text
    end = set_cell_size(text[::-1], room // 3)[::-1]
    return f"{set_cell_size(text, room - 1 - room // 3)}…{end}"


def finish(root: Element, data: pd.DataFrame) -> Plot:
    return Plot(tostring(root, encoding="unicode"), data)


def _set(element: Element, **attributes: Any) -> None:
    for name, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else printable(value)
        element.set(name.rstrip("_").replace("_", "-"), text)
