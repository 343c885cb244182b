"""Features from the edges alone. They are local, so they mean the same in any graph."""

from operator import matmul

import numpy as np
from scipy.sparse import csr_array

from scalenet.scales.chain import Multiply, pattern


def structural_features(adjacency: csr_array, multiply: Multiply = matmul) -> np.ndarray:
    """For each direction: degree, weight, two-step walks, and the neighbours' mean degrees.

    Then what compares the directions: their balance, returned edges and self-loops.
    """
    edges, ones = pattern(adjacency), np.ones(adjacency.shape[0])
    backwards = edges.T
    out_degree, in_degree = multiply(edges, ones), multiply(backwards, ones)
    degrees = np.column_stack([out_degree, in_degree])
    features, both = [], np.hstack([degrees, np.log1p(degrees)])
    ways = (edges, adjacency, out_degree), (backwards, adjacency.T, in_degree)
    for step, weighted, degree in ways:
        sums = multiply(step, both)
        features += [
            np.log1p(degree),
            degree == 0,
            np.log1p(multiply(weighted, ones) / np.maximum(degree, 1)),
            np.log1p(sums[:, :2]),
            sums[:, 2:] / np.maximum(degree, 1)[:, None],
        ]
    total = np.maximum(out_degree + in_degree, 1)
    features += [
        (out_degree - in_degree) / total,
        np.sign(out_degree - in_degree),
        2 * multiply(edges.multiply(backwards), ones) / total,
        edges.diagonal(),
    ]
    return np.column_stack(features)
