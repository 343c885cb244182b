"""A small directed graph with every kind of node and edge, for the tests of layers."""

import numpy as np
import torch
from scipy.sparse import csr_array

from scalenet.scales.chain import apply

N = 12


def edges(seed=0, n=N, density=0.2):
    """One-way and two-way edges, a sink (1), a source (2) and an isolated node (0). No loops."""
    matrix = np.random.default_rng(seed).random((n, n)) < density
    matrix[0] = matrix[:, 0] = matrix[1] = matrix[:, 2] = False
    matrix[2, 1] = matrix[3, 4] = matrix[4, 3] = True
    np.fill_diagonal(matrix, False)
    return matrix.astype(np.float64)


A = edges()
WEIGHTED = A * np.random.default_rng(1).integers(1, 4, A.shape)
X = torch.randn(N, 3, generator=torch.Generator().manual_seed(0))


def index_of(matrix):
    return torch.tensor(np.array(matrix.nonzero()))


def weights_of(matrix):
    return torch.tensor(matrix[matrix.nonzero()], dtype=torch.float32)


def sparse(matrix):
    return csr_array(matrix)


def dense(chain):
    return apply(chain, np.eye(chain[-1].shape[1]))


def scaled(matrix):
    """R^-1/2 M R^-1/2."""
    sums = matrix.sum(axis=1)
    roots = np.divide(1, np.sqrt(sums), out=np.zeros_like(sums), where=sums > 0)
    return roots[:, None] * matrix * roots


def randomised(network):
    """In evaluation mode, and with biases that are not zero."""
    generator = torch.Generator().manual_seed(2)
    for parameter in network.parameters():
        parameter.data = torch.randn(parameter.shape, generator=generator) / 2
    return network.eval()
