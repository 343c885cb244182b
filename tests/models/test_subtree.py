import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from scalenet.models.subtree import _ridge


def test_the_closed_form_equals_refitting_without_each_graph():
    random = np.random.default_rng(0)
    points, targets = random.normal(size=(12, 5)), np.eye(3)[random.integers(3, size=12)]
    kernel, weights = points @ points.T, random.uniform(0.5, 2, 12)
    _, left_out = _ridge(kernel, targets, 0.3 / weights)
    for k in range(12):
        rest = np.arange(12) != k
        peer = KernelRidge(alpha=0.3).fit(points[rest], targets[rest], weights[rest])
        assert left_out[k] == pytest.approx(peer.predict(points[[k]])[0])
