"""From the edges and the ids of the node tables to one graph, its nodes not yet described."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.events import IN, OUT, Log, Positions
from scalenet.graph import Graph, as_key, as_text
from scalenet.io.adjacency import build_adjacency
from scalenet.io.edges import Edges
from scalenet.io.logs import both_ways, is_telling
from scalenet.io.node_kinds import implied_kinds
from scalenet.io.nodes import Nodes
from scalenet.settings.reading import ReadSettings


def assemble(edges: Edges, tables: Mapping[str, Nodes], settings: ReadSettings) -> Graph:
    """Nodes come in the order of their tables, then those that only the edges name."""
    ids, positions, listed = edges.ids, None, 0
    if tables:
        ids, *more = (
            it.ids if it.ids.is_unique else it.ids[~as_key(it.ids).duplicated()]
            for it in tables.values()
        )
        for others in (*more, edges.ids):
            listed = len(ids)
            positions = as_key(ids).get_indexer(as_key(others)).astype(np.int32)
            lacking = positions < 0
            positions[lacking] = len(ids) + np.arange(lacking.sum())
            ids = appended(ids, others[lacking])
    adjacency, logs, notes = adjacency_and_logs(edges, positions, len(ids), settings)
    origins = np.full(len(ids), -1)
    origins[slice(None) if positions is None else positions] = np.arange(len(edges.ids))
    columns = pd.DataFrame() if edges.columns is None else edges.columns
    graph = Graph(
        adjacency,
        ids,
        columns.reindex(origins).reset_index(drop=True),
        notes=(*edges.notes, *notes),
        reading=edges.reading,
        logs=logs,
        kinds=None
        if edges.kinds is None
        else edges.kinds.take(origins, allow_fill=True, fill_value=edges.kinds.categories[0]),
        dated=None if edges.dated is None else np.append(edges.dated, [np.nan])[origins],
        schema=edges.schema,
        end_names=edges.end_names,
    )
    if not tables or settings.bipartite is False:
        return graph
    name = next(iter(tables.values())).table.name
    return replace(graph, kinds=implied_kinds(graph, np.arange(len(ids)) < listed, name))


def adjacency_and_logs(
    edges: Edges, positions: Positions | None, n_nodes: int, settings: ReadSettings
) -> tuple[csr_array, tuple[Log, ...], list[str]]:
    """With the edges' node i at `positions[i]`, and turned as the options say."""
    undirected = settings.undirected or edges.undirected
    settings = settings.model_copy(update={"undirected": undirected})
    ends = edges.ends if positions is None else (positions[edges.ends[0]], positions[edges.ends[1]])
    adjacency, notes = build_adjacency(n_nodes, ends, edges.weights, settings)
    del ends
    logs = [
        log
        for log in edges.logs
        if edges.schema or settings.cutoff or is_telling(log, adjacency.nnz)
    ]
    if positions is not None:
        logs = [log.renumbered(positions) for log in logs]
    return adjacency, tuple(oriented(log, settings) for log in logs), notes


def oriented(log: Log, settings: ReadSettings) -> Log:
    log = replace(log, ends=_turned(log)) if settings.reverse else log
    return both_ways(log) if settings.undirected and OUT in log.ends else log


def _turned(log: Log) -> dict[str, Positions]:
    if OUT in log.ends:
        return {OUT: log.ends[IN], IN: log.ends[OUT]}
    return dict(reversed(log.ends.items()))


def appended(ids: pd.Index, more: pd.Index) -> pd.Index:
    """Ids of two types come back as text, unless all of them are integers or of another kind."""
    if not len(more):
        return ids
    if ids.dtype == more.dtype:
        return ids.append(more)
    texts = as_text(more)
    whole = texts.str.fullmatch("0|-?[1-9][0-9]{0,17}")
    if ids.dtype == np.int64 and whole.all():
        return ids.append(texts.astype(np.int64))
    if ids.dtype == np.int64 and (whole | texts.str.contains(":")).all():
        return ids.append(pd.Index([int(it) if ":" not in it else it for it in texts], object))
    return as_text(ids).append(texts)
