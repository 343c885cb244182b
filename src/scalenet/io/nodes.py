"""A node table: its header and its ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key, as_text
from scalenet.io.grid import Grid
from scalenet.io.header import Opening, Row, are_numbers, name_key
from scalenet.io.limits import check_limit
from scalenet.io.table import UNNAMED, Table, name_columns
from scalenet.io.values import among, parse_numbers, plain_ids
from scalenet.settings.reading import ReadSettings

_ID_NAMES = ("id", "nodeid", "node", "vertex", "vertexid")
_HEADER_WORDS = (*_ID_NAMES, "label", "labels", "class", "split")
_TOTALS = ("total", "totals", "grandtotal")
_ID_LIKE = re.compile("(id|name|key)$")
CUTOFF_NAME = re.compile(r"(cutoff|asof|snapshot|prediction(?=.))(time|timestamp|date|ts|at)?")
_COLUMNS_TRIED = 20
_FEW_CLASSES = 3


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
        places = [p for p, cell in enumerate(row) if name_key(cell) in {*asked, *_HEADER_WORDS}]
        wide = sum(map(bool, row)) > 1 or not row[0] or opening.grid.num_columns == 1
        return wide and any(p == 0 or not _is_a_value(opening.rows, row, p) for p in places)

    first = opening.rows[opening.first]
    if settings.node_header is not False:
        if (named := opening.find_names(are_names)) is not None:
            return named, True
        if settings.node_header:
            return opening.first, True
        is_name = not first[0] or re.search(r"([_ ](id|ID)|[a-z]I[dD])$", first[0])
        if first[0] not in seen and (is_name or opening.words_head_numbers()):
            return opening.first, True
    is_node = first[0] in seen or are_numbers(first[:1]) or opening.first_is_patterned(0)
    if settings.node_header is False or is_node or opening.repeats_first():
        # What looked like a title may be a node with nothing but its id.
        lone = (k for k in opening.candidates if opening.rows[k][0] in seen)
        return min(next(lone, opening.first), opening.first), False
    if asked or among(as_key(opening.below_first(0)), seen).all():
        return opening.first, True
    raise InputError(
        f"Row {opening.first + 1} of {name} (it starts with {first[0]!r}) may be column names or a "
        "node. Say which with --node-header or --no-node-header (node_header=True or False)."
    )


def _is_a_value(rows: list[Row], row: Row, place: int) -> bool:
    """Whether a cell recurs under another id, as a class does and a name does not."""
    return any(other[place] == row[place] and other[0].lstrip("#% ") != row[0] for other in rows)


def likely_ids(table: Table, settings: ReadSettings, seen: pd.Index) -> pd.Index | None:
    """The keys of the ids, as far as names and some of the edge table's values tell."""
    name = table.column(settings.id) if settings.id else id_column(table, settings, seen)
    cells = table.index if name is None else table.frame[name]
    return None if cells is None else as_key(cells).dropna().rename(name)


def identify_nodes(table: Table, settings: ReadSettings, known: pd.Index) -> Nodes:
    """Find the ids, given the keys of those in the edges. A row that is repeated counts once."""
    check_limit("nodes", len(table.frame), table.name)
    if not len(table.frame):
        raise InputError(f"{table.name} has no rows.")
    name = table.column(settings.id) if settings.id else id_column(table, settings, known)
    if not settings.id and (numbers := _row_numbers(table, name, known)) is not None:
        note = f"{table.name} has no ids, so its first row is the node {numbers[0]}, and so on."
        return Nodes(numbers, replace(table, notes=(*table.notes, note)))
    if name is None and table.index is None:
        raise InputError(f"{table.name} has no id column.")
    ids = plain_ids(table.index if name is None else table.filled(name, "id"))
    texts = as_key(ids)
    if len(known) and not _matches(texts.unique(), known):
        raise InputError(
            f"Most ids in the edges, such as {known[~among(known, texts)][0]!r}, match none in "
            f"{'the index' if name is None else f'column {name!r}'} of {table.name}, such as "
            f"{texts[~among(texts, known)][0]!r}. Ids match by their text; --id names the column."
        )
    notes = [f"{table.name}: ids are in {'the index' if name is None else f'column {name!r}'}."]
    if name is not None:
        table = replace(table, taken=(name, *table.taken))
    if name_key(texts[-1]) in _TOTALS and texts[-1] not in known:
        notes.append(f"{table.where(-1)} was left out, as a row of totals.")
        ids, texts, table = ids[:-1], texts[:-1], table.keep(np.arange(len(ids)) < len(ids) - 1)
    if (repeated := texts.duplicated()).any():
        _check_repeats(table, texts, as_text(ids))
        notes.append(f"Repeated node rows merged: {repeated.sum():,}.")
        ids, table = ids[~repeated], table.keep(~repeated)
    return Nodes(ids, replace(table, notes=(*table.notes, *notes)))


