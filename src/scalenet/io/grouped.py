"""A set of graphs from an edge table and a node table, one or both with a graph column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.events import IN, OUT
from scalenet.graph import Graph, Indices, as_key, as_text, rows_of
from scalenet.graph_set import GraphSet, offsets_of
from scalenet.io.assembly import adjacency_and_logs
from scalenet.io.describe import with_columns
from scalenet.io.edges import read_edges
from scalenet.io.labels import read_labels
from scalenet.io.nodes import Nodes, id_column, identify_nodes
from scalenet.io.sources import read_table
from scalenet.io.splits import read_split, split_columns
from scalenet.io.table import Table
from scalenet.io.values import among, distinct_by_key
from scalenet.settings.reading import ReadSettings


def read_grouped(
    sources: dict[str, Any], column: str, settings: ReadSettings, lenient: bool
) -> GraphSet:
    """`sources` holds the `edges`, and `nodes` and `graphs` or None.

    If the edges have the graph column, ids need be distinct only within a graph.
    """
    if column.isdecimal() or column == "last":
        raise InputError("Give the graph column by its name, which holds for every table.")
    tables = {r: read_table(s, r, settings.encoding) for r, s in sources.items() if s is not None}
    for role, table in tables.items():
        # Graphs need no edges, if there is a table of their nodes.
        if not len(table.frame) and not (role == "edges" and "nodes" in tables):
            raise InputError(f"{table.name} has no rows.")
    local = tables["edges"].find(column) is not None
    owners = {
        role: table.filled(table.column(column), "graph")
        for role, table in tables.items()
        if role != "edges" or local or "nodes" not in tables
    }
    splits = ((table, table.find(settings.split_column or "")) for table in tables.values())
    masks = [mask for table, name in splits if name for mask in split_columns(table, name)]
    not_features = (column, settings.label, settings.split_column, *masks)
    # A label called `target` may share its name with the column where each edge ends.
    elsewhere = [table for role, table in tables.items() if role != "edges"]
    roles = (it for it in not_features[1:] if it and not any(t.find(it) for t in elsewhere))
    edge_table = _without(tables["edges"], column, *roles)
    edges = read_edges(edge_table, settings.model_copy(update={"bipartite": False}), None, lenient)
    ends = [as_key(edges.ids)[end] for end in edges.ends]
    if local:
        ends = [_within(end, owners["edges"]) for end in ends]

    memberships, nodes = [], None
    if "nodes" in tables:
        table = _without(tables["nodes"], *not_features)
        name = table.column(settings.id) if settings.id else None
        name = name or id_column(table, ReadSettings(), as_key(edges.ids))
        if name is None and table.index is None:
            raise InputError(f"{table.name} has no id column.")
        names = as_key(table.index if name is None else table.filled(name, "id"))
        names = _within(names, owners["nodes"]) if local else names
        _agree(tables["nodes"], names, str(owners["nodes"].name), "node")
        nodes = _identified(table, name, names, ends)
        memberships.append(owners["nodes"].set_axis(names))
    if local:
        memberships += [owners["edges"].set_axis(end) for end in ends]
    ids, node_ids, offsets = _arrange(pd.concat(memberships))

    positions = [node_ids.get_indexer(end) for end in ends]
    _check_edges(edge_table, ends, positions, offsets, ids)
    # An id may be another node in each graph, so the ends are numbered afresh.
    ends_now = dict(zip((OUT, IN), (it.astype(np.int32) for it in positions), strict=True))
    logs = tuple(replace(log, ends=ends_now) for log in edges.logs)
    edges = replace(edges, ends=(positions[0], positions[1]), logs=logs)
    adjacency, logs, notes = adjacency_and_logs(edges, None, len(node_ids), settings)
    columns = pd.DataFrame(index=pd.RangeIndex(len(node_ids)))
    union = Graph(
        adjacency,
        node_ids,
        columns,
        notes=(*edges.notes, *notes),
        logs=logs,
        end_names=edges.end_names,
    )
    if nodes is not None:
        ignored = tuple(name for name in settings.ignore if name not in not_features)
        own = settings.model_copy(update={"ignore": ignored})
        union = with_columns(union, nodes, own, lenient, elsewhere=edge_table.frame.columns)
    about_graphs = tables["graphs"].notes if "graphs" in tables else ()
    graphs = GraphSet(union, offsets, ids, notes=(*union.notes, *about_graphs))
    by_priority = [(tables[r], owners[r]) for r in ("graphs", "nodes", "edges") if r in owners]
    if "graphs" in owners:
        graphs = _noting_strangers(graphs, tables["graphs"], owners["graphs"])
        keys = as_key(owners["graphs"])
        firsts = tables["graphs"].frame[~keys.duplicated()]
        aside = rows_of(
            _without(replace(tables["graphs"], frame=firsts), *not_features).frame,
            keys.unique().get_indexer(as_key(ids)),
        )
        graphs = replace(graphs, aside=aside)
    return _labelled(graphs, by_priority, settings, lenient)


def _without(table: Table, *names: str | None) -> Table:
    found = {table.find(name) for name in names if name}
    return replace(table, frame=table.frame.drop(columns=list(found - {None})))


def _within(nodes: pd.Index, graphs: pd.Series) -> pd.Index:
    return nodes + " in graph " + as_key(graphs)


def _identified(table: Table, name: str | None, names: pd.Index, ends: list[pd.Index]) -> Nodes:
    name = name or "(index)"
    table = replace(table, frame=table.frame.assign(**{name: names.array}))
    return identify_nodes(table, ReadSettings(id=name), ends[0].append(ends[1]).unique())


def _arrange(membership: pd.Series) -> tuple[pd.Index, pd.Index, Indices]:
    """From each node's graph: the graphs as they first appear, their nodes, and the offsets."""
    membership = membership[~membership.index.duplicated()]
    owners, ids = distinct_by_key(membership)
    return ids, membership.index[np.argsort(owners, kind="stable")], offsets_of(np.bincount(owners))


