"""Features from the edges alone. They are local, so they mean the same in any graph."""

import numpy as np
from scipy.sparse import csr_array


def structural_features(adjacency: csr_array) -> np.ndarray:
    """For each direction: degree, weight, two-step walks, and the neighbours' mean degrees.

    Then what compares the directions: their balance, returned edges and self-loops.
    """
    weights = csr_array(
        (adjacency.data.astype(float), adjacency.indices, adjacency.indptr), adjacency.shape
    )
    edges = csr_array((np.ones(weights.nnz), weights.indices, weights.indptr), weights.shape)
    out_degree, in_degree = edges.sum(axis=1), edges.sum(axis=0)
    degrees = np.column_stack([out_degree, in_degree])
    features, both = [], np.hstack([degrees, np.log1p(degrees)])
    for step, weighted, degree in ((edges, weights, out_degree), (edges.T, weights.T, in_degree)):
        sums = step @ both
        features += [
            np.log1p(degree),
            degree == 0,
            np.log1p(weighted.sum(axis=1) / np.maximum(degree, 1)),
            np.log1p(sums[:, :2]),
            sums[:, 2:] / np.maximum(degree, 1)[:, None],
        ]
    total = np.maximum(out_degree + in_degree, 1)
    features += [
        (out_degree - in_degree) / total,
        np.sign(out_degree - in_degree),
        2 * edges.multiply(edges.T).sum(axis=1) / total,
        edges.diagonal(),
    ]
    return np.column_stack(features)
