import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_logs import day, labelled, payments, spending_ahead

from scalenet import InputError, NodeClassifier, make_report, read_graph
from scalenet.cli.main import main
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import in_id_order
from scalenet.fitting.holding_out import Conditions
from scalenet.io.read import read_for_prediction
from scalenet.io.times import parse_times
from scalenet.io.values import parse_numbers

NOW = 60


def tables(seed):
    """Up to NOW. Ids and categories that come later must change nothing either."""
    log = payments(60, 700, seed, (0, NOW)).assign(
        memo=lambda it: "for a thing " + (it.index % 40).astype(str) + " of many"
    )
    nodes = pd.DataFrame(
        {"id": range(60), "created_at": day(np.arange(60) % 45), "size": np.arange(60) % 13}
    )
    nodes["closed"] = day(np.where(nodes["id"] % 3 == 0, 50, np.nan))
    labels = spending_ahead(log, [10, 20, 30, 40, 50, NOW], 60)
    return (
        log,
        nodes,
        labels.assign(y=labels["y"].astype("Int64").mask(labels["cutoff"] == day(NOW))),
    )


def future(seed, log, nodes, labels):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 2000))
    more = payments(90, size, seed, (NOW + 1e-4, NOW + 300))
    more = more.assign(
        amount=more["amount"] * 10.0 ** rng.integers(-3, 200),
        kind=rng.choice(["card", "new"], size),
        memo="a new thing",
    )
    new = pd.DataFrame({"id": range(60, 75), "created_at": day(NOW + 1), "size": 1e6})
    nodes = pd.concat(
        [nodes.assign(closed=nodes["closed"].fillna(day(NOW + rng.integers(1, 99)))), new]
    )
    later = labelled(70, [], cutoff=day(NOW + 50)).assign(y=pd.NA).astype({"y": "Int64"})
    return (
        pd.concat([log, more]).sample(frac=1, random_state=seed),
        nodes,
        pd.concat([labels, later]),
    )


def probabilities(log, nodes, labels, **reading):
    graph = read_graph(log, nodes=nodes, labels=labels, **reading)
    table = NodeClassifier().fit(graph).predictions(graph).table
    return table[table["cutoff"] <= day(NOW)][["p_1", "no_evidence"]]


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(0, 999), st.sampled_from([None, "10d"]))
def test_nothing_dated_after_a_cutoff_changes_its_predictions(seed, change, horizon):
    past = tables(seed)
    expected = probabilities(*past, horizon=horizon)
    assert expected["p_1"].nunique() > 50
    pd.testing.assert_frame_equal(
        probabilities(*future(change, *past), horizon=horizon), expected, atol=1e-6, rtol=0
    )


@pytest.fixture(scope="module")
def fitted():
    log, nodes, labels = tables(0)
    return NodeClassifier().fit(read_graph(log, nodes=nodes, labels=labels))


@pytest.mark.parametrize("cutoff", [20, 50])
def test_as_of_is_the_same_as_a_row_with_that_cutoff_and_as_a_shorter_log(fitted, cutoff):
    log, nodes, labels = tables(0)
    rows = fitted.predictions(read_graph(log, nodes=nodes, labels=labels)).table
    at = fitted.predictions(read_graph(log, nodes=nodes), as_of=str(day(cutoff).date())).table
    assert list(at.index) == list(nodes["id"][nodes["created_at"] <= day(cutoff)])
    np.testing.assert_allclose(
        at["p_1"], rows[rows["cutoff"] == day(cutoff)]["p_1"][at.index], atol=1e-6
    )
    shorter = read_graph(log[log["ts"] <= day(cutoff)], nodes=nodes)
    np.testing.assert_allclose(
        fitted.predictions(shorter, as_of=day(cutoff)).table["p_1"], at["p_1"], atol=1e-6
    )


def test_without_a_time_it_predicts_as_of_the_last_event(fitted):
    log, nodes, _ = tables(0)
    table, notes = fitted.predictions(read_graph(log, nodes=nodes))
    assert set(table["cutoff"]) == {str(log["ts"].max())}
    assert "--as-of" in notes[0]


