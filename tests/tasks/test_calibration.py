import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from scalenet.tasks.classes import Classes, probabilities


def true_probabilities(n, frequencies):
    """Labels, and their exact probabilities given one Gaussian feature centred on the class."""
    random = np.random.default_rng(0)
    labels = random.choice(len(frequencies), n, p=frequencies)
    feature = 2 * labels + random.standard_normal(n)
    centres = 2 * np.arange(len(frequencies))
    return labels, softmax(np.log(frequencies) - (feature[:, None] - centres) ** 2 / 2, axis=1)


def as_logits(weights):
    return np.log(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("power", [0.02, 0.5, 3])
def test_calibration_undoes_too_much_or_too_little_confidence_and_keeps_the_choice(power):
    labels, truth = true_probabilities(5000, [0.5, 0.3, 0.2])
    raw = as_logits(truth**power)
    rule = Classes.of(pd.Categorical(labels)).calibrated(raw, labels, "accuracy", weighted=False)
    assert np.abs(probabilities(rule.answers(raw)) - truth).max() < 0.03
    assert (rule.decide(raw) == raw.argmax(axis=1)).all()


def test_calibration_undoes_class_weights():
    labels, truth = true_probabilities(8000, [0.95, 0.05])
    raw = as_logits(truth / [0.95, 0.05])
    rule = Classes.of(pd.Categorical(labels)).calibrated(raw, labels, "accuracy", weighted=True)
    assert np.abs(probabilities(rule.answers(raw)) - truth).max() < 0.06


def test_a_few_right_answers_do_not_make_a_model_certain():
    labels = np.array([0, 1, 0, 1])
    raw = as_logits(np.where(np.eye(2)[labels], 0.9, 0.1))
    rule = Classes.of(pd.Categorical(labels)).calibrated(raw, labels, "accuracy", weighted=False)
    assert probabilities(rule.answers(raw)).max() == pytest.approx(11 / 12, abs=1e-3)


def test_the_threshold_for_balanced_accuracy_is_near_the_rare_class_frequency():
    labels, truth = true_probabilities(8000, [0.95, 0.05])
    raw = as_logits(truth)
    rule = Classes.of(pd.Categorical(labels)).thresholded(raw, labels, "balanced_accuracy")
    threshold = float(rule.rule_notes("node")[0].split()[-1].removesuffix("."))
    assert 0.025 < threshold < 0.1
    assert np.mean(rule.decide(raw) == (truth[:, 1] > threshold)) > 0.999
    assert rule.merit("balanced_accuracy", raw, labels)[0] > (
        Classes.of(pd.Categorical(labels)).score("balanced_accuracy", raw, labels) + 0.1
    )


def test_a_class_that_is_rare_in_a_few_pure_groups_is_expected_more_often_in_others():
    y = np.repeat([0, 1, 2], [480, 480, 40])
    classes, raw = Classes.of(pd.Categorical(y)), as_logits(np.array([[0.6, 0.1, 0.3]]))
    mixed, pure = np.arange(1000) % 3, y + 3 * (np.arange(1000) % 25 == 0)
    assert classes.for_other_groups(y, mixed).decide(raw) == [0]
    assert classes.for_other_groups(y, pure).decide(raw) == [2]
