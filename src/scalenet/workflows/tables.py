"""Writing a table of results as CSV or Parquet."""

import csv
from pathlib import Path

import pandas as pd
import pyarrow as pa

from scalenet.errors import InputError
from scalenet.graph import as_text

_STARTS_A_FORMULA = r"[\t\r]|\s*[=+\-@]"
_JUST_A_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}: its name must end in .csv or .parquet.")


def write_table(table: pd.DataFrame, path: Path, draft: Path) -> list[str]:
    """Write into `draft`, in the format that `path` names. Says if a cell had to be changed."""
    table = table.reset_index()
    text_columns = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    lists = [name for name, cells in text_columns.items() if list in map(type, cells[:1])]
    texts = {name: as_text(column) for name, column in text_columns.drop(columns=lists).items()}
    if path.suffix.lower() == ".parquet":
        table.assign(**texts).to_parquet(draft, index=False)
        return []

    guarded = 0
    for name, cells in texts.items():
        runs = cells.str.match(_STARTS_A_FORMULA) & ~cells.str.fullmatch(_JUST_A_NUMBER)
        table[name] = cells.where(~runs, "'" + cells)
        guarded += int(runs.sum())
    for name, cells in table.select_dtypes("float32").items():  # Arrow spells them far sooner.
        table[name] = pa.array(cells).cast(pa.string()).to_pandas()
    # Python's writer leaves a lone carriage return unquoted, and readers take it for a new row.
    has_return = any(cells.str.contains("\r", regex=False).any() for cells in texts.values())
    quoting = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    table.to_csv(draft, index=False, lineterminator="\n", quoting=quoting)
    if not guarded:
        return []
    return [
        f"Cells of {path.name} that a spreadsheet would run as formulas, and so were given a "
        f"leading apostrophe: {guarded:,}. Parquet output has them as typed."
    ]
