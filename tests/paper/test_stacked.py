"""Stacked runs against single ones, and both against the formulas in a plain PyTorch loop."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy, leaky_relu
from toy_graph_sets import molecules

from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import view_of
from scalenet.models.graph_set_network import GraphSetNetwork
from scalenet.paper.graph_stack import PaddedGraphs
from scalenet.paper.stacked import train_stacked
from scalenet.run import Run
from scalenet.settings.graph_models import resolve_graph_settings
from scalenet.tasks.classes import Classes
from scalenet.train.graph_batches import GraphBatches

GRAPHS = molecules()
DATA = view_of(GRAPHS, FeatureEncoder().fit(GRAPHS), Classes.of(GRAPHS.labels))
EXAMPLES = DATA.target.examples(GRAPHS.labels)
TRAINS = [np.arange(start, start + 40) for start in (0, 3, 10)]
EPOCHS = 5  # 200 steps


def settings_of(options, seed):
    return resolve_graph_settings({**options, "seed": seed, "epochs": EPOCHS}, "h008b")


def stacked(options):
    runs = [GraphSetNetwork(settings_of(options, seed)).build(3, 2) for seed in range(len(TRAINS))]
    losses = train_stacked(
        runs, PaddedGraphs(GraphBatches(runs[0], DATA).blocks), [EXAMPLES[rows] for rows in TRAINS]
    )
    return runs, losses


def dense_graph(k):
    rows = slice(*GRAPHS.offsets[k : k + 2])
    a = torch.tensor(DATA.adjacency[rows, rows].toarray(), dtype=torch.float64)
    scale = (a.sum(1) + 1e-6) ** -0.5
    laplacian = scale[:, None] * (a.sum(1).diag() - a) * scale
    return torch.tensor(DATA.features[rows], dtype=torch.float64), a, laplacian


@pytest.mark.parametrize(
    "options",
    [
        {"model": "hodge-mp-residual"},
        {"model": "gin-residual", "readout": "mean"},
        {"model": "gin-normalised", "readout": "max"},
        {"model": "gin-baseline"},
        {"model": "mlp-baseline"},
        {"model": "mlp-residual"},
        {"model": "gat-baseline"},
        {"model": "one-step", "weights": "before", "residual": "inside"},
    ],
    ids=lambda options: options["model"],
)
def test_stacked_runs_equal_single_ones_over_200_steps(options):
    runs, losses = stacked(options)
    for seed in (0, 2):
        single = GraphSetNetwork(settings_of(options, seed))
        single.fit(DATA.with_labels(EXAMPLES[TRAINS[seed]]), EXAMPLES[:0], Run())
        expected = single.network.state_dict()
        torch.testing.assert_close(runs[seed].state_dict(), expected, rtol=0, atol=1e-9)
        assert losses[seed] == pytest.approx(single.history.losses[-1], abs=1e-9)


def test_a_stacked_run_equals_a_plain_loop_on_stock_layers():
    seed = 1
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        layers = nn.ModuleList([nn.Linear(3, 32), nn.Linear(32, 32), nn.Linear(32, 2)]).double()
    project, mix, head = layers
    eps = torch.zeros((), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([*layers.parameters(), eps], lr=0.01)
    random = np.random.default_rng(seed)
    for _ in range(EPOCHS):
        for k in TRAINS[seed][random.permutation(40)]:
            x, _, laplacian = dense_graph(k)
            p = project(x)
            logits = head(mix((1 + eps) * p + p - laplacian @ p).relu().sum(0))
            optimiser.zero_grad()
            cross_entropy(logits, torch.tensor(EXAMPLES.y[k])).backward()
            optimiser.step()

    run = stacked({"model": "gin-normalised"})[0][seed]
    for ours, theirs in zip((run.project, run.mix, run.head), layers, strict=True):
        torch.testing.assert_close(ours.weight, theirs.weight.T, rtol=0, atol=1e-9)
    assert run.eps.item() == pytest.approx(eps.item(), abs=1e-9)


def attention(net, p, a, _):
    h = p @ net.mix.weight
    scores = leaky_relu(h @ net.scorers[:, :1] + (h @ net.scorers[:, 1:]).T, 0.2)
    return (scores.masked_fill(a == 0, -torch.inf).softmax(1).nan_to_num() @ h).relu()


FORMULAS = [
    ({"model": "hodge-mp-residual"}, lambda n, p, a, lap: n.mix(lap @ p).relu() + p),
    ({"model": "gin-residual"}, lambda n, p, a, lap: n.mix(p - lap @ p).relu() + p),
    ({"model": "gin-baseline"}, lambda n, p, a, lap: n.mix((1 + n.eps) * p + a @ p).relu()),
    ({"model": "mlp-baseline"}, lambda n, p, a, lap: n.mix(p.relu()).relu()),
    ({"model": "mlp-residual"}, lambda n, p, a, lap: n.mix(p).relu() + p),
    ({"model": "gat-baseline"}, attention),
    ({"residual": "inside"}, lambda n, p, a, lap: n.mix(lap @ p + p).relu()),
    ({"residual": "none"}, lambda n, p, a, lap: n.mix(lap @ p).relu()),
    ({"weights": "before"}, lambda n, p, a, lap: lap @ n.mix(p).relu() + p),
    (
        {"operator": "adjacency", "weights": "before", "residual": "inside"},
        lambda n, p, a, lap: (2 * torch.eye(len(a)) - lap) @ n.mix(p).relu(),
    ),
]


@pytest.mark.parametrize("readout", ["sum", "mean", "max"])
@pytest.mark.parametrize(("options", "formula"), FORMULAS)
def test_merged_nodes_give_the_formula(options, formula, readout):
    model = GraphSetNetwork(settings_of({"model": "one-step", **options, "readout": readout}, 0))
    model.network = net = model.build(3, 2).requires_grad_(False)
    generator = torch.Generator().manual_seed(1)
    for parameter in net.parameters():
        parameter.normal_(std=0.1, generator=generator)
    pool = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[readout]
    pooled = [
        pool(formula(net, net.project(x), a, laplacian), dim=0)
        for x, a, laplacian in map(dense_graph, range(12))
    ]
    expected = net.head(torch.stack(pooled))
    np.testing.assert_allclose(model.predict(DATA, np.arange(12)), expected, atol=1e-12, rtol=0)


def test_denormals_work_again_afterwards():
    stacked({"model": "mlp-baseline"})
    assert torch.tensor(1e-308, dtype=torch.float64) / 100 > 0
