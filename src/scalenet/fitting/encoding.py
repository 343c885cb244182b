"""From the user's graph, or set of graphs, to the `View` that a model takes."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.as_of import AsOf
from scalenet.features.edge_kinds import EdgeKinds, letter_name
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Features, Indices, Split, as_text
from scalenet.graph_set import Data, GraphSet
from scalenet.hashing import text_fingerprints
from scalenet.tasks.target import Examples, Target
from scalenet.view import View


def in_id_order(data: Data) -> tuple[Data, Indices]:
    """The data sorted by any cutoffs, then its ids' text, shortest first; and where each row went.

    Splits, batches and dropout are drawn by position. In this order they do not depend on a
    file's, and 0, 1, 2, ... stay in place.
    """
    texts = as_text(data.ids)
    keys = pd.DataFrame({"length": texts.str.len(), "text": texts})
    if isinstance(data, AsOf):
        keys.insert(0, "time", data.times)
        history, places = in_id_order(data.history)
        data = replace(data, history=history, nodes=places[data.nodes])  # type: ignore[arg-type]
    order = np.asarray(keys.sort_values([*keys.columns]).index, dtype=np.int64)
    if (np.diff(order) > 0).all():
        return data, order
    positions = np.argsort(order)
    splits = tuple(Split(*(np.sort(positions[part]) for part in split)) for split in data.splits)
    return replace(data.take(order), splits=splits, name=data.name, notes=data.notes), positions


def examples_of(data: Data, target: Target) -> Examples:
    return target.examples(pd.Categorical([]) if data.labels is None else data.labels)


def knowing(data: Data, rows: Indices) -> Data:
    """With a horizon, the labels of these rows become inputs to later ones."""
    return data.knowing(rows) if isinstance(data, AsOf) else data


def view_of(
    data: Data, encoder: FeatureEncoder, target: Target, features: Features | None = None
) -> View:
    """Without labels."""
    graph = data.nodes if isinstance(data, GraphSet) else data
    ids = data.keys if isinstance(data, AsOf) else as_text(data.ids)
    tables = [name for log in graph.logs for name, *_ in log.pairs()]
    letters = tables * (len(tables) > 1) + encoder.letters
    view = View(
        graph.adjacency,
        encoder.transform(data) if features is None else features,
        ids,
        target,
        target.examples(pd.Categorical([])),
        kinds=EdgeKinds(graph.logs, graph.n_nodes, tuple(map(letter_name, letters))),
        aggregates=tuple(it.brief for it in encoder.statistics),
        cutoffs=data.times if isinstance(data, AsOf) else None,
    )
    if isinstance(data, GraphSet):
        return replace(view, offsets=data.offsets)
    id_text = data.reading.get("id_text", True) and not view.has_cutoffs
    return replace(view, has_features=not encoder.structure, ids_are_features=id_text)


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
