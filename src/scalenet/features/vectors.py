"""A column with a vector in each cell, as a column for each place."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalenet.errors import InputError
from scalenet.io.values import GAP_WORDS, parse_numbers

_NUMBER = r"(?:[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN)"
_WRAPPING = r"array|tensor|np\.\w+|dtype=[\w.]+|[\[\](){}]"
_VECTOR = rf"\s*{_NUMBER}(?:[\s,;|]+{_NUMBER})+[\s,]*"
_CELLS_TASTED = 20


def with_places(columns: pd.DataFrame, fitted: Collection[str] | None = None) -> pd.DataFrame:
    """The vectors under `x` as the columns `x[0]`, `x[1]` and so on.

    Once a model is fitted, the names of its columns say which were vectors.
    """
    stems = None if fitted is None else {*map(vector_of, fitted)}
    for name, dtype in columns.dtypes.items() if stems != {""} else ():
        if stems and name and name in stems and columns[name].isna().all():
            gaps = {it: np.nan for it in fitted or () if vector_of(it) == name}
            columns = columns.drop(columns=name).join(pd.DataFrame(gaps, columns.index))
            continue
        if not (stems is None or name in stems) or pd.api.types.is_numeric_dtype(dtype):
            continue
        cells = columns[name]
        lists = _lists(cells, known=stems is not None)
        lengths = [] if lists is None else pc.list_value_length(lists).drop_null().unique()
        if len(lengths) == 1 and f"{name}[0]" not in columns:
            places = np.full((len(cells), lengths[0].as_py()), np.nan)
            numbers = (
                pc.list_flatten(lists).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            )
            places[np.asarray(pc.is_valid(lists))] = numbers.reshape(-1, places.shape[1])
            names = [f"{name}[{place}]" for place in range(places.shape[1])]
            columns = columns.drop(columns=name).join(pd.DataFrame(places, cells.index, names))
    return columns


def vector_of(place: str) -> str:
    """The column that `x[0]` came from."""
    return place.rpartition("[")[0]


def _lists(cells: pd.Series, known: bool) -> pa.Array | None:
    """Each cell's numbers, if every cell is a list of them or has them written out."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.type is list:
        tokens = cells.dtype.pyarrow_dtype.value_type in (pa.string(), pa.large_string())
        return None if tokens else pa.array(cells.array)
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    # A table may have thousands of columns of plain numbers, which one cell gives away.
    if re.fullmatch(r"[-+]?[\d.]+", str(pa.array(cells.array)[0].as_py()) if len(cells) else ""):
        return None
    first = _bare(cells.iloc[: 10 * _CELLS_TASTED]).dropna()
    if not _are_vectors(first[:_CELLS_TASTED]):
        return None
    # 0,5 and 1,234,567 are one number each.
    if not known and not parse_numbers(cells).unreadable.any():
        return None
    bare = _bare(cells)
    if not _are_vectors(bare.dropna()):
        return None
    if bare.str.contains("...", regex=False).any():
        raise InputError(
            f"The vectors under {cells.name!r} were cut short with '...' when they were saved. "
            "Save them as lists, or in Parquet."
        )
    spaced = bare.str.replace("[,;|]", " ", regex=True).str.strip()
    return pc.ascii_split_whitespace(pa.array(spaced.array))


def _are_vectors(bare: pd.Series) -> bool:
    return bool(bare.str.replace("...", "", regex=False).str.fullmatch(_VECTOR).all())


def _bare(cells: pd.Series) -> pd.Series:
    bare = cells.str.replace(_WRAPPING, "", regex=True)
    bare = bare.mask(bare.str.lower().isin(GAP_WORDS))
    return bare.str.replace(r"\b(None|null|NULL|NA)\b", "nan", regex=True)
