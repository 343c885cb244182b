"""From the user's graph, or set of graphs, to the `View` that a model takes."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.features.encoder import FeatureEncoder
from scalenet.features.hashing import text_fingerprints
from scalenet.graph import Indices, Split, as_text
from scalenet.graph_set import Data, GraphSet
from scalenet.tasks.target import Examples, Target
from scalenet.view import View


def in_id_order(data: Data) -> tuple[Data, Indices]:
    """The data sorted by its ids' text, shortest first, and where each of its rows went.

    Splits, batches and dropout are drawn by position. In this order they do not depend on a
    file's, and 0, 1, 2, ... stay in place.
    """
    texts = as_text(data.ids)
    keys = pd.DataFrame({"length": texts.str.len(), "text": texts})
    order = np.asarray(keys.sort_values(["length", "text"]).index, dtype=np.int64)
    if (np.diff(order) > 0).all():
        return data, order
    positions = np.argsort(order)
    splits = tuple(Split(*(np.sort(positions[part]) for part in split)) for split in data.splits)
    return replace(data.take(order), splits=splits, name=data.name, notes=data.notes), positions


def examples_of(data: Data, target: Target) -> Examples:
    return target.examples(pd.Categorical([]) if data.labels is None else data.labels)


def view_of(data: Data, encoder: FeatureEncoder, target: Target) -> View:
    """Without labels."""
    ids, none = as_text(data.ids), target.examples(pd.Categorical([]))
    if isinstance(data, GraphSet):
        return View(data.nodes.adjacency, encoder.transform(data), ids, target, none, data.offsets)
    flags = not encoder.structure, data.reading.get("id_text", True)
    return View(data.adjacency, encoder.transform(data), ids, target, none, None, *flags)


def data_hash(given: Data, ordered: Data, view: View) -> str:
    """The SHA-256 of the edges, features, ids and labels."""
    if isinstance(given, GraphSet):
        return given.digest()
    digest = hashlib.sha256()
    for matrix in (view.adjacency, view.features):
        arrays = [matrix]
        if isinstance(matrix, csr_array):
            arrays = [matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data]
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
    for texts in (view.ids, as_text(ordered.check_labels())):
        digest.update(text_fingerprints(texts).data)
    return digest.hexdigest()