def test_as_of_cuts_the_log_of_a_model_without_cutoffs():
    log = payments()
    nodes = labelled(200, log["src"][log["amount"] > 300], x=np.arange(200) % 9)
    model = NodeClassifier(model="linear").fit(graph := read_graph(log, nodes=nodes, label="y"))
    shorter = read_graph(log[log["ts"] <= day(50)], nodes=nodes, label="y")
    cut = model.predictions(graph, as_of=day(50)).table["p_1"]
    pd.testing.assert_series_equal(cut, model.predictions(shorter).table["p_1"])
    assert not np.allclose(cut, model.predictions(graph).table["p_1"])


@pytest.mark.parametrize(("horizon", "last_trained"), [(None, 30), ("10d", 30), ("11d", 10)])
def test_the_latest_cutoffs_are_held_out_after_the_horizon(horizon, last_trained):
    log, _, labels = tables(0)
    data, _ = in_id_order(read_graph(log, labels=labels, horizon=horizon))
    train, val, test = (data.cutoffs[it] for it in Conditions.of(data).split())
    assert train.max() == day(last_trained) < val.min() <= val.max() < test.min() == day(50)


@pytest.mark.parametrize(("horizon", "learnt"), [(None, False), ("10d", True), ("500d", False)])
def test_a_label_is_an_input_only_once_its_horizon_has_passed(horizon, learnt):
    lasting = np.random.default_rng(1).permutation(300)[:150]
    # The test rows' nodes are first labelled just before, so none can be known by heart.
    rows = [
        labelled(300, lasting, cutoff=day(10 * k)).query(f"{30 * k - 60} <= id < {30 * k}")
        for k in range(1, 11)
    ]
    graph = read_graph(payments(300), labels=pd.concat(rows), horizon=horizon)
    model = NodeClassifier(model="linear").fit(graph)
    assert (model.scores_["roc_auc"] > 0.62) == learnt


def test_a_test_label_is_no_input_whatever_the_horizon():
    log, _, labels = tables(0)
    labels = labels.dropna().assign(
        split=lambda it: np.where(it["cutoff"] > day(30), "test", "train")
    )
    flipped = labels.assign(y=labels["y"].where(labels["split"] == "train", 1 - labels["y"]))
    graphs = [read_graph(log, labels=it, horizon="1d") for it in (labels, flipped)]
    pd.testing.assert_frame_equal(
        *(NodeClassifier().fit(it).predictions(it).table for it in graphs)
    )


def test_the_command_line_writes_a_row_for_each_row_of_the_label_table(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    log, _, labels = tables(0)
    labels = labels.sample(frac=1, random_state=0).assign(
        split=lambda it: np.where(it["cutoff"] > day(30), "test", "train")
    )
    log.to_csv("log.csv", index=False)
    labels.to_csv("labels.csv", index=False)
    assert main(["fit", "log.csv", "--labels", "labels.csv", "--output", "fit"]) == 0
    assert "Score in each period" in capsys.readouterr().out
    assert "Score in each period" in (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    written = pd.read_csv("fit/predictions.csv")
    assert written[["id", "cutoff"]].equals(pd.read_csv("labels.csv")[["id", "cutoff"]])
    assert main(["predict", "fit", "log.csv", "--as-of", "2024-02-10", "--output", "p.csv"]) == 0
    again = pd.read_csv("p.csv").set_index("id")["p_1"]
    np.testing.assert_allclose(
        again,
        written.query("cutoff == '2024-02-10'").set_index("id")["p_1"][again.index],
        atol=1e-6,
    )


def test_the_report_says_which_edge_columns_kinds_and_windows_matter(fitted):
    page = make_report(fitted).html()
    assert all(it in page for it in ("Edge columns", "Kinds of edge", "Windows of time", "amount"))


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01 12:00:00", "2024-03-02"],
        ["2024-03-01T14:00:00+02:00", "2024-03-02T00:00:00Z"],
        ["2024-03-01T14:00:00+02:00", "2024-03-02"],
        ["2024-03-01 12:00:00 UTC", "2024-03-02 00:00:00 UTC"],
        [202403011200, 202403020000],
        [20240301120000, 20240302000000],
        [1709294400, 1709337600],
        ["1709294400000", "1709337600000"],
        [1709294400 * 10**9, 1709337600 * 10**9],
        pd.to_datetime(["2024-03-01 07:00", "2024-03-01 19:00"]).tz_localize("America/New_York"),
    ],
)
def test_times_in_any_spelling(cells):
    times, calendar, *_ = parse_times(pd.Series(cells))
    assert (times.tolist(), calendar) == ([1709294400, 1709337600], True)


