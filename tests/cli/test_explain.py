"""`explain`, `predict --ids` and the reasons that a fit on a rare class writes."""

import numpy as np
import pandas as pd
import pytest
from toy_tables import QUICK_FLAGS, tables

from scalenet.cli.main import main

DATA = ["edges.csv", "--nodes", "nodes.csv"]
ODD = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    edges, nodes = (it.replace("n3", ODD) for it in tables(400))
    nodes["fraud"] = pd.Series(np.where(nodes["z"] > 1.4, "yes", "no")).where(nodes.index % 4 > 0)
    edges.to_csv(folder / "edges.csv", index=False)
    nodes.drop(columns="topic").to_csv(folder / "nodes.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["fit", *DATA, "--label", "fraud", "--output", "fit", *QUICK_FLAGS]) == 0
    return folder


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_a_rare_class_gets_the_top_of_its_list():
    reasons, table = pd.read_csv("fit/reasons.csv"), pd.read_csv("fit/predictions.csv")
    assert [*reasons] == [
        "id",
        "rank",
        "class",
        "probability",
        "reason",
        "effect",
        "column",
        "neighbour",
    ]
    top, first = table[table["split"].isna()].nlargest(20, "p_yes"), reasons.groupby("id").head(1)
    assert first["id"].tolist() == top["id"].tolist()
    np.testing.assert_allclose(first["probability"], top["p_yes"], rtol=1e-5)
    assert (first["column"][:5] == "z").all()
    assert reasons["reason"].str.contains("probability of 'yes'").all()


def test_a_table_of_reasons(capsys):
    assert (
        main(["explain", "fit", *DATA, "--ids", "n8", ODD, "--most", "2", "--output", "why.csv"])
        == 0
    )
    table = pd.read_csv("why.csv")
    assert [*table] == ["id", "reason", "effect", "column", "neighbour"]
    assert table["id"].unique().tolist() == ["n8", f"'{ODD}"]
    assert table["reason"][0][:30] in capsys.readouterr().out


def test_a_page_of_reasons(folder):
    assert main(["explain", "fit", *DATA, "--ids", "n8", ODD, "--output", "why.html"]) == 0
    page = (folder / "why.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 2
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_some_ids_get_the_rows_that_all_would():
    assert main(["predict", "fit", *DATA, "--ids", "n9", "n4", "--output", "some.csv"]) == 0
    whole = pd.read_csv("fit/predictions.csv", index_col="id").loc[["n9", "n4"]]
    pd.testing.assert_frame_equal(pd.read_csv("some.csv", index_col="id"), whole, atol=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain", "--ids", "nobody", "--output", "no.csv"], "no node 'nobody'"),
        (["predict", "--ids", "nobody", "--output", "no.csv"], "to predict: 'nobody'"),
        (["explain", "--ids", "n8", "--output", "no.txt"], "must end in .csv, .parquet or .html"),
        (["explain", "--ids", "n8", "--output", "nodes.csv"], "--overwrite"),
    ],
)
def test_mistakes(words, message, folder, capsys):
    assert main([words[0], "fit", *DATA, *words[1:]]) == 2
    assert message in capsys.readouterr().err
    assert not [*folder.glob("no.*")]


def test_force_goes_on_with_an_extract(capsys):
    pd.read_csv("edges.csv")[:40].to_csv("few.csv", index=False)
    words = ["predict", "fit", "few.csv", "--nodes", "nodes.csv", "--output", "forced.csv"]
    assert main(words) == 2
    assert "--force" in capsys.readouterr().err
    assert main([*words, "--force"]) == 0
