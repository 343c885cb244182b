"""The immutable graph that every reader returns and every model takes."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

Indices: TypeAlias = NDArray[np.int64]
Features: TypeAlias = NDArray[np.float32] | csr_array


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of the training, validation and test items. No item is in two of them."""

    train: Indices
    val: Indices
    test: Indices


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A directed graph with the user's own ids, columns and labels. Row i of each is node i."""

    adjacency: csr_array
    """`adjacency[i, j]` is the float32 weight of the edge i -> j: 1 unless weights were named."""
    ids: pd.Index
    columns: pd.DataFrame
    """The node table as given, without the id, label and split columns."""
    features: Features | None = None
    """Features that came as a matrix. Models take them unaltered."""
    labels: pd.Categorical | None = None
    """A missing value is a node to predict."""
    splits: tuple[Split, ...] = ()
    name: str | None = None
    """The name of the dataset, if this is a named one."""
    notes: tuple[str, ...] = field(default=())
    """What the reader decided or merged, in the user's terms."""

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return int(self.adjacency.nnz)
