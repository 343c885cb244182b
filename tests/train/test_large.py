"""The paths that large graphs take, run on small ones by lowering the thresholds."""

import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from generated_data import fit, node_data, probabilities_of

from scalenet import InputError, compare, generate_graph
from scalenet.models import node_network as network
from scalenet.ops import buffers, plan

NETWORKS = [
    {"beta": 0.5, "gamma": 0.5, "generated_loops": "remove"},
    {"layers": 3, "l2": True, "dropout": 0, "hidden": 5},
    {"comb1": "max", "comb2": "cat", "aggregation": "gat"},
    {"model": "appnp"},
    {"model": "magnet"},
]


def pretend_large(monkeypatch):
    monkeypatch.setattr(buffers, "_LARGE_CELLS", 500)
    monkeypatch.setattr(buffers, "_TILE_CELLS_A_THREAD", 200)
    for module in plan, network:
        monkeypatch.setattr(module, "MANY_NODES", 100)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("options", NETWORKS)
def test_tiles_and_layer_by_layer_prediction_change_nothing(options, on_disk, monkeypatch):
    data = node_data()
    small, _ = fit(data, **options)
    probabilities, embeddings = probabilities_of(small, data), small.embeddings(data)
    pretend_large(monkeypatch)
    if on_disk:
        monkeypatch.setattr(buffers, "available_bytes", lambda: 0)
    large, _ = fit(data, **options)
    assert large.history.losses == pytest.approx(small.history.losses, rel=1e-5)
    np.testing.assert_allclose(probabilities_of(large, data), probabilities, atol=1e-4)
    np.testing.assert_allclose(large.embeddings(data), embeddings, atol=1e-3)


def test_a_table_that_fits_nowhere_is_refused(monkeypatch):
    pretend_large(monkeypatch)
    monkeypatch.setattr(buffers, "available_bytes", lambda: 0)
    monkeypatch.setattr(buffers.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(InputError, match="Set TMPDIR"):
        fit(node_data())


def test_mapped_features_are_never_loaded_when_memory_is_short(tmp_path, monkeypatch):
    data = node_data(12_000)
    np.save(tmp_path / "x.npy", np.tile(data.features, 100))
    data = replace(data, features=np.load(tmp_path / "x.npy", mmap_mode="r"))
    in_memory = replace(data, features=np.array(data.features))
    options = {"batch_size": 16, "epochs": 1, "fanout": 2}
    expected = fit(in_memory, **options)[1].raw
    monkeypatch.setattr(buffers, "available_bytes", lambda: 0)
    tracemalloc.start()
    found = fit(data, **options)[1].raw
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.features.nbytes
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(("free", "batch_size"), [(10**9, 0), (10**4, 2048)])
def test_free_memory_decides_between_the_whole_graph_and_batches(free, batch_size, monkeypatch):
    monkeypatch.setattr(network, "free_bytes", lambda _: free)
    model, fitted = fit(node_data())
    assert model.state().meta["batch_size"] == batch_size
    assert any("mini-batches" in note for note in fitted.notes) == bool(batch_size)


def test_a_model_that_needs_the_whole_graph_is_refused_before_it_runs_out(monkeypatch):
    monkeypatch.setattr(network, "free_bytes", lambda _: 10**4)
    with pytest.raises(InputError, match=r"'appnp' cannot train in mini-batches.*--batch-size 0"):
        fit(node_data(), model="appnp")
    assert fit(node_data(), model="appnp", batch_size=0)[1].epochs == 4


def test_a_study_never_changes_how_it_trains_for_lack_of_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(network, "free_bytes", lambda _: 10**4)
    study = {"datasets": [generate_graph(100)], "models": ["gcn"], "seeds": [0], "epochs": 2}
    with pytest.raises(InputError, match="Give every run a --batch-size"):
        compare(**study, store=tmp_path)
    assert compare(**study, store=tmp_path, batch_size=32).runs[0].error is None
