"""What the node table and the label table say about a graph's nodes."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from scalenet.errors import InputError, listed
from scalenet.graph import Graph, as_key, as_text
from scalenet.io.header import name_key
from scalenet.io.labels import read_labels
from scalenet.io.lists import with_arrow_lists
from scalenet.io.nodes import Nodes
from scalenet.io.splits import read_split, split_columns
from scalenet.io.table import UNNAMED, Table
from scalenet.settings.reading import ReadSettings

_LABEL_NAMES = ("label", "labels", "class", "target", "y")
_SPLIT_NAMES = ("split", "trainmask")


def describe_nodes(
    graph: Graph, tables: Mapping[str, Nodes], settings: ReadSettings, lenient: bool
) -> Graph:
    """Give the graph the columns, labels and split of `nodes`, `labels` or both.

    If `lenient`, any column may be absent.
    """
    nodes, own = tables.get("nodes"), tables.get("labels")
    labelled = own or tables["nodes"]
    label, split = settings.label, settings.split_column
    if own:
        split = split or _called(own.table, _SPLIT_NAMES)
    splitting = next(
        (it for it in (labelled, nodes) if it and it.table.find(split or "")), labelled
    )
    split = split and _find(splitting.table, split, lenient)
    masks = [*split_columns(splitting.table, split)] if split else []
    label = label and _find(labelled.table, label, lenient)
    if own and not settings.label:
        label = _only_label(own.table, masks, lenient)
    if label in labelled.table.taken:
        raise InputError(f"The label column {label!r} cannot also be the id column.")
    if nodes:
        # A copy of the label in the node table would give it away.
        named = [label, *masks] if not own else [label] * own.table.has_names + masks
        graph = with_columns(graph, nodes, settings, lenient, roles=named)
    if own:
        graph = replace(graph, notes=(*graph.notes, *_notes(own.table, label, masks)))
    if label:
        column = read_labels(labelled.table.frame[label], settings, lenient)
        graph = replace(
            graph,
            labels=column.labels.take(_rows(labelled, graph), allow_fill=True),
            notes=(*graph.notes, *column.notes),
            reading={**graph.reading, **column.reading},
        )
    if split and not lenient:
        parts = read_split(splitting.table, split, _rows(splitting, graph), graph.labels)
        graph = replace(graph, splits=(parts,))
    # A place such as `last` would mean another column in a table that lacks the label.
    resolved = {"label": label, "split_column": split}
    kept = own is None or own.table.has_names
    resolved = {option: name if kept else None for option, name in resolved.items() if name}
    return replace(graph, reading={**graph.reading, **resolved})


def with_columns(
    graph: Graph,
    nodes: Nodes,
    settings: ReadSettings,
    lenient: bool,
    roles: Collection[str | None] = (),
) -> Graph:
    """The graph with those of the table's columns that are features."""
    table, rows = nodes.table, _rows(nodes, graph)
    notes = [*table.notes]
    if lacking := np.count_nonzero(rows < 0):
        notes.append(
            f"Nodes that {table.name} lacks, kept without label or features: {lacking:,}, "
            f"such as {as_text(graph.ids[rows < 0][:1])[0]!r}."
        )
    used = None if settings.use is None else [_find(table, it, lenient) for it in settings.use]
    ignored = {_find(table, name, lenient) for name in settings.ignore}
    left_out = {*table.taken, *(it and table.find(it) for it in roles), *ignored}
    wanted = table.frame.columns if used is None else dict.fromkeys(filter(None, used))
    columns = table.frame[[name for name in wanted if name not in left_out]].reset_index(drop=True)
    if not np.array_equal(rows, np.arange(len(columns))):
        columns = columns.reindex(rows).reset_index(drop=True)
    resolved: dict[str, object] = {"use": [*filter(None, used)]} if used and any(used) else {}
    if ignored.intersection(table.taken) or (used is not None and not {*used} & {*table.taken}):
        resolved["id_text"] = False
    return replace(
        graph,
        columns=with_arrow_lists(columns),
        notes=(*graph.notes, *notes),
        reading={**graph.reading, **resolved},
    )


def _rows(nodes: Nodes, graph: Graph) -> np.ndarray:
    """The table's row for each of the graph's nodes, or -1."""
    if graph.ids[: len(nodes.ids)].equals(nodes.ids):
        return np.append(np.arange(len(nodes.ids)), np.full(graph.n_nodes - len(nodes.ids), -1))
    return np.asarray(as_key(nodes.ids).get_indexer(as_key(graph.ids)))


def _find(table: Table, name: str, lenient: bool) -> str | None:
    return table.find(name) if lenient else table.column(name)


def _called(table: Table, keys: tuple[str, ...]) -> str | None:
    return next((it for key in keys for it in table.frame.columns if name_key(it) == key), None)


def _spare(table: Table, *roles: str | None) -> list[str]:
    used = (*table.taken, *roles)
    return [it for it in table.frame.columns if it not in used and not it.startswith(UNNAMED)]


def _only_label(table: Table, masks: list[str], lenient: bool) -> str | None:
    spare = _spare(table, *masks)
    label = spare[0] if len(spare) == 1 else _called(table, _LABEL_NAMES)
    if label or lenient:
        return label
    raise InputError(
        f"Name the label's column with --label: beside its ids, {table.name} has "
        f"{listed(spare) or 'none'}."
    )


def _notes(table: Table, label: str | None, masks: list[str]) -> list[str]:
    notes = [*table.notes]
    if masks and masks[0] in table.frame.columns:
        notes.append(f"{table.name}: the split is in {listed(masks)}.")
    if spare := _spare(table, label, *masks):
        notes.append(f"Columns of {table.name} not used, as it only gives labels: {listed(spare)}.")
    return notes
