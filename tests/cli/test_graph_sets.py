import json

import pandas as pd
import pytest
from toy_graph_sets import as_tables, stars

from scalenet.cli.main import main


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = as_tables(stars())
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index=False)


FIT = "fit edges.csv --nodes nodes.csv --graph mol --label kind --output out"


@pytest.mark.parametrize("model", ["", "--model scalenet --readout max --batch-size 8 --epochs 8"])
def test_fit_then_predict_new_graphs_without_labels(tmp_path, capsys, model):
    assert main(f"{FIT} {model}".split()) == 0
    assert "60 test graphs" in capsys.readouterr().out
    assert json.loads((tmp_path / "out/metrics.json").read_text())["test"]["accuracy"] == 1
    assert len(pd.read_csv("out/predictions.csv")) == 60

    new = stars(8, seed=1)
    edges, nodes = as_tables(new)
    edges.to_csv("new.csv", index=False)
    nodes.drop(columns="kind").to_csv("atoms.csv", index=False)
    assert main(["predict", "out", "new.csv", "--nodes", "atoms.csv", "--output", "p.csv"]) == 0
    table = pd.read_csv("p.csv")
    assert list(table["id"]) == [f"m{k}" for k in range(8)]
    assert list(table["prediction"]) == list(new.labels)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --model gcn", "Unknown graph model 'gcn'"),
        (f"{FIT} --embeddings", "for node models"),
        ("fit edges.csv --graphs nodes.csv", "with --graph"),
        ("fit edges.csv --graph mol", "The graphs have no labels"),
        ("fit edges.csv --nodes nodes.csv --model gin", "is for whole graphs"),
        ("fit edges.csv --nodes nodes.csv --readout max", "is for whole graphs"),
    ],
)
def test_mistakes(tmp_path, capsys, line, message):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
