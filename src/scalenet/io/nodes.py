"""A node table: its header, its id column, and what it says about a graph's nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from scalenet.errors import InputError
from scalenet.graph import Graph, as_text
from scalenet.io.edges import plain_ids
from scalenet.io.header import Opening, Row, are_numbers, name_key
from scalenet.io.labels import read_labels, read_split
from scalenet.io.limits import check_limit
from scalenet.io.table import UNNAMED, Grid, Table, name_columns
from scalenet.io.values import among
from scalenet.settings.reading import ReadSettings

_ID_NAMES = ("id", "nodeid", "node", "vertex", "vertexid")
_TOTALS = ("total", "totals", "grandtotal")
_ID_LIKE = re.compile("(id|name|key)$")
_COLUMNS_TRIED = 20


@dataclass(frozen=True)
class Nodes:
    ids: pd.Index
    table: Table
    """A row for each id."""


def name_node_columns(cells: Table | Grid, settings: ReadSettings, seen: pd.Index) -> Table:
    """`seen` holds the text of some nodes' ids, which helps to tell a header from a node."""
    return name_columns(cells, lambda opening: _header(opening, settings, seen, cells.name))


def _header(
    opening: Opening, settings: ReadSettings, seen: pd.Index, name: str
) -> tuple[int, bool]:
    asked = {name_key(n) for n in (settings.id, settings.label, settings.split_column) if n}
    asked = {key for key in asked if not key.isdecimal() and key != "last"}

    def are_names(row: Row) -> bool:
        places = [p for p, cell in enumerate(row) if name_key(cell) in {*asked, *_ID_NAMES}]
        wide = sum(map(bool, row)) > 1 or not row[0] or opening.grid.num_columns == 1
        return wide and any(p == 0 or not _is_a_value(opening.rows, row, p) for p in places)

    first = opening.rows[opening.first]
    if settings.node_header is not False:
        if (named := opening.find_names(are_names)) is not None:
            return named, True
        if settings.node_header:
            return opening.first, True
        if first[0] not in seen and (not first[0] or opening.words_head_numbers()):
            return opening.first, True
    is_node = first[0] in seen or are_numbers(first[:1]) or opening.first_is_patterned(0)
    if settings.node_header is False or is_node or opening.repeats_first():
        # What looked like a title may be a node with nothing but its id.
        lone = (k for k in opening.candidates if opening.rows[k][0] in seen)
        return min(next(lone, opening.first), opening.first), False
    if asked or among(pd.Index(opening.below_first(0)), seen).all():
        return opening.first, True
    raise InputError(
        f"Row {opening.first + 1} of {name} (it starts with {first[0]!r}) may be column names or a "
        "node. Say which with --node-header or --no-node-header (node_header=True or False)."
    )


def _is_a_value(rows: list[Row], row: Row, place: int) -> bool:
    """Whether a cell recurs under another id, as a class does and a name does not."""
    return any(other[place] == row[place] and other[0].lstrip("#% ") != row[0] for other in rows)


def likely_ids(table: Table, settings: ReadSettings) -> pd.Index:
    """The text of the ids, as far as names tell where they are."""
    name = table.column(settings.id) if settings.id else id_column(table, settings, pd.Index([]))
    return as_text(table.index if name is None else table.frame[name])


def identify_nodes(table: Table, settings: ReadSettings, known: pd.Index) -> Nodes:
    """Find the ids, given the text of those in the edges. A row that is repeated counts once."""
    check_limit("nodes", len(table.frame), table.name)
    if not len(table.frame):
        raise InputError(f"{table.name} has no rows.")
    name = table.column(settings.id) if settings.id else id_column(table, settings, known)
    ids = plain_ids(table.index if name is None else table.filled(name, "id"))
    texts = as_text(ids)
    if len(known) and _overlap(texts, known) < 0.5:
        raise InputError(
            f"Most ids in the edges, such as {known[~among(known, texts)][0]!r}, match none in "
            f"{'the index' if name is None else f'column {name!r}'} of {table.name}, such as "
            f"{texts[~among(texts, known)][0]!r}. Ids match by their text; --id names the column."
        )
    notes = [f"{table.name}: ids are in {'the index' if name is None else f'column {name!r}'}."]
    if name is not None:
        table = replace(table, taken=(name,))
    if name_key(texts[-1]) in _TOTALS and texts[-1] not in known:
        notes.append(f"{table.where(-1)} was left out, as a row of totals.")
        ids, texts, table = ids[:-1], texts[:-1], table.keep(np.arange(len(ids)) < len(ids) - 1)
    if (repeated := texts.duplicated()).any():
        _check_repeats(table, texts)
        notes.append(f"Repeated node rows merged: {repeated.sum():,}.")
        ids, table = ids[~repeated], table.keep(~repeated)
    return Nodes(ids, replace(table, notes=(*table.notes, *notes)))


def _overlap(texts: pd.Index, known: pd.Index) -> float:
    """The share of the smaller side that is matched: a table may list only the labelled nodes."""
    return float(among(known, texts).sum() / max(1, min(len(known), texts.nunique())))


