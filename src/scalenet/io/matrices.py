"""An adjacency matrix that was saved as a table."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key
from scalenet.io.adjacency import check_weights
from scalenet.io.edges import Edges
from scalenet.io.ends import WIDEST_EDGE_LIST
from scalenet.io.grid import PREAMBLE_ROWS, Grid
from scalenet.io.table import Table, name_columns
from scalenet.io.values import parse_numbers, plain_ids
from scalenet.settings.reading import ReadSettings

_COLUMNS_SEEN = 24


def read_matrix(cells: Table | Grid, settings: ReadSettings) -> Edges | None:
    """Row i and column j hold the edge i -> j. None if the table is no square of numbers."""
    rows, columns = cells.frame.shape if isinstance(cells, Table) else cells.cells.shape
    if settings.source or settings.target or not 2 < columns <= rows + 1 <= columns + PREAMBLE_ROWS:
        return None
    for header in (True, False) if isinstance(cells, Grid) else (True,):
        with suppress(InputError):
            table = name_columns(cells, header)
            if (square := _square(table)) and (entries := _entries(square[1])) is not None:
                break
    else:
        return None
    ids, (sources, targets, values) = square[0], entries

    def describe(k: int) -> str:
        return f"{table.where(sources[k])} has {values[k]} for the node {ids[targets[k]]!r}"

    weights = None if settings.weight is None else check_weights(values, describe)
    note = f"{table.name} is an adjacency matrix: edges run from each row to its columns."
    if weights is None and (values != 1).any():
        note += " Its values count only with --weight, by any name."
    return Edges(ids, (sources, targets), weights, (*table.notes, note))


def _square(table: Table) -> tuple[pd.Index, Table] | None:
    """The ids, and the table with a column for each in the order of the rows."""
    frame, size = table.frame, len(table.frame)
    if frame.shape[1] not in (size, size + 1) or size < 2:
        return None
    names = as_key(frame.columns[-size:])
    labelled = frame.shape[1] > size
    if labelled and frame.iloc[:, 0].map(pd.api.types.is_list_like).any():
        return None
    # The edges 1 2 3, 2 3 1 and 3 4 1 have the same ids above them and at their left.
    if labelled and size < WIDEST_EDGE_LIST and frame.columns[0].isdecimal():
        return None
    ids = frame.iloc[:, 0] if labelled else table.index
    if table.has_names and ids is not None and names.is_unique:
        order = names.get_indexer(as_key(ids))
        # A frame without names has the same numbers for its rows and its columns by default.
        if sorted(order) == [*range(size)] and not isinstance(ids, pd.RangeIndex):
            return plain_ids(ids), replace(table, frame=frame.iloc[:, order + labelled])
    if labelled or not _too_empty_for_edges(frame) or _starts_with_ids(frame):
        return None
    return frame.columns if table.has_names else pd.RangeIndex(size), table


def _too_empty_for_edges(frame: pd.DataFrame) -> bool:
    """Three edges with a weight make a square too, but not one of zeros and ones."""
    if len(frame) > WIDEST_EDGE_LIST:
        return True
    values = np.array([parse_numbers(cells).values for _, cells in frame.items()])
    return len(frame) > 2 and bool(np.isin(values, (0, 1)).all() or not values.diagonal().any())


def _starts_with_ids(frame: pd.DataFrame) -> bool:
    """As a cross-tabulation does, which is square by chance: only its first column is dense."""
    if len(frame) <= WIDEST_EDGE_LIST or not frame.iloc[:, 0].astype("str").is_unique:
        return False
    others = [parse_numbers(cells).values for _, cells in frame.iloc[:, 1:_COLUMNS_SEEN].items()]
    return bool(np.mean(np.nan_to_num(others) == 0) > 0.5)


def _entries(table: Table) -> tuple[np.ndarray, ...] | None:
    """The row, column and value of each entry that is neither 0 nor a gap."""
    found = []
    for column, (_, cells) in enumerate(table.frame.items()):
        numbers = parse_numbers(cells)
        if numbers.unreadable.any():
            return None
        rows = np.flatnonzero(np.nan_to_num(numbers.values))
        found.append((rows, np.full(len(rows), column), numbers.values[rows]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))
