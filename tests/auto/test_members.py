from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

from scalenet import generate_graph
from scalenet.auto.blend import Blend
from scalenet.auto.context import Context
from scalenet.auto.folds import plan_folds
from scalenet.auto.known_labels import SPREAD, leak_free_shares
from scalenet.auto.member import agreement
from scalenet.auto.ridge import solve_dual
from scalenet.auto.search import search
from scalenet.auto.sources import Sources
from scalenet.settings.models import resolve_settings
from scalenet.train.model import NodeData


def context_of(adjacency, labels, features=None):
    n = len(labels)
    features = np.ones((n, 1), np.float32) if features is None else features
    data = NodeData(adjacency, features, labels, labels.max() + 1, pd.RangeIndex(n).astype(str))
    return Context(data, Sources.fit(data))


@pytest.mark.parametrize("scale", ["AAt", SPREAD])
def test_a_label_does_not_come_back_through_a_hub(scale):
    labels = np.random.default_rng(0).integers(0, 2, 501)
    edges = np.ones(500, np.float32), (np.arange(1, 501), np.zeros(500, int))
    context = context_of(csr_array(edges, shape=(501, 501)), labels)
    shares = leak_free_shares(context, scale, np.arange(1, 501))
    assert abs(agreement(shares[1:], labels[1:])) < 0.1


def test_no_member_reads_the_labels_of_the_last_fold_that_it_is_scored_on():
    graph = generate_graph(300, 1500, n_classes=3, n_features=3, homophily=0.8)
    labels = graph.labels.codes.astype(np.int64)
    folds = plan_folds(labels, np.arange(200), np.arange(200, 260), learn_from_val=False, seed=0)
    context = context_of(graph.adjacency, labels, graph.features)
    _, trials = search(context, folds[:1], resolve_settings({"effort": "quick", "epochs": 3}))
    changed = labels.copy()
    changed[200:] = 0
    other = Context(replace(context.data, labels=changed), context.sources)
    assert len({trial.member.kind for trial in trials}) == 5
    for member in (trial.member for trial in trials):
        scores = []
        for seen in (context, other):
            member.fit(seen, folds[0].fit)
            scores.append(member.scores(seen, folds[0].fit))
        np.testing.assert_array_equal(*scores, err_msg=member.describe())


@pytest.mark.parametrize("learn_from_val", [True, False])
@pytest.mark.parametrize(("n_train", "n_val"), [(60, 20), (140, 500), (3000, 1000), (9, 0)])
def test_folds_hold_out_every_validation_label_once(n_train, n_val, learn_from_val):
    train, val = np.arange(n_train), n_train + np.arange(n_val)
    labels = np.arange(n_train + n_val) % 3
    folds = plan_folds(labels, train, val, learn_from_val=learn_from_val, seed=0)
    held = np.concatenate([fold.held for fold in folds])
    assert len(set(held)) == len(held) >= min(500, n_train + n_val)
    assert set(val) <= set(held)
    for fit, out in folds:
        assert not set(fit) & set(out)
        assert learn_from_val or not set(fit) & set(val)


def test_ridge_solves_each_fold_on_its_own_rows():
    generator = torch.Generator().manual_seed(0)
    x, targets = torch.randn(30, 5, generator=generator), torch.randn(30, 2, 3, generator=generator)
    masks = torch.zeros(30, 2, 1)
    masks[:20, 0] = masks[10:, 1] = 1
    duals = solve_dual(
        lambda v: torch.einsum("ij,jfc->ifc", x @ x.T, v), targets * masks, masks, 2.0, 0 * targets
    )
    for fold, rows in enumerate([slice(20), slice(10, 30)]):
        exact = torch.linalg.solve(x[rows] @ x[rows].T + 2 * torch.eye(20), targets[rows, fold])
        torch.testing.assert_close(duals[rows, fold], exact, atol=0.03, rtol=0)


def test_the_blend_shares_weight_among_equals_and_gives_none_to_the_barred_or_the_wrong():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 2000)
    truth = np.eye(3, dtype=np.float32)[labels]
    noisy = [truth + rng.standard_normal(truth.shape, np.float32) for _ in range(2)]
    blend = Blend.fit([noisy[0], 100 * noisy[1], -truth, truth], labels, [True] * 3 + [False], 0)
    assert blend.shares == pytest.approx([0.5, 0.5, 0, 0], abs=0.05)
