from dataclasses import replace

import numpy as np
import pytest
from generated_data import fit, node_data, probabilities_of
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.run import Run
from scalenet.train import mini_batch

NETWORKS = [
    {},
    {"layers": 1, "class_weight": 1},
    {"layers": 3, "beta": 0.5, "gamma": 1, "generated_loops": "remove", "comb2": "cat"},
    {"beta": 2, "weighting": "binary", "comb1": "max", "comb2": "last"},
    {"aggregation": "gat"},
    *({"model": name} for name in ("mlp", "gcn", "sage", "chebnet", "magnet", "sym", "1igi2")),
]


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
@pytest.mark.parametrize("options", NETWORKS)
def test_one_batch_of_all_nodes_and_neighbours_is_full_batch_training(options, kind, monkeypatch):
    monkeypatch.setattr(mini_batch, "_NODES_A_PIECE", 70)
    data = node_data(150)
    data = replace(data, features=kind(data.features))
    full, expected = fit(data, dropout=0, **options)
    batched, found = fit(data, dropout=0, batch_size=1000, fanout=1000, **options)
    assert batched.history.losses == pytest.approx(full.history.losses, rel=1e-4)
    np.testing.assert_allclose(batched.history.validations, full.history.validations, rtol=1e-4)
    np.testing.assert_allclose(found.raw, expected.raw, atol=1e-4)


def test_sampled_batches_learn_a_label_that_lies_with_the_neighbours():
    data = node_data(1500, signal=["A"], noise=0)
    reached = np.diff(data.adjacency.indptr)[::3] > 0
    _, fitted = fit(data, batch_size=200, fanout=3, epochs=15, hidden=16, dropout=0.1)
    right = fitted.raw.argmax(axis=1) == data.known.y[::3]
    assert right[reached].mean() > 0.75


def test_a_seed_decides_the_batches_and_a_refit_keeps_to_them():
    data = node_data()
    first, again, other = (fit(data, batch_size=64, fanout=2, seed=s)[0] for s in (1, 1, 2))
    assert first.history == again.history != other.history
    first.refit(data, Run())
    again.batch_size = 0
    again.refit(data, Run())
    assert not np.allclose(probabilities_of(first, data), probabilities_of(again, data))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "appnp", "batch_size": 50}, "cannot train in mini-batches"),
        ({"batch_norm": True, "batch_size": 1}, "batch size of 2 or more"),
        ({"fanout": 0}, "fanout=0"),
    ],
)
def test_what_cannot_be_batched_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(node_data(), **options)
