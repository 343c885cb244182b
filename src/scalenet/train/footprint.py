"""How much memory a network will take on a graph, worked out before any is taken."""

import numpy as np
import torch

from scalenet.graph import Features
from scalenet.memory import available_bytes
from scalenet.nn.aggregate import AttentionAggregate
from scalenet.nn.network import Network
from scalenet.ops.plan import can_hold
from scalenet.scales.chain import Chains

_CELL = 4
# An index and a value, for the first layer, the training and validation rows, and a transpose.
_BYTES_AN_ENTRY = 28
_BYTES_AN_ATTENDED_ENTRY = 48
# Counted in tables of one state a node.
_TABLES_A_LAYER = 2
_TABLES_IN_PASSING = 3
_TABLES_OF_LOGITS = 4
_TABLES_AN_INPUT = {"sum": 0, "max": 1, "cat": 2, "lstm": 24, "last": 0}


def training_bytes(network: Network, chains: Chains, features: Features, n_outputs: int) -> int:
    """The peak of an epoch on the whole graph, beyond the data itself, if every node is wanted."""
    settings, device = network.settings, next(network.parameters()).device
    n_nodes, count = features.shape[0], len(chains)
    a_layer = _TABLES_A_LAYER + 2 * settings.batch_norm + settings.l2 + (network.hops > 1) * 2
    a_layer += count * _TABLES_AN_INPUT[settings.comb1] + _TABLES_AN_INPUT[settings.comb2]
    # After the first layer, each matrix's gathered rows are kept for the gradient.
    tables = settings.layers * a_layer + (settings.layers - 1) * count + _TABLES_IN_PASSING
    cells = n_nodes * (tables * network.parts * settings.hidden + _TABLES_OF_LOGITS * n_outputs)
    if isinstance(features, np.ndarray) and can_hold(features.size, device):
        cells += (count - 1) * features.size
    if device.type != "cpu":
        cells += features.size * (1 if isinstance(features, np.ndarray) else 4)
    attends = any(isinstance(part, AttentionAggregate) for part in network.modules())
    an_entry = _BYTES_AN_ENTRY + attends * settings.layers * _BYTES_AN_ATTENDED_ENTRY
    entries = sum(factor.nnz for chain in chains for factor in chain if factor.nnz > n_nodes)
    return int(_CELL * cells + an_entry * entries)


def free_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return available_bytes()
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached
