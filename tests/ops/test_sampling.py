import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from scalenet.ops.fold import fold
from scalenet.ops.sampling import Sampler, sample_rows
from scalenet.scales.chain import apply, diagonal, identity, selection


def ragged():
    """Rows of 0, 1, ..., 11 entries."""
    return csr_array(np.tril(np.random.default_rng(0).uniform(1, 2, (12, 12)), -1))


def test_a_sample_keeps_short_rows_and_draws_no_entry_twice():
    matrix, rows = ragged(), np.array([11, 0, 4, 2, 5])
    sample = sample_rows(matrix, rows, 4, np.random.default_rng(0)).toarray()
    assert (sample != 0).sum(axis=1).tolist() == [4, 0, 4, 2, 4]
    assert np.array_equal(sample[1:4], matrix[rows[1:4]].toarray())


def test_a_sample_is_the_row_in_expectation():
    matrix, rows = ragged(), np.tile(np.arange(12), 5000)
    sample = sample_rows(matrix, rows, 3, np.random.default_rng(0)).toarray()
    np.testing.assert_allclose(sample.reshape(-1, 12, 12).mean(axis=0), matrix.toarray(), rtol=0.1)


def test_a_hub_does_not_enlarge_a_flow():
    n, spokes = 5000, np.arange(1, 5000)
    star = csr_array((np.ones(n - 1), (spokes, 0 * spokes)), shape=(n, n))
    sampler = Sampler([(star, star.T.tocsr()), (identity(n),)], np.ones((n, 2), np.float32), 2, 5)
    flow = sampler.flow(np.array([7, 8]), np.random.default_rng(0))
    assert len(flow.blocks[0].features) <= 2 + 5 + 5


@pytest.mark.parametrize(
    ("last", "count"),
    [
        (diagonal(np.arange(12.0)), 1),
        (selection(np.arange(0, 24, 2), 30), 1),
        (selection(np.arange(12) // 2, 6), 2),
        (random_array((12, 12), density=1 / 12, format="csr", rng=0), 2),
    ],
)
def test_folding_keeps_the_product(last, count):
    chain = [diagonal(np.linspace(0, 1, 12)), ragged(), last]
    folded, x = fold(chain), np.eye(last.shape[1])
    assert len(folded) == count
    np.testing.assert_allclose(apply(folded, x), apply(chain, x))
