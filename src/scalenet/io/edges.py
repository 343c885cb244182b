"""An edge table: its header, its columns and the ids in them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.events import EDGES, IN, OUT, Log, Times
from scalenet.graph import as_key
from scalenet.io.adjacency import Ends, check_weights
from scalenet.io.end_names import is_measure, named_pairs
from scalenet.io.ends import end_columns
from scalenet.io.grid import Grid, too_many_cells
from scalenet.io.header import Opening, Row, are_dates, are_numbers, name_key
from scalenet.io.limits import check_limit
from scalenet.io.logs import both_ways, read_log
from scalenet.io.node_kinds import apart, are_two_kinds
from scalenet.io.quotes import ATTRIBUTES
from scalenet.io.table import Table, name_columns
from scalenet.io.values import among, distinct_by_key
from scalenet.settings.reading import ReadSettings

_DIRECTION_NAMES = ("type", "edgetype", "direction", "directed", "isdirected")
_COLUMNS_SEEN = 8
_EARLY_ROWS, _EARLY_COLUMNS = 20_000, 12
_RUNS_BOTH_WAYS = {"directed": False, "undirected": True, "mutual": True}


@dataclass(frozen=True)
class Edges:
    ids: pd.Index
    """Each node once, in the type that was given."""
    ends: Ends
    """Positions in `ids`."""
    weights: np.ndarray | None
    notes: tuple[str, ...] = ()
    undirected: bool = False
    """Whether the source itself says that every edge runs both ways."""
    logs: tuple[Log, ...] = ()
    kinds: pd.Categorical | None = None
    """This and the next two have a row for each of `ids`, and end up in the `Graph`."""
    columns: pd.DataFrame | None = None
    dated: Times | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    schema: str | None = None
    end_names: tuple[str, str] | None = None
    column_names: tuple[str, ...] = ()
    """Those of every table but the labelled nodes', which `use` and `ignore` may name."""

    @property
    def labelled_ids(self) -> pd.Index:
        """Those of the kind that carries the label."""
        return self.ids if self.kinds is None else self.ids[self.kinds.codes == 0]


def read_edges(
    cells: Table | Grid, settings: ReadSettings, node_ids: pd.Index | None, lenient: bool
) -> Edges:
    """`node_ids`, the keys of the node table's ids, help to find the header and the ends."""
    table = name_columns(cells, lambda opening: _header(opening, settings, node_ids, cells.name))
    check_limit("edges", len(table.frame), table.name)
    if not table.has_names and table.frame.shape[1] > 2:
        extra = table.frame.iloc[:, -1].notna()
        if extra.mean() < 0.5:
            raise too_many_cells(table.where(extra.argmax()))
    if settings.weight:
        table = _with_attribute(table, settings.weight)
    source, target = end_columns(table, settings, node_ids)
    ids, ends = _number_nodes(table.filled(source, "source"), table.filled(target, "target"))
    kind = "" if table.has_names else " (no header row)"
    notes = [*table.notes, f"{table.name}{kind}: edges run from column {source!r} to {target!r}."]
    weight = None if settings.weight is None else table.column(settings.weight)
    if weight in (source, target):
        raise InputError(f"The weight column {weight!r} cannot also be the source or the target.")
    weights = None if weight is None else read_weights(table, weight)
    edges = Edges(ids, ends, weights, tuple(notes), end_names=(source, target))
    if are_two_kinds(names := (source, target), ids, ends, settings):
        ids, ends, kinds = apart(names, ids, ends, node_ids, settings.node_kind)
        reading = {"bipartite": True, "node_kind": kinds.categories[0]}
        edges = replace(edges, ids=ids, ends=ends, kinds=kinds, reading=reading)
    direction, returned = _directions(table)
    roles = (source, target, direction, *table.taken)
    edges = with_log(edges, table, [it for it in table.frame if it not in roles], settings, lenient)
    if not returned.any():
        return edges
    note = f"Edges that column {direction!r} calls undirected: {returned.sum():,}."
    edges = replace(edges, notes=(*edges.notes, note), undirected=bool(returned.all()))
    if edges.undirected:
        return edges
    log = both_ways(edges.logs[0], returned)
    return replace(edges, ends=(log.ends[OUT], log.ends[IN]), weights=log.weights, logs=(log,))


