"""Small helpers for the tests of reading and encoding."""

import numpy as np
import pandas as pd

from scalenet import read_graph


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def edges_of(graph):
    entries = graph.adjacency.tocoo()
    pairs = zip(graph.ids[entries.row], graph.ids[entries.col], strict=True)
    return dict(zip(pairs, entries.data.tolist(), strict=True))


def labels_of(graph):
    pairs = zip(graph.ids, graph.labels, strict=True)
    return {node: label for node, label in pairs if not pd.isna(label)}


def dense(features):
    return features if isinstance(features, np.ndarray) else features.toarray()


def graph_with(columns, **options):
    """The one edge n0 -> n1, among as many nodes as the columns have rows."""
    nodes = pd.DataFrame(columns)
    nodes.insert(0, "id", [f"n{k}" for k in range(len(nodes))])
    return read_graph(pd.DataFrame({"source": ["n0"], "target": ["n1"]}), nodes=nodes, **options)
