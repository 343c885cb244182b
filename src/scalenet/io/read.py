"""One way in for every kind of graph: a dataset's name, files, or Python objects."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from scalenet.errors import InputError, naming_misspelt_options
from scalenet.graph import Graph, as_text
from scalenet.io.adjacency import build_adjacency
from scalenet.io.arrays import from_pyg, from_scipy, read_npz
from scalenet.io.datasets import DATASETS, load_dataset
from scalenet.io.edges import Edges, read_edges
from scalenet.io.files import check_file, file_format
from scalenet.io.folders import GRAPH_FORMATS, find_files
from scalenet.io.graph_sets import is_graph_set, unknown_data
from scalenet.io.networks import from_networkx, read_network
from scalenet.io.nodes import Nodes, describe_nodes, identify_nodes, likely_ids, name_node_columns
from scalenet.io.table import Grid, Table, read_cells
from scalenet.io.tokens import add_tokens
from scalenet.settings.reading import ReadSettings
from scalenet.settings.task import Task

_NODE_OPTIONS = ("label", "split_column", "id", "use", "ignore", "node_header")
_EDGE_TABLE_OPTIONS = ("source", "target", "edge_header")
_ROWS_SEEN = 50_000


@naming_misspelt_options
def read_graph(
    data: Any,
    *,
    nodes: Any = None,
    label: str | int | None = None,
    task: Task | None = None,
    split_column: str | int | None = None,
    id: str | int | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    use: str | Sequence[str | int] | None = None,
    ignore: str | Sequence[str | int] = (),
    id_text: bool = True,
    tokens: Any = None,
    undirected: bool = False,
    reverse: bool = False,
    edge_header: bool | None = None,
    node_header: bool | None = None,
) -> Graph:
    """Read a graph, with its nodes' columns and labels.

    `data` is a dataset's name; an edge table (CSV and its kin, Parquet, xlsx); an npz, GraphML or
    GML file; a folder of such files; or a pandas, NetworkX, SciPy or PyG object. The options are
    those of `scalenet fit --help`. `nodes` may also be a data frame, and `tokens` a mapping.

    >>> edges = pd.DataFrame({"from": ["ann", "bo"], "to": ["bo", "cy"]})
    >>> nodes = pd.DataFrame({"id": ["ann", "bo", "cy"], "team": ["red", "blue", None]})
    >>> read_graph(edges, nodes=nodes, label="team")
    Graph(3 nodes, 2 edges, 2 labelled in 2 classes)
    """
    return _Reader(ReadSettings.among(locals()), lenient=False).read(data)


def read_for_prediction(data: Any, **options: Any) -> Graph:
    """As `read_graph`, with options saved from a fit: columns that they name may be absent."""
    return data if isinstance(data, Graph) else _Reader(options, lenient=True).read(data)


class _Reader:
    def __init__(self, options: dict[str, Any], lenient: bool) -> None:
        self.sources = {role: options.get(role) for role in ("nodes", "tokens")}
        rest = {name: value for name, value in options.items() if name not in self.sources}
        self.settings = ReadSettings.parse(**rest)
        self.lenient = lenient

    def read(self, data: Any) -> Graph:
        graph = self._from_path(data) if isinstance(data, str | PathLike) else self._from(data)
        if not graph.n_nodes:
            raise InputError("The graph is empty: it has no edges and no nodes.")
        if self.sources["tokens"] is not None:
            graph = add_tokens(graph, self.sources["tokens"])
        return replace(graph, reading={**self.settings.portable(), **graph.reading})

    def _from_path(self, data: str | PathLike[str]) -> Graph:
        path = Path(data).expanduser()
        if data in DATASETS:
            if path.exists():
                raise InputError(
                    f"{data!r} is both a dataset's name and a path here. Write ./{data} for the "
                    "path, or run from another folder for the dataset."
                )
            return self._from(load_dataset(str(data)))
        if is_graph_set(data):
            raise InputError(
                f"{data} is a set of graphs, not one graph. It is for fit, predict and compare, "
                "and in Python for read_graph_set."
            )
        if path.is_dir():
            files = find_files(path)
            self.sources = {r: files.get(r) if s is None else s for r, s in self.sources.items()}
            path = files["edges"]
        if isinstance(data, str) and data.replace("-", "_").isidentifier() and not path.exists():
            raise unknown_data("dataset or file", data, DATASETS)
        check_file(path)
        if file_format(path) == ".npz":
            return self._from_arrays(read_npz(path, self.settings))
        if file_format(path) in GRAPH_FORMATS:
            return self._from_network(read_network(path, self.settings), path.name)
        return self._from_edge_table(read_cells(path, "edges"))

    def _from(self, data: Any) -> Graph:
        if isinstance(data, pd.DataFrame):
            return self._from_edge_table(read_cells(data, "edges"))
        if isinstance(data, Graph):
            return self._from_arrays(self._reoriented(data))
        if issparse(data):
            return self._from_arrays(from_scipy(data, self.settings))
        if hasattr(data, "edge_index") and hasattr(data, "num_nodes"):
            own_label = self.sources["nodes"] is None and self.settings.label
            graph = from_pyg(data, self.settings, own_label or None, self.lenient)
            return self._from_arrays(graph, used="label" if own_label else None)
        if hasattr(data, "is_multigraph"):
            return self._from_network(data, "the NetworkX graph")
        raise InputError(
            f"Cannot read a graph from {type(data).__name__}. Give a path, a data frame of edges, "
            "a NetworkX graph, a SciPy sparse matrix or a PyG Data object."
        )

    def _refuse(self, options: tuple[str, ...], reason: str) -> None:
        given = [name for name in options if name in self.settings.portable()]
        if given and not self.lenient:
            raise InputError(f"--{given[0].replace('_', '-')} {reason}.")

    def _from_edge_table(self, cells: Table | Grid) -> Graph:
        if self.sources["nodes"] is None:
            self._refuse(_NODE_OPTIONS, "is about a node table: give one with --nodes")
            return self._join(read_edges(cells, self.settings, None), None, self.settings)
        # Each table's values help to find the other's header.
        table = self._node_table(_early_values(cells))
        edges = read_edges(cells, self.settings, likely_ids(table, self.settings))
        nodes = identify_nodes(table, self.settings, as_text(edges.ids))
        return self._join(edges, nodes, self.settings)

    def _from_network(self, network: Any, name: str) -> Graph:
        self._refuse(_EDGE_TABLE_OPTIONS, "is only for an edge table")
        settings = self.settings
        if not network.is_directed():
            settings = settings.model_copy(update={"undirected": True})
        if self.sources["nodes"] is None:
            return self._join(*from_networkx(network, settings, name), settings)
        edges, _ = from_networkx(network, settings.model_copy(update={"id": None}), name)
        return self._join(edges, self._nodes(as_text(edges.ids)), settings)

    def _from_arrays(self, graph: Graph, used: str | None = None) -> Graph:
        self._refuse(_EDGE_TABLE_OPTIONS, "is only for an edge table")
        if self.sources["nodes"] is None:
            unused = tuple(name for name in _NODE_OPTIONS if name != used)
            self._refuse(unused, "is about a node table, and this graph has none")
            return graph
        known = as_text(graph.ids)
        nodes = self._nodes(known)
        if len(strangers := as_text(nodes.ids).difference(known)):
            raise InputError(
                f"{nodes.table.name} has the id {strangers[0]!r}, but the graph's nodes are "
                f"{known[0]} to {known[-1]}."
            )
        return describe_nodes(graph, nodes, self.settings, self.lenient)

    def _reoriented(self, graph: Graph) -> Graph:
        self._refuse(("weight",), "is not for a named dataset, whose edges all count as 1")
        if not (self.settings.undirected or self.settings.reverse):
            return graph
        edges = graph.adjacency.tocoo()
        adjacency, notes = build_adjacency(graph.n_nodes, edges.coords, edges.data, self.settings)
        return replace(graph, adjacency=adjacency, notes=(*dict.fromkeys([*graph.notes, *notes]),))

    def _node_table(self, seen: pd.Index) -> Table:
        return name_node_columns(read_cells(self.sources["nodes"], "nodes"), self.settings, seen)

    def _nodes(self, known: pd.Index) -> Nodes:
        return identify_nodes(self._node_table(known), self.settings, known)

    def _join(self, edges: Edges, nodes: Nodes | None, settings: ReadSettings) -> Graph:
        """Nodes come in the order of their table, then those that only the edges name."""
        ids, ends = edges.ids, edges.ends
        if nodes is not None:
            positions = as_text(nodes.ids).get_indexer(as_text(edges.ids))
            lacking = positions < 0
            positions[lacking] = len(nodes.ids) + np.arange(lacking.sum())
            ids = _appended(nodes.ids, edges.ids[lacking])
            positions = positions.astype(np.int32)
            ends = positions[ends[0]], positions[ends[1]]
        adjacency, notes = build_adjacency(len(ids), ends, edges.weights, settings)
        columns = pd.DataFrame(index=pd.RangeIndex(len(ids)))
        graph = Graph(adjacency, ids, columns, notes=(*edges.notes, *notes))
        return graph if nodes is None else describe_nodes(graph, nodes, settings, self.lenient)


def _early_values(cells: Table | Grid) -> pd.Index:
    """Text from the first rows and columns of an edge table."""
    if isinstance(cells, Table):
        early = cells.frame.iloc[:_ROWS_SEEN, :3]
    else:
        early = cells.cells.slice(0, _ROWS_SEEN).to_pandas().iloc[:, :3]
    return as_text(pd.concat([column.astype(object) for _, column in early.items()])).unique()


def _appended(ids: pd.Index, more: pd.Index) -> pd.Index:
    """Ids of two types come back as text, unless all of them are integers."""
    if not len(more):
        return ids
    if ids.dtype == more.dtype:
        return ids.append(more)
    texts = as_text(more)
    if ids.dtype == np.int64 and texts.str.fullmatch("0|-?[1-9][0-9]{0,17}").all():
        return ids.append(texts.astype(np.int64))
    return as_text(ids).append(texts)
