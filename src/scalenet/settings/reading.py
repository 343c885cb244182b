"""Options for reading a graph, or a set of graphs."""

import re
from datetime import timedelta
from os import PathLike, fspath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from scalenet.settings.base import Options
from scalenet.settings.task import Task

DAY = 86_400
# A month and a year are their longest, so that a horizon never ends early.
UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": DAY, "week": 7 * DAY}
UNITS |= {"month": 31 * DAY, "year": 366 * DAY}


def _column_name(value: Any) -> Any:
    # pandas numbers the columns of a frame that has no names.
    return str(value) if isinstance(value, int) else value


def _column_names(value: Any) -> Any:
    return (value,) if isinstance(value, str | int | float) else value


def _known_encoding(name: str) -> str:
    try:
        b"-".decode(name, "ignore")
    except LookupError, UnicodeError:
        raise ValueError("is no encoding, as utf-8, cp1252, cp1251 or gbk are") from None
    return name


def _duration(value: Any) -> str:
    text = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value).strip()
    if not seconds_in(text):
        raise ValueError("must be above zero, or a row would read its own label")
    return text


def seconds_in(duration: str) -> float:
    """A bare number is itself, for times that are steps.

    >>> seconds_in("30d"), seconds_in("1.5 hours"), seconds_in("4")
    (2592000.0, 5400.0, 4.0)
    """
    parts = re.fullmatch(r"(\d+\.?\d*) ?([a-z]*)", duration.lower())
    units = [size for unit, size in UNITS.items() if parts and f"{unit}s".startswith(parts[2])]
    if not parts or (parts[2] and len(units) != 1):
        raise ValueError("should be a length of time, such as 90min, 12h, 30d, 2w, 6mo or 1y")
    return float(parts[1]) * (units[0] if parts[2] else 1)


def _path(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


Column = Annotated[str, BeforeValidator(_column_name)]
Columns = Annotated[tuple[Column, ...], BeforeValidator(_column_names)]
File = Annotated[str, BeforeValidator(_path)]
Cells = Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], BeforeValidator(_column_names)]
TABLES = ("nodes", "labels", "tokens")
"""The options that name a file, or in Python hold its contents."""


class ReadSettings(Options):
    """A column is given by its name, or by its place: 1 is the first, `last` the last."""

    nodes: File | None = None
    """The node table: a row a node, with its id, label and features."""
    labels: File | None = None
    """A table of id and label, and perhaps a split, if the labels are not in the node table."""
    label: Column | None = None
    """The column to predict. An empty cell is a node to predict."""
    unlabelled: Cells | None = None
    """Labels that mark a node to predict, such as NA or unknown. "" says that there are none."""
    task: Task | None = None
    """One class a row, several labels or a number. By default the label's values tell."""
    split_column: Column | None = None
    """The column that holds train, val or test, or one of three masks such as train_mask."""
    id: Column | None = None
    """The node table's id column. By default it is found by its name or its values."""
    source: Column | None = None
    """The column where each edge starts. By default it is found by its name or its values."""
    target: Column | None = None
    """The column where each edge ends. By default it is found by its name or its values."""
    weight: Column | None = None
    """The column of edge weights. Without it every edge counts as 1."""
    edge_type: Column | None = None
    """The column with the kind of each edge. By default one called type, kind or relation."""
    time: Column | None = None
    """The column with the time of each edge. By default it is found by its name and values."""
    day_first: bool | None = None
    """Whether a time or cutoff such as 01/02/2024 is in February. By default other dates tell."""
    cutoff: Column | None = None
    """The label table's column with the time at which each row is predicted."""
    horizon: Annotated[str, BeforeValidator(_duration)] | None = None
    """How long after its cutoff a label is known, such as 30d. Later rows may then read it."""
    bipartite: bool | None = None
    """Whether sources and targets are two kinds of node. By default the columns' names tell."""
    node_kind: str | None = None
    """The table, or the end of the edges, whose nodes carry the label, if that is not plain."""
    use: Columns | None = None
    """The only node and edge columns to use as features."""
    ignore: Columns = ()
    """Node and edge columns to leave out."""
    id_text: bool = True
    """Let the model `auto` learn from the text of the ids, unless use or ignore leaves them out."""
    tokens: File | None = None
    """Tokens for each node: JSON of {id: [token, ...]}, or a table with rows of id and token."""
    undirected: bool = False
    """Let every edge run both ways."""
    reverse: bool = False
    """Turn every edge round."""
    edge_header: bool | None = None
    """Whether the edge table's first row holds names. By default its values decide."""
    node_header: bool | None = None
    """Whether the node table's first row holds names. By default its values decide."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of text files, such as cp1251. By default their bytes tell."""

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if self.label is not None and self.label in (self.id, self.split_column):
            raise ValueError(f"The label column {self.label!r} cannot also be the id or the split")
        return self

    def portable(self) -> dict[str, Any]:
        """The options that hold for other files of the same layout, as plain JSON values."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={*TABLES})


class GroupSettings(Options):
    """What makes tables into many graphs, each with one label."""

    graph: Column | None = None
    """The column that says which graph a row belongs to. Whole graphs are then labelled."""
    graphs: File | None = None
    """A table with a row a graph, for the label and split columns."""
