"""Planted causes are named first, and an effect is what deleting its cause does."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import day, payments
from toy_tasks import node_tables

import scalenet
from scalenet import InputError, NodeClassifier, NodeRegressor
from scalenet.explaining.reasons import shown

QUICK = {"model": "scalenet", "epochs": 40, "hidden": 8, "learning_rate": 0.05, "dropout": 0}
N = 900


def background(degree=3):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(N, size=(degree * N, 2)), columns=["source", "target"])
    edges = edges.query("source != target").drop_duplicates(ignore_index=True)
    nodes = pd.DataFrame(rng.standard_normal((N, 3)).round(2)).add_prefix("x").assign(id=range(N))
    return rng, edges, nodes


def first_reasons(edges, nodes, causes, **options):
    """For twelve positives; and how many name a cause."""
    positive = nodes["id"].isin(causes["id"])
    graph = scalenet.read_graph(edges, nodes=nodes.assign(y=positive), label="y")
    model = NodeClassifier(**{"model": "trees"} | options).fit(graph)
    first = model.explain(graph, nodes["id"][positive][:12]).groupby("id").head(1)
    return first, first.astype({"neighbour": float}).merge(causes)["id"].nunique()


def test_a_column():
    _, edges, nodes = background()
    causes = pd.DataFrame({"id": nodes.query("x1 > 1")["id"], "column": "x1"})
    first, named = first_reasons(edges, nodes, causes)
    assert named >= 11
    assert (
        first["reason"]
        .iloc[0]
        .startswith(f"Its x1 is {nodes['x1'][first['id'].iloc[0]]:g} (the median is")
    )
    assert first["neighbour"].isna().all()


def test_a_neighbour():
    rng, edges, nodes = background()
    nodes["flagged"] = rng.random(N) < 0.05
    causes = edges[nodes["flagged"].to_numpy()[edges["target"]]].set_axis(
        ["id", "neighbour"], axis=1
    )
    first, named = first_reasons(edges, nodes, causes.assign(column="flagged"))
    assert named >= 11
    assert (
        first["reason"]
        .str.match(r"It has an edge to '\d+', whose flagged is 'True', which raises")
        .sum()
        >= 11
    )


def test_the_amount_of_one_edge():
    rng, edges, nodes = background()
    large = rng.random(len(edges)) < 0.05
    edges["amount"] = np.where(large, 9000, rng.integers(10, 90, len(edges)))
    causes = edges.loc[large, ["target", "source"]].set_axis(["id", "neighbour"], axis=1)
    first, named = first_reasons(edges, nodes, causes.assign(column="amount"))
    assert named >= 10
    assert first["reason"].str.contains(r"edge from '\d+', with amount 9,000").sum() >= 10


def test_a_neighbour_at_the_second_scale():
    rng, edges, nodes = background(2)
    nodes["flagged"] = flagged = rng.random(N) < 0.04
    pairs = edges.merge(edges[flagged[edges["source"]]], on="target").query("source_x != source_y")
    causes = pairs[["source_x", "source_y"]].set_axis(["id", "neighbour"], axis=1)
    options = QUICK | {"scales": ["AAt"], "layers": 1, "epochs": 150}
    first, named = first_reasons(edges, nodes, causes, **options)
    assert named >= 11
    assert first["reason"].str.match(r"Its neighbour '\d+' has an edge from").sum() >= 11


def test_a_known_label_and_never_a_test_label():
    pairs = pd.DataFrame({"source": range(0, 400, 2), "target": range(1, 400, 2)})
    teams = np.random.default_rng(0).choice(["red", "blue"], 200).repeat(2)
    parts = np.resize(["train"] * 4 + ["val", "train", "test", "train", "test", "test"], 400)
    nodes = pd.DataFrame({"id": range(400), "y": teams, "part": parts})
    graph = scalenet.read_graph(pairs, nodes=nodes, label="y", split_column="part")
    model = NodeClassifier(model="label-propagation").fit(graph)
    (reason,) = model.explain(graph, [6], most=1)["reason"]
    assert reason.startswith(
        f"It has an edge to '7', whose known label is '{teams[7]}', which raises"
    )
    assert not model.explain(graph, [8])["reason"].str.contains("known label").any()


def test_the_effect_of_a_neighbour_is_that_of_deleting_it():
    edges, nodes = node_tables("classification", noise=1)
    graph = scalenet.read_graph(edges, nodes=nodes, label="y")
    model = NodeClassifier(**QUICK).fit(graph)
    reasons, whole = model.explain(graph, range(6)), model.predict_proba(graph)
    rows = reasons.dropna(subset="neighbour")
    assert len(rows) > 10
    for row in rows.itertuples():
        rest = scalenet.read_graph(
            edges[~edges.isin([row.neighbour]).any(axis=1)], nodes=nodes, label="y"
        )
        fall = (whole - model.predict_proba(rest)).loc[row.id, whole.loc[row.id].idxmax()]
        assert row.effect == pytest.approx(fall, abs=0.01)
    sizes = reasons["effect"].abs().groupby(reasons["id"])
    assert sizes.is_monotonic_decreasing.all()


def test_a_linear_models_effects_are_its_contributions():
    _, edges, nodes = background()
    nodes["y"] = 100 + 3 * nodes["x0"] - 2 * nodes["x1"]
    graph = scalenet.read_graph(edges, nodes=nodes, label="y")
    effects = (
        NodeRegressor(model="linear")
        .fit(graph)
        .explain(graph, [0, 1, 2, 3])
        .dropna(subset="column")
    )
    for name, weight in {"x0": 3, "x1": -2}.items():
        own = effects[(effects["column"] == name) & effects["neighbour"].isna()]
        expected = weight * (nodes[name][own["id"]] - nodes[name].mean())
        assert len(own) >= 3
        np.testing.assert_allclose(own["effect"], expected, atol=0.3)


def test_words_categories_and_gaps():
    rng, edges, nodes = background()
    words = rng.integers(150, size=(N, 6))
    nodes["bio"] = [" ".join(f"w{k}" for k in row) for row in words]
    nodes["land"] = rng.choice(["fr", "de", "it", "es", "pl"], N)
    nodes.loc[::12, "x0"] = np.nan
    causes = {
        "bio column holds 'w3'": (words == 3).any(axis=1),
        "land is 'it'": nodes["land"] == "it",
    }
    causes["x0 is empty"] = nodes["x0"].isna()
    count = sum(it.astype(int) for it in causes.values())
    graph = scalenet.read_graph(edges, nodes=nodes.assign(y=count > 0), label="y")
    model = NodeClassifier(model="mlp", dropout=0).fit(graph)
    for phrase, chosen in causes.items():
        (reason,) = model.explain(graph, nodes["id"][chosen & (count == 1)][:1], most=1)["reason"]
        assert reason.startswith(f"Its {phrase}, which raises the probability of 'True'")


def test_nothing_after_a_cutoff_is_a_reason():
    log = payments(n_rows=3000)
    tables = []
    for cutoff in map(day, (30, 45, 60)):
        recent = log[log["ts"].between(cutoff - pd.Timedelta(days=30), cutoff)]
        high = recent.groupby("src")["amount"].max().reindex(range(200)) > 300
        tables.append(pd.DataFrame({"id": range(200), "cutoff": cutoff, "y": high}))
    graph = scalenet.read_graph(log, labels=pd.concat(tables))
    model = NodeClassifier(model="trees").fit(graph)
    ids = tables[-1].query("y")["id"][:6]
    reasons = model.explain(graph, ids)
    assert (reasons.groupby("id").head(1)["column"] == "amount").sum() >= 4
    past = scalenet.read_graph(log[log["ts"] <= day(60)], labels=pd.concat(tables))
    again = model.explain(past, ids)
    assert again["neighbour"].equals(reasons["neighbour"])


def test_mistakes():
    edges, nodes = node_tables("classification")
    model = NodeClassifier(**QUICK).fit(graph := scalenet.read_graph(edges, nodes=nodes, label="y"))
    for arguments, message in [
        ({"ids": [5, "zz"]}, "no node 'zz'"),
        ({"ids": []}, "at least one id"),
        ({"ids": 5, "most": 0}, "at least one reason"),
    ]:
        with pytest.raises(InputError, match=message):
            model.explain(graph, **arguments)


@pytest.mark.parametrize(
    ("value", "text"),
    [(9120.4, "9,120"), (0.123456, "0.1235"), (2e20, "2e+20"), ("a\nb", r"'a\nb'")],
)
def test_values_in_a_sentence(value, text):
    assert shown(value) == text
