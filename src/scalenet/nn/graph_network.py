"""What a network that labels whole graphs tells the code that feeds it."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from scipy.sparse import csr_array
from torch import nn

from scalenet.scales.expression import DIRECTIONS
from scalenet.settings.graph_models import GraphSettings


class GraphNetwork(nn.Module):
    """Maps a batch of graphs to outputs, a row a graph.

    A subclass is built from `(n_features, n_outputs, settings, generator)`.
    """

    merges: ClassVar[bool] = False
    """It propagates at most once and treats rows alike, so equal nodes may share a row."""
    stacks: ClassVar[bool] = False
    """Its parameters and inputs may have a leading dimension of runs."""

    def __init__(self, settings: GraphSettings) -> None:
        super().__init__()
        self.settings = settings
        self.mask_generator: torch.Generator | None = None
        directed = "direction" in settings.entry.options
        self.scales: Sequence[str] = [DIRECTIONS[settings.direction]] if directed else ()

    def matrices(self, adjacency: csr_array) -> dict[str, csr_array]:
        """Those that it asks its batches for, by name."""
        return {"A": adjacency}
