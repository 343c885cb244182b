"""The contract that graph models meet."""

from dataclasses import dataclass
from typing import Protocol

from scipy.sparse import csr_array

from scalenet.graph import Features, Indices
from scalenet.graph_set import spans, take_blocks
from scalenet.train.model import Fitted, Probabilities, Progress, State


@dataclass(frozen=True, eq=False)
class GraphData:
    """A set of graphs as numbers, laid out as in `GraphSet`."""

    adjacency: csr_array
    features: Features
    offsets: Indices
    labels: Indices
    """A class code for each graph that the model may see, else `UNKNOWN`."""
    n_classes: int

    @property
    def n_graphs(self) -> int:
        return len(self.offsets) - 1

    def take(self, chosen: Indices) -> "GraphData":
        rows, offsets = spans(self.offsets, chosen)
        adjacency = take_blocks(self.adjacency, self.offsets, self.offsets, chosen)
        labels = self.labels[chosen]
        return GraphData(adjacency, self.features[rows], offsets, labels, self.n_classes)


class GraphModel(Protocol):
    """Made from its `GraphSettings` alone; `fit` or `restore` makes it usable."""

    def fit(
        self, data: GraphData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        """Learn and make every choice from the graphs in `train` and `val`, and no others."""

    def refit(self, data: GraphData, progress: Progress | None = None) -> None:
        """Learn again from every label in `data`."""

    def probabilities(self, data: GraphData) -> Probabilities:
        """One row a graph and one column a class. No graph's row depends on another graph."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
