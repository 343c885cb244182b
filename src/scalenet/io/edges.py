"""An edge table: its header, its columns and the ids in them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_text
from scalenet.io.adjacency import Ends, check_weights
from scalenet.io.delimited import too_many_cells
from scalenet.io.header import Opening, Row, are_numbers, name_key
from scalenet.io.limits import check_limit
from scalenet.io.table import UNNAMED, Grid, Table, name_columns
from scalenet.io.values import among
from scalenet.settings.reading import ReadSettings

_ROLE_NAMES = (
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("from", "to"),
    ("id1", "id2"),
    ("node1", "node2"),
    ("citing", "cited"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("origin", "destination"),
    ("follower", "followee"),
)
_ROW_KEYS = ("id", "edgeid", "edge", "index", "row", "rownumber", "no", "#")


@dataclass(frozen=True)
class Edges:
    ids: pd.Index
    """Each node once, in the type that was given."""
    ends: Ends
    """Positions in `ids`."""
    weights: np.ndarray | None
    notes: tuple[str, ...] = ()


def read_edges(cells: Table | Grid, settings: ReadSettings, node_ids: pd.Index | None) -> Edges:
    """`node_ids` is the text of the node table's ids, which helps to tell a header from an edge."""
    table = name_columns(cells, lambda opening: _header(opening, settings, node_ids, cells.name))
    check_limit("edges", len(table.frame), table.name)
    source, target = _end_columns(table, settings)
    if not table.has_names and table.frame.shape[1] > 2:
        extra = table.frame.iloc[:, -1].notna()
        if extra.mean() < 0.5:
            raise too_many_cells(table.where(extra.argmax()))
    ids, ends = _number_nodes(table.filled(source, "source"), table.filled(target, "target"))
    kind = "" if table.has_names else " (no header row)"
    notes = [*table.notes, f"{table.name}{kind}: edges run from column {source!r} to {target!r}."]
    weight = None if settings.weight is None else table.column(settings.weight)
    if weight in (source, target):
        raise InputError(f"The weight column {weight!r} cannot also be the source or the target.")
    if unused := [name for name in table.frame.columns if name not in (source, target, weight)]:
        hint = " Weights count only if --weight names their column." if weight is None else ""
        notes.append(f"Edge columns not used: {', '.join(map(repr, unused[:10]))}.{hint}")
    return Edges(ids, ends, None if weight is None else _weights(table, weight), tuple(notes))


def _weights(table: Table, name: str) -> np.ndarray:
    def describe(row: int) -> str:
        cell = table.frame[name].iloc[row]
        return f"{table.where(row)} has " + ("no weight" if pd.isna(cell) else f"the weight {cell}")

    return check_weights(table.numbers(name), describe)


def _number_nodes(sources: pd.Series, targets: pd.Series) -> tuple[pd.Index, Ends]:
    if sources.dtype != targets.dtype:
        sources, targets = sources.astype(object), targets.astype(object)
    codes, ids = pd.concat([sources, targets], ignore_index=True).factorize()
    if ids.dtype == object:
        merged, _ = as_text(ids).factorize()
        codes, ids = merged[codes], ids[np.unique(merged, return_index=True)[1]]
    return plain_ids(ids), (codes[: len(sources)], codes[len(sources) :])


def plain_ids(ids: pd.Index | pd.Series) -> pd.Index:
    """Ids in a plain type: integers stay integers, whatever pandas kept them in."""
    if not isinstance(ids.dtype, pd.StringDtype) and ids.dtype != np.int64:
        return pd.Index(ids.tolist(), tupleize_cols=False)
    return pd.Index(ids).rename(None)


def _named_ends(names: Row) -> tuple[int, int] | None:
    for suffix in ("", "id", "node", "nodeid", "name"):
        places = {name_key(name).removesuffix(suffix): place for place, name in enumerate(names)}
        for source, target in _ROLE_NAMES:
            if source in places and target in places:
                return places[source], places[target]
    return None


def _end_columns(table: Table, settings: ReadSettings) -> tuple[str, str]:
    names = list(table.frame.columns)
    if len(names) < 2:
        raise InputError(
            f"Edges need a source and a target, and {table.name} has fewer than two columns."
        )
    given = [name and table.column(name) for name in (settings.source, settings.target)]
    if given[0] and given[0] == given[1]:
        raise InputError(f"The source and the target are both the column {given[0]!r}.")
    if places := _named_ends(names):
        usual = [names[place] for place in places]
    else:
        weight = settings.weight and table.find(settings.weight)
        usual = sorted(
            names, key=lambda n: n == weight or n.startswith(UNNAMED) or name_key(n) in _ROW_KEYS
        )
        usual = names if len(names) == 2 else usual
    source = given[0] or next(name for name in usual if name != given[1])
    rest = usual[::-1] if places else usual
    return source, given[1] or next(name for name in rest if name != source)


def _header(
    opening: Opening, settings: ReadSettings, node_ids: pd.Index | None, name: str
) -> tuple[int, bool]:
    if settings.edge_header is False:
        return opening.first, False
    asked = {name_key(n) for n in (settings.source, settings.target, settings.weight) if n}
    asked = {key for key in asked if not key.isdecimal() and key != "last"}

    def are_names(row: Row) -> bool:
        return _named_ends(row) is not None or bool(asked & set(map(name_key, row)))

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
    ends = [opening.rows[opening.first][place] for place in places]
    below = [cell for place in places for cell in opening.below_first(place)]
    if len(ends) < 2 or not below or (node_ids is not None and node_ids.isin(ends).any()):
        return False
    if ends == ["0", "1"] and not any(map(str.isdecimal, below)):
        return True  # What pandas writes for a frame without names.
    if any(are_numbers([end]) for end in ends) or opening.recurs(ends, places, opening.first):
        return False
    if opening.words_head_numbers():
        return True
    if all(opening.first_is_patterned(place) for place in places):
        return False
    if node_ids is not None and among(pd.Index(below), node_ids).mean() > 0.9:
        return True
    return False if opening.repeats_first() else None
