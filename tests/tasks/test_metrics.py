"""Every metric against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from scalenet.tasks.classes import Classes
from scalenet.tasks.metrics import margin, precision_and_recall, wilson
from scalenet.tasks.multilabel import Labels
from scalenet.tasks.number import Number

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")


def scores_of(target, raw, y):
    return target.scores(target.answers(raw), y)


@pytest.mark.parametrize("seed", range(5))
def test_classes_also_where_one_is_predicted_but_absent(seed):
    random = np.random.default_rng(seed)
    y, raw = random.integers(3, size=30), random.standard_normal((30, 5), np.float32)
    target, predicted = Classes(list(range(5)), [0.2] * 5), raw.argmax(axis=1)
    expected = {
        "accuracy": oracle.accuracy_score(y, predicted),
        "balanced_accuracy": oracle.balanced_accuracy_score(y, predicted),
        "macro_f1": oracle.f1_score(y, predicted, average="macro"),
    }
    for metric, value in expected.items():
        assert (
            target.score(metric, raw, y)
            == scores_of(target, raw, y)[metric]
            == pytest.approx(value)
        )


@pytest.mark.parametrize("seed", range(5))
def test_rankings_with_ties(seed):
    random = np.random.default_rng(seed)
    y, odds = random.integers(2, size=40), random.integers(-3, 3, size=40)
    scores = scores_of(Classes([0, 1], [0.7, 0.3]), np.float32([0 * odds, odds]).T, y)
    assert scores["roc_auc"] == pytest.approx(oracle.roc_auc_score(y, odds))
    assert scores["average_precision"] == pytest.approx(oracle.average_precision_score(y, odds))


@pytest.mark.parametrize("seed", range(5))
def test_several_labels(seed):
    random = np.random.default_rng(seed)
    y, raw = random.random((60, 4)) < 0.3, np.float32(random.integers(-3, 2, (60, 4)) + 0.5)
    scores = scores_of(Labels.of(pd.Categorical([(), (0, 1), (2, 3)])), raw, y)
    assert scores["macro_average_precision"] == pytest.approx(
        oracle.average_precision_score(y, raw)
    )
    for average in ("micro", "macro"):
        assert scores[f"{average}_f1"] == pytest.approx(
            oracle.f1_score(y, raw > 0, average=average)
        )


def test_a_number():
    y, predicted = np.random.default_rng(0).standard_normal((2, 50))
    scores = scores_of(Number(), np.float32(predicted[:, None]), y)
    assert scores["r2"] == pytest.approx(oracle.r2_score(y, predicted))
    assert scores["mae"] == pytest.approx(oracle.mean_absolute_error(y, predicted))
    assert scores["rmse"] == pytest.approx(oracle.root_mean_squared_error(y, predicted))


@pytest.mark.parametrize("n", [200, 100_000])
def test_the_jackknifes_interval_covers_a_mean(n):
    samples = np.random.default_rng(0).standard_normal((100, n))
    margins = [margin(lambda rows, it=it: it[rows].mean(), n) for it in samples]
    assert np.mean(margins) == pytest.approx(1.96 / np.sqrt(n), rel=0.1)


def test_rows_that_fare_alike_in_groups_count_as_few():
    groups = np.repeat(np.arange(10), 50)
    values = np.random.default_rng(0).standard_normal(10)
    found = margin(lambda rows: values[groups[rows]].mean(), len(groups), groups)
    assert found == pytest.approx(2.262 * values.std(ddof=1) / np.sqrt(10), rel=1e-3)


@pytest.mark.parametrize(("hits", "n"), [(3, 5), (0, 9), (40, 40), (950, 1000)])
def test_wilsons_interval(hits, n):
    assert wilson(hits / n, n) == pytest.approx(binomtest(hits, n).proportion_ci(method="wilson"))


def test_the_precision_recall_curve_with_ties():
    random = np.random.default_rng(0)
    truth, scores = random.random(60) < 0.3, random.integers(9, size=60).astype(float)
    precision, recall, thresholds = oracle.precision_recall_curve(truth, scores)
    ours, _, *curve = precision_and_recall(truth, scores)
    np.testing.assert_allclose(
        [ours, *curve], [thresholds[::-1], precision[-2::-1], recall[-2::-1]]
    )
