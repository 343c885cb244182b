import numpy as np
import pandas as pd
import pytest

from scalenet.tasks.classes import Classes


def scores_of(labels, p_yes):
    raw, labels = np.log(np.float32([[1 - p, p] for p in p_yes])), pd.Categorical(labels)
    target = Classes(["no", "yes"], [0.75, 0.25]).extended(labels)
    return target.scores(target.answers(raw), target.examples(labels).y)


def test_every_score_of_a_worked_example():
    scores = scores_of(["no", "no", "no", "yes", "yes"], [0.05, 0.2, 0.7, 0.9, 0.4])
    assert scores["accuracy"] == scores["majority_accuracy"] == 0.6
    assert scores["precision"] == pytest.approx({"no": 2 / 3, "yes": 1 / 2})
    assert scores["threshold"] == pytest.approx(0.5)
    assert scores["top"] == [
        pytest.approx({"k": 2, "probability": 0.7, "precision": 0.5, "recall": 0.5})
    ]
    assert scores["recall"] == pytest.approx({"no": 2 / 3, "yes": 1 / 2})
    assert scores["support"] == {"no": 3, "yes": 2}
    assert scores["balanced_accuracy"] == scores["macro_f1"] == pytest.approx(7 / 12)
    assert scores["positive_class"] == "yes"
    assert scores["roc_auc"] == pytest.approx(5 / 6)
    assert scores["average_precision"] == pytest.approx((1 + 2 / 3) / 2)
    assert [(row["coverage"], row["accuracy"]) for row in scores["coverage"]] == [
        (0.2, 1),
        (0.4, 1),
        (0.6, 1),
        (0.8, 0.75),
        (1, 0.6),
    ]


def test_the_majority_class_is_that_of_training():
    scores = scores_of(["yes", "yes", "yes", "no"], [0.9] * 4)
    assert (scores["majority_class"], scores["majority_accuracy"]) == ("no", 0.25)
    assert [row["coverage"] for row in scores["coverage"]] == [1]


def test_a_class_that_only_the_test_labels_have_counts_as_missed():
    scores = scores_of(["no", "maybe"], [0.1, 0.1])
    assert scores["accuracy"] == 0.5
    assert scores["recall"] == {"no": 1, "maybe": 0}
    assert "roc_auc" not in scores


def test_classes_are_ordered_alike_as_numbers_and_as_text():
    numbers, texts = pd.Categorical([10, 2, None, 1]), pd.Categorical(["1", "10", "2", "7"])
    assert [*Classes.of(numbers).names] == [*Classes.of(texts[:3]).names] == ["1", "2", "10"]
    assert Classes.of(numbers).examples(texts).y.tolist() == [0, 2, 1]
