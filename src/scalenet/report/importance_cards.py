"""The cards of a fit's report that show what the model relies on."""

from collections.abc import Sequence

import pandas as pd

from scalenet.fitting.importance import MOST_REMOVALS, Removal
from scalenet.report import charts
from scalenet.report.page import Card, quoted
from scalenet.report.scale_pictures import described, scales_picture
from scalenet.settings.task import figure, is_share, metric_name

_MOST_PICTURED = 6
OF_EDGES = {"edge column": "Edge columns", "kind": "Kinds of edge", "window": "Windows of time"}
_SENTENCES = {
    "input": "It relies most on {name}: {score} falls by {loss} without them.",
    "scale": "The scale that matters most is {name}, at {loss}.",
    "column": "The column that matters most is {name}, at {loss}.",
    "edge column": "The edge column that matters most is {name}, at {loss}.",
    "kind": "The kind of edge that matters most is {name}, at {loss}.",
    "window": "The window that matters most is {name}, at {loss}.",
}


def summary(removals: Sequence[Removal], metric: str) -> list[str]:
    """A line on the largest loss of each kind, where that is more than noise."""
    sentences = []
    for kind, sentence in _SENTENCES.items():
        found = [it for it in removals if it.kind == kind]
        top = max(found, key=lambda it: it.loss, default=None)
        if top and top.loss > top.margin and (kind == "input" or len(found) > 1):
            name = quoted(top.name) if kind in ("column", "edge column", "kind") else _label(top)
            loss = f"{100 * top.loss:.1f} points" if is_share(metric) else f"{top.loss:.3f}"
            sentences.append(sentence.format(name=name, loss=loss, score=metric_name(metric)))
    return [" ".join(sentences)] if sentences else []


def cards(removals: Sequence[Removal], metric: str, most: int) -> list[Card]:
    """`most` is the number of removals that were allowed."""
    more = f"--removals {MOST_REMOVALS} (removals= in Python) tries more, at one prediction each."
    if not removals:
        return [Card("Not measured", lines=[f"Nothing was removed, to save time. {more}"])]
    inputs, scales, columns = (
        [it for it in removals if it.kind in kinds]
        for kinds in (("input", "direction"), ("scale",), ("column",))
    )
    extent = [0, *(it.loss + side * it.margin for it in removals for side in (-1, 1))]

    def card(title: str, name: str, shown: Sequence[Removal], *lines: str) -> Card:
        data, share = pd.DataFrame(map(_row, shown)), is_share(metric)
        data["text"] = [f"{100 * it:z.1f}" if share else f"{it:z.3f}" for it in data["value"]]
        axis = f"{'points of ' * share}{metric_name(metric)} lost without it"
        plots = {name: charts.intervals(data, axis, charts.points if share else figure, extent)}
        return Card(title, lines=lines, plots=plots, wide=name == "inputs" and not columns)

    method = [
        "Each was taken from the trained model, and the test labels were scored again. Lines are "
        "95% intervals; grey ones include 0. Below 0, the model does better without it. Inputs "
        "that overlap can each look unimportant.",
        *([f"This stopped after {most}. {more}"] if len(removals) >= most < MOST_REMOVALS else []),
    ]
    found = [card("Inputs and directions", "inputs", inputs, *method)]
    if columns:
        line = "A column is removed by shuffling its values among the nodes."
        found.append(card("Columns", "columns", sorted(columns, key=lambda it: -it.loss), line))
    for kind, title in OF_EDGES.items():
        if shown := sorted((it for it in removals if it.kind == kind), key=lambda it: -it.loss):
            line = "Each is removed by shuffling its aggregates, and emptying any path along it."
            found.append(card(title, kind.replace(" ", "_") + "s", shown, line))
    if scales:
        line = "A scale is removed by giving it no edges, while the other scales keep theirs."
        found.append(card("Scales", "scales", scales, line))
    if plain := [it.name for it in scales if "[" not in it.name][:_MOST_PICTURED]:
        picture = scales_picture(plain, columns=2)
        found.append(Card("What each scale gathers from", plots={"scale_pictures": picture}))
    return found


def _row(removal: Removal) -> dict[str, object]:
    return {
        "name": _label(removal),
        "value": removal.loss,
        "low": removal.loss - removal.margin,
        "high": removal.loss + removal.margin,
        "faint": abs(removal.loss) <= removal.margin,
    }


def _label(removal: Removal) -> str:
    return described(removal.name) if removal.kind == "scale" else removal.name
