"""A graph from tables that refer to each other by key."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from scalenet.errors import InputError, listed, unknown_name
from scalenet.events import Log, Positions, Times
from scalenet.graph import as_key
from scalenet.io.adjacency import edges_of
from scalenet.io.cutoffs import cutoff_column
from scalenet.io.edges import Edges
from scalenet.io.folders import is_named_for_labels, table_files
from scalenet.io.header import name_key
from scalenet.io.lists import with_arrow_lists
from scalenet.io.logs import label_is_on_edges, read_log
from scalenet.io.node_kinds import qualified
from scalenet.io.nodes import Nodes, identify_nodes
from scalenet.io.schema import Schema, as_toml, find_schema, read_schema
from scalenet.io.sources import read_table
from scalenet.io.table import Table
from scalenet.io.times import check_same_clock, day_first_in
from scalenet.io.values import among, distinct_by_key
from scalenet.settings.reading import ReadSettings


class Database(NamedTuple):
    schema: Schema
    tables: dict[str, Table]
    labels: list[Path]
    """Tables of labels that lie among the others. None of them is ever an input."""
    notes: list[str]


def open_database(path: Path, settings: ReadSettings, labels: Path | None) -> Database | None:
    """`path` is a folder or a graph.toml. `labels` is the label table's file, if one was given.

    None if no table of the folder refers to another.
    """
    if path.is_file():
        schema = read_schema(path)
        read = {name: read_table(it.file, name, settings.encoding) for name, it in schema.items()}
        return Database(schema, read, [], [])
    files = {
        name: it for name, it in table_files(path).items() if not (labels and it.samefile(labels))
    }
    read, notes = {}, []
    for name, file in files.items():
        try:
            read[name] = read_table(file, name, settings.encoding)
        except InputError as error:
            if file.suffix.lower() != ".txt":  # That may be prose.
                raise
            notes.append(f"Not used: {error}")
    of_labels = {name for name, it in read.items() if is_named_for_labels(name) or _has_cutoffs(it)}
    tables = {name: table for name, table in read.items() if name not in of_labels}
    holders = {name for name, table in tables.items() if table.find(settings.label or "")}
    schema = find_schema(tables, files, {settings.node_kind} & {*tables} or holders)  # type: ignore[arg-type]
    if not any(layout.references for layout in schema.values()):
        return None
    # A row for each node of another table, with the label, only labels them.
    if len(holders) == 1 and not labels and not of_labels and _extends(schema, tables, *holders):
        of_labels = holders
        schema = {name: layout for name, layout in schema.items() if name not in holders}
    others = {name: table for name, table in tables.items() if name not in of_labels}
    return Database(schema, others, [files[it] for it in sorted(of_labels)], notes)


def _has_cutoffs(table: Table) -> bool:
    return cutoff_column(replace(table, frame=table.frame.iloc[:0]), ReadSettings()) is not None


def _extends(schema: Schema, tables: Mapping[str, Table], name: str) -> bool:
    layout = schema[name]
    keys = [*layout.references]
    return not layout.id and len(keys) == 1 and tables[name].frame[keys[0]].is_unique


def labelled_kind(database: Database, labels: Table | None, settings: ReadSettings) -> str:
    """The table whose rows carry the label."""
    keys = {name: layout.id for name, layout in database.schema.items() if layout.id}
    tables, label = database.tables, settings.label or ""
    if settings.node_kind:
        if settings.node_kind not in keys:
            raise unknown_name("table of nodes", settings.node_kind, keys)
        return settings.node_kind
    if labels is None:
        found = [name for name in keys if tables[name].find(label)]
        if not found and (events := [it for it in tables.values() if it.find(label)]):
            raise label_is_on_edges(label, events[0].name)
        if label and not found:
            raise unknown_name(
                "column", label, [c for it in keys for c in tables[it].frame.columns]
            )
    else:
        own = {*map(name_key, labels.frame.columns)} - {"id"}
        found = [it for it in keys if {name_key(keys[it]), name_key(it).rstrip("s") + "id"} & own]
        values = as_key(labels.frame[labels.find(settings.id or "id") or labels.frame.columns[0]])
        found = found or [
            it for it in keys if among(values, as_key(tables[it].frame[keys[it]])).mean() > 0.9
        ]
    if len(found := found or [*keys]) > 1:
        raise InputError(
            f"The label could be for any of {listed(found)}. Say which with --node-kind."
        )
    return found[0]


class _Numbering:
    """The nodes of every kind, in one row of positions."""

    def __init__(self, nodes: Mapping[str, Nodes]) -> None:
        self.kinds, self.ids, self.codes = list(nodes), list[pd.Index](), list[np.ndarray]()
        self.known = {
            kind: pd.Series(dtype=np.int32, index=pd.Index([], dtype="str")) for kind in nodes
        }
        self.rows = {kind: self._add(kind, it.ids) for kind, it in nodes.items()}

    def positions(self, cells: pd.Series, kinds: list[str]) -> Positions:
        """An id that no table has is a node of the first kind, without a row."""
        codes, ids = distinct_by_key(cells)
        keys, found = as_key(ids), np.full(len(ids), -1, np.int32)
        for kind in kinds:
            found = np.where(found < 0, self.known[kind].reindex(keys, fill_value=-1), found)
        found[found < 0] = self._add(min(kinds, key=self.kinds.index), ids[found < 0])
        return np.asarray(np.append(found, [-1]).astype(np.int32)[codes])

    def _add(self, kind: str, ids: pd.Index) -> Positions:
        places = sum(map(len, self.ids)) + np.arange(len(ids), dtype=np.int32)
        if len(ids):
            self.known[kind] = pd.concat([self.known[kind], pd.Series(places, as_key(ids))])
            self.ids.append(ids if kind == self.kinds[0] else qualified(kind, ids))
            self.codes.append(np.full(len(ids), self.kinds.index(kind)))
        return places


def read_database(database: Database, kind: str, settings: ReadSettings) -> tuple[Edges, Nodes]:
    """All that is known of every node but the table of `kind`, and that table."""
    joined = {
        kind,
        *(it for k in database.schema.values() for its in k.references.values() for it in its),
    }
    schema = {name: it for name, it in database.schema.items() if name in joined or it.references}
    tables, notes = {name: database.tables[name] for name in schema}, [*database.notes]
    if unread := [table.name for name, table in database.tables.items() if name not in schema]:
        notes.append(f"Tables not used, as no key joins them: {listed(unread)}.")
    nodes = {}
    for name in sorted((it for it in schema if schema[it].id), key=kind.__ne__):
        found = identify_nodes(tables[name], ReadSettings(id=schema[name].id), pd.Index([]))
        keys = map(found.table.column, schema[name].references)
        tables[name] = replace(found.table, taken=(*found.table.taken, *keys))
        nodes[name] = Nodes(found.ids, tables[name])
    numbering = _Numbering(nodes)
    ends = {
        name: ({name: numbering.rows[name]} if layout.id else {})
        | {
            key: numbering.positions(tables[name].frame[tables[name].column(key)], kinds)
            for key, kinds in layout.references.items()
        }
        for name, layout in schema.items()
    }
    ids = numbering.ids[0].append(numbering.ids[1:])
    dated, logs, columns = np.full(len(ids) + 1, np.nan), [], []
    for name, layout in schema.items():
        table = tables[name]
        own = _for_table(name, settings, layout.time and table.column(layout.time))
        rest = [
            it
            for it in table.frame.columns
            if it not in (*table.taken, *map(table.column, layout.references))
        ]
        read = read_log(table, name, ends[name], rest, own, lenient=True, timed=bool(layout.time))
        if layout.references:
            links = (f"{key!r} to {' or '.join(kinds)}" for key, kinds in layout.references.items())
            notes += [*table.notes, f"{table.name} refers by {', '.join(links)}.", *read.notes]
            # A node's own columns are not aggregated back to it, nor is its label to others.
            logs.append(
                replace(
                    read.log,
                    columns=read.log.columns.drop(
                        columns=_roles(table, settings) if name == kind else [], errors="ignore"
                    ),
                )
            )
        if layout.id and layout.time:
            dated[numbering.rows[name]] = read.log.times
        if layout.id and name != kind:
            kept = [*read.log.columns, *filter(None, [layout.time and table.column(layout.time)])]
            columns.append(table.frame[kept].set_axis(numbering.rows[name]).add_prefix(f"{name}."))
    logs = _with_inherited_times(logs, dated, schema)
    others = pd.concat([pd.DataFrame(index=range(len(ids))), *columns], axis=1)
    edges = Edges(
        ids,
        edges_of(logs),
        None,
        tuple(notes),
        logs=tuple(logs),
        kinds=pd.Categorical.from_codes(np.concatenate(numbering.codes), numbering.kinds),
        columns=with_arrow_lists(others),
        dated=None if np.isnan(dated).all() else dated[:-1],
        reading={"node_kind": kind, "day_first": day_first_in(logs)},
        schema=as_toml(schema),
        column_names=tuple(
            f"{start}{it}"
            for name, table in tables.items()
            for it in table.frame
            for start in ("", f"{name}.")
        ),
    )
    return edges, nodes[kind]


def _roles(table: Table, settings: ReadSettings) -> list[str]:
    return [
        it
        for it in table.frame.columns
        if it == table.find(settings.split_column or "") or "mask" in it.lower()
    ]


def _for_table(name: str, settings: ReadSettings, time: str | None) -> ReadSettings:
    """`results.points` is a column of that table alone, and `points` of any."""

    def own(columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(it.removeprefix(f"{name}.") for it in columns if not it.isdecimal())

    use = None if settings.use is None else own(settings.use)
    return settings.model_copy(update={"time": time, "use": use, "ignore": own(settings.ignore)})


def _with_inherited_times(logs: list[Log], dated: Times, schema: Schema) -> list[Log]:
    """An undated row, such as a line of an order, is as old as the newest row that it refers to."""
    timed = [log for log in logs if log.times is not None]
    for log in timed[1:]:
        check_same_clock((log.name, log.calendar), (timed[0].name, timed[0].calendar))
    calendar = all(log.calendar for log in timed)
    found = list(logs)
    for _ in logs:  # Each round hands times one table further.
        for k, log in enumerate(logs):
            if log.times is None:
                times = np.fmax.reduce([dated[nodes] for nodes in log.ends.values()])
                if not np.isnan(times).all():
                    found[k] = replace(log, times=times, calendar=calendar)
                    if schema[log.name].id:
                        dated[log.ends[log.name]] = times
    return found
