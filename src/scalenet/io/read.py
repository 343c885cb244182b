"""One way in for every kind of graph: a dataset's name, files, or Python objects."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from scalenet.as_of import AsOf, history_of
from scalenet.errors import InputError, listed, naming_misspelt_options, unknown_name
from scalenet.graph import Graph, as_key
from scalenet.io.adjacency import build_adjacency
from scalenet.io.arrays import from_pyg, from_scipy, read_matrix_market, read_npz
from scalenet.io.assembly import assemble
from scalenet.io.atomic import user_path
from scalenet.io.cutoffs import cutoff_column, identify_rows
from scalenet.io.datasets import DATASETS, load_dataset
from scalenet.io.describe import describe_nodes
from scalenet.io.edges import Edges, early_values, read_edges
from scalenet.io.files import NETWORK_FORMATS, check_file, file_format, parts_of_table, unzipped
from scalenet.io.folders import find_files, is_database, is_named_for_labels
from scalenet.io.graph_sets import is_graph_set, unknown_data
from scalenet.io.grid import Grid
from scalenet.io.limits import within_memory
from scalenet.io.logs import label_is_on_edges
from scalenet.io.matrices import read_matrix
from scalenet.io.networks import from_networkx
from scalenet.io.node_kinds import check_one_kind
from scalenet.io.nodes import Nodes, identify_nodes, likely_ids, name_node_columns
from scalenet.io.ogb import raw_folder, read_ogb
from scalenet.io.relational import Database, labelled_kind, open_database, read_database
from scalenet.io.schema import FILE_NAME
from scalenet.io.sources import is_frame, read_cells
from scalenet.io.table import Table
from scalenet.io.tokens import add_tokens
from scalenet.settings.reading import TABLES, ReadSettings
from scalenet.settings.task import Task

_ARRAY_READERS = {".npz": read_npz, ".mtx": read_matrix_market}
_NODE_OPTIONS = ("label", "split_column", "id", "cutoff", "horizon", "node_header")
_EDGE_TABLE_OPTIONS = ("source", "target", "edge_header", "bipartite")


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
    edge_type: str | int | None = None,
    time: str | int | None = None,
    day_first: bool | None = None,
    cutoff: str | int | None = None,
    horizon: str | float | timedelta | None = None,
    bipartite: bool | None = None,
    node_kind: str | None = None,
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
    as GraphML or npz; a folder or zip of such files, or of tables that refer to each other; a
    graph.toml; a data frame; or a NetworkX, SciPy or PyG object. The options are those of
    `scalenet fit --help`. `nodes` and `labels` may also be data frames, and `tokens` a mapping.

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
        reading, nodes = {**self.settings.portable(), **graph.reading}, history_of(graph)
        if self.sources["tokens"] is not None:
            nodes = add_tokens(nodes, self.sources["tokens"], self.settings.encoding)
        nodes = replace(nodes, reading=reading)
        return replace(graph, history=nodes, reading=reading) if isinstance(graph, AsOf) else nodes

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
        if path.is_dir() and (path / FILE_NAME).is_file():
            path = path / FILE_NAME
        if database := self._database(path):
            return self._from_database(database)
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
            from scalenet.io.network_files import read_network  # NetworkX is slow to import.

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
        if edges := read_matrix(cells, self.settings):
            return self._join(edges, self._identified(self._tables(as_key(edges.ids)), edges.ids))
        # Each table's values help to find the other's header and columns.
        seen = early_values(cells, self.settings) if self._roles() else pd.Index([])
        tables = self._tables(seen)
        found = (likely_ids(table, self._for(role, table), seen) for role, table in tables.items())
        ids = [it for it in found if it is not None]
        edges = read_edges(cells, self.settings, ids[0] if ids else None, self.lenient)
        del cells
        if edges.kinds is not None:
            check_one_kind(edges.kinds, [str(it.name) for it in ids])
        return self._join(edges, self._identified(tables, edges.labelled_ids))

    def _from_network(self, network: Any, notes: tuple[str, ...], name: str) -> Graph:
        self._refuse(_EDGE_TABLE_OPTIONS, "is only for an edge table")
        own = self.sources["nodes"] is None
        tables = self._tables(as_key(pd.Index(list(network), tupleize_cols=False)))
        settings = self.settings if own else self.settings.model_copy(update={"id": None})
        edges, nodes = from_networkx(network, settings, name, self.lenient)
        given = ({"nodes": nodes} if own else {}) | self._identified(tables, edges.ids)
        return self._join(replace(edges, notes=(*notes, *edges.notes)), given)

    def _database(self, path: Path) -> Database | None:
        plain = self.sources["nodes"] is not None or self.settings.bipartite is False
        if path.suffix.lower() != ".toml" and (plain or not path.is_dir() or not is_database(path)):
            return None
        given = self.sources["labels"]
        file = user_path(given) if isinstance(given, str | PathLike) else None
        return open_database(path, self.settings, file if file and file.exists() else None)

    def _from_database(self, database: Database) -> Graph:
        self._refuse((*_EDGE_TABLE_OPTIONS, "weight", "time"), f"is set in {FILE_NAME}, if at all")
        given = self.sources["labels"]
        holds = any(it.find(self.settings.label or "") for it in database.tables.values())
        found = [] if given is not None or holds else database.labels
        if len(found) == 1:
            self.sources["labels"] = found[0]
        elif found and not self.lenient:
            names = listed([it.name for it in found])
            raise InputError(f"The labels could be in any of {names}. Name one with --labels.")
        self.sources["nodes"] = None
        tables = self._tables(pd.Index([]))
        kind = labelled_kind(database, tables.get("labels"), self.settings)
        edges, nodes = read_database(database, kind, self.settings)
        return self._join(edges, {"nodes": nodes} | self._identified(tables, edges.labelled_ids))

    def _from_arrays(self, graph: Graph, used: str | None = None) -> Graph:
        self._refuse((*_EDGE_TABLE_OPTIONS, "time", "edge_type"), "is only for an edge table")
        if not self._roles():
            unused = tuple(name for name in (*_NODE_OPTIONS, "use", "ignore") if name != used)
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
        if self.settings.cutoff:
            raise InputError("Labels with cutoffs need an edge table, with a time for each edge.")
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
            return self.settings.model_copy(
                update=dict.fromkeys(("label", "split_column", "cutoff"))
            )
        shared_id = table and self.settings.id in table.frame.columns and table.has_names
        dropped = ["node_header"] if shared_id else ["node_header", "id"]
        return self.settings.model_copy(update=dict.fromkeys(dropped))

    def _tables(self, seen: pd.Index) -> dict[str, Table]:
        cells = {
            role: read_cells(self.sources[role], role, self.settings) for role in self._roles()
        }
        tables = {role: name_node_columns(it, self._for(role), seen) for role, it in cells.items()}
        lone = tables.get("nodes") if len(tables) == 1 else None
        if lone and is_named_for_labels(lone.name) and cutoff_column(lone, self.settings):
            self.sources |= {"nodes": None, "labels": self.sources["nodes"]}
            tables = {"labels": lone}
        if "labels" in tables and (cutoff := cutoff_column(tables["labels"], self.settings)):
            self.settings = self.settings.model_copy(update={"cutoff": cutoff})
        return tables

    def _identified(self, tables: dict[str, Table], ids: pd.Index) -> dict[str, Nodes]:
        known, found = as_key(ids) if tables else ids, {}
        for role, table in tables.items():
            settings = self._for(role, table)
            recur = role == "labels" and table.find(settings.cutoff or "")
            found[role] = (identify_rows if recur else identify_nodes)(table, settings, known)
        return found

    def _join(self, edges: Edges, tables: dict[str, Nodes]) -> Graph:
        graph = assemble(edges, tables, self.settings)
        names = edges.column_names
        if tables:
            return describe_nodes(graph, tables, self.settings, self.lenient, names)
        if self.settings.label in names and not self.lenient:
            raise label_is_on_edges(str(self.settings.label), "the edge table")
        self._refuse(_NODE_OPTIONS, "is about a node table: give one with --nodes")
        for name in () if self.lenient else (*(self.settings.use or ()), *self.settings.ignore):
            if name not in names:
                raise unknown_name("edge column", name, names)
        return graph
