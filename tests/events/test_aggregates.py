import numpy as np
import pandas as pd
import pytest
from toy_logs import auc, day, labelled, payments, spending_ahead

import scalenet
from scalenet import InputError, NodeClassifier, read_graph
from scalenet.features.aggregates import scan
from scalenet.features.encoder import FeatureEncoder


def raw_aggregates(graph):
    encoder = FeatureEncoder().fit(graph)
    table = encoder.aggregates._raw(
        graph, encoder._own(encoder.own_features(graph)), np.arange(graph.n_nodes)
    )
    return encoder.aggregates, dict(zip(encoder.statistics, table.T, strict=True))


def by_hand(statistic, events, now, code):
    """One node's events, in the order of time."""
    events = events[events["kind"] == statistic.kind] if statistic.kind else events
    if statistic.window.of == "last":
        events = events[events["ts"] > now - pd.Timedelta(seconds=statistic.window.size)]
    elif statistic.window.of == "latest":
        events = events.tail(int(statistic.window.size))
    amounts, tick = events["amount"], code.windows[0] / 100
    number = code.numbers["amount"]
    values = {
        "rows": lambda: amounts * 0 + 1,
        "value": lambda: pd.Series(number.scaled(amounts.to_numpy())[:, 0]),
        "amount": lambda: amounts / (number.knee or max(abs(number.centre), number.scale)),
        "negative": lambda: amounts < 0,
        "is": lambda: events["kind"] == statistic.detail,
        "weekend": lambda: events["ts"].dt.day_of_week >= 5,
        "hours": lambda: events["ts"].dt.hour // 6 * 6 == int(statistic.detail),
        "gap": lambda: np.arcsinh(events["ts"].diff().dt.total_seconds() / tick),
    }
    if statistic.measure == "recency":
        return (
            np.arcsinh((now - events["ts"].max()) / pd.Timedelta(seconds=tick))
            if len(events)
            else np.nan
        )
    values = values[statistic.measure]().astype(float)
    if statistic.how == "sum":
        return np.arcsinh(values.sum())
    return values.std(ddof=0) if statistic.how == "sd" else values.agg(statistic.how)


@pytest.mark.parametrize("at_once", [10**6, 50])
def test_aggregates_as_of_a_cutoff_are_those_of_pandas(monkeypatch, at_once):
    monkeypatch.setattr(scan, "_EVENTS_AT_ONCE", at_once)
    log = payments(20, 300).sort_values("ts")
    labels = spending_ahead(log, [3, 40, 90], 20)
    aggregates, found = raw_aggregates(read_graph(log, labels=labels))
    known = ("rows", "value", "amount", "negative", "is", "weekend", "hours", "gap", "recency")
    checked = [it for it in found if it.measure in known and not it.via]
    assert {it.measure for it in checked} == set(known)
    for row, (node, cutoff) in labels[["id", "cutoff"]].iloc[::7].iterrows():
        for it in checked:
            events = log[(log["src" if it.end == "out" else "dst"] == node) & (log["ts"] <= cutoff)]
            expected = by_hand(it, events, cutoff, aggregates.codes["edges"])
            assert found[it][row] == pytest.approx(
                expected, abs=0.02 if it.how == "sd" else 2e-3, nan_ok=True
            ), it


def test_neighbours_are_gathered_as_of_the_cutoff():
    log = payments(20, 300).sort_values("ts")
    labels = spending_ahead(log, [30, 60], 20)
    _, found = raw_aggregates(read_graph(log, labels=labels))
    (it,) = (
        k
        for k in found
        if k.via == ("edges", "out", "in") and (k.measure, k.end, k.window.of) == ("rows", "in", "")
    )
    for row, (node, cutoff) in labels[["id", "cutoff"]].iterrows():
        past = log[log["ts"] <= cutoff]
        payees = past["dst"][past["src"] == node].tail(10)
        expected = np.arcsinh(payees.map(past["dst"].value_counts())).mean()
        assert found[it][row] == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_without_cutoffs_the_date_of_a_log_does_not_count():
    log, nodes = payments(), labelled(200, range(50), opened=day(-np.arange(200)))
    later = pd.Timedelta(weeks=200)
    graph = read_graph(log, nodes=nodes, label="y")
    moved = read_graph(
        log.assign(ts=log["ts"] + later),
        nodes=nodes.assign(opened=nodes["opened"] + later),
        label="y",
    )
    encoder = FeatureEncoder().fit(graph)
    assert any(it.measure == "age" for it in encoder.statistics)
    np.testing.assert_allclose(encoder.transform(moved), encoder.transform(graph), atol=1e-3)


def test_the_order_of_the_rows_does_not_count():
    log = payments().assign(ts=lambda it: it["ts"].dt.floor("7D"))
    nodes = labelled(200, log["src"][log["amount"] > 300])
    log = log.drop_duplicates(["src", "dst", "ts"])
    fits = [
        NodeClassifier(model="linear")
        .fit(graph := read_graph(rows, nodes=table, label="y"))
        .predict_proba(graph)
        .sort_index()
        for rows, table in ((log, nodes), (log.sample(frac=1, random_state=0), nodes[::-1]))
    ]
    pd.testing.assert_frame_equal(*fits)


@pytest.mark.parametrize(
    "rule",
    [
        lambda log: log.groupby("dst")["amount"].sum(),
        lambda log: log.assign(it=log["amount"] < 0).groupby("src")["it"].mean(),
        lambda log: log[log["kind"] == "wire"].groupby("src")["amount"].max(),
        lambda log: log.assign(it=log["ts"].dt.hour < 6).groupby("src")["it"].mean(),
    ],
    ids=["total received", "share of refunds", "largest wire", "share at night"],
)
def test_a_label_that_an_aggregate_decides_is_learnt(rule):
    log = payments(600, 5000)
    values = rule(log)
    nodes = labelled(600, values.index[values > values.median()])
    assert auc(log, nodes) > 0.95
    assert auc(log, nodes, ignore=["amount", "kind", "ts"]) < 0.75


