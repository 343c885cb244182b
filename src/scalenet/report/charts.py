"""The three kinds of chart. Horizontal positions are percentages, so text never has to shrink."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
from rich.cells import cell_len

from scalenet.report.svg import BLUE, GREY, INK, ORANGE, Plot, add, add_label, canvas, finish
from scalenet.settings.task import figure, is_share

Format = Callable[[float], str]

_WIDTH = 480
_FLUID = {"class_": "fluid", "style": "max-width: 100%"}
_LINE = 16
_LABEL = 42  # Characters that fit on a phone.
_MOST_VERTICES = 400
_CHARACTER = 7  # About the width of one, in pixels.


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Any, start: float, end: float, least_span: float = 0.02) -> Self:
        """Up to six round ticks that take in the values."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        rough = max(high - low, least_span) / 4
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.8)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([k * step for k in range(first - (first == last), last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return float(self.start + share * (self.end - self.start))

    def percent(self, value: float) -> str:
        return f"{self(value):.2f}%"


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def axis_of(metric: str) -> Format:
    return percent if is_share(metric) else figure


def points(share: float) -> str:
    return f"{100 * share:.4g}"


def intervals(data: pd.DataFrame, title: str, form: Format, include: Sequence[float] = ()) -> Plot:
    """A row for each `name`: a dot at `value`, with `text` beside it.

    Optional columns: `low` and `high`, an interval; `points`, a list; `faint`, to grey the row;
    `minus`, a second name, for a difference.
    The axis takes in the values of `include` too.
    """
    rows = data.to_dict("records")
    every = [row.get(k, []) for row in rows for k in ("value", "low", "high", "points")]
    x = _Axis.over(np.hstack([*every, include]), 5, 80)
    labels = [[row["name"]] for row in rows]
    if "minus" in data:
        labels = [[row["name"], f"\N{MINUS SIGN} {row['minus']}"] for row in rows]
        if all(cell_len(" ".join(lines)) <= _LABEL for lines in labels):
            labels = [[" ".join(lines)] for lines in labels]
    height = 26 + _LINE * len(labels[0]) + 8 * ("points" in data)
    bottom = height * len(rows)
    root = canvas(title, _WIDTH, bottom + 40, **_FLUID)
    for k, row in enumerate(rows):
        y, colour = height * (k + 1) - 14, GREY if row.get("faint") else BLUE
        for n, line in enumerate(labels[k]):
            add_label(root, line, _LABEL, x=0, y=height * k + _LINE * n + 13, font_size=13)
        _rule(root, x.percent(x.ticks[0]), x.percent(x.ticks[-1]), y, y)
        for tick in x.ticks:
            at, bold = x.percent(tick), tick == 0 and x.ticks[0] < 0
            _rule(root, at, at, y - (9 if bold else 3), y + (9 if bold else 3), bold=bold)
        swarm = add(root, "g", fill=colour, fill_opacity="0.5")
        for n, value in enumerate(row.get("points", ())):
            add(swarm, "circle", cx=x.percent(value), cy=y + 15 * (n * 0.618 % 1 - 0.5), r=2.5)
        colour = INK if "points" in row else colour
        if pd.notna(row.get("low")):
            ends = {"x1": x.percent(row["low"]), "x2": x.percent(row["high"])}
            add(root, "line", **ends, y1=y, y2=y, stroke=colour, stroke_width=2.5)
        add(root, "circle", cx=x.percent(row["value"]), cy=y, r=4, fill=colour)
        add(root, "text", row["text"], x="100%", y=y + 4, text_anchor="end", font_weight=600)
    _x_labels(root, x, form, title, bottom + 14)
    return finish(root, data.drop(columns=["text", "faint"], errors="ignore"))


def curves(
    data: pd.DataFrame,
    series: Sequence[str],
    x_title: str,
    y_form: Format,
    *,
    mark: float | None = None,
    diagonal: Sequence[float] | None = None,
    shares: bool = False,
) -> Plot:
    """The columns `series` against the first column.

    `mark` is a place on the x axis. With `diagonal`, both axes are alike and take in those values,
    and each row is a dot. With `shares`, both run from 0 to 1.
    """
    xs, top, bottom = data.iloc[:, 0], 28, 208
    values = data[list(series)].to_numpy().ravel()
    alike, least_span = diagonal is not None, 0.02
    if alike or shares:
        values = np.hstack([values, xs, [0, 1] if diagonal is None else diagonal])
        least_span = np.ptp(values) or abs(values[0]) or 1
        x, x_form = _Axis.over(values, 16, 95, least_span), y_form
    else:
        x, x_form = _Axis.over([0, *xs], 16, 95, 4), "{:,.0f}".format
    y = _Axis.over(values, bottom, top, least_span)
    root = canvas(f"{', '.join(series)} by {x_title}", _WIDTH, bottom + 42, **_FLUID)
    for tick in y.ticks:
        _rule(root, "16%", "95%", y(tick), y(tick))
        add(root, "text", y_form(tick), x="14%", y=y(tick) + 4, text_anchor="end", opacity=0.7)
    _x_labels(root, x, x_form, x_title, bottom + 18)
    if alike:
        _rule(root, "16%", "95%", bottom, top, bold=True, stroke_dasharray=4)
    if mark is not None:
        _rule(root, x.percent(mark), x.percent(mark), top, bottom, bold=True, stroke_dasharray=4)

    # A polyline takes no percentages, so it goes in a frame that is 100 units wide.
    frame = add(root, "svg", height=bottom, viewBox=f"0 0 100 {bottom}", overflow="visible")
    frame.set("preserveAspectRatio", "none")
    legend = add(root, "text", x="16%", y=13, font_weight=600)
    shown = np.unique(np.linspace(0, len(data) - 1, _MOST_VERTICES).round().astype(int))
    for name, colour in zip(series, (ORANGE, BLUE)[-len(series) :], strict=True):
        pairs = data.iloc[shown][[xs.name, name]].dropna().to_numpy()
        path = " ".join(f"{x(a):.2f},{y(b):.1f}" for a, b in pairs)
        pen = {"stroke": colour, "stroke_width": 2, "vector_effect": "non-scaling-stroke"}
        add(frame, "polyline", points=path, fill="none", **pen)
        for a, b in pairs if alike or len(pairs) == 1 else ():
            add(root, "circle", cx=x.percent(a), cy=y(b), r=3.5, fill=colour)
        add(legend, "tspan", f"{name}\N{EM SPACE}", fill=colour)
    return finish(root, data)


def confusion_grid(counts: pd.DataFrame, names: Sequence[str]) -> Plot:
    """`counts` has `label`, `prediction` and `count`. Shading is by a cell's share of its row."""
    cell = int(np.clip(220 // len(names), 14, 56))
    longest = min(18, max(map(cell_len, names)))
    slanted = longest * _CHARACTER > cell - 4
    left = 32 + longest * _CHARACTER
    top = 32 + (longest * _CHARACTER if slanted else 6)
    side = cell * len(names)
    root = canvas("Confusion matrix", left + side + 2, top + side + 2, font_variant="tabular-nums")
    add(root, "text", "predicted", x=left, y=11, opacity=0.7)
    add(root, "text", "true label", **_upwards(11, top), text_anchor="end", opacity=0.7)
    place = {name: k * cell for k, name in enumerate(names)}
    for name, offset in place.items():
        across, down = left + offset + cell / 2, top + offset + cell / 2
        add_label(root, name, 18, x=left - 5, y=down + 4, text_anchor="end")
        level = {"x": across, "y": top - 6, "text_anchor": "middle"}
        add_label(root, name, 18, **(_upwards(across + 4, top - 5) if slanted else level))
    for offset in range(0, side + 1, cell):
        _rule(root, left, left + side, top + offset, top + offset)
        _rule(root, left + offset, left + offset, top, top + side)

    shares = counts["count"] / counts.groupby("label")["count"].transform("sum")
    drawn = counts.assign(share=shares)[counts[["label", "prediction"]].isin(names).all(axis=1)]
    for label, prediction, count, share in drawn.itertuples(index=False):
        x, y = left + place[prediction], top + place[label]
        paint = {"fill": BLUE if label == prediction else ORANGE, "opacity": 0.1 + 0.6 * share}
        box = add(root, "rect", x=x, y=y, width=cell, height=cell, **paint)
        # Long names, repeated in thousands of cells, would be most of the file.
        add(box, "title", f"{count:,}: {label[:24]} as {prediction[:24]}")
        size = min(12, cell - 5)
        if len(text := f"{count:,}") * 0.62 * size <= cell:
            centre = {"x": x + cell / 2, "y": y + cell / 2 + size / 3, "text_anchor": "middle"}
            add(root, "text", text, **centre, font_size=size, pointer_events="none")
    return finish(root, counts)


def _upwards(x: float, y: float) -> dict[str, str]:
    return {"transform": f"translate({x:g} {y:g}) rotate(-90)"}


def _rule(
    root: Element, x1: Any, x2: Any, y1: Any, y2: Any, bold: bool = False, **more: Any
) -> None:
    opacity = "0.55" if bold else "0.14"
    add(root, "line", x1=x1, x2=x2, y1=y1, y2=y2, stroke=INK, opacity=opacity, **more)


def _x_labels(root: Element, x: _Axis, form: Format, title: str, y: int) -> None:
    group = add(root, "g", text_anchor="middle", opacity=0.7)
    for tick in x.ticks:
        add(group, "text", form(tick), x=x.percent(tick), y=y)
    add(group, "text", title, x=f"{(x.start + x.end) / 2}%", y=y + 19)
