"""A hash of data or settings that takes in every field, so that none can be forgotten."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from scalenet.graph import as_text
from scalenet.hashing import text_fingerprints
from scalenet.settings.base import Options

_ONLY_FOR_READERS = ("notes", "end_names", "id_name")


def digest(value: Any) -> str:
    """SHA-256. It goes by the values, not by how they lie in memory."""
    total = hashlib.sha256()
    for piece in _pieces(value):
        array = np.ascontiguousarray(piece) if isinstance(piece, np.ndarray) else None
        total.update(repr(piece if array is None else (array.dtype.str, array.shape)).encode())
        total.update(b"\0" if array is None else array.reshape(-1).view(np.uint8).data)
    return total.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    """Arrays of numbers, and plain values."""
    if isinstance(value, Options):  # What was left unset counts, as a fit may then search it.
        value = [value.model_dump(mode="json"), sorted(value.given())]
    elif is_dataclass(value):
        names = (it.name for it in fields(value) if it.name not in _ONLY_FOR_READERS)
        value = {name: getattr(value, name) for name in names}
    elif issparse(value):
        matrix = csr_array(value).sorted_indices()
        value = [
            matrix.shape,
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int64),
            matrix.data,
        ]
    elif isinstance(value, pd.DataFrame):
        value = [*value.items()]
    elif isinstance(value, pd.Series | pd.Index | pd.Categorical):
        value = [str(value.dtype), _as_numbers(value)]
    if isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        yield len(value)
        for item in value:
            yield from _pieces(item)
    else:
        yield value


def _as_numbers(cells: Any) -> Any:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufM":
        return np.asarray(cells)
    gaps = np.asarray(pd.isna(cells))
    if isinstance(cells.dtype, pd.ArrowDtype) or cells.dtype == object:
        # Perhaps records, or lists, which NumPy would abridge.
        cells = [repr(it.tolist() if isinstance(it, np.ndarray) else it) for it in cells.tolist()]
    return [text_fingerprints(as_text(cells)), gaps]
