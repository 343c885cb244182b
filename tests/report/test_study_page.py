import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_reports import study_of

import scalenet
from scalenet.cli.main import main

MEDIANS = {"low": 0.5, "high": 0.7, "close": 0.699}


def test_verdicts_and_the_decision_come_first(tmp_path):
    study = {
        "arms": [*MEDIANS],
        "hypotheses": {"H1": {"a": "high", "b": "low"}, "H2": {"a": "low", "b": "close"}},
        "decisions": [{"when": {"H1": "confirmed"}, "then": "Ship it."}],
    }
    result = study_of(MEDIANS, tmp_path, study)
    report = scalenet.make_report(result)
    assert report.headline == "H1 confirmed; H2 refuted"
    assert report.answer[0] == "Ship it."
    assert result._repr_html_() == report._repr_html_()

    scores = pd.DataFrame(result.to_dict()["runs"]).pivot(index="seed", columns="model")["accuracy"]
    arms = report.plots["scores: scores"].data.set_index("name")
    assert arms["points"].to_dict() == scores.astype(float).to_dict("list")
    pairs = report.plots["scores: differences"].data
    assert pairs[["name", "minus"]].to_numpy().tolist() == [["high", "low"], ["low", "close"]]
    np.testing.assert_allclose(pairs["points"][1], [*scores["low"] - scores["close"]], atol=1e-9)
    assert pairs["low"][1] < pairs["value"][1] < pairs["high"][1] < 0


@pytest.mark.parametrize(
    ("arms", "headline"),
    [
        (["low", "high"], "“high” beats every other arm"),
        (["low", "high", "close"], "No arm is shown to beat all the others"),
        (["low"], "The scores of low"),
    ],
)
def test_without_hypotheses_a_winner_is_named_only_if_the_tests_show_one(tmp_path, arms, headline):
    result = study_of({name: MEDIANS[name] for name in arms}, tmp_path)
    assert scalenet.make_report(result).headline == headline


def test_the_command_reports_one_seed_and_failed_runs_and_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scores.csv").write_text("model,seed,accuracy\na,0,0.5\nb,0,0.5\nc,0,\n")
    command = ["compare", "--scores=scores.csv", "--report=report.html"]
    assert main(command) == 0
    assert "It is not shown to beat b, c." in Path("report.html").read_text(encoding="utf-8")
    Path("report.html").write_text("mine")
    assert main(command) == 2
    assert Path("report.html").read_text() == "mine"


def test_the_picture_in_the_docs_is_the_one_that_the_code_draws():
    docs = Path(__file__).parents[2] / "docs"
    drawn = runpy.run_path(str(docs / "draw_scales.py"))["PICTURE"].svg
    assert (docs / "scales.svg").read_text(encoding="utf-8").strip() == drawn
