import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from scalenet.tasks.multilabel import Labels


def fitted(metric="macro_average_precision"):
    """A common label and a rare one, from outputs that are too sure and too high."""
    random = np.random.default_rng(0)
    truth = random.beta([2, 0.5], [2, 12], (8000, 2))
    y, raw = random.random(truth.shape) < truth, np.float32(3 * logit(truth) + 1)
    target = Labels.of(pd.Categorical([tuple(np.flatnonzero(row).tolist()) for row in y]))
    return target.calibrated(raw, y, metric), raw, y, truth


def test_probabilities_are_calibrated_and_a_rare_label_gets_a_threshold_of_its_own():
    target, raw, y, truth = fitted()
    assert np.abs(expit(target.answers(raw).evidence) - truth).max() < 0.05
    assert target.thresholds[1] < 0.15 < 0.3 < target.thresholds[0]
    shared = fitted("micro_f1")[0]
    assert len(set(shared.thresholds)) == 1
    assert target.score("macro_f1", raw, y) > shared.score("macro_f1", raw, y) + 0.05
    assert shared.score("micro_f1", raw, y) > target.score("micro_f1", raw, y)


@pytest.mark.parametrize(
    ("cells", "predicted"),
    [
        (["b; a", "a", "c; a"], ["a; c", "b"]),
        (["b|a", "a", "c, or so|a"], ["a|c, or so", "b"]),
        ([(2, 1), (1,), (3,)], [[1, 3], [2]]),
        ([(2, 1), (), (3,)], [[1, 3], []]),
    ],
)
def test_predictions_are_joined_as_the_input_was_and_empty_only_if_a_row_was(cells, predicted):
    target = Labels.of(pd.Categorical(pd.Index(cells, tupleize_cols=False)))
    assert (
        list(target.table(target.answers(np.float32([[1, -1, 1], [-3, -1, -2]])))["prediction"])
        == predicted
    )


def test_a_label_that_only_the_test_rows_have_counts_as_missed():
    test = pd.Categorical(["a;new", "b"])
    target = Labels.of(pd.Categorical(["a;b", "a"])).extended(test)
    scores = target.scores(target.answers(np.float32([[1, -1], [-1, 1]])), target.examples(test).y)
    assert (scores["recall"], scores["micro_f1"]) == ({"a": 1, "b": 1, "new": 0}, 0.8)
