import numpy as np
import pytest
from scipy.sparse import csr_array

from scalenet.paper.imbalance import imbalanced, long_tail


@pytest.mark.parametrize(
    ("counts", "ratio", "kept"),
    [
        ([20] * 6, 100, [20, 7, 3, 1, 1, 1]),  # CiteSeer
        ([20] * 7, 100, [20, 9, 4, 2, 1, 1, 1]),  # Cora-ML
        ([50, 1000, 30], 100, [50, 1000, 10]),
        ([5, 9], 1, [5, 9]),
    ],
)
def test_long_tail(counts, ratio, kept):
    assert long_tail(np.array(counts), ratio).tolist() == kept


def test_the_least_pointed_to_go_first_and_stop_counting():
    # Class 1 is the nodes 4, 5 and 6, of in-degrees 0, 1 and 1. Once 4 is gone, 6 has none.
    adjacency = csr_array(([1, 1], ([0, 4], [5, 6])), shape=(8, 8))
    kept = imbalanced(adjacency, np.arange(7), np.array([0, 0, 0, 0, 1, 1, 1]), 4)
    assert kept.tolist() == [0, 1, 2, 3, 5]
