"""What holds for every network in the table of names."""

import numpy as np
import pytest
import torch
from generated_data import view_from
from torch.testing import assert_close
from toy_digraph import edges, index_of, randomised, sparse
from toy_tables import tables

from scalenet import InputError
from scalenet.cli.main import main
from scalenet.models.making import make_model
from scalenet.ops.flow import Request
from scalenet.settings.models import MODELS, model_entry, resolve_settings
from scalenet.train.full_batch import route

NAMES = [name for name, entry in MODELS.items() if entry.target.startswith("scalenet.nn.")]
CASES = [
    *((name, {}) for name in NAMES),
    ("chebnet", {"order": 3}),
    ("chebnet", {"definition": "paper"}),
    ("magnet", {"order": 2}),
    ("magnet", {"comb2": "cat", "batch_norm": True, "l2": True}),
    ("appnp", {"layers": 1}),
    ("appnp", {"steps": 1}),
    ("sym", {"comb2": "max", "layers": 3}),
    ("dig", {"loops": "remove"}),
    ("1igu2", {"order": 3}),
]
N = 60
FEATURES = np.random.default_rng(0).standard_normal((N, 3)).astype(np.float32)


def network(name, **options):
    settings = resolve_settings({"model": name, "hidden": 4, "device": "cpu", **options})
    return randomised(make_model(settings).build(3, 2))


@pytest.mark.parametrize(("name", "options"), CASES)
def test_computing_only_some_rows_changes_neither_logits_nor_gradients(name, options):
    matrix, targets = edges(n=N, density=0.02), np.array([1, 3, 20])
    net = network(name, **options).double()
    view = view_from(sparse(matrix), FEATURES, np.arange(N) % 2)
    (flow,) = route(net, net.matrices(view.scales), view, training=False).flows(Request(targets))
    whole = net(torch.tensor(FEATURES).double(), index_of(matrix))[targets]
    part = net.logits(net.stem(flow), flow)
    assert_close(part, whole)
    gradients = (torch.autograd.grad(z.square().sum(), net.parameters()) for z in (part, whole))
    assert_close(*gradients)


@pytest.mark.parametrize("name", NAMES)
def test_without_edges_a_node_reads_no_other(name):
    net, x, nothing = network(name), torch.tensor(FEATURES), torch.empty(2, 0, dtype=torch.long)
    logits = net(x, nothing)
    assert logits.isfinite().all()
    assert_close(net(x[:1], nothing), logits[:1])


def test_any_order_has_a_name(tmp_path):
    links, nodes = (tmp_path / name for name in ("edges.csv", "nodes.csv"))
    for table, path in zip(tables(30), (links, nodes), strict=True):
        table.to_csv(path, index=False)
    flags = ["--label=topic", "--model=1igu3", "--epochs=1", f"--output={tmp_path / 'fit'}"]
    assert main(["fit", str(links), f"--nodes={nodes}", *flags]) == 0
    assert resolve_settings({"model": "1igu3"}).order == 3
    assert model_entry("1igi12").load() is model_entry("1igi2").load()
    with pytest.raises(InputError, match="Unknown model '1igu1'"):
        model_entry("1igu1")


def test_a_baseline_takes_the_presets_stack_and_keeps_its_own_matrices():
    sage, dir_gnn = (
        resolve_settings({"model": name, "preset": "paper"}, "cora-ml")
        for name in ("sage", "dir-gnn")
    )
    assert (sage.layers, sage.hidden, sage.normalisation, sage.loops) == (3, 128, "row", "keep")
    assert dir_gnn.alpha == 0.5
