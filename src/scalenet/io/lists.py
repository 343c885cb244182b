"""Node columns that hold a list in each cell."""

import numpy as np
import pandas as pd
import pyarrow as pa

from scalenet.graph import as_text


def with_arrow_lists(columns: pd.DataFrame) -> pd.DataFrame:
    """Lists of numbers that all have one length stay numbers; other lists become tokens."""
    for name, dtype in zip(columns.columns.tolist(), columns.dtypes, strict=True):
        if dtype != object and not (isinstance(dtype, pd.ArrowDtype) and dtype.type is list):  # noqa: E721
            continue
        cells = columns[name].dropna().astype(object)
        if not cells.map(pd.api.types.is_list_like).any():
            continue
        items = cells.explode()
        numeric = ("floating", "integer", "mixed-integer-float", "boolean")
        if pd.api.types.infer_dtype(items) in numeric and cells.map(np.size).nunique() == 1:
            values = pa.array(items.tolist(), from_pandas=True)
            columns[name] = _list_column(items.index.to_numpy(), values, len(columns))
        else:
            items = items.dropna()
            texts = as_text(items.map(lambda it: str(it) if pd.api.types.is_list_like(it) else it))
            columns[name] = token_column(items.index.to_numpy(), texts, len(columns))
    return columns


def token_column(owners: np.ndarray, tokens: pd.Index, n_nodes: int) -> pd.Series:
    """For each node, the list of the tokens that it owns."""
    values = pa.array(tokens[np.argsort(owners, kind="stable")].to_numpy(object), pa.large_string())
    return _list_column(owners, values, n_nodes)


def _list_column(owners: np.ndarray, values: pa.Array, n_nodes: int) -> pd.Series:
    offsets = np.concatenate([[0], np.bincount(owners, minlength=n_nodes).cumsum()])
    lists = pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(np.diff(offsets) == 0))
    return pd.Series(pd.arrays.ArrowExtensionArray(lists))
