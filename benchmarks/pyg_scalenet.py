"""The peer: the same network on PyG, written the fastest way that we have found.

Features are dense, the linear map comes first, and `EdgeIndex.matmul` multiplies by matrices that
were normalised once and have their caches filled. Unused branches are skipped and Adam is fused.
"""

import warnings

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import EdgeIndex
from torch_geometric.nn import JumpingKnowledge

from scalenet.nn.scalenet import comb1_inputs
from scalenet.scales.chain import apply
from scalenet.scales.matrix import Scales
from scalenet.train.device import choose_device

warnings.filterwarnings("ignore", "Sparse (CSR tensor|invariant)")


def edge_index_and_values(chain, device):
    matrix = apply([factor.astype("float32") for factor in chain[:-1]], chain[-1].astype("float32"))
    matrix.sort_indices()
    rows, columns = (torch.from_numpy(axis).long().to(device) for axis in matrix.tocoo().coords)
    edges = EdgeIndex(torch.stack([rows, columns]), sparse_size=matrix.shape, sort_order="row")
    return edges.fill_cache_(), torch.from_numpy(matrix.data).to(device)


class PygScaleNet(nn.Module):
    def __init__(self, adjacency, n_features, n_classes, settings, device="cpu"):
        super().__init__()
        self.settings = settings
        self.terms = [term for terms in comb1_inputs(settings) for term in terms]
        scales = Scales(adjacency, settings)
        self.matrices = [
            None if term.scale == "I" else edge_index_and_values(scales.chain(term.scale), device)
            for term in self.terms
        ]
        widths = [n_features] + [settings.hidden] * (settings.layers - 1)
        self.linears = nn.ModuleList(
            nn.ModuleList(nn.Linear(width, settings.hidden, bias=False) for _ in self.terms)
            for width in widths
        )
        self.biases = nn.Parameter(torch.zeros(settings.layers, len(self.terms), settings.hidden))
        self.coefficients = torch.tensor(
            [float(it.coefficient) for it in self.terms], device=device
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(settings.hidden) for _ in widths)
        self.jump = JumpingKnowledge("max")
        self.head = nn.Linear(settings.hidden, n_classes)

    def forward(self, x):
        settings, states = self.settings, []
        for linears, biases, norm in zip(self.linears, self.biases, self.norms, strict=True):
            total = self.coefficients @ biases
            for term, matrix, linear in zip(self.terms, self.matrices, linears, strict=True):
                output = linear(x) if matrix is None else matrix[0].matmul(linear(x), matrix[1])
                total = torch.add(total, output, alpha=term.coefficient)
            x = norm(total) if settings.batch_norm else total
            x = F.relu(x) if settings.relu else x
            x = F.dropout(x, settings.dropout, self.training)
            x = F.normalize(x, dim=1) if settings.l2 else x
            states.append(x)
        return self.head(self.jump(states))


def dense_tensor(features):
    return torch.from_numpy(features.toarray() if hasattr(features, "toarray") else features)


def run_epochs(view, val, settings, after_epoch):
    device = choose_device(settings.device)
    x = dense_tensor(view.features).to(device)
    net = PygScaleNet(view.adjacency, x.shape[1], view.target.width, settings, device).to(device)
    optimiser = torch.optim.Adam(
        net.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    parts = view.known.rows, view.known.y, val.rows, val.y
    train, y, held, truth = (torch.tensor(it, device=device) for it in parts)
    for _ in range(settings.epochs):
        optimiser.zero_grad()
        F.cross_entropy(net.train()(x)[train], y).backward()
        optimiser.step()
        with torch.no_grad():
            logits = net.eval()(x)[held]
            F.cross_entropy(logits, truth).item()
            (logits.argmax(1) == truth).float().mean().item()
        after_epoch()
