"""The archived per-seed accuracies of H008-b must give its published tables."""

import json
from pathlib import Path

import pandas as pd
import pytest

import scalenet
from scalenet.report.sections import to_markdown
from scalenet.report.study_tables import sections

ARCHIVE = json.loads(Path(__file__).with_name("h008b_archive.json").read_text())


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    rows = [
        {"model": arm, "seed": seed, "accuracy": correct / ARCHIVE["n_test"]}
        for arm, counts in ARCHIVE["n_correct"].items()
        for seed, correct in enumerate(counts)
    ]
    shuffled = pd.DataFrame(rows).sample(frac=1, random_state=0)
    return scalenet.compare("h008b", scores=shuffled, store=tmp_path_factory.mktemp("store"))


def test_medians_and_intervals(result):
    found = [
        (round(arm.median, 3), round(arm.ci_low, 3), round(arm.ci_high, 3), arm.ci_method)
        for arm in result.summaries
    ]
    assert found == [
        (0.609, 0.581, 0.625, "BCa"),
        (0.5, 0.5, 0.5, "percentile"),
        (0.5, 0.5, 0.505, "percentile"),
        (0.523, 0.513, 0.566, "BCa"),
    ]


@pytest.mark.parametrize(
    ("field", "expected", "tolerance"),
    [
        ("p_bh", [6.36e-6, 6.36e-6, 3.92e-3, 2.17e-2, 5.32e-5, 2.96e-3], {"rel": 3e-3}),
        ("sign_effect", [1, 0.933, 0.533, -0.263, -0.833, -0.6], {"abs": 5e-4}),
        ("rank_biserial", [1, 0.991, 0.613, -0.605, -0.98, -0.708], {"abs": 0.01}),
        ("difference_of_medians", [0.1095, 0.1095, 0.0864, 0, -0.0231, -0.0231], {"abs": 5e-5}),
        ("median_difference", [0.1071, 0.087, 0.0474, 0, -0.0213, -0.0164], {"abs": 5e-5}),
        ("ties", [0, 0, 0, 11, 6, 5], {"abs": 0}),
    ],
)
def test_the_six_comparisons(result, field, expected, tolerance):
    assert [getattr(it, field) for it in result.comparisons] == pytest.approx(expected, **tolerance)


def test_all_three_hypotheses_fall_to_a_difference_in_the_wrong_direction(result):
    assert {it.hypothesis: it.verdict for it in result.verdicts} == dict.fromkeys(
        ["H33", "H34", "H35"], "refuted"
    )
    assert all("wrong direction" in verdict.reason for verdict in result.verdicts)
    assert [row.when for row in result.decisions if row.applies] == [{"H33": "refuted"}]


def test_the_collapsed_arms_are_pointed_out(result):
    named = [line.split()[0] for line in result.cautions if "class prior" in line]
    assert named == ["gin-normalised", "gin-baseline"]


def test_the_markdown_holds_the_published_rows(result):
    text = to_markdown(sections(result))
    assert "| hodge-mp-residual | 30 | 0.609 [0.581, 0.625] |" in text
    assert "| 0.00392 | wins (+8.6 pp) |" in text
    assert "| 5.32e-05 | loses (-2.3 pp) |" in text
