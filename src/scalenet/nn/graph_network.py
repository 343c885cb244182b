"""What a network that classifies graphs tells the code that feeds it."""

from typing import ClassVar

import torch
from torch import nn

from scalenet.scales.laplacian import StepMatrix
from scalenet.settings.graph_models import GraphSettings


class GraphNetwork(nn.Module):
    """Maps a batch of graphs to logits, a row a graph.

    A subclass is built from `(n_features, n_classes, settings, generator)`.
    """

    merges: ClassVar[bool] = False
    """It propagates at most once and treats rows alike, so equal nodes may share a row."""
    stacks: ClassVar[bool] = False
    """Its parameters and inputs may have a leading dimension of runs."""

    def __init__(self, settings: GraphSettings) -> None:
        super().__init__()
        self.settings = settings
        self.mask_generator: torch.Generator | None = None

    @property
    def matrices(self) -> tuple[StepMatrix, ...]:
        """The matrices that it asks its batches for."""
        return ()
