"""The cells of a table, from wherever it is: text, Parquet, a workbook or a data frame."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from scalenet.errors import InputError
from scalenet.graph import as_text
from scalenet.io.atomic import user_path
from scalenet.io.delimited import read_delimited
from scalenet.io.files import check_file, file_format, opened_archive, parts_of_table, unzipped
from scalenet.io.grid import Grid
from scalenet.io.parquet import from_arrow, read_parquet
from scalenet.io.table import Table, from_frame, name_columns
from scalenet.settings.reading import ReadSettings

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_FORMATS = (".csv", ".tsv", ".txt", ".tab", ".dat", *_PARQUET, *_WORKBOOKS)
_PICKLES = (".pkl", ".pickle", ".gpickle", ".pt", ".pth")
_OTHER_FORMATS = (
    *(".json", ".jsonl", ".html", ".xml", ".npy", ".npz", ".xls", ".ods", ".tar", ".tgz"),
    *(".graphml", ".gml", ".gexf", ".mtx"),
)


def read_table(source: Any, role: str = "data", encoding: str | None = None) -> Table:
    """A table whose first row holds its names."""
    return name_columns(read_cells(source, role, ReadSettings(encoding=encoding)), header=True)


def is_frame(source: Any) -> bool:
    """Of pandas, or of any library that hands its rows to Arrow, as Polars and DuckDB do."""
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "collect_schema")


def read_cells(source: Any, role: str, settings: ReadSettings) -> Table | Grid:
    """`role` names a data frame in messages, and the sheet to read if a workbook has it."""
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if isinstance(source, pd.DataFrame):
        return from_frame(source, f"the {role} frame")
    if is_frame(source):
        # A lazy frame of Polars has no rows until it is asked.
        rows = source if hasattr(source, "__arrow_c_stream__") else source.collect()
        try:
            return from_arrow(pa.table(rows), f"the {role} frame")
        except (pa.ArrowException, TypeError) as error:
            raise InputError(f"The {role} cannot be read as a table: {error}") from None
    if not isinstance(source, str | PathLike):
        raise InputError(f"The {role} must be a file or a data frame, not {type(source).__name__}.")
    given = user_path(source)
    with unzipped(given) as path:
        if path != given and path.is_dir() and not parts_of_table(path):
            raise InputError(f"{given.name} holds several files. Unzip it, and give the {role}.")
        return _read_file(path, role, settings)


def _read_file(path: Path, role: str, settings: ReadSettings) -> Table | Grid:
    check_file(path)
    form = file_format(path)
    if form in _PARQUET:
        return read_parquet(path)
    if form in _WORKBOOKS:
        return _read_workbook(path, role)
    if form in _PICKLES:
        raise InputError(f"{path.name} is a pickle, which can run code. Save it as CSV or Parquet.")
    if form in _OTHER_FORMATS:
        raise InputError(f"{path.name} cannot be read as a table. Save it as CSV, Parquet or xlsx.")
    told = settings.source or settings.target or settings.weight or settings.edge_header is not None
    return read_delimited(path, settings.encoding, may_list_neighbours=role == "edges" and not told)


def _read_workbook(path: Path, role: str) -> Grid:
    """The sheet that is called as the role, else the largest of those that are not hidden."""
    try:
        with opened_archive(path), CalamineWorkbook.from_path(path) as book:
            about = book.sheets_metadata
            shown = [sheet.name for sheet in about if sheet.visible == SheetVisibleEnum.Visible]
            names = [name for name in shown if name.lower() == role] or shown or book.sheet_names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path.name} is not a whole workbook: {error}") from None
    if not rows:
        raise InputError(f"{path.name} is empty.")
    texts = (as_text(np.array(cells, object)).str.strip() for cells in zip(*rows, strict=True))
    cells = {str(k): pa.array(t.where(t != ""), pa.large_string()) for k, t in enumerate(texts)}
    notes = (f"{path.name}: read the sheet {sheet.name!r}.",) if len(about) > 1 else ()
    return Grid(pa.table(cells), path.name, notes)