@pytest.mark.parametrize("cell", ["2024-02-30", "0000-00-00", "9999-12-31", "1900-01-01", None])
def test_an_impossible_date_is_named_and_never_in_the_past(cell):
    log = payments(10, 50).astype({"ts": "str"})
    log.loc[7, "ts"] = cell
    graph = read_graph(log)
    assert np.flatnonzero(np.isnan(graph.logs[0].times)).tolist() == [7]
    assert any("Row 7" in note and "'ts'" in note for note in graph.notes)


def test_a_birthday_times_no_row():
    log = payments().drop(columns="ts").assign(date_of_birth=day(-9000))
    assert read_graph(log).logs[0].times is None
    assert read_graph(payments(), nodes=labelled(200, [], dob=day(-9000))).dated is None


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log, labels: (log, labels.assign(cutoff=3)), {}, "cannot be compared"),
        (lambda log, labels: (log.drop(columns="ts"), labels), {}, "--time"),
        (
            lambda log, labels: (
                log,
                labels.astype({"cutoff": "str"}).replace("2024-01-11", "soon"),
            ),
            {},
            "'soon'",
        ),
        (lambda log, labels: (log.drop(columns="ts"), labels), {"nodes": tables(0)[1]}, "--time"),
        (lambda *both: both, {"horizon": "0d"}, "its own label"),
        (lambda *both: both, {"horizon": 30}, "needs a unit"),
        (lambda *both: both, {"horizon": "3m"}, "length of time"),
    ],
)
def test_times_that_cannot_be_kept_to_are_refused(change, options, message):
    log, labels = change(*tables(0)[::2])
    with pytest.raises(InputError, match=message):
        read_graph(log, labels=labels, **options)


def test_a_network_that_needs_edges_is_refused():
    log, _, labels = tables(0)
    with pytest.raises(InputError, match="would have no edges"):
        NodeClassifier(model="gcn").fit(read_graph(log, labels=labels))


def test_steps_are_times_too():
    log = (
        payments().assign(ts=lambda it: (it["ts"] - day(0)).dt.days).rename(columns={"ts": "step"})
    )
    labels = pd.concat(
        [
            labelled(200, log["src"][log["step"].between(k - 4, k)], cutoff=k)
            for k in (20, 40, 60, 80)
        ]
    )
    assert NodeClassifier().fit(read_graph(log, labels=labels)).scores_["roc_auc"] > 0.97


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d/%m/%Y"])
def test_cutoffs_put_day_and_month_as_the_log_does(spelling):
    log, labels = payments(), spending_ahead(payments(), [31, 60])
    expected = read_graph(log, labels=labels).times
    labels["cutoff"] = labels["cutoff"].dt.strftime(spelling)
    spelt = log.assign(ts=log["ts"].dt.strftime(f"{spelling} %H:%M"))
    np.testing.assert_array_equal(read_graph(spelt, labels=labels).times, expected)
    with pytest.raises(InputError, match="could be swapped"):
        read_graph(log, labels=labels)
    early, day_first = spelt[log["ts"] < day(9)], spelling[1] == "d"
    with pytest.raises(InputError, match="could be swapped in 'ts'"):
        read_graph(early)
    assert np.ptp(read_graph(early, day_first=day_first).logs[0].times) < 9 * 86_400
    saved = read_graph(spelt).reading
    assert np.ptp(read_for_prediction(early, **saved).logs[0].times) < 9 * 86_400


