"""Which rows are predicted: all of them, a sample, or those that some ids name."""

from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError, listed
from scalenet.graph import Graph, Indices, as_key, some_of
from scalenet.graph_set import Data

ROWS_SAMPLED = 2_000


def as_ids(ids: Any) -> pd.Index:
    """One id, or several."""
    found = pd.Index([*ids] if pd.api.types.is_list_like(ids) else [ids], tupleize_cols=False)
    if not len(found) or found.hasnans:
        raise InputError("Give at least one id, and none that is empty.")
    return found


def rows_named(data: Data, ids: Any) -> Indices:
    """In the order of the ids. With cutoffs, an id may have several."""
    keys, every = as_key(as_ids(ids)), every_row(data)
    places, missing = as_key(data.ids[every]).get_indexer_non_unique(keys)
    if len(missing):
        raise InputError(f"Not among the {data.items} to predict: {listed([*keys[missing]])}.")
    return np.asarray(every[places])


def every_row(data: Data) -> Indices:
    return data.predicted if isinstance(data, Graph) else np.arange(len(data.ids))


def sampled_rows(data: Data) -> Indices:
    every = every_row(data)
    return every[some_of(len(every), ROWS_SAMPLED)]


def id_index(data: Data, rows: Any) -> pd.Index:
    """Ids of one kind get back the type that they lost beside those of others."""
    return data.ids[rows].infer_objects().rename("id")