def early_values(cells: Table | Grid, settings: ReadSettings) -> pd.Index:
    """Keys from the first rows and columns. A plain header is none: a node table may share it."""
    if isinstance(cells, Table):
        early = cells.frame.iloc[:_EARLY_ROWS, :_EARLY_COLUMNS]
    else:
        start, opening = 0, Opening(cells.cells)
        with suppress(InputError):
            start = sum(_header(opening, settings, None, cells.name)) if opening.candidates else 0
        width = min(_EARLY_COLUMNS, cells.cells.num_columns)
        early = cells.cells.slice(start, _EARLY_ROWS).select(range(width)).to_pandas()
    texts = [column.dropna().astype("str") for _, column in early.items()]
    return as_key(pd.concat([pd.Series(dtype="str"), *texts]).unique()).unique()


def with_log(
    edges: Edges, table: Table, others: list[str], settings: ReadSettings, lenient: bool
) -> Edges:
    """With the table's other columns. A weight by itself is all in the adjacency."""
    if others == [table.find(settings.weight or "")]:
        others = []
    ends = {
        role: np.asarray(end, np.int32) for role, end in zip((OUT, IN), edges.ends, strict=True)
    }
    log, notes, reading = read_log(table, EDGES, ends, others, settings, lenient)
    return replace(
        edges,
        ends=(ends[OUT], ends[IN]),
        logs=(replace(log, weights=edges.weights),),
        notes=(*edges.notes, *notes),
        reading={**edges.reading, **reading},
        column_names=tuple(table.frame.columns),
    )


def _with_attribute(table: Table, name: str) -> Table:
    """With a column for one key of the dictionaries that end NetworkX's edge lists."""
    if table.has_names or table.find(name) or not ATTRIBUTES.match(str(table.frame.iat[0, -1])):
        return table
    value = rf"'{re.escape(name)}': (?:np\.\w+\()?'?([^,')}}]+)"
    cells = table.frame.iloc[:, -1].str.extract(value)[0]
    return replace(table, frame=table.frame.assign(**{name: cells}))


def _directions(table: Table) -> tuple[str | None, np.ndarray]:
    """The column that says which edges run both ways, as Gephi's Type does, and which do."""
    for name in (it for it in table.frame.columns if name_key(it) in _DIRECTION_NAMES):
        meanings = _RUNS_BOTH_WAYS | ({"true": False, "false": True} if "cted" in name else {})
        cells = table.frame[name]
        if str(next(iter(cells.dropna()[:1]), "")).lower() in meanings:
            both_ways = cells.astype("str").str.lower().map(meanings)
            if both_ways.count() == cells.count():
                return name, both_ways.fillna(False).to_numpy(bool)
    return None, np.zeros(0, dtype=bool)


def read_weights(table: Table, name: str) -> np.ndarray:
    def describe(row: int) -> str:
        cell = table.frame[name].iloc[row]
        return f"{table.where(row)} has " + ("no weight" if pd.isna(cell) else f"the weight {cell}")

    return check_weights(table.numbers(name), describe)


def _number_nodes(sources: pd.Series, targets: pd.Series) -> tuple[pd.Index, Ends]:
    try:
        # Each end by itself first: a copy of both, end to end, would be the peak of memory.
        (out, firsts), (into, seconds) = map(_coded, (sources, targets))
        if firsts.dtype != seconds.dtype:
            firsts, seconds = firsts.astype(object), seconds.astype(object)
        codes, ids = distinct_by_key(pd.concat([firsts, seconds], ignore_index=True))
    except TypeError, NotImplementedError:
        raise InputError(
            f"{sources.name!r} or {targets.name!r} holds lists, as an adjacency list does. "
            "Give each edge a row of its own."
        ) from None
    codes = codes.astype(np.int32)
    return ids, (codes[: len(firsts)][out], codes[len(firsts) :][into])


