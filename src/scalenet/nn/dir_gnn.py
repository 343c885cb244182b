"""Dir-GNN (Rossi et al. 2023), with GCN aggregation."""

from typing import final

from scalenet.errors import InputError
from scalenet.nn.aggregate import Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network


@final
class DirGNN(Network):
    """Each layer is alpha (A X W + b) + (1 - alpha) (At X W' + b')."""

    name = "dir-gnn"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        alpha = self.settings.alpha
        if not 0 <= alpha <= 1:
            raise InputError(f"Dir-GNN takes an alpha from 0 to 1, not {alpha:g}.")
        terms = [term for term in (Term("A", alpha), Term("At", 1 - alpha)) if term.coefficient]
        return LinearConv(in_channels, out_channels, terms, self.settings)
