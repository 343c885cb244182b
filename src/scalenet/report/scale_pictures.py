"""Small pictures of the nodes that a scale gathers from."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import pandas as pd

from scalenet.report.svg import BLUE, GREY, ORANGE, Plot, Point, add, add_arrow, canvas, finish
from scalenet.scales.expression import Word, is_backward, kind_of, parse

_MEANINGS = {
    "A": "nodes it points to",
    "At": "nodes that point to it",
    "AAt": "nodes sharing a target",
    "AtA": "nodes sharing a source",
    "AA": "two steps downstream",
    "AtAt": "two steps upstream",
}


_PANEL_WIDTH, _PANEL_HEIGHT, _KEY_HEIGHT = 170, 122, 24
_RADIUS = 6


def meaning(scale: str) -> str:
    if "[" in scale:
        steps = (
            f"{kind_of(it) or 'any'} {'in' if is_backward(it) else 'out'}"
            for it in parse(scale).first
        )
        return ", then ".join(steps)
    return _MEANINGS.get(scale) or f"nodes {len(parse(scale).first)} steps away"


def described(scale: str) -> str:
    return f"{scale} ({meaning(scale)})"


def scales_picture(scales: Sequence[str], columns: int) -> Plot:
    """A panel for each word, row by row."""
    width = _PANEL_WIDTH * columns
    height = _PANEL_HEIGHT * math.ceil(len(scales) / columns) + _KEY_HEIGHT
    said = "; ".join(f"{scale} gathers from {meaning(scale)}" for scale in scales)
    fit = {"viewBox": f"0 0 {width} {height}", "style": "max-width: 100%; height: auto"}
    root = canvas(said, width, height, color=GREY, **fit)
    for k, scale in enumerate(scales):
        row, column = divmod(k, columns)
        corner = f"translate({column * _PANEL_WIDTH} {row * _PANEL_HEIGHT})"
        panel = add(root, "g", transform=corner)
        add(panel, "text", scale, x=2, y=14, font_size=15, font_weight=700)
        add(panel, "text", meaning(scale), x=2, y=30, font_size=13)
        _grow(panel, parse(scale).first, (10, 74), step=min(62, 124 / len(parse(scale).first)))
    for x, colour, text in ((10, ORANGE, "a node"), (92, BLUE, "the nodes that it gathers from")):
        add(root, "circle", cx=x, cy=height - 12, r=_RADIUS, fill=colour)
        add(root, "text", text, x=x + 11, y=height - 8, font_size=13)
    return finish(root, pd.DataFrame({"scale": scales, "meaning": map(meaning, scales)}))


def _grow(panel: Element, word: Word, at: Point, step: float, depth: int = 0) -> None:
    """A tree from left to right. Each letter is a level, and says which way its arrows point."""
    if depth == len(word):
        add(panel, "circle", cx=at[0], cy=at[1], r=_RADIUS, fill=BLUE)
        return
    paint = {"fill": "none", "stroke": GREY, "stroke_width": 1.5} if depth else {"fill": ORANGE}
    add(panel, "circle", cx=at[0], cy=at[1], r=_RADIUS, **paint)
    for rise in ((-18, 18), (-9, 9), (0,))[min(depth, 2)]:
        child = (at[0] + step, at[1] + rise)
        source, target = (child, at) if is_backward(word[depth]) else (at, child)
        add_arrow(panel, source, target, _RADIUS)
        _grow(panel, word, child, step, depth + 1)
