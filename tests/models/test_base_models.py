from copy import copy
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch
from generated_data import view_from
from scipy.optimize import minimize
from scipy.sparse import csr_array
from toy_tasks import TASKS, problem_of

from scalenet import generate_graph
from scalenet.models.ensemble import table
from scalenet.models.ensemble.families import FAMILIES, family_of
from scalenet.models.ensemble.network import BaseNetwork
from scalenet.models.ensemble.search import search
from scalenet.models.ensemble.stacking import Stacking
from scalenet.models.kernel import NeighbourKernel
from scalenet.models.label_propagation import SPREAD, label_means
from scalenet.models.linear import Linear
from scalenet.models.out_of_fold import out_of_fold
from scalenet.models.perceptron import Perceptron
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.models.trees import Trees
from scalenet.ops.conjugate_gradients import descend, solve_dual
from scalenet.run import Run
from scalenet.settings.models import resolve_settings
from scalenet.tasks.classes import Classes
from scalenet.tasks.metrics import agreement
from scalenet.tasks.splits import Fold, plan_folds, sample


@pytest.mark.parametrize("scale", ["AAt", SPREAD])
def test_a_label_does_not_come_back_through_a_hub(scale):
    labels = np.random.default_rng(0).integers(0, 2, 501)
    edges = np.ones(500, np.float32), (np.arange(1, 501), np.zeros(500, int))
    view = view_from(csr_array(edges, shape=(501, 501)), np.ones((501, 1), np.float32), labels)
    leaves = view.known[1:]
    means = label_means(view.with_labels(leaves), scale, leaves.rows)
    assert abs(agreement(means, view.target.dense(leaves.y))) < 0.1


EVERY_FAMILY = [
    table.Entry("kernel", 1, lambda _: [NeighbourKernel("A")]),
    table.Entry("svm", 1, lambda _: [SVM([("columns", "I", 1), ("columns", "A", 1)])]),
    table.Entry("perceptron", 1, lambda _: [Perceptron(["columns"], ["A"], ["A"])]),
    *table.ROUNDS[0][2:],
]


def searched(view, folds):
    options = {"effort": "quick", "epochs": 3, "metric": view.target.default_metric}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("scalenet.models.ensemble.search.ROUNDS", [EVERY_FAMILY])
        patch.setattr("scalenet.models.ensemble.budget._LEAST_WORK", 1000)
        return search(view, folds, resolve_settings(options), Run())[1]


