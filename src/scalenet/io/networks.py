"""NetworkX graphs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key
from scalenet.io.adjacency import check_weights
from scalenet.io.edges import Edges, with_log
from scalenet.io.nodes import Nodes
from scalenet.io.table import Table, from_frame
from scalenet.io.values import parse_numbers, plain_ids
from scalenet.settings.reading import ReadSettings


def from_networkx(
    network: Any, settings: ReadSettings, name: str, lenient: bool
) -> tuple[Edges, Nodes]:
    """Nodes keep their order, and their attributes are the columns."""
    table = _attributes(network, "node", name)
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
    columns = _attributes(network, "edge", name)
    return with_log(edges, columns, list(columns.frame), settings, lenient), Nodes(ids, table)


def _attributes(network: Any, of: str, name: str) -> Table:
    defaults = network.graph.get(f"{of}_default", {})
    records = [defaults | it[-1] for it in getattr(network, f"{of}s")(data=True)]
    table = from_frame(pd.DataFrame(records, range(len(records)), dtype=object), name)
    return replace(table, frame=table.frame.infer_objects())


def _weights(network: Any, attribute: str) -> np.ndarray:
    default = network.graph.get("edge_default", {}).get(attribute)
    edges = list(network.edges(data=attribute, default=default))
    weights = parse_numbers(pd.Series([weight for _, _, weight in edges])).values
    return check_weights(
        weights, lambda k: "The edge {!r} -> {!r} has {!r} for its weight".format(*edges[k])
    )
