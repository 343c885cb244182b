"""One way in for every kind of graph: a dataset's name, files, or Python objects."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from scalenet.errors import InputError, naming_misspelt_options
from scalenet.graph import Graph, as_key, as_text
from scalenet.io.adjacency import build_adjacency
from scalenet.io.arrays import from_pyg, from_scipy, read_matrix_market, read_npz
from scalenet.io.atomic import user_path
from scalenet.io.datasets import DATASETS, load_dataset
from scalenet.io.describe import describe_nodes
from scalenet.io.edges import Edges, read_edges
from scalenet.io.files import check_file, file_format, parts_of_table, unzipped
from scalenet.io.folders import find_files
from scalenet.io.graph_sets import is_graph_set, unknown_data
from scalenet.io.grid import Grid
from scalenet.io.limits import within_memory
from scalenet.io.matrices import read_matrix
from scalenet.io.network_files import NETWORK_FORMATS, read_network
from scalenet.io.networks import from_networkx
from scalenet.io.nodes import Nodes, identify_nodes, likely_ids, name_node_columns
from scalenet.io.ogb import raw_folder, read_ogb
from scalenet.io.sources import is_frame, read_cells
from scalenet.io.table import Table
from scalenet.io.tokens import add_tokens
from scalenet.settings.reading import TABLES, ReadSettings
from scalenet.settings.task import Task

_ARRAY_READERS = {".npz": read_npz, ".mtx": read_matrix_market}
_NODE_OPTIONS = ("label", "split_column", "id", "use", "ignore", "node_header")
_EDGE_TABLE_OPTIONS = ("source", "target", "edge_header")
_ROWS_SEEN, _COLUMNS_SEEN = 20_000, 12


@naming_misspelt_options
def read_graph(
    data: Any,
    *,
    nodes: Any = None,
    labels: Any = None,
    label: str | int | None = None,
    unlabelled: str | float | Sequence[str | float] | None = None,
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
    encoding: str | None = None,
) -> Graph:
    """Read a graph, with its nodes' columns and labels.

    `data` is a dataset's name; an edge table (CSV and its kin, Parquet, xlsx); a graph file such
    as GraphML or npz; a folder or zip of such files; a data frame; or a NetworkX, SciPy or PyG
    object. The options are those of `scalenet fit --help`. `nodes` and `labels` may also be data
    frames, and `tokens` a mapping.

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
        self.sources = {role: options.get(role) for role in TABLES}
        rest = {name: value for name, value in options.items() if name not in self.sources}
        self.settings = ReadSettings.parse(**rest)
        self.lenient = lenient

    def read(self, data: Any) -> Graph:
        with within_memory(), ExitStack() as self.unpacked:
            return self._read(data)

    def _read(self, data: Any) -> Graph:
        graph = self._from_path(data) if isinstance(data, str | PathLike) else self._from(data)
        if not graph.n_nodes:
            raise InputError("The graph is empty: it has no edges and no nodes.")
        if self.sources["tokens"] is not None:
            graph = add_tokens(graph, self.sources["tokens"], self.settings.encoding)
        return replace(graph, reading={**self.settings.portable(), **graph.reading})

    def _from_path(self, data: str | PathLike[str]) -> Graph:
        path = user_path(data)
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
        if isinstance(data, str) and data.replace("-", "_").isidentifier() and not path.exists():
            raise unknown_data("dataset or file", data, DATASETS)
        path = self.unpacked.enter_context(unzipped(path))
        if path.is_dir() and (raw := raw_folder(path)):
            return self._from_arrays(read_ogb(raw, self.settings), used="label")
        if path.is_dir() and not parts_of_table(path):
            files = find_files(path)
            if self.sources["nodes"] is not None:
                files.pop("labels", None)
            self.sources = {r: files.get(r) if s is None else s for r, s in self.sources.items()}
            path = self.unpacked.enter_context(unzipped(files["edges"]))
        check_file(path)
        if (form := file_format(path)) in _ARRAY_READERS:
            return self._from_arrays(_ARRAY_READERS[form](path, self.settings))
        if form in NETWORK_FORMATS:
            return self._from_network(*read_network(path, self.settings), name=path.name)
        return self._from_edge_table(read_cells(path, "edges", self.settings))

    def _from(self, data: Any) -> Graph:
        if isinstance(data, pd.DataFrame) or is_frame(data):
            return self._from_edge_table(read_cells(data, "edges", self.settings))
        if isinstance(data, Graph):
            return self._from_arrays(self._reoriented(data))
        if issparse(data):
            return self._from_arrays(from_scipy(data, self.settings))
        if hasattr(data, "edge_index") and hasattr(data, "num_nodes"):
            own_label = not self._roles() and self.settings.label
            graph = from_pyg(data, self.settings, own_label or None, self.lenient)
            return self._from_arrays(graph, used="label" if own_label else None)
        if hasattr(data, "is_multigraph"):
            return self._from_network(data, (), name="the NetworkX graph")
        raise InputError(
            f"Cannot read a graph from {type(data).__name__}. Give a path, a data frame of edges, "
            "a NetworkX graph, a SciPy sparse matrix or a PyG Data object."
        )

    def _refuse(self, options: tuple[str, ...], reason: str) -> None:
        given = [name for name in options if name in self.settings.portable()]
        if given and not self.lenient:
            raise InputError(f"--{given[0].replace('_', '-')} {reason}.")

    def _from_edge_table(self, cells: Table | Grid) -> Graph:
        if not self._roles():
            self._refuse(_NODE_OPTIONS, "is about a node table: give one with --nodes")
        if edges := read_matrix(cells, self.settings):
            return self._join(edges, self._identified(self._tables(as_key(edges.ids)), edges.ids))
        # Each table's values help to find the other's header and columns.
        seen = _early_values(cells) if self._roles() else pd.Index([])
        tables = self._tables(seen)
        ids = (likely_ids(table, self._for(role, table), seen) for role, table in tables.items())
        edges = read_edges(cells, self.settings, next(ids, None))
        return self._join(edges, self._identified(tables, edges.ids))

    def _from_network(self, network: Any, notes: tuple[str, ...], name: str) -> Graph:
        self._refuse(_EDGE_TABLE_OPTIONS, "is only for an edge table")
        own = self.sources["nodes"] is None
        settings = self.settings if own else self.settings.model_copy(update={"id": None})
        edges, nodes = from_networkx(network, settings, name)
        given = self._identified(self._tables(as_key(edges.ids)), edges.ids)
        return self._join(replace(edges, notes=notes), ({"nodes": nodes} if own else {}) | given)

    def _from_arrays(self, graph: Graph, used: str | None = None) -> Graph:
        self._refuse(_EDGE_TABLE_OPTIONS, "is only for an edge table")
        if not self._roles():
            unused = tuple(name for name in _NODE_OPTIONS if name != used)
            self._refuse(unused, "is about a node table, and this graph has none")
            return graph
        known = as_key(graph.ids)
        given = self._identified(self._tables(known), graph.ids)
        for nodes in given.values():
            if len(strangers := as_key(nodes.ids).difference(known)):
                raise InputError(
                    f"{nodes.table.name} has the id {strangers[0]!r}, but the graph's nodes are "
                    f"{known[0]} to {known[-1]}."
                )
        return describe_nodes(graph, given, self.settings, self.lenient)

    def _reoriented(self, graph: Graph) -> Graph:
        self._refuse(("weight",), "is not for a named dataset, whose edges all count as 1")
        if not (self.settings.undirected or self.settings.reverse):
            return graph
        edges = graph.adjacency.tocoo()
        adjacency, notes = build_adjacency(graph.n_nodes, edges.coords, edges.data, self.settings)
        return replace(graph, adjacency=adjacency, notes=(*dict.fromkeys([*graph.notes, *notes]),))

    def _roles(self) -> list[str]:
        """Which tables with a row a node there are."""
        return [role for role in ("nodes", "labels") if self.sources[role] is not None]

    def _for(self, role: str, table: Table | None = None) -> ReadSettings:
        """The options that hold for one of them."""
        if len(self._roles()) < 2:
            return self.settings
        if role == "nodes":
            return self.settings.model_copy(update={"label": None, "split_column": None})
        shared_id = table and self.settings.id in table.frame.columns and table.has_names
        dropped = ["node_header"] if shared_id else ["node_header", "id"]
        return self.settings.model_copy(update=dict.fromkeys(dropped))

    def _tables(self, seen: pd.Index) -> dict[str, Table]:
        cells = {
            role: read_cells(self.sources[role], role, self.settings) for role in self._roles()
        }
        return {role: name_node_columns(it, self._for(role), seen) for role, it in cells.items()}

    def _identified(self, tables: dict[str, Table], ids: pd.Index) -> dict[str, Nodes]:
        known = as_key(ids) if tables else ids
        return {r: identify_nodes(table, self._for(r, table), known) for r, table in tables.items()}

    def _join(self, edges: Edges, tables: dict[str, Nodes]) -> Graph:
        """Nodes come in the order of their tables, then those that only the edges name."""
        ids, ends = edges.ids, edges.ends
        if tables:
            ids, *more = (nodes.ids for nodes in tables.values())
            for others in (*more, edges.ids):
                positions = as_key(ids).get_indexer(as_key(others)).astype(np.int32)
                lacking = positions < 0
                positions[lacking] = len(ids) + np.arange(lacking.sum())
                ids = _appended(ids, others[lacking])
            ends = positions[ends[0]], positions[ends[1]]
        both_ways = {"undirected": self.settings.undirected or edges.undirected}
        settings = self.settings.model_copy(update=both_ways)
        adjacency, notes = build_adjacency(len(ids), ends, edges.weights, settings)
        columns = pd.DataFrame(index=pd.RangeIndex(len(ids)))
        graph = Graph(adjacency, ids, columns, notes=(*edges.notes, *notes))
        return describe_nodes(graph, tables, self.settings, self.lenient) if tables else graph


def _early_values(cells: Table | Grid) -> pd.Index:
    """Keys from the first rows and columns of an edge table."""
    if isinstance(cells, Table):
        early = cells.frame.iloc[:_ROWS_SEEN, :_COLUMNS_SEEN]
    else:
        width = min(_COLUMNS_SEEN, cells.cells.num_columns)
        early = cells.cells.slice(0, _ROWS_SEEN).select(range(width)).to_pandas()
    texts = [column.dropna().astype("str") for _, column in early.items()]
    return as_key(pd.concat([pd.Series(dtype="str"), *texts]).unique()).unique()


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
