"""NetworkX graphs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key
from scalenet.io.adjacency import check_weights
from scalenet.io.edges import Edges
from scalenet.io.nodes import Nodes
from scalenet.io.table import from_frame
from scalenet.io.values import parse_numbers, plain_ids
from scalenet.settings.reading import ReadSettings


def from_networkx(network: Any, settings: ReadSettings, name: str) -> tuple[Edges, Nodes]:
    """Nodes keep their order, and their attributes are the columns."""
    defaults = network.graph.get("node_default", {})
    records = [defaults | attributes for _, attributes in network.nodes(data=True)]
    table = from_frame(pd.DataFrame(records, range(len(records)), dtype=object), name)
    table = replace(table, frame=table.frame.infer_objects())
    ids = pd.Index(list(network), tupleize_cols=False)
    if settings.id:
        table = replace(table, taken=(table.column(settings.id),))
        ids = plain_ids(table.filled(table.taken[0], "id"))
    if (twice := as_key(ids).duplicated()).any():
        raise InputError(f"Two nodes of {name} have the id {as_key(ids)[twice][0]!r}.")
    position = {node: k for k, node in enumerate(network)}
    pairs = [(position[source], position[target]) for source, target in network.edges()]
    sources, targets = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    weights = None if settings.weight is None else _weights(network, settings.weight)
    edges = Edges(ids, (sources, targets), weights, undirected=not network.is_directed())
    return edges, Nodes(ids, table)


def _weights(network: Any, attribute: str) -> np.ndarray:
    default = network.graph.get("edge_default", {}).get(attribute)
    edges = list(network.edges(data=attribute, default=default))
    weights = parse_numbers(pd.Series([weight for _, _, weight in edges])).values
    return check_weights(
        weights, lambda k: "The edge {!r} -> {!r} has {!r} for its weight".format(*edges[k])
    )