def _row_numbers(table: Table, name: str | None, known: pd.Index) -> pd.Index | None:
    """The ids of a file without any, as OGB has them, if the edges count its rows from 0 or 1."""
    frame, size = table.frame, len(table.frame)
    # After an empty row that was skipped, it is not known which row is whose.
    if table.index is not None or not len(known) or frame.index[-1] - frame.index[0] >= size:
        return None
    if name is not None and _may_be_ids(frame[name], known):
        return None
    for first, telling in ((0, "0"), (1, str(size))):
        ids = as_text(pd.RangeIndex(first, first + size))
        reach_the_end = among(ids[-1 - size // 10 :], known).any()
        if telling in known and reach_the_end and among(known, ids).all():
            return ids
    return None


def _may_be_ids(cells: pd.Series, known: pd.Index) -> bool:
    name = str(cells.name)
    if _ID_LIKE.search(name.lower()) or name_key(name) in _ID_NAMES:
        return True
    distinct = as_key(cells.astype("str")).unique()
    covers = among(known, distinct).sum() > max(len(known) / 2, _FEW_CLASSES)
    return (
        bool(covers or len(distinct) > 0.9 * len(cells)) and not parse_numbers(cells).has_fractions
    )


def _matches(distinct: pd.Index, known: pd.Index) -> int:
    """Their number, or 0 under half of the smaller side: a table may list only labelled nodes."""
    count = int(among(known, distinct).sum())
    return count if 2 * count >= min(len(known), len(distinct)) else 0


def id_column(table: Table, settings: ReadSettings, known: pd.Index) -> str | None:
    """The likeliest column whose values are the edges' ids. None is a frame's index, or none."""
    roles = {table.find(name) for name in (settings.label, settings.split_column) if name}
    names = [name for name in table.frame.columns if name not in roles]
    tiers = list(_id_candidates(names, table.index is not None))
    for tier in tiers if len(known) and len(table.frame) else ():
        matched = {}
        for name in tier:
            cells: pd.Series | pd.Index = table.index if name is None else table.frame[name]
            if pd.api.types.is_list_like(cells.array[0]) and name is not None:
                continue
            texts = as_key(cells).dropna().unique()
            if tier is tiers[0] or 2 * len(texts) > len(cells):
                matched[name] = _matches(texts, known)
        if any(matched.values()):
            return max(matched, key=matched.__getitem__)
    return next((name for tier in tiers for name in tier), None)


def _id_candidates(names: list[str], has_index: bool) -> Iterator[list[str | None]]:
    yield [name for key in _ID_NAMES for name in names if name_key(name) == key]
    likely: list[str | None] = [name for name in names if _ID_LIKE.search(name.lower())]
    named = [name for name in names if not name.startswith(UNNAMED)]
    # A data frame's first column may be a feature, with the ids in the index.
    first = [] if has_index and named == names else named[:1]
    yield [*likely[:_COLUMNS_TRIED], *first]
    yield [*named[:_COLUMNS_TRIED], *names[:1], *([None] if has_index else [])]


def _check_repeats(table: Table, texts: pd.Index, spelt: pd.Index) -> None:
    rows = np.flatnonzero(texts.duplicated(keep=False))
    codes, _ = texts[rows].factorize()
    firsts = np.unique(codes, return_index=True)[1][codes]
    if (differs := spelt[rows] != spelt[rows[firsts]]).any():
        row, first = rows[differs.argmax()], rows[firsts[differs.argmax()]]
        raise InputError(
            f"{table.where(row)} has the id {spelt[row]!r} and row {table.frame.index[first]} has "
            f"{spelt[first]!r}, which are one number. Keep one row, or rename one of the nodes."
        )
    for name, cells in table.frame.iloc[rows].items():
        values, _ = cells.astype("str").factorize()
        differs = values != values[firsts]
        if differs.any() and name not in table.taken and not name.startswith(UNNAMED):
            row, first = rows[differs.argmax()], rows[firsts[differs.argmax()]]
            is_cutoff = CUTOFF_NAME.fullmatch(name_key(name))
            hint = " Labels with cutoffs go in --labels." if is_cutoff else ""
            raise InputError(
                f"{table.where(row)} repeats the id {texts[row]!r} of row "
                f"{table.frame.index[first]} with another value under {name!r}.{hint}"
            )
