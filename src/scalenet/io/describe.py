"""What the node table and the label table say about a graph's nodes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from scalenet.errors import InputError, listed
from scalenet.events import Log, Times
from scalenet.graph import Graph, as_key, as_text, rows_of
from scalenet.io.cutoffs import at_cutoffs
from scalenet.io.header import name_key
from scalenet.io.labels import read_labels
from scalenet.io.lists import with_arrow_lists
from scalenet.io.logs import label_is_on_edges
from scalenet.io.nodes import Nodes
from scalenet.io.splits import read_split, split_columns
from scalenet.io.table import UNNAMED, Table
from scalenet.io.times import day_first_in, parse_times, time_column
from scalenet.settings.reading import ReadSettings

_LABEL_NAMES = ("label", "labels", "class", "target", "y")
_SPLIT_NAMES = ("split", "trainmask")


def describe_nodes(
    graph: Graph,
    tables: Mapping[str, Nodes],
    settings: ReadSettings,
    lenient: bool,
    elsewhere: Collection[str] = (),
) -> Graph:
    """Give the graph the columns, labels and split of `nodes`, `labels` or both.

    If `lenient`, any column may be absent. `elsewhere` are the columns of other tables.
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
    cutoff = settings.cutoff and _find(labelled.table, settings.cutoff, lenient)
    if label and label in elsewhere and not labelled.table.find(label) and not lenient:
        raise label_is_on_edges(label, "the edge table")
    label = label and _find(labelled.table, label, lenient)
    if own and not settings.label:
        label = _only_label(own.table, [*masks, cutoff or ""], lenient)
    if settings.horizon and not (cutoff or lenient):
        raise InputError("--horizon is for labels with cutoffs. Name their column with --cutoff.")
    if label in labelled.table.taken:
        raise InputError(f"The label column {label!r} cannot also be the id column.")
    graph = replace(graph, id_name=next(iter((nodes or labelled).table.taken), None))
    if nodes:
        # A copy of the label in the node table would give it away.
        named = [label, cutoff, *masks] if not own else [label] * own.table.has_names + masks
        graph = with_columns(graph, nodes, settings, lenient, named, elsewhere)
    if own:
        graph = replace(graph, notes=(*graph.notes, *_notes(own.table, label, masks, cutoff)))
    rows = {id(it): _rows(it, graph) for it in tables.values() if not (cutoff and it is labelled)}
    if cutoff:
        graph = at = at_cutoffs(graph, labelled, cutoff, settings.horizon)
        rows = {key: it[at.nodes] for key, it in rows.items()} | {
            id(labelled): np.arange(at.n_nodes)
        }
    graph = replace(graph, listed=np.logical_or.reduce([it >= 0 for it in rows.values()]))
    if own:
        spare = rows_of(own.table.frame[_spare(own.table, label, cutoff, *masks)], rows[id(own)])
        others = graph.aside.drop(columns=spare.columns, errors="ignore")
        graph = replace(graph, aside=pd.concat([spare, others], axis=1))
    if label:
        column = read_labels(labelled.table.frame[label], settings, lenient)
        graph = replace(
            graph,
            labels=column.labels.take(rows[id(labelled)], allow_fill=True),
            notes=(*graph.notes, *column.notes),
            reading={**graph.reading, **column.reading},
        )
    if split:
        parts = read_split(splitting.table, split, rows[id(splitting)], graph.labels, lenient)
        graph = replace(graph, splits=parts)
    # A place such as `last` would mean another column in a table that lacks the label.
    resolved = {"label": label, "split_column": split, "cutoff": cutoff}
    kept = own is None or own.table.has_names
    resolved = {option: name if kept else None for option, name in resolved.items() if name}
    return replace(graph, reading={**graph.reading, **resolved})


def with_columns(
    graph: Graph,
    nodes: Nodes,
    settings: ReadSettings,
    lenient: bool,
    roles: Collection[str | None] = (),
    elsewhere: Collection[str] = (),
) -> Graph:
    """The graph with those of the table's columns that are features."""
    table, rows = nodes.table, _rows(nodes, graph)
    notes = [*table.notes]
    if len(lacking := graph.predicted[rows[graph.predicted] < 0]):
        notes.append(
            f"Nodes that {table.name} lacks, kept without label or features: {len(lacking):,}, "
            f"such as {as_text(graph.ids[lacking[:1]])[0]!r}."
        )
    others = {name.lower() for name in elsewhere}

    def find(name: str) -> str | None:
        return _find(table, name, lenient or name.lower() in others)

    used = None if settings.use is None else [*map(find, settings.use)]
    ignored = {*map(find, settings.ignore)}
    taken = {*table.taken, *(it and table.find(it) for it in roles)}
    wanted = table.frame.columns if used is None else dict.fromkeys(filter(None, used))
    names = [name for name in wanted if name not in taken and name not in ignored]
    columns = rows_of(table.frame[names], rows)
    aside = rows_of(table.frame.drop(columns=[*taken, *names], errors="ignore"), rows)
    resolved: dict[str, object] = {}
    if used and any(used):
        resolved["use"] = [it or name for it, name in zip(used, settings.use or (), strict=True)]
    dated = graph.dated
    timed = graph.schema is None and (settings.cutoff or any(it.calendar for it in graph.logs))
    if timed and (times := dates_of_rows(table, graph.logs)) is not None:
        dated = np.append(times, [np.nan])[rows]
    if graph.columns.shape[1]:
        columns = pd.concat([columns, graph.columns], axis=1)
    if ignored.intersection(table.taken) or (used is not None and not {*used} & {*table.taken}):
        resolved["id_text"] = False
    return replace(
        graph,
        columns=with_arrow_lists(columns),
        dated=dated,
        aside=aside,
        notes=(*graph.notes, *notes),
        reading={**graph.reading, **resolved},
    )


def dates_of_rows(table: Table, logs: Iterable[Log]) -> Times | None:
    time = time_column(table, table.frame.columns, of_events=False)
    return parse_times(table.frame[time], day_first_in(logs)).times if time else None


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


def _notes(table: Table, label: str | None, masks: list[str], cutoff: str | None) -> list[str]:
    notes = [*table.notes]
    if masks and masks[0] in table.frame.columns:
        notes.append(f"{table.name}: the split is in {listed(masks)}.")
    if spare := _spare(table, label, cutoff, *masks):
        notes.append(f"Columns of {table.name} not used, as it only gives labels: {listed(spare)}.")
    return notes
