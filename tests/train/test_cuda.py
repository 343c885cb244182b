import pickle
from contextvars import copy_context

import numpy as np
import pytest
import torch
from generated_data import fit, node_data, probabilities_of
from toy_graph_sets import molecules

import scalenet
from scalenet import GraphClassifier
from scalenet.models import node_network as network
from scalenet.models.ensemble.network import network_of
from scalenet.run import WORKER_NUMBER
from scalenet.settings.graph_models import GRAPH_MODELS
from scalenet.settings.models import MODELS
from scalenet.train.device import choose_device

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

NETWORKS = [
    *({"model": name} for name, entry in MODELS.items() if ".nn." in entry.target),
    {"beta": 0.5, "gamma": 2, "weighting": "binary", "comb1": "max", "l2": True},
    {"beta": 0.5, "comb2": "lstm", "class_weight": 1},
    {"beta": 0.5, "batch_size": 64, "fanout": 3},
    {"aggregation": "gat", "batch_size": 64, "fanout": 3},
]


class Passed(Exception):
    pass


@pytest.mark.parametrize("options", NETWORKS, ids=str)
def test_a_pass_leaves_no_tensor_behind_on_the_cpu(options, monkeypatch):
    """Torch's meta device computes nothing, but like a GPU it does not mix with the CPU."""

    def one_pass(module, task, *_):
        loss = next(task.losses())
        if loss.requires_grad:
            loss.backward()
        raise Passed(loss, next(module.parameters()).grad)

    monkeypatch.setattr(network, "choose_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(network.loop, "train", one_pass)
    with pytest.raises(Passed) as passed:
        fit(node_data(60), **options)
    assert [tensor.device.type for tensor in passed.value.args] == ["meta", "meta"]


@pytest.mark.parametrize("model", ["auto", "scalenet"])
def test_what_was_fitted_on_a_gpu_predicts_without_one(model, tmp_path, monkeypatch):
    graph = scalenet.generate_graph(300, n_classes=2, n_features=4)
    with monkeypatch.context() as patch:
        patch.setattr(network, "choose_device", lambda _: torch.device("cpu"))
        fitted = scalenet.NodeClassifier(model=model, device="cuda", epochs=30).fit(graph)
    assert model != "auto" or any(map(network_of, fitted.predictor.model.models))
    fitted.save(tmp_path / "model")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    pickled = pickle.dumps(fitted)
    assert b"torch" not in pickled
    for opened in (scalenet.load(tmp_path / "model"), pickle.loads(pickled)):
        np.testing.assert_allclose(opened.predict_proba(graph), fitted.predict_proba(graph), 1e-5)


@pytest.mark.parametrize(
    ("worker", "rank", "local_rank", "chosen", "expected"),
    [
        (0, None, None, 0, 0),
        (6, None, None, 0, 2),
        (0, 5, None, 0, 1),
        (0, 5, 3, 0, 3),
        (0, 5, 3, 2, 2),
    ],
)
def test_workers_and_ranks_take_the_gpus_in_turn(
    worker, rank, local_rank, chosen, expected, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: chosen)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: rank is not None)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: rank)
    if local_rank is not None:
        monkeypatch.setenv("LOCAL_RANK", str(local_rank))
    process = copy_context()
    process.run(WORKER_NUMBER.set, worker)
    assert process.run(choose_device, "auto") == torch.device("cuda", expected)


@needs_gpu
@pytest.mark.parametrize("options", NETWORKS, ids=str)
def test_a_node_network_fits_as_on_the_cpu(options):
    data = node_data()
    on_cpu, on_gpu = (fit(data, device=device, **options)[0] for device in ("cpu", "cuda"))
    assert next(on_gpu.network.parameters()).is_cuda
    assert on_gpu.history.losses == pytest.approx(on_cpu.history.losses, rel=1e-3)
    np.testing.assert_allclose(
        probabilities_of(on_gpu, data), probabilities_of(on_cpu, data), atol=2e-3
    )


@needs_gpu
@pytest.mark.parametrize("model", sorted(GRAPH_MODELS.keys() - {"auto", "subtree"}))
def test_a_graph_network_fits_as_on_the_cpu(model):
    graphs = molecules()
    on_cpu, on_gpu = (
        GraphClassifier(model=model, epochs=2, device=device).fit(graphs).predict_proba(graphs)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=5e-3)


@needs_gpu
def test_a_graph_too_large_for_the_gpu_is_predicted_on_the_cpu(monkeypatch):
    data = node_data()
    model, _ = fit(data, device="cuda", batch_size=64)
    expected = probabilities_of(model, data)
    monkeypatch.setattr(network, "free_bytes", lambda _: 0)
    np.testing.assert_allclose(probabilities_of(model, data), expected, atol=1e-4)
    assert next(model.network.parameters()).is_cuda
