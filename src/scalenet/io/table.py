"""A table that knows the user's names and row numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalenet.errors import InputError, listed, unknown_name
from scalenet.io.grid import Grid, too_many_cells
from scalenet.io.header import HeaderRule, Opening, name_key
from scalenet.io.limits import check_limit
from scalenet.io.values import parse_numbers

UNNAMED = "Unnamed: "
"""How a column without a name is called, here as in pandas."""
_FIRST_NAMES = ("id", "node", "nodeid", "name", "source", "src", "from")


@dataclass(frozen=True)
class Table:
    """Cells from text files and workbooks are text as typed; others keep their types."""

    frame: pd.DataFrame
    """Indexed by the row numbers that the user sees. An empty cell is a missing value."""
    name: str
    has_names: bool = True
    """Without a header the columns are called 1, 2 and so on."""
    index: pd.Index | None = None
    """The unnamed index of a data frame, which may hold ids."""
    taken: tuple[str, ...] = ()
    """Columns that have a role already. They stay, so that the others keep their places."""
    notes: tuple[str, ...] = ()

    def find(self, name: str) -> str | None:
        """The column with this name in any letter case, or at this place."""
        names = self.frame.columns.tolist()
        if name in names:
            return name
        if len(alike := [n for n in names if n.lower() == name.strip().lower()]) == 1:
            return str(alike[0])
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return str(names[int(name) - 1])
        return str(names[-1]) if name == "last" and names else None

    def column(self, name: str) -> str:
        """As `find`, but a column that is not there is an error."""
        if (found := self.find(name)) is not None:
            return found
        if len(same := [n for n in self.frame.columns if n.rpartition(" (")[0] == name]) > 1:
            raise InputError(
                f"{self.name} has {len(same)} columns called {name!r}. Choose one by its place, "
                f"as in {listed(same)}."
            )
        if self.has_names and len(self.frame.columns):
            raise unknown_name("column", name, self.frame.columns)
        raise InputError(
            f"{self.name} has no column {name!r}, and no header row. "
            f"Give the column's place: 1 to {self.frame.shape[1]}, or 'last'."
        )

    def where(self, position: int | np.integer) -> str:
        return f"Row {self.frame.index[position]} of {self.name}"

    def filled(self, name: str, role: str) -> pd.Series:
        """A column that must have no gaps."""
        cells = self.frame[name]
        if cells.hasnans:
            raise InputError(f"{self.where(cells.isna().argmax())} has no {role} ({name!r}).")
        return cells

    def numbers(self, name: str) -> np.ndarray:
        """A column as float64, with NaN for a gap. Any other cell is an error."""
        cells = self.frame[self.column(name)]
        parsed = parse_numbers(cells)
        if parsed.unreadable.any():
            row, problem = parsed.unreadable.argmax(), "which is not a number"
        elif parsed.ambiguous and (commas := cells.astype("str").str.contains(",")).any():
            row, problem = commas.argmax(), "which may be a decimal or thousands: remove the comma"
        else:
            return parsed.values
        raise InputError(f"{self.where(row)} has {cells.iloc[row]!r} under {name!r}, {problem}.")

    def keep(self, rows: np.ndarray) -> Self:
        index = None if self.index is None else self.index[rows]
        return replace(self, frame=self.frame[rows], index=index)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Rows are called by their position, as `iloc` counts them."""
    check_limit("columns", frame.shape[1], name)
    index: pd.Index | None = frame.index
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame, index = frame.reset_index(allow_duplicates=True), None
    frame, copies = _with_distinct_names(frame, [str(it).strip() for it in frame.columns.tolist()])
    frame = frame.reset_index(drop=True)
    for column, dtype in zip(frame.columns.tolist(), frame.dtypes, strict=True):
        if dtype.kind in "OU" and (blank := frame[column].isin([""])).any():
            frame[column] = frame[column].mask(blank)
    return Table(frame, name, index=index, taken=copies)


def _with_distinct_names(
    frame: pd.DataFrame, names: list[str]
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Columns of one name get their places, as in `id (3)`. Also which are mere copies."""
    names = [name or f"{UNNAMED}{place}" for place, name in enumerate(names)]
    copies: list[str] = []
    while repeated := [name for name, count in Counter(names).items() if count > 1]:
        places = [place for place, name in enumerate(names) if name == repeated[0]]
        # A join leaves copies, which are as good as one column.
        same = all(frame.iloc[:, places[0]].equals(frame.iloc[:, place]) for place in places[1:])
        for place in places[same:]:
            names[place] += f" ({place + 1})"
            copies += [names[place]] * same
    # An index that is kept has its names hashed already.
    renamed = frame if names == frame.columns.tolist() else frame.set_axis(names, axis=1)
    return renamed, tuple(copies)


def name_columns(grid: Table | Grid, header: bool | HeaderRule) -> Table:
    """Leave out what is above the table, empty rows and empty margins."""
    if isinstance(grid, Table):
        return grid
    opening = Opening(grid.cells)
    if not opening.candidates:
        raise InputError(f"{grid.name} is empty.")
    start, has_names = (opening.first, header) if isinstance(header, bool) else header(opening)
    body = grid.cells.slice(start + has_names)
    names = opening.names(start) if has_names else [""] * body.num_columns
    used = [p for p, c in enumerate(body.columns) if names[p] or c.null_count < len(c)]
    if not has_names:
        used = list(range(used[0], used[-1] + 1))
    body, names = body.select(used), [names[place] for place in used]
    rows = pd.RangeIndex(start + has_names + 1, grid.cells.num_rows + 1)
    notes = list(grid.notes)
    if has_names and not names[-1]:
        if not (grid.may_name_rows and _has_row_names(body, names)):
            raise too_many_cells(f"Row {rows[_valid(body.columns[-1]).argmax()]} of {grid.name}")
        names = ["", *names[:-1]]
        notes.append(f"{grid.name}: the header is one name short, so rows start with their names.")
    kept = _rows_of_data(body, names if has_names else None)
    if not kept.all():
        body, rows = body.filter(kept), rows[kept]
    if opening.candidates[0] < start:
        notes.append(f"{grid.name}: skipped the title above row {start + 1}.")
    names = names if has_names else [*map(str, range(1, len(used) + 1))]
    frame, copies = _with_distinct_names(body.to_pandas().set_axis(rows), names)
    return Table(frame, grid.name, has_names, taken=copies, notes=tuple(notes))


def _has_row_names(body: pa.Table, names: list[str]) -> bool:
    """Whether the header lacks its first name, as R writes it, rather than its last."""
    first = body[0].drop_null().to_pandas()
    numbered = first.str.isdecimal().all() and first.astype(float).is_monotonic_increasing
    whole = all(names[:-1]) and len(first) <= 2 * pc.count(body.columns[-1]).as_py()
    return bool(whole and first.is_unique and (numbered or name_key(names[0]) not in _FIRST_NAMES))


def _valid(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.is_valid().to_numpy())


def _rows_of_data(body: pa.Table, names: list[str] | None) -> np.ndarray:
    """Neither empty rows nor the header again, as it recurs in files that were joined."""
    kept = np.ones(body.num_rows, dtype=bool)
    if all(column.null_count for column in body.columns):
        kept = reduce(np.logical_or, map(_valid, body.columns))
    if names and len(names) > 1:
        same = (pc.equal(body[p], names[p]).fill_null(not names[p]) for p in (0, 1, -1))
        kept &= ~reduce(pc.and_, same).to_numpy()
    return kept
