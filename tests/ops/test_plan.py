import numpy as np
import torch
from scipy.sparse import issparse, random_array

from scalenet.ops import plan as plans
from scalenet.ops.kernels import kernel_for
from scalenet.ops.plan import plan

MATRIX = random_array((500, 500), density=0.02, format="csr", rng=0)
FEATURES = np.ones((500, 8))


def test_a_product_is_stored_only_if_memory_can_spare_it(monkeypatch):
    monkeypatch.setattr(plans, "_CELLS_THAT_ALWAYS_FIT", 0)
    monkeypatch.setattr(plans, "capacity_bytes", lambda: 1_000_000)
    assert len(plan([MATRIX, FEATURES])) == 1
    monkeypatch.setattr(plans, "capacity_bytes", lambda: 100_000)
    assert plan([MATRIX, FEATURES])[1] is FEATURES


def test_a_product_that_is_used_once_is_not_stored():
    assert plan([MATRIX, FEATURES], once=True)[1] is FEATURES


def test_a_gpu_turns_to_dense_products_at_a_lower_fill():
    tenth_full = random_array((100, 100), density=0.1, format="csr", rng=0)
    assert issparse(plan([tenth_full])[0])
    assert not issparse(plan([tenth_full], torch.device("cuda"))[0])


def test_a_device_gets_one_copy_of_an_array():
    meta = torch.device("meta")
    first, again, other = (
        kernel_for(array, torch.float32, meta) for array in (FEATURES, FEATURES, FEATURES.copy())
    )
    assert first.matrix is again.matrix
    assert first.matrix is not other.matrix