def id_column(table: Table, settings: ReadSettings, known: pd.Index) -> str | None:
    """The likeliest column whose values are the edges' ids. None is a data frame's index."""
    roles = {table.find(name) for name in (settings.label, settings.split_column) if name}
    names = [name for name in table.frame.columns if name not in roles]
    tiers = list(_id_candidates(names, table.index is not None))
    if not any(tiers):
        raise InputError(f"{table.name} has no id column.")
    for tier in tiers if len(known) else ():
        matched = {}
        for name in tier:
            cells: pd.Series | pd.Index = table.index if name is None else table.frame[name]
            if pd.api.types.is_list_like(cells.array[0]) and name is not None:
                continue
            texts = as_text(cells).dropna().unique()
            if tier is tiers[0] or 2 * len(texts) > len(cells):
                matched[name] = among(known, texts).sum() if _overlap(texts, known) >= 0.5 else 0
        if any(matched.values()):
            return max(matched, key=matched.__getitem__)
    return next(name for tier in tiers for name in tier)


def _id_candidates(names: list[str], has_index: bool) -> Iterator[list[str | None]]:
    yield [name for key in _ID_NAMES for name in names if name_key(name) == key]
    likely: list[str | None] = [name for name in names if _ID_LIKE.search(name.lower())]
    named = [name for name in names if not name.startswith(UNNAMED)]
    # A data frame's first column may be a feature, with the ids in the index.
    first = [] if has_index and named == names else named[:1]
    yield [*likely[:_COLUMNS_TRIED], *first]
    yield [*named[:_COLUMNS_TRIED], *names[:1], *([None] if has_index else [])]


def _check_repeats(table: Table, texts: pd.Index) -> None:
    rows = np.flatnonzero(texts.duplicated(keep=False))
    codes, _ = texts[rows].factorize()
    firsts = np.unique(codes, return_index=True)[1][codes]
    for name, cells in table.frame.iloc[rows].items():
        values, _ = cells.astype("str").factorize()
        differs = values != values[firsts]
        if differs.any() and name not in table.taken and not name.startswith(UNNAMED):
            row, first = rows[differs.argmax()], rows[firsts[differs.argmax()]]
            raise InputError(
                f"{table.where(row)} repeats the id {texts[row]!r} of row "
                f"{table.frame.index[first]} with another value under {name!r}."
            )


def describe_nodes(graph: Graph, nodes: Nodes, settings: ReadSettings, lenient: bool) -> Graph:
    """Give the graph the table's columns, labels and split. If `lenient`, any may be absent."""
    table = nodes.table
    find = table.find if lenient else table.column
    label, split = (name and find(name) for name in (settings.label, settings.split_column))
    if label in table.taken:
        raise InputError(f"The label column {label!r} cannot also be the id column.")
    rows = as_text(nodes.ids).get_indexer(as_text(graph.ids))
    notes = [*table.notes]
    if lacking := np.count_nonzero(rows < 0):
        notes.append(
            f"Nodes that {table.name} lacks, kept without label or features: {lacking:,}, "
            f"such as {as_text(graph.ids[rows < 0][:1])[0]!r}."
        )
    labels, task = graph.labels, {}
    if label:
        column = read_labels(table.frame[label], settings.task, lenient)
        labels, task = column.labels.take(rows, allow_fill=True), column.reading
        notes += column.notes
    splits = (read_split(table, split, rows, labels),) if split and not lenient else graph.splits
    used = None if settings.use is None else [find(name) for name in settings.use]
    ignored = {*map(find, settings.ignore)}
    left_out = {*table.taken, label, split, *ignored}
    wanted = table.frame.columns if used is None else dict.fromkeys(filter(None, used))
    columns = table.frame[[name for name in wanted if name not in left_out]].reset_index(drop=True)
    if not np.array_equal(rows, np.arange(len(columns))):
        columns = columns.reindex(rows).reset_index(drop=True)
    # A place such as `last` would mean another column in a table that lacks the label.
    resolved: dict[str, object] = {"label": label, "use": used and list(filter(None, used))}
    resolved = {key: value for key, value in resolved.items() if value}
    if ignored.intersection(table.taken) or (used is not None and not {*used} & {*table.taken}):
        resolved["id_text"] = False
    return replace(
        graph,
        columns=_with_lists_unpacked(columns),
        labels=labels,
        splits=splits,
        notes=(*graph.notes, *notes),
        reading={**graph.reading, **resolved, **task},
    )


def _with_lists_unpacked(columns: pd.DataFrame) -> pd.DataFrame:
    """Vectors of floats become a column each; other lists become tokens."""
    for name, dtype in columns.dtypes.items():
        if dtype != object and not (isinstance(dtype, pd.ArrowDtype) and dtype.type is list):  # noqa: E721
            continue
        cells = columns[name].dropna().astype(object)
        if not cells.map(pd.api.types.is_list_like).any():
            continue
        items = cells.explode().dropna()
        if pd.api.types.infer_dtype(items) == "floating" and cells.map(np.size).nunique() == 1:
            vectors = pd.DataFrame(cells.tolist(), cells.index)
            vectors = vectors.add_prefix(f"{name}[").add_suffix("]")
            columns = columns.drop(columns=name).join(vectors)
        else:
            columns[name] = token_column(items.index.to_numpy(), as_text(items), len(columns))
    return columns


def token_column(owners: np.ndarray, tokens: pd.Index, n_nodes: int) -> pd.Series:
    """For each node, the list of the tokens that it owns."""
    offsets = np.concatenate([[0], np.bincount(owners, minlength=n_nodes).cumsum()])
    values = pa.array(tokens[np.argsort(owners, kind="stable")].to_numpy(object), pa.large_string())
    lists = pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(np.diff(offsets) == 0))
    return pd.Series(pd.arrays.ArrowExtensionArray(lists))
