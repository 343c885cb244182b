"""Warnings about the evidence: too little for some nodes, or too good in some column."""

import numpy as np
import pandas as pd

from scalenet.features.codes import Category, Date, Number, holds_tokens
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph, Indices, as_text

_LEAST_ROWS = 20
_MOST_ROWS = 2_000
_GIVES_AWAY = 0.93
"""Agreement with the label, from 0 for chance to 1 for always."""


def no_evidence(graph: Graph, encoder: FeatureEncoder) -> np.ndarray:
    """Which nodes have neither a neighbour nor a value in a feature that the encoder uses."""
    blank = graph.isolated
    if encoder.matrix_width and graph.features is not None:
        blank[blank] = abs(graph.features[blank]).sum(axis=1) == 0
    return blank & encoder.blank_rows(graph) if encoder.codes else blank


def giveaway_notes(graph: Graph, rows: Indices, encoder: FeatureEncoder) -> list[str]:
    """A warning for each column that all but gives the label away. Only `rows` are looked at."""
    labels = graph.check_labels()
    rows = np.random.default_rng(0).permutation(rows[labels.codes[rows] >= 0])[:_MOST_ROWS]
    seen = labels[rows]
    if len(rows) < _LEAST_ROWS or len(seen.unique()) < 2 or graph.columns.empty:
        return []
    columns = graph.columns.iloc[rows]
    notes = []
    for name, code in encoder.codes.items():
        cells = columns[name]
        if isinstance(code, Number | Date):
            agreement = _sorted_agreement(code.encode(cells)[:, 0], seen.codes)
        elif isinstance(code, Category):
            agreement = _sorted_agreement(as_text(cells).factorize()[0], seen.codes)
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
