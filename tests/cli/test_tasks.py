"""A number and several labels, through every command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_tasks import graph_for, node_tables, set_tables

import scalenet
from scalenet.cli.main import main

FILES = ["edges.csv", "--nodes=nodes.csv"]
LEADS = {"regression": "r2", "multilabel": "macro_average_precision"}


@pytest.fixture(params=LEADS)
def task(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = node_tables(request.param)
    edges.to_csv("edges.csv", index=False)
    nodes.assign(y=nodes["y"].mask(nodes.index < 30)).to_csv("nodes.csv", index=False)
    return request.param


def test_fit_then_predict(task, capsys):
    assert main(["fit", *FILES, "--label=y", "--effort=quick", "--output=out", "--embeddings"]) == 0
    assert f"the task is {task}. --task" in capsys.readouterr().out
    metrics = json.loads(Path("out/metrics.json").read_text(encoding="utf-8"))
    assert (metrics["task"], metrics["settings"]["metric"]) == (task, LEADS[task])
    assert metrics["test"][LEADS[task]] > 0.9
    assert f"{metrics['test']['n']} test nodes" in Path("out/report.html").read_text("utf-8")
    assert main(["predict", "out", *FILES, "--output=again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("out/predictions.csv"))


def test_whole_graphs(task):
    for name, table in zip(("edges", "nodes", "graphs"), set_tables(task), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    assert (
        main(["fit", *FILES, "--graphs=graphs.csv", "--graph=mol", "--label=y", "--output=out"])
        == 0
    )
    assert main(["predict", "out", *FILES, "--output=again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("out/predictions.csv"))


def test_inspect(task, capsys):
    assert main(["inspect", *FILES, "--label=y", "--report=inspect.html"]) == 0
    assert "correlation between the labels" in capsys.readouterr().out
    scales = scalenet.inspect(graph_for(task)).scales
    assert [*scales] == ["entries", "homophily", "no_neighbours", LEADS[task]]
    assert (scales[["homophily", LEADS[task]]] > 0.7).all(axis=None)


def test_compare_takes_the_tasks_metric(task):
    flags = ["--models", "ridge", "mlp", "--epochs=1", "--seeds", "0", "1", "--workers=1"]
    files = ["--output=study.json", "--report=study.html"]
    assert main(["compare", "--datasets", *FILES, "--label=y", *flags, *files]) == 0
    found = json.loads(Path("study.json").read_text(encoding="utf-8"))
    assert found["study"]["metric"] == LEADS[task]
    assert found["comparisons"][0]["wins"] == 2


def test_the_report_compares_with_baselines_and_finds_a_planted_wrong_label(task):
    edges, nodes = node_tables(task, 600)
    planted = nodes["x"].idxmin()
    nodes.loc[planted, "y"] = nodes["y"][nodes["x"].idxmax()]
    nodes["part"] = np.where(
        nodes.index == planted, "test", np.resize(["train", "train", "val", "test"], 600)
    )
    graph = scalenet.read_graph(edges, nodes=nodes, label="y", split_column="part")
    kind = scalenet.NodeRegressor if task == "regression" else scalenet.NodeClassifier
    report = scalenet.make_report(kind(model="linear").fit(graph))
    model, constant, neighbours = report.plots["baselines"].data["value"]
    assert min(model, neighbours) > constant + 0.4
    assert planted in report.tables["suspect_labels"].index[:3]
    assert len(report.tables["least_certain"]) == 100


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--metric=accuracy", "is not for the task"), ("--class-weight=1", "is for classes")],
)
def test_an_option_of_another_task_is_refused(task, flag, message, capsys):
    assert main(["fit", *FILES, "--label=y", flag]) == 2
    assert message in capsys.readouterr().err


def test_a_lower_error_wins_a_study(tmp_path):
    noise = np.random.default_rng(0).random(20)
    scores = pd.DataFrame({"model": ["good", "bad"] * 10, "seed": np.arange(20) // 2})
    scores["rmse"] = np.resize([200, 300], 20) + noise
    study = {"hypotheses": {"H": {"a": "good", "b": "bad"}, "R": {"a": "bad", "b": "good"}}}
    result = scalenet.compare(study, scores=scores, metric="rmse", store=tmp_path)
    assert [it.verdict for it in result.verdicts] == ["confirmed", "refuted"]
    plain = scalenet.compare(scores=scores, metric="rmse", store=tmp_path)
    assert scalenet.make_report(plain).headline == "“good” beats every other arm"


def test_lists_come_back_as_lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = node_tables("multilabel")
    edges.to_csv("edges.csv", index=False)
    nodes.assign(y=nodes["y"].str.split(";")).to_parquet("nodes.parquet")
    assert (
        main(
            [
                "fit",
                "edges.csv",
                "--nodes=nodes.parquet",
                "--label=y",
                "--model=ridge",
                "--output=out",
            ]
        )
        == 0
    )
    lists = pd.read_parquet("out/predictions.parquet")["prediction"].map(list)
    assert (lists.map(";".join) == nodes["y"]).mean() > 0.7
    assert pd.read_csv("out/predictions.csv")["prediction"].tolist() == [*map(str, lists)]