def _coded(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    codes, distinct = cells.factorize()
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories[distinct.codes]
    return codes.astype(np.int32), pd.Series(distinct)


def _header(
    opening: Opening, settings: ReadSettings, node_ids: pd.Index | None, name: str
) -> tuple[int, bool]:
    if settings.edge_header is False:
        return opening.first, False
    asked = {name_key(n) for n in (settings.source, settings.target, settings.weight) if n}
    asked = {key for key in asked if not key.isdecimal() and key != "last"}

    def are_names(row: Row) -> bool:
        # src_1,dst_1 is an edge.
        paired = any(
            it.is_plain or not re.search(r"\d$", row[it.source]) for it in named_pairs(row)
        )
        return paired or bool(asked & set(map(name_key, row)))

    named = opening.find_names(are_names)
    first = opening.rows[opening.first]
    places = [place for place, cell in enumerate(first) if cell][:2]
    if named is not None:
        cells = [cell for cell in opening.names(named) if cell][:2]
        # node1,node2 is an edge among nodes so named.
        numbered = all(cell[-1].isdigit() for cell in cells)
        if settings.edge_header or not (numbered and opening.recurs(cells, places, named)):
            return named, True
    if (above := _words_above_numbered_edges(opening, places)) is not None:
        return above, True
    if settings.edge_header or (asked and not opening.repeats_first()):
        return opening.first, True
    verdict = _first_row_holds_names(opening, places, node_ids)
    if verdict is None:
        raise InputError(
            f"Row {opening.first + 1} of {name} ({', '.join(repr(first[p]) for p in places)}) may "
            "be column names or an edge. Say which with --edge-header or --no-edge-header "
            "(edge_header=True or False)."
        )
    return opening.first, verdict


def _words_above_numbered_edges(opening: Opening, places: list[int]) -> int | None:
    """The last row of words, if every row after it links two numbers."""
    ends = [[row[place] for place in places] for row in opening.rows]
    last = max((k for k, row in enumerate(ends) if not all(map(_is_count, row))), default=None)
    if last is None or last not in opening.candidates[:-1] or any(map(_is_count, ends[last])):
        return None
    return None if opening.recurs(ends[last], places, last) else last


def _is_count(cell: str) -> bool:
    return not cell or cell.isdecimal()


def _first_row_holds_names(
    opening: Opening, places: list[int], node_ids: pd.Index | None
) -> bool | None:
    first = opening.rows[opening.first]
    ends = [first[place] for place in places]
    below = [cell for place in places for cell in opening.below_first(place)]
    if len(ends) < 2 or not below or (node_ids is not None and node_ids.isin(ends).any()):
        return False
    if ends == ["0", "1"] and not any(map(str.isdecimal, below)):
        return True  # What pandas writes for a frame without names.
    if any(are_numbers([end]) or are_dates([end]) for end in ends) or ATTRIBUTES.match(first[-1]):
        return False
    if opening.recurs(ends, places, opening.first):
        return False
    if opening.words_head_numbers():
        return True
    if all(opening.first_is_patterned(place) for place in places):
        return False
    if node_ids is not None:
        # The ends may be anywhere in a wider table.
        columns = map(opening.below_first, range(min(len(first), _COLUMNS_SEEN)))
        for cell, cells in zip(first, columns if len(first) > 2 else [below], strict=False):
            if cells and among(as_key(cells), node_ids).mean() > 0.9:
                return cell not in node_ids
    if opening.repeats_first():
        return False
    return True if len(first) > 2 and any(map(is_measure, first)) else None
