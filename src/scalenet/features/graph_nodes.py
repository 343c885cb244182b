"""The feature matrix of a graph set's nodes, the same way at fitting and at prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from scalenet.errors import InputError
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Features, as_text, compact
from scalenet.graph_set import GraphSet

# Narrow features are cut into batches fastest as an array.
_WIDEST_DENSE = 128


@dataclass(frozen=True, eq=False)
class NodeEncoder:
    """A column for each node type, then the encoded node table."""

    types: list[str]
    table: FeatureEncoder | None

    @classmethod
    def fit(cls, graphs: GraphSet, *, types_alone: bool = False) -> Self:
        if graphs.node_types is None:
            return cls([], FeatureEncoder().fit(graphs.nodes))
        types = list(as_text(graphs.node_types.categories))
        if types_alone or graphs.nodes.columns.empty:
            return cls(types, None)
        return cls(types, FeatureEncoder().fit(graphs.nodes))

    @property
    def notes(self) -> list[str]:
        types = [f"Node labels, a feature each: {len(self.types):,}."] if self.types else []
        return types + (self.table.notes if self.table else [])

    def transform(self, graphs: GraphSet) -> Features:
        parts = [self._one_hot(graphs)] if self.types else []
        if self.table:
            parts.append(csr_array(self.table.transform(graphs.nodes)))
        matrix = hstack(parts, format="csr", dtype=np.float32)
        return matrix.toarray() if matrix.shape[1] <= _WIDEST_DENSE else compact(matrix)

    def _one_hot(self, graphs: GraphSet) -> csr_array:
        """A type that is new has a row of zeros."""
        if graphs.node_types is None:
            raise InputError("The model was fitted with node labels, and these graphs have none.")
        columns = as_text(self.types).get_indexer(as_text(graphs.node_types))
        rows = np.flatnonzero(columns >= 0)
        shape = (len(columns), len(self.types))
        return csr_array((np.ones(len(rows)), (rows, columns[rows])), shape=shape)

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays, table = self.table.state() if self.table else ({}, None)
        return arrays, {"types": self.types, "table": table}

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        table = meta["table"] and FeatureEncoder.from_state(arrays, meta["table"])
        return cls(meta["types"], table)
