"""Warnings about the evidence: too little for some nodes, or too good in some column."""

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.features.codes import Category, Date, Number, holds_tokens
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.sources import id_stems
from scalenet.features.vectors import with_places
from scalenet.graph import Graph, Indices, as_text, rows_of
from scalenet.graph_set import Data, GraphSet, nodes_of

_LEAST_ROWS = 20
_MOST_ROWS = 2_000
_BINS = 10
_GIVES_AWAY = 0.93
"""Agreement with the label, from 0 for chance to 1 for always."""


def no_evidence(graph: Graph, encoder: FeatureEncoder) -> np.ndarray:
    """Which nodes have neither a neighbour nor a value in a feature that the encoder uses."""
    if isinstance(graph, AsOf):
        first = np.full(graph.history.n_nodes + 1, np.inf)
        for log in graph.history.logs:
            for nodes in log.ends.values():
                np.fmin.at(first, nodes, -np.inf if log.times is None else log.times)
        blank = first[graph.nodes] > graph.times
        if encoder.codes:
            blank &= encoder.blank_rows(graph.history)[graph.nodes]
        return np.asarray(blank)
    blank = graph.isolated
    for nodes in (nodes for log in graph.logs if len(log.ends) == 1 for nodes in log.ends.values()):
        blank[nodes[nodes >= 0]] = False
    if encoder.matrix_width and graph.features is not None:
        blank[blank] = (graph.features[blank] != 0).sum(axis=1) == 0
    return blank & encoder.blank_rows(graph) if encoder.codes else blank


def giveaway_notes(data: Data, rows: Indices, encoder: FeatureEncoder, ids: bool) -> list[str]:
    """A warning for each column, and with `ids` for them too, that all but gives the label away.

    Only `rows` are looked at, all of which have a label. A copy of a graph's shows in its
    first node.
    """
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    seen = data.check_labels()[rows]
    classes = seen.codes
    if data.task == "regression":  # The codes of numbers are in their order.
        classes = np.searchsorted(np.quantile(classes, np.arange(1, _BINS) / _BINS), classes)
    if len(rows) < _LEAST_ROWS or len(seen.unique()) < 2:
        return []
    notes, nodes = [], data.offsets[rows] if isinstance(data, GraphSet) else rows
    nodes = data.nodes[rows] if isinstance(data, AsOf) else nodes
    if ids:
        stems = id_stems(data.ids[rows])
        by_order = _sorted_agreement(stems.factorize(sort=True)[0], classes)
        if max(by_order, _quoted_agreement(stems.to_series(), as_text(seen))) >= _GIVES_AWAY:
            notes.append(
                "The text of the ids all but gives the label away. If it will not do so for the "
                "nodes to predict, leave it out with --no-id-text."
            )
    columns = with_places(rows_of(nodes_of(data).columns, nodes), encoder.codes)
    for name, cells in columns.items():
        if (code := encoder.codes.get(name)) is None:
            continue
        if isinstance(code, Number | Date):
            agreement = _sorted_agreement(code.encode(cells)[:, 0], classes)
        elif isinstance(code, Category):
            agreement = _sorted_agreement(as_text(cells).factorize()[0], classes)
        else:
            agreement = _quoted_agreement(cells, as_text(seen))
        if agreement >= _GIVES_AWAY:
            notes.append(
                f"The column {name!r} all but gives the label away. If it will not be known for "
                "the nodes to predict, leave it out with --ignore."
            )
    return notes


def _sorted_agreement(values: np.ndarray, classes: np.ndarray) -> float:
    """How often rows that are next to each other by value share a class. Ties are shuffled."""
    ordered = classes[np.argsort(values, kind="stable")]
    counts = np.bincount(classes)
    # Each class must start somewhere, however well the column sorts them.
    unavoidable = np.count_nonzero(counts) - 1
    changes = np.count_nonzero(ordered[1:] != ordered[:-1]) - unavoidable
    by_chance = len(classes) - (counts @ counts) / len(classes) - unavoidable
    return float(1 - changes / by_chance) if by_chance >= _LEAST_ROWS / 4 else 0.0


def _quoted_agreement(cells: pd.Series, labels: pd.Index) -> float:
    """How much more often a text holds its own label than it holds another row's."""
    if holds_tokens(cells):
        cells = cells.astype(object).map(" ".join, na_action="ignore")
    texts = as_text(cells).fillna("").str.lower()

    def quoted(names: np.ndarray) -> float:
        return float(np.mean([name in text for name, text in zip(names, texts, strict=True)]))

    own = labels.str.lower().to_numpy()
    by_chance = quoted(np.roll(own, 1))
    return (quoted(own) - by_chance) / (1 - by_chance) if by_chance < 0.95 else 0.0