def _check_edges(
    table: Table, ends: list[pd.Index], positions: list[Indices], offsets: Indices, ids: pd.Index
) -> None:
    for end, found in zip(ends, positions, strict=True):
        if (found < 0).any():
            row = int(found.argmin())
            raise InputError(
                f"{table.where(row)} names the node {end[row]!r}, which the node table lacks, "
                "so its graph is not known."
            )
    first, second = (np.searchsorted(offsets, found, side="right") - 1 for found in positions)
    if (first != second).any():
        row = int((first != second).argmax())
        a, b = as_text(ids)[[first[row], second[row]]]
        raise InputError(f"{table.where(row)} joins the graph {a!r} to the graph {b!r}.")


def _agree(table: Table, keys: pd.Index, name: str, what: str) -> Indices:
    """The first row of each key with a value under `name`. A key's other rows must not differ."""
    cells = table.frame[name]
    values = as_key(cells.astype("str") if cells.dtype.kind == "O" else cells)  # lists too
    rows = np.flatnonzero(values.notna())
    groups, _ = keys[rows].factorize()
    firsts = rows[np.unique(groups, return_index=True)[1]]
    if (differs := values[rows] != values[firsts[groups]]).any():
        row, first = rows[differs.argmax()], firsts[groups[differs.argmax()]]
        hint = " If ids restart in each graph, give the edges that column too." * (what == "node")
        raise InputError(
            f"{table.where(row)} gives the {what} {keys[row]!r} the value {values[row]!r} under "
            f"{name!r}, but row {table.frame.index[first]} gives it {values[first]!r}.{hint}"
        )
    return firsts


def _noting_strangers(graphs: GraphSet, table: Table, owners: pd.Series) -> GraphSet:
    listed = as_key(owners).unique()
    strangers = listed[~among(listed, as_key(graphs.ids))]
    if not len(strangers):
        return graphs
    if 2 * (len(listed) - len(strangers)) < min(len(listed), graphs.n_graphs):
        raise InputError(
            f"Most graphs in {table.name}, such as {strangers[0]!r}, are in no other table. "
            "Ids match by their text."
        )
    note = f"Graphs without nodes left out: {len(strangers):,}, such as {strangers[0]!r}."
    return replace(graphs, notes=(*graphs.notes, note))


def _labelled(
    graphs: GraphSet, tables: list[tuple[Table, pd.Series]], settings: ReadSettings, lenient: bool
) -> GraphSet:
    def by_graph(wanted: str) -> tuple[Table, str, Indices]:
        """A row for each graph, from the first table that has the column."""
        table, owners = next((pair for pair in tables if pair[0].find(wanted)), tables[0])
        name, keys = table.column(wanted), as_key(owners)
        # A graph without a value keeps a row too, since a gap says how such graphs are marked.
        rows = np.r_[_agree(table, keys, name, "graph"), np.flatnonzero(~keys.duplicated())]
        rows = rows[~keys[rows].duplicated()]
        found = keys[rows].get_indexer(as_key(graphs.ids))
        return replace(table, frame=table.frame.iloc[rows]), name, found

    def has(name: str) -> bool:
        return not lenient or any(table.find(name) for table, _ in tables)

    if settings.label and has(settings.label):
        table, name, rows = by_graph(settings.label)
        column = read_labels(table.frame[name], settings, lenient)
        labels, notes = column.labels.take(rows, allow_fill=True), (*graphs.notes, *column.notes)
        graphs = replace(graphs, labels=labels, notes=notes, reading=column.reading)
    if settings.split_column and has(settings.split_column):
        splits = read_split(*by_graph(settings.split_column), graphs.labels, lenient)
        graphs = replace(graphs, splits=splits)
    return graphs
