"""A table from a file or a data frame, which knows the user's names and row numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from scalenet.errors import InputError, unknown_name
from scalenet.graph import as_text
from scalenet.io.delimited import read_delimited, too_many_cells
from scalenet.io.files import check_file, file_format, opened_archive
from scalenet.io.header import HeaderRule, Opening
from scalenet.io.limits import check_limit
from scalenet.io.values import parse_numbers

UNNAMED = "Unnamed: "
"""How a column without a name is called, here as in pandas."""
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_FORMATS = (".json", ".html", ".xml", ".gexf", ".mtx", ".npy", ".xls", ".ods", ".zip", ".xz")
TABLE_FORMATS = (".csv", ".tsv", ".txt", ".tab", ".dat", *PARQUET, *WORKBOOKS)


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
        names = list(self.frame.columns)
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


def read_table(source: Any, header: bool | HeaderRule = True, role: str = "data") -> Table:
    """Read delimited text, Parquet, a workbook or a data frame.

    `role` names a data frame in messages. Of a workbook, the sheet of that name is read, else the
    largest.
    """
    return name_columns(read_cells(source, role), header)


@dataclass(frozen=True)
class Grid:
    """Text cells whose header, if there is one, has not been found yet."""

    cells: pa.Table
    name: str
    notes: tuple[str, ...] = ()


def read_cells(source: Any, role: str) -> Table | Grid:
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if isinstance(source, pd.DataFrame):
        return from_frame(source, f"the {role} frame")
    if not isinstance(source, str | PathLike):
        raise InputError(f"The {role} must be a file or a data frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    check_file(path)
    if file_format(path) in PARQUET:
        return _read_parquet(path)
    if file_format(path) in WORKBOOKS:
        return _read_workbook(path, role)
    if file_format(path) in (".pkl", ".pickle", ".gpickle", ".pt", ".pth"):
        raise InputError(f"{path.name} is a pickle, which can run code. Save it as CSV or Parquet.")
    if file_format(path) in _OTHER_FORMATS:
        raise InputError(f"{path.name} cannot be read as a table. Save it as CSV, Parquet or xlsx.")
    return Grid(read_delimited(path), path.name)


def _read_parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_limit("bytes once unpacked", sum(g.total_byte_size for g in groups), path.name)
            check_limit("rows", file.metadata.num_rows, path.name)
            # As floats, 19-digit integers with gaps would lose digits.
            frame = file.read().to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is not a whole Parquet file: {error}") from None
    table = from_frame(frame, path.name)
    return replace(table, frame=table.frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _read_workbook(path: Path, role: str) -> Grid:
    try:
        with opened_archive(path), CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            candidates = [name for name in names if name.lower() == role] or names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in candidates)
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path.name} is not a whole workbook: {error}") from None
    if not rows:
        raise InputError(f"{path.name} is empty.")
    texts = (as_text(np.array(cells, object)).str.strip() for cells in zip(*rows, strict=True))
    cells = {str(k): pa.array(t.where(t != ""), pa.large_string()) for k, t in enumerate(texts)}
    notes = (f"{path.name}: read the sheet {sheet.name!r}.",) if len(names) > 1 else ()
    return Grid(pa.table(cells), path.name, notes)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Rows are called by their position, as `iloc` counts them."""
    check_limit("columns", frame.shape[1], name)
    index: pd.Index | None = frame.index
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame, index = frame.reset_index(allow_duplicates=True), None
    frame = frame.set_axis(_checked_names([str(n).strip() for n in frame.columns], name), axis=1)
    frame = frame.reset_index(drop=True)
    for column, dtype in frame.dtypes.items():
        if dtype.kind in "OU" and (blank := frame[column].isin([""])).any():
            frame[column] = frame[column].mask(blank)
    return Table(frame, name, index=index)


def _checked_names(names: list[str], table: str) -> list[str]:
    names = [name or f"{UNNAMED}{place}" for place, name in enumerate(names)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{table} has {count} columns called {name!r}. Rename them.")
    return names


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
    if has_names and not names[-1]:
        raise too_many_cells(f"Row {rows[_valid(body.columns[-1]).argmax()]} of {grid.name}")
    kept = _rows_of_data(body, names if has_names else None)
    if not kept.all():
        body, rows = body.filter(kept), rows[kept]
    names = _checked_names(names, grid.name) if has_names else [*map(str, range(1, len(used) + 1))]
    notes = list(grid.notes)
    if opening.candidates[0] < start:
        notes.append(f"{grid.name}: skipped the title above row {start + 1}.")
    frame = body.rename_columns(names).to_pandas().set_axis(rows)
    return Table(frame, grid.name, has_names, notes=tuple(notes))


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
