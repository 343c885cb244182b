"""Explanations as a page: for each node, its surroundings beside its reasons."""

import math
from collections.abc import Sequence

import pandas as pd

from scalenet.explaining.reasons import Explanation, Spot
from scalenet.report.page import Card, Report, quoted
from scalenet.report.svg import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Plot,
    Point,
    add,
    add_arrow,
    add_label,
    canvas,
    finish,
)

_WIDTH, _ROW, _RADIUS, _MARGIN = 470, 40, 7, 104
_ROOM = 13


def reasons_page(explanations: Sequence[Explanation], notes: Sequence[str], items: str) -> Report:
    count = len(explanations)
    answer = [
        "Each reason was taken away by itself, and the model was asked again. The effect is how "
        "far the prediction moved. It tells what the model goes by, and not what causes what.",
        "In the pictures an orange node raises the prediction and a blue one lowers it. Arrows are "
        "edges. A known label stands under its id.",
    ]
    headline = f"Reasons for {count:,} {items[:-1] if count == 1 else items}"
    numbered = enumerate(explanations, 1)
    chapters = {f"{k}. {quoted(str(it.id))}": _cards(it, k) for k, it in numbered}
    return Report("Explanations", headline, answer, notes, chapters)


def _cards(explanation: Explanation, number: int) -> list[Card]:
    rows = [{"reason": it.sentence, "effect": f"{it.effect:+.3g}"} for it in explanation.reasons]
    cards = [Card(explanation.outcome, rows)]
    if len(explanation.spots) > 1:
        cards.append(
            Card("Its surroundings", plots={f"surroundings {number}": _picture(explanation)})
        )
    return cards


def _picture(explanation: Explanation) -> Plot:
    """A column for each step away."""
    spots, points = explanation.spots, _places(explanation)
    height = round(max(y for _, y in points)) + _ROW
    root = canvas(
        f"The surroundings of {explanation.id}", _WIDTH, height, viewBox=f"0 0 {_WIDTH} {height}"
    )
    for source, target in explanation.edges:
        # An edge within a column would run through the nodes between, so it bends.
        if spots[source].steps != spots[target].steps:
            add_arrow(root, points[source], points[target], _RADIUS)
        elif source != target:
            (x, top), (_, bottom) = points[source], points[target]
            bend = (x - 14 - 3 * math.sqrt(abs(top - bottom)), (top + bottom) / 2)
            add(
                root,
                "path",
                d=f"M{x - _RADIUS:.0f} {top:.0f}L{bend[0]:.0f} {bend[1]:.0f}",
                stroke=GREY,
                opacity=0.5,
            )
            add_arrow(root, bend, points[target], _RADIUS, start=0, opacity=0.5)
    for spot, (x, y) in zip(spots, points, strict=True):
        fill = (
            INK if not spot.steps else ORANGE if spot.effect > 0 else BLUE if spot.effect else GREY
        )
        add(root, "circle", cx=x, cy=y, r=_RADIUS - 2 * (fill == GREY), fill=fill)
        # Arrows come from the left, but for those of the node that is explained.
        side = {"x": x + 11, "text_anchor": "start"}
        side = side if spot.steps else {"x": x - 11, "text_anchor": "end"}
        add_label(root, str(spot.id), _ROOM, y=y - 5 if spot.steps else y + 4, **side)
        if spot.label and spot.steps:
            add_label(root, spot.label, _ROOM, y=y + 14, font_size=10, fill=GREY, **side)
    return finish(root, pd.DataFrame(spots, columns=Spot._fields))


def _places(explanation: Explanation) -> list[Point]:
    spots = explanation.spots
    columns = sorted({it.steps for it in spots})
    members = [[k for k, it in enumerate(spots) if it.steps == steps] for steps in columns]
    tallest, places = max(map(len, members)), {}
    for number, column in enumerate(members):
        x = _MARGIN + number * (_WIDTH - 2 * _MARGIN) / max(len(columns) - 1, 1)
        for rank, k in enumerate(column):
            # The nodes between come first, so those beyond them stand at the top too.
            places[k] = x, _ROW * (0.6 + (rank if spots[k].steps else (tallest - 1) / 2))
    return [places[k] for k in range(len(spots))]