def test_a_large_payment_to_a_listed_account_is_learnt():
    rng = np.random.default_rng(0)
    log = payments(1500, 15000)[["src", "dst"]].assign(amount=rng.uniform(0, 1000, 15000))
    listed = rng.random(1500) < 0.3
    payers = log["src"][(log["amount"] > 900) & listed[log["dst"]]]
    assert auc(log, labelled(1500, payers, listed=listed)) > 0.98


def test_the_text_of_edges_is_learnt():
    rng = np.random.default_rng(0)
    log = payments(400, 1600)[["src", "dst"]]
    words = rng.choice([f"w{k}" for k in range(60)], (len(log), 5))
    log["memo"] = [" ".join(row) for row in words]
    nodes = labelled(400, log["src"][(words == "w7").any(axis=1)])
    assert auc(log, nodes, model="ridge") > 0.85


def test_repeated_rows_are_events():
    pairs = payments(300, 900)[["src", "dst"]]
    log = pd.concat([pairs, *[pairs[pairs["src"] < 150]] * 3])
    assert auc(log, labelled(300, range(150))) > 0.95


def test_a_graph_without_edge_columns_has_no_log():
    graph = read_graph(payments()[["src", "dst"]])
    assert not graph.logs
    assert FeatureEncoder().fit(graph).aggregates is None
    assert not read_graph(payments()[["src", "dst"]].assign(w=2), weight="w").logs


def test_use_and_ignore_take_edge_columns():
    log, nodes = (
        payments(),
        labelled(200, range(50), age=np.arange(200) % 17, size=np.arange(200) % 7),
    )
    graph = read_graph(log, nodes=nodes, label="y", use=["age", "amount"])
    assert (list(graph.columns), list(graph.logs[0].columns), graph.logs[0].times) == (
        ["age"],
        ["amount"],
        None,
    )
    assert list(read_graph(log, ignore="amount").logs[0].columns) == ["kind"]
    with pytest.raises(InputError, match="Did you mean 'amount'"):
        read_graph(log, ignore="amont")


def with_chargebacks(on_unlabelled, name="flag"):
    log, frauds = payments(600, 5000), np.arange(0, 600, 5)
    nodes = labelled(600, frauds)
    nodes["y"] = nodes["y"].mask(nodes["id"] >= 400)
    flagged = log["src"].isin(frauds) & (on_unlabelled | (log["src"] < 400))
    return log.assign(**{name: flagged & (log.index % 2 == 0)}), nodes


def test_a_column_that_records_the_outcome_is_left_out_and_named():
    log, nodes = with_chargebacks(on_unlabelled=False)
    model = NodeClassifier(model="linear").fit(read_graph(log, nodes=nodes, label="y"))
    assert model.scores_["roc_auc"] < 0.7
    assert any("'flag'" in note and "left out" in note for note in model.notes_)
    assert auc(log, nodes, use=["flag"]) > 0.95


def test_a_telling_column_that_the_nodes_to_predict_show_is_kept():
    assert auc(*with_chargebacks(on_unlabelled=True, name="chargeback")) > 0.95


def test_with_no_node_to_predict_its_name_tells_an_outcome():
    log, _ = with_chargebacks(on_unlabelled=True, name="chargeback")
    assert auc(log, labelled(600, np.arange(0, 600, 5))) < 0.7


@pytest.mark.parametrize("nodes", [None, labelled(200, [1]).drop(columns="y")])
def test_a_label_on_the_edges_is_refused_with_a_way_out(nodes):
    with pytest.raises(InputError, match=r"describes edges.*groupby"):
        read_graph(payments(), nodes=nodes, label="kind")


@pytest.mark.parametrize("model", ["auto", "scalenet"])
def test_a_saved_model_predicts_the_same_and_misses_its_columns(tmp_path, model):
    log, nodes = payments(), labelled(200, range(50))
    log["memo"] = "paid for thing " + (log.index % 30).astype(str) + " of " + log["kind"]
    graph = read_graph(log, nodes=nodes, label="y")
    fitted = NodeClassifier(model=model, epochs=3, class_weight=0).fit(graph)
    fitted.save(tmp_path / "model")
    loaded = scalenet.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predictions(graph).table, fitted.predictions(graph).table)
    for column, message in (("amount", "missing: 'amount'"), ("ts", "--time")):
        with pytest.raises(InputError, match=message):
            loaded.predict(read_graph(log.drop(columns=column), nodes=nodes, label="y"))


def test_a_kind_that_records_the_outcome_takes_no_other_column_with_it():
    log, nodes = with_chargebacks(on_unlabelled=False)
    log["kind"] = log["kind"].mask(log.pop("flag"), "chargeback")
    notes = NodeClassifier(model="ridge").fit(read_graph(log, nodes=nodes, label="y")).notes_
    assert [it.split("'")[1] for it in notes if "gives the label away" in it] == ["kind"]


@pytest.mark.parametrize("cells", [[["a", "b"], ["b"], [], None], [{"a": 1}, {"b": 2}] * 2])
def test_an_edge_column_may_hold_lists(cells):
    log = payments().assign(tags=cells * 500)
    assert auc(log, labelled(200, log["src"][log["amount"] > 300]), model="ridge") > 0.8