@pytest.mark.parametrize("task", TASKS)
def test_no_out_of_fold_prediction_depends_on_a_label_of_its_own_fold(task):
    """The first fold selects hyperparameters, so the last is the one changed."""
    problem = problem_of(task)
    view = problem.view.with_sources(topics=True)
    first, _, last = np.array_split(np.arange(len(view.known)), 3)

    def last_fold_of(known):
        folds = [Fold(known.without(known.rows[np.r_[first, last]]), known[first])]
        folds.append(Fold(known.without(known.rows[last]), known[last]))
        found = searched(view.with_labels(known), folds)
        assert {family_of(it.model) for it in found} == set(FAMILIES)
        return [(it.model, it.raw[len(first) :]) for it in found]

    changed = view.known.y.copy()
    changed[last] = changed[last[::-1]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("scalenet.models.ridge._PENALTIES", (3.0,))  # These select on every fold.
        patch.setattr("scalenet.models.kernel._SHARPNESSES", (2.0,))
        before, after = last_fold_of(view.known), last_fold_of(replace(view.known, y=changed))
    for (model, raw), (other, again) in zip(before, after, strict=True):
        if (model.describe(), model.inputs()) == (other.describe(), other.inputs()):
            np.testing.assert_allclose(raw, again, atol=1e-5, err_msg=model.describe())
    assert [type(model) for model, _ in before] == [type(model) for model, _ in after]


@pytest.mark.parametrize("task", TASKS)
def test_on_shuffled_labels_no_base_model_shows_a_signal_out_of_fold(task):
    problem = problem_of(task, n=1200)
    known = problem.view.known
    known = replace(known, y=known.y[np.random.default_rng(0).permutation(len(known))])
    view = problem.view.with_sources(topics=True).with_labels(known)
    folds = plan_folds(view.target, known, known[:0], learn_from_val=True, seed=0)
    assert max(it.signal for it in searched(view, folds)) < 0.14


@pytest.mark.parametrize("task", TASKS)
def test_ridge_on_all_folds_at_once_is_ridge_on_each(task, monkeypatch):
    monkeypatch.setattr("scalenet.models.ridge._PENALTIES", (3.0,))
    monkeypatch.setattr("scalenet.ops.conjugate_gradients._TOLERANCE", 1e-5)
    view = problem_of(task).view.with_sources()
    folds = plan_folds(view.target, view.known, view.known[:0], learn_from_val=True, seed=0)
    at_once = out_of_fold(Ridge("ids", "A"), view, folds, Run())
    for train, held in folds:
        model, seen = Ridge("ids", "A"), view.with_labels(train)
        model.fit(seen, held, Run())
        np.testing.assert_allclose(at_once[: len(held)], model.predict(seen, held.rows), atol=1e-3)
        at_once = at_once[len(held) :]


@pytest.mark.parametrize("learn_from_val", [True, False])
@pytest.mark.parametrize(("n_train", "n_val"), [(60, 20), (140, 500), (3000, 1000), (9, 0)])
def test_folds_hold_out_every_validation_label_once(n_train, n_val, learn_from_val):
    labels = pd.Categorical(np.arange(n_train + n_val) % 3)
    target = Classes.of(labels)
    train, val = target.examples(labels)[:n_train], target.examples(labels)[n_train:]
    folds = plan_folds(target, train, val, learn_from_val=learn_from_val, seed=0)
    held = np.concatenate([fold.held.rows for fold in folds])
    assert len(set(held)) == len(held) >= min(500, n_train + n_val)
    assert set(val.rows) <= set(held)
    for fit, out in folds:
        assert not set(fit.rows) & set(out.rows)
        assert learn_from_val or not set(fit.rows) & set(val.rows)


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


def test_descent_finds_the_minimum_of_the_squared_hinge_loss():
    random = np.random.default_rng(0)
    x = random.standard_normal((80, 6))
    y = x @ random.standard_normal(6) + random.standard_normal(80) > 0
    kernel, targets = torch.tensor(x @ x.T).float(), torch.tensor(y[:, None]).float()
    masks = (torch.arange(80) < 60).float()[:, None]
    *_, (_, outputs) = islice(descend(kernel.matmul, targets * masks, masks, 2.0, hinge=True), 200)

    def loss(weights):
        raw = y[:60].mean() + x[:60] @ weights
        errors = np.where(y[:60], np.minimum(raw - 1, 0), np.maximum(raw, 0))
        return errors @ errors + 2 * weights @ weights

    exact = y[:60].mean() + x @ minimize(loss, np.zeros(6)).x
    np.testing.assert_allclose(outputs[:, 0], exact, atol=0.01)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "make",
    [
        lambda: SVM([("columns", "I", 1), ("ids", "A|At", 2)]),
        lambda: NeighbourKernel("At"),
        lambda: Ridge("columns", "A"),
        lambda: Perceptron(["columns"], ["A"], ["At"]),
    ],
)
def test_what_a_fit_gives_for_held_rows_is_what_the_saved_model_predicts(task, make):
    problem, model, again = problem_of(task), make(), make()
    view = problem.view.with_sources()
    raw = model.fit(view, problem.val, Run()).raw
    again.restore(model.state())
    assert raw.std() > 1e-3
    np.testing.assert_allclose(again.predict(view, problem.val.rows), raw, atol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Linear(["columns"], ["A"]),
        lambda: Trees(["columns"], ["A"]),
        lambda: BaseNetwork(["columns"], {"scales": ["A"], "epochs": 150, "dropout": 0}),
    ],
)
def test_an_update_gains_from_more_labels_and_leaves_the_original_alone(make):
    graph = generate_graph(3000, n_classes=3, n_features=12, signal=["A"], noise=0)
    view = view_from(graph.adjacency, graph.features, graph.labels).with_sources()
    test, model = view.known[2000:], make()
    model.fit(view.with_labels(view.known[:80]), view.known[80:280], Run())
    before, updated = model.predict(view, test.rows), copy(model)
    updated.update(view.with_labels(view.known[:2000]), Run())
    old, new = (np.mean(it.predict(view, test.rows).argmax(1) == test.y) for it in (model, updated))
    assert new > old + 0.02
    np.testing.assert_array_equal(model.predict(view, test.rows), before)


def test_a_sample_keeps_the_members_of_a_rare_class():
    labels = pd.Categorical(np.arange(10_000) % 400 == 0)
    target = Classes.of(labels)
    some = sample(target.examples(labels), target, 100, seed=0)
    assert np.bincount(some.y).tolist() == [75, 25]


def test_stacking_shares_weight_among_equals_and_gives_none_to_the_barred_or_the_wrong():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 2000)
    truth = np.eye(3, dtype=np.float32)[labels]
    noisy = [truth + rng.standard_normal(truth.shape, np.float32) for _ in range(2)]
    raws, target = [noisy[0], 100 * noisy[1], -truth, truth], Classes.of(pd.Categorical(labels))
    stacking = Stacking.fit(raws, labels, target, [True] * 3 + [False], 0)
    assert stacking.shares == pytest.approx([0.5, 0.5, 0, 0], abs=0.05)
