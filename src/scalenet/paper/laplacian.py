"""The matrices of the one-step graph models, as H008-b defines them."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

StepMatrix = Literal["I", "A", "laplacian", "adjacency"]

_DEGREE_FLOOR = 1e-6


def step_matrix(adjacency: csr_array, name: StepMatrix) -> csr_array:
    """`laplacian` is (D + 1e-6)^-1/2 (D - A) (D + 1e-6)^-1/2, and `adjacency` is I minus that.

    So `adjacency` keeps the state of a node without edges, where D^-1/2 A D^-1/2 would drop it.
    D holds the row sums. On a directed graph, the column of an empty row is not scaled.
    """
    weights = adjacency.astype(np.float64)
    identity = eye_array(weights.shape[0], format="csr")
    if name in ("I", "A"):
        return identity if name == "I" else weights
    degrees = weights.sum(axis=1)
    scale = diags_array(np.where(degrees > 0, (degrees + _DEGREE_FLOOR) ** -0.5, 1))
    laplacian = csr_array(scale @ (diags_array(degrees) - weights) @ scale)
    return laplacian if name == "laplacian" else identity - laplacian
