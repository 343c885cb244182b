"""A prepared graph gives what a prediction of the whole, grown graph would."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from toy_logs import day, labelled, payments
from toy_requests import assert_alike, parted
from toy_tasks import node_tables

import scalenet
from scalenet import InputError, NodeClassifier
from scalenet.features.sources import COLUMNS, ID_TEXT, IDS, STRUCTURE, WORDS
from scalenet.fitting.predictor import Predictor
from scalenet.models.kernel import NeighbourKernel
from scalenet.models.label_propagation import LabelPropagation
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.ops.trace import Replay
from scalenet.run import Run

pytestmark = pytest.mark.filterwarnings("ignore:.*relies on known labels")

NEW = [7, 150, 151, 333, 420]
QUICK = {"model": "scalenet", "epochs": 30, "hidden": 8, "learning_rate": 0.05}


def read(edges, nodes, **options):
    return scalenet.read_graph(edges, nodes=nodes, label="y", **options)


def tables(task="classification"):
    edges, nodes = node_tables(task, n=450, noise=0.3)
    return edges, nodes.assign(y=nodes["y"].where(nodes["id"] % 3 > 0))


@pytest.fixture(scope="module")
def fitted():
    data = parted(*tables(), NEW)
    graph = read(data.edges, data.nodes)
    return NodeClassifier(effort="quick").fit(graph), graph, data


def assert_as_the_whole(model, data, tolerance=0.02, **options):
    graph = read(data.edges, data.nodes, **options)
    scorer, whole = model.prepare(graph), model.predict_table(graph)
    assert_alike(scorer.predict(ids=whole.index[::9]), whole, 2e-3)
    grown = model.predict_table(read(*data.grown, **options))
    assert_alike(scorer.predict(**data.request), grown, tolerance)
    return scorer, grown


def test_the_default_model(fitted):
    model, _, data = fitted
    scorer, grown = assert_as_the_whole(model, data)
    assert scorer.predict(**data.request).index.tolist() == NEW
    neighbours = np.setdiff1d(data.new_edges, NEW)
    unlabelled = neighbours[neighbours % 3 == 0]
    assert_alike(scorer.predict(**data.request, ids=unlabelled), grown, 0.02)


@pytest.mark.parametrize(
    "base",
    [
        Ridge(IDS, "A"),
        Ridge(IDS, "A|At", 2),
        Ridge(WORDS, "AAt"),
        Ridge(ID_TEXT, "At"),
        Ridge(STRUCTURE, "A"),
        SVM([(WORDS, "A|At", 2), (COLUMNS, "At", 1)]),
        NeighbourKernel("A|At"),
        LabelPropagation("spread"),
        LabelPropagation("AtA"),
    ],
    ids=lambda it: it.describe(),
)
def test_each_base_model(base):
    edges, nodes = tables()
    words = np.random.default_rng(0).integers(200, size=(len(nodes), 4))
    nodes["text"] = [" ".join(f"w{k}" for k in row) for row in words]
    ids = pd.Series(
        [f"{'abc'[int(x > 0.3) + int(x > 0.7)] * 4}{k}" for k, x in enumerate(nodes["x"])]
    )
    data = parted(edges.map(ids.get), nodes.assign(id=ids), ids[NEW].tolist())
    graph = read(data.edges, data.nodes)
    model = NodeClassifier(model="label-propagation").fit(graph)
    ensemble = copy(model.predictor.model)
    view = model.predictor.seen(graph).view.with_sources(ensemble.sources)
    base.fit(view, view.known[:0], Run())
    ensemble.models = [base]
    ensemble.stacking = ensemble.fallback = type(ensemble.stacking)([2.0], [0.0] * 3, [1.0])
    model.adopt(
        replace(
            model.predictor, model=ensemble, distributions=type(model.predictor.distributions)()
        )
    )
    # Weights that are solved for on the labels stay as they were prepared.
    assert_as_the_whole(model, data, 0.05 if base.inputs().solves else 0.005)


@pytest.mark.parametrize(
    "options",
    [
        {"beta": 0.5, "gamma": 2, "weighting": "binary"},
        {"beta": 1, "normalisation": "dir", "loops": "add", "batch_norm": True},
        {"alpha": 3, "gamma": 0.5, "normalisation": "sym", "layers": 3},
        {"beta": 0.5, "generated_loops": "remove"},
    ],
    ids=str,
)
def test_the_options_of_a_scalenet(options):
    data = parted(*tables(), NEW)
    assert_as_the_whole(NodeClassifier(**QUICK, **options).fit(read(data.edges, data.nodes)), data)


@pytest.mark.parametrize(
    "reading", [{"weight": "w"}, {"undirected": True}, {"reverse": True, "weight": "w"}], ids=str
)
def test_new_edges_are_read_as_the_graph_was(reading):
    edges, nodes = tables()
    if "weight" in reading:
        edges["w"] = np.random.default_rng(0).lognormal(0, 2, len(edges))
    data = parted(edges, nodes, NEW)
    model = NodeClassifier(**QUICK, alpha=1).fit(read(data.edges, data.nodes, **reading))
    assert_as_the_whole(model, data, 1e-4, **reading)


def test_degrees_that_stand_in_for_features():
    edges, nodes = tables()
    data = parted(edges, nodes[["id", "y"]], NEW)
    assert_as_the_whole(NodeClassifier(**QUICK).fit(read(data.edges, data.nodes)), data)


def test_a_hub_is_not_read_whole(monkeypatch):
    edges, nodes = node_tables("classification", n=3000)
    edges = pd.concat([edges, pd.DataFrame({"source": range(1, 3000), "target": 0})])
    data, sizes, init = parted(edges, nodes, [9]), [], Replay.__init__
    model = NodeClassifier(**QUICK, beta=0.5).fit(read(data.edges, data.nodes))
    scorer, _ = assert_as_the_whole(model, data, 1e-4)
    monkeypatch.setattr(Replay, "__init__", lambda *it: sizes.append(len(it[2])) or init(*it))
    scorer.predict(**data.request)
    assert 0 < sizes[0] < 500


@pytest.mark.parametrize(
    "options", [{"model": "trees"}, QUICK | {"scales": ["A[wire]", "At[amount>60]"]}], ids=str
)
def test_a_log_with_kinds_amounts_and_times(options):
    log = payments()
    high = log.groupby("dst")["amount"].max().reindex(range(200)) > 250
    nodes = pd.DataFrame({"id": range(200), "vip": np.arange(200) % 4 == 0, "y": high})
    nodes["born"] = day(-np.arange(200) * 30.0 - 9000).strftime("%Y-%m-%d")
    data = parted(log, nodes, [3, 77])
    assert_as_the_whole(NodeClassifier(**options).fit(read(data.edges, data.nodes)), data)


def test_two_kinds_of_node():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(
        {"user": rng.integers(200, size=1500), "item": rng.integers(60, size=1500)}
    )
    nodes = pd.DataFrame(
        {"id": range(200), "y": edges.groupby("user")["item"].mean() > 30}
    ).dropna()
    edges.loc[len(edges)] = 5, 999
    data = parted(edges, nodes, [5, 6], ends=slice(1))
    model = NodeClassifier(model="linear").fit(read(data.edges, data.nodes))
    scorer, _ = assert_as_the_whole(model, data)
    assert sorted(scorer.predict(edges=data.new_edges).index) == [5, 6]
    with pytest.raises(InputError, match="Not of the kind that is predicted: 'item:5'"):
        scorer.predict(ids=["item:5"])


@pytest.mark.parametrize("horizon", [None, "10d"])
def test_rows_at_cutoffs(horizon):
    log = payments()
    nodes = pd.DataFrame({"id": range(200), "size": np.arange(200) % 7})
    nodes["born"] = day(-9000.0 - 30 * nodes["id"])
    labels = pd.concat(
        labelled(200, log.loc[(log["ts"] <= it) & (log["amount"] > 250), "src"], cutoff=it)
        for it in map(day, (30, 45, 60, 75))
    )
    options = {"nodes": nodes, "labels": labels, "horizon": horizon}
    early, late = log[log["ts"] < day(95)], log[log["ts"] >= day(95)]
    graph = scalenet.read_graph(early, **options)
    model = NodeClassifier(model="linear").fit(graph)
    scorer = model.prepare(graph)
    table = scorer.predict(ids=[4, 90])
    assert len(table) == 8
    assert_alike(table, model.predict_table(graph), 1e-4)
    whole = model.predict_table(scalenet.read_graph(log, **options), as_of=log["ts"].max())
    ids = late["src"].unique()[:5]
    assert_alike(
        scorer.predict(edges=late, ids=ids).drop(columns="cutoff"),
        whole.drop(columns="cutoff"),
        1e-4,
    )
    scorer.add(edges=late)
    assert_alike(scorer.predict(ids=ids).drop(columns="cutoff"), whole.drop(columns="cutoff"), 1e-4)
    assert scorer.explain(ids=ids[:1])["effect"].any()
    assert_alike(
        model.prepare(graph, as_of=day(50)).predict(ids=ids),
        model.predict_table(graph, as_of=day(50)),
        1e-4,
    )


def test_features_that_came_as_a_matrix():
    graph = scalenet.generate_graph(300, n_features=6)
    rest, (sources, targets) = graph.take(np.arange(299)), graph.adjacency.tocoo().coords
    model = NodeClassifier(**QUICK).fit(rest)
    edges = pd.DataFrame({"source": sources, "target": targets}).query(
        "source == 299 or target == 299"
    )
    scorer, whole = model.prepare(rest), model.predict_table(graph)
    for nodes in (
        pd.DataFrame(graph.features[299:], [299]),
        [{"id": 299, "x": [*graph.features[299]]}],
    ):
        assert_alike(scorer.predict(nodes=nodes, edges=edges), whole, 1e-4)
    with pytest.raises(InputError, match="the 6 features of each node"):
        scorer.predict(nodes=[{"id": 299, "x": 1}])


def test_a_request_leaves_nothing_behind(fitted):
    model, graph, data = fitted
    scorer = model.prepare(graph)
    first = scorer.predict(**data.request)
    tracemalloc.start()
    sizes = []
    for k in range(40):
        scorer.predict(nodes=data.new_nodes.assign(id=range(1000 + 5 * k, 1005 + 5 * k)))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[9] < 300_000
    pd.testing.assert_frame_equal(scorer.predict(**data.request), first)
    with pytest.raises(InputError, match="no node '7'"):
        scorer.predict(ids=[7])


@pytest.mark.parametrize("share", [0, 1], ids=["prepared again", "kept apart"])
def test_what_is_added_counts(fitted, share, monkeypatch):
    monkeypatch.setattr("scalenet.estimators.scorer._LARGEST_SHARE_ADDED", share)
    monkeypatch.setattr(Predictor, "fit", None)
    model, graph, data = fitted
    scorer = model.prepare(graph)
    for node in NEW:
        scorer.add(nodes=data.new_nodes[data.new_nodes["id"] == node])
    scorer.add(edges=data.new_edges[:9])
    scorer.add(edges=data.new_edges[9:])
    edges, nodes = data.grown
    assert_alike(
        scorer.predict(ids=NEW), model.predict_table(read(edges, nodes)), 0.02 if share else 1e-4
    )
    assert scorer.explain(ids=[7])["neighbour"].isin(edges.stack()).any()


@pytest.mark.parametrize(
    "form", [dict, pd.Series, lambda it: pd.DataFrame({"id": [*it], "y": [*it.values()]})]
)
@pytest.mark.parametrize("share", [0, 1], ids=["prepared again", "kept apart"])
def test_added_labels_and_rows_reach_the_neighbours(form, share, monkeypatch):
    monkeypatch.setattr("scalenet.estimators.scorer._LARGEST_SHARE_ADDED", share)
    edges, nodes = tables()
    model = NodeClassifier(model="linear").fit(graph := read(edges, nodes))
    scorer = model.prepare(graph)
    before = scorer.predict(ids=[30])
    near = np.setdiff1d(edges[edges.isin([30]).any(axis=1)], [30])
    wrong = "low" if before["prediction"].item() != "low" else "high"
    scorer.add(labels=form(dict.fromkeys(near.tolist(), wrong)))
    scorer.add(nodes=[{"id": 30, "x": 0.5}])
    nodes.loc[near, "y"], nodes.loc[30, "x"] = wrong, 0.5
    assert_alike(after := scorer.predict(ids=[30]), model.predict_table(read(edges, nodes)), 0.02)
    assert after[f"p_{wrong}"].item() > before[f"p_{wrong}"].item() + 0.1


def test_a_label_in_a_request_is_not_read(fitted):
    model, graph, data = fitted
    scorer = model.prepare(graph)
    told = scorer.predict(nodes=data.new_nodes.assign(y="high"), edges=data.new_edges)
    pd.testing.assert_frame_equal(told, scorer.predict(**data.request))


def test_threads_get_what_one_would(fitted):
    model, graph, data = fitted
    scorer = model.prepare(graph)
    requests = [data.request | {"ids": [node]} for node in NEW] * 4
    with ThreadPoolExecutor(6) as pool:
        adding = [pool.submit(scorer.add, nodes=[{"id": 9000 + k, "x": 0}]) for k in range(8)]
        tables = [*pool.map(lambda it: scorer.predict(**it), requests)]
    assert [it.result() for it in adding] == [None] * 8
    assert len(scorer.predict(ids=range(9000, 9008))) == 8
    for table, request in zip(tables, requests, strict=True):
        assert_alike(table, scorer.predict(**request), 2e-3)


def test_frames_as_users_send_them(fitted):
    model, graph, data = fitted
    scorer = model.prepare(graph)
    expected = scorer.predict(**data.request).to_numpy()
    forms = [
        (data.new_nodes.astype(str), data.new_edges.astype(float)),
        (data.new_nodes.set_index("id").rename(columns=str.upper), data.new_edges.iloc[:, ::-1]),
        (data.new_nodes.assign(note="hi").to_dict("records"), data.new_edges.to_dict("records")),
        (data.new_nodes, pd.concat([data.new_edges] * 2).set_axis(["from", "to"], axis=1)),
    ]
    for nodes, edges in forms:
        assert pd.DataFrame(scorer.predict(nodes=nodes, edges=edges).to_numpy()).equals(
            pd.DataFrame(expected)
        )
    assert scorer.predict(nodes=[{"id": "alone", "x": None}], edges=[])["no_evidence"].item()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nodes": [{"id": 900, "z": 1}]}, "lacks columns that the model needs: 'x'"),
        ({"nodes": [{"x": 1}]}, "needs its ids, under 'id'"),
        ({"nodes": [{"id": 900, "x": 1}] * 2}, "Row 1 .* repeats the id"),
        ({"nodes": [{"id": 900, "x": "5 ft"}, {"id": 901, "x": "6 ft"}]}, "held numbers .* '5 ft'"),
        ({"edges": [{"a": 1, "b": 2}]}, "needs the columns 'source', 'target'"),
        ({"edges": [{"source": 1, "target": None}]}, "has no target"),
        ({"labels": {"typo": "low"}}, "no node 'typo'"),
        ({"labels": {1: "enormous"}}, "the label 'enormous', which the model cannot predict"),
        ({"nodes": [{"id": 900, "x": 1}], "labels": {1: "?!"}}, "cannot predict"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(fitted, given, message):
    model, graph, _ = fitted
    scorer = model.prepare(graph)
    with pytest.raises(InputError, match=message):
        scorer.add(**given)
    assert repr(scorer) == "Scorer(445 nodes)"


def test_vectors_and_tokens_with_gaps():
    rng, (edges, nodes) = np.random.default_rng(0), tables()
    nodes["vector"] = [*rng.normal(size=(len(nodes), 3)).tolist()[:-1], None]
    edges["tags"] = rng.choice([*"abcdefgh"], (len(edges), 2)).tolist()
    edges.loc[edges[["source", "target"]].isin([449]).any(axis=1), "tags"] = None
    data = parted(edges, nodes, [449])
    model = NodeClassifier(model="linear").fit(read(data.edges, data.nodes))
    scorer, grown = assert_as_the_whole(model, data)
    scorer.add(**data.request)
    scorer.refresh()
    assert_alike(scorer.predict(ids=[449]), grown, 1e-4)
    assert not scorer.explain(ids=[3, 449], most=20)["reason"].str.contains(r"\['").any()


def test_a_test_label_is_not_added():
    edges, nodes = tables()
    nodes["part"] = np.resize(["train", "train", "val", "test"], len(nodes))
    graph = read(edges, nodes, split_column="part")
    scorer = NodeClassifier(model="label-propagation").fit(graph).prepare(graph)
    pairs = [{"source": k, "target": k + 1} for k in (900, 910, 920)]
    rows = [(900, "high", "train"), (910, "high", "test"), (920, None, None)]
    scorer.add(nodes=pd.DataFrame(rows, columns=["id", "y", "part"]).assign(x=0), edges=pairs)
    told, hidden, unknown = scorer.predict(ids=[901, 911, 921])["p_high"]
    assert told > hidden == unknown


def test_a_few_ids_of_a_whole_graph_gather_only_their_own_paths(fitted, monkeypatch):
    model, graph, _ = fitted
    whole = model.predict_table(graph)
    for ids in ([30], [31, 30]):  # Without a known label, and with one.
        assert_alike(model.predict_table(graph, ids=ids), whole, 1e-4)
    linear = NodeClassifier(model="linear").fit(graph)
    monkeypatch.setattr("scalenet.view.View.smooth", lambda _, table, name: table)
    monkeypatch.setattr("scalenet.view.View._times", None)
    assert len(linear.predict(graph, ids=[30, 31])) == 2