@pytest.mark.parametrize("clock", ["%H:%M", "%H:%M:%S", "%I:%M %p", None])
def test_a_column_of_clock_times_completes_one_of_dates(clock):
    log = payments()
    stamps = log.pop("ts").dt.floor("min")
    expected = read_graph(log.assign(ts=stamps)).logs[0]
    times = stamps.dt.strftime(clock) if clock else stamps.dt.time
    found = read_graph(log.assign(Date=stamps.dt.strftime("%Y-%m-%d"), Time=times)).logs[0]
    np.testing.assert_array_equal(found.times, expected.times)
    assert [*found.columns] == [*expected.columns]


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M:%S", "%d %b %Y %H:%M:%S %z", "%F %T UTC"]
)
def test_a_time_is_the_same_in_any_spelling_and_an_impossible_one_is_a_gap(spelling):
    stamps = payments()["ts"].dt.tz_localize("UTC")
    cells = stamps.dt.strftime(spelling)
    cells[0], stamps[0] = cells[0].replace(":", ":7", 1), pd.NaT
    np.testing.assert_array_equal(parse_times(cells).times, parse_times(stamps).times)


def test_cutoffs_that_all_precede_the_log_are_refused():
    with pytest.raises(InputError, match="before the first event, which is at 2024-01-01"):
        read_graph(payments(), labels=spending_ahead(payments(), [-9, -5]))


def test_a_split_in_the_node_table_holds_for_each_of_a_nodes_rows():
    nodes = pd.DataFrame({"id": range(200), "s": np.resize(["train", "train", "val", "test"], 200)})
    labels = spending_ahead(payments(), [30, 60])
    (split,) = read_graph(payments(), nodes=nodes, labels=labels, split_column="s").splits
    np.testing.assert_array_equal(split.val, np.arange(2, 400, 4))


def test_a_minus_may_follow_an_amount_as_ledgers_write_it():
    cells = pd.Series(["12.50-", "3", "(1,200.00)", "1,000.25-"])
    assert parse_numbers(cells).values.tolist() == [-12.5, 3, -1200, -1000.25]


def test_edges_without_a_time_are_named():
    log, _, labels = tables(0)
    assert "every cutoff sees them all" in read_graph(log[["src", "dst"]], labels=labels).notes[0]


def test_a_time_before_every_node_is_refused(fitted):
    log, nodes, _ = tables(0)
    with pytest.raises(InputError, match="earlier than every node"):
        fitted.predict(read_graph(log, nodes=nodes), as_of="2014-03-01")


def test_events_of_one_pair_on_one_day_count_in_any_order():
    log = payments(20).assign(ts=lambda it: it["ts"].dt.floor("D"))
    labels = spending_ahead(log, [30, 60], 20)
    graphs = [in_id_order(read_graph(it, labels=labels))[0] for it in (log, log[::-1])]
    encoder = FeatureEncoder().fit(graphs[0])
    np.testing.assert_allclose(*map(encoder.transform, graphs), atol=1e-5)


def test_dates_in_epoch_seconds_are_dates_in_every_column():
    log, nodes, labels = tables(0)
    log["settled_at"] = log["ts"] + pd.Timedelta(days=20)
    nodes = nodes.rename(columns={"closed": "closed_at"})
    nodes["closed_at"] += pd.to_timedelta(nodes["id"], unit="h")

    def features(*frames):
        graph = read_graph(frames[0], nodes=frames[1], labels=labels)
        return FeatureEncoder().fit(graph).transform(graph)

    def in_seconds(frame):
        dates = frame.select_dtypes("datetime").items()
        return frame.assign(**{k: (it - pd.Timestamp(0)).dt.total_seconds() for k, it in dates})

    expected = features(log, nodes)
    np.testing.assert_allclose(features(in_seconds(log), in_seconds(nodes)), expected, atol=1e-5)


def test_an_event_is_timed_by_its_own_date():
    log = payments().rename(columns={"ts": "txn_date"})
    log.insert(2, "opened", day(-500))
    log.loc[:300, "txn_date"] = pd.NaT
    assert read_graph(log).reading["time"] == "txn_date"


@pytest.mark.parametrize("name", ["account_created", "first_seen", "member_since", "open_dt"])
def test_other_names_for_the_start_of_a_row(name):
    assert read_graph(payments(), nodes=labelled(200, [], **{name: day(9)})).dated is not None


def test_the_dates_of_nodes_put_day_and_month_as_the_log_does():
    log, nodes = payments(), labelled(200, range(50), opened="03/01/2024")
    graph = read_graph(log.assign(ts=log["ts"].dt.strftime("%m/%d/%Y")), nodes=nodes, label="y")
    assert set(graph.dated) == {pd.Timestamp("2024-03-01").timestamp()}
