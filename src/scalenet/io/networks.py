"""NetworkX graphs, and GraphML and GML files through NetworkX."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_text
from scalenet.io.adjacency import check_weights
from scalenet.io.edges import Edges, plain_ids
from scalenet.io.files import file_format, read_bytes, read_text
from scalenet.io.nodes import Nodes
from scalenet.io.table import from_frame
from scalenet.io.values import parse_numbers
from scalenet.settings.reading import ReadSettings


def read_network(path: Path, settings: ReadSettings) -> Any:
    try:
        if file_format(path) == ".graphml":
            return nx.read_graphml(BytesIO(read_bytes(path)))
        network = nx.parse_gml(read_text(path), label=None)
    except InputError:
        raise
    except (nx.NetworkXError, SyntaxError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path.name} is not a valid {file_format(path)} file: {error}") from None
    # GML numbers its nodes and keeps their names under `label`.
    names = nx.get_node_attributes(network, "label")
    if "label" in (settings.label, settings.id) or len({*map(str, names.values())}) < len(network):
        return network
    for node, name in names.items():
        del network.nodes[node]["label"]
        names[node] = str(name)
    return nx.relabel_nodes(network, names)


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
    if (twice := as_text(ids).duplicated()).any():
        raise InputError(f"Two nodes of {name} have the id {as_text(ids)[twice][0]!r}.")
    position = {node: k for k, node in enumerate(network)}
    pairs = [(position[source], position[target]) for source, target in network.edges()]
    sources, targets = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    weights = None if settings.weight is None else _weights(network, settings.weight)
    return Edges(ids, (sources, targets), weights), Nodes(ids, table)


def _weights(network: Any, attribute: str) -> np.ndarray:
    default = network.graph.get("edge_default", {}).get(attribute)
    edges = list(network.edges(data=attribute, default=default))
    weights = parse_numbers(pd.Series([weight for _, _, weight in edges])).values
    return check_weights(
        weights, lambda k: "The edge {!r} -> {!r} has {!r} for its weight".format(*edges[k])
    )
