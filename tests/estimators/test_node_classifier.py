import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from toy_tables import QUICK, fit, graph_of, tables, with_split

import scalenet
from scalenet import InputError, NodeClassifier


@pytest.fixture(scope="module")
def graph():
    edges, nodes = tables()
    return graph_of(edges, nodes.assign(topic=nodes["topic"].mask(nodes.index >= 120)))


@pytest.fixture(scope="module")
def model(graph):
    return fit(graph)


def accuracy(predicted, nodes):
    return (predicted[nodes["id"]].to_numpy() == nodes["topic"].to_numpy()).mean()


def test_unlabelled_nodes_are_predicted_by_id(model, graph):
    predicted, probabilities = model.predict(graph), model.predict_proba(graph)
    assert accuracy(predicted, tables()[1][120:]) > 0.85
    assert probabilities.columns.tolist() == model.classes_.tolist() == ["art", "law", "math"]
    assert (probabilities.idxmax(axis=1) == predicted).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)


def test_options_follow_scikit_learn(model):
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    assert not hasattr(copy, "classes_")
    assert copy.set_params(alpha=1).alpha == 1
    assert (model.alpha, model.settings_.alpha) == (None, 0.5)
    assert repr(NodeClassifier(model="mlp")) == "NodeClassifier(model='mlp')"


def test_a_clone_passes_on_only_the_options_that_were_given(graph):
    assert clone(NodeClassifier(model="mlp", epochs=2)).fit(graph).settings_.comb2 == "last"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alhpa": 1}, "Did you mean 'alpha'"),
        ({"epochs": 0}, "epochs=0"),
        ({"model": "mlp", "alpha": 1}, "no option 'alpha'"),
        ({"preset": "paper"}, "only for the datasets"),
        ({"split_index": 1}, "no stored splits"),
        ({"metric": "roc_auc"}, "for two classes"),
    ],
)
def test_a_wrong_option_is_named(graph, options, message):
    with pytest.raises(InputError, match=message):
        fit(graph, **options)


def test_calls_out_of_order_are_explained(graph):
    with pytest.raises(InputError, match="not fitted"):
        NodeClassifier().predict_proba(graph)
    with pytest.raises(InputError, match="read_graph"):
        NodeClassifier().fit(tables()[0])


def test_a_saved_model_is_the_same_model(model, graph, tmp_path):
    model.save(tmp_path / "model")
    loaded = scalenet.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_table(graph), model.predict_table(graph))
    assert (loaded.get_params(), loaded.scores_) == (model.get_params(), model.scores_)
    assert loaded.score(graph) == model.score(graph)
    with pytest.raises(InputError, match="overwrite=True"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize("classes", [(3, 10, 20), (False, True), (0.5, 1.5), ("007", "7", "1e3")])
def test_ids_and_labels_come_back_in_their_own_type(classes, tmp_path):
    graph = graph_of(*tables(classes=classes, prefix=None))
    fit(graph, epochs=10).save(tmp_path)
    predicted = scalenet.load(tmp_path).predict(graph)
    assert predicted.index.dtype == np.int64
    assert {(type(label), label) for label in predicted.tolist()} <= {
        (type(label), label) for label in classes
    }


def test_rows_and_columns_in_another_order_give_the_same_model():
    edges, nodes = tables()
    shuffled = nodes.sample(frac=1, random_state=0)[["z", "topic", "x", "id"]]
    graphs = graph_of(edges, nodes), graph_of(edges[::-1], shuffled)
    models = [fit(graph) for graph in graphs]
    first, second = (model.predict_table(graphs[0]) for model in models)
    pd.testing.assert_frame_equal(first, second)
    pd.testing.assert_frame_equal(first, models[0].predict_table(graphs[1]).loc[first.index])
    assert models[0].data_hash_ == models[1].data_hash_


def test_a_wholly_new_graph_of_the_same_size_is_predicted_from_its_own_edges(model, graph):
    edges, nodes = tables(seed=1, prefix="other")
    assert accuracy(model.predict(graph_of(edges, nodes.drop(columns="topic"))), nodes) > 0.85

    edges, nodes = tables()
    rewired = edges.assign(target=np.roll(edges["target"], 1))
    before, after = (model.predict_proba(graph_of(e, nodes)) for e in (edges, rewired))
    assert np.abs(before - after).max(axis=None) > 0.3


def test_a_missing_feature_column_is_named(model):
    edges, nodes = tables()
    with pytest.raises(InputError, match="'x'"):
        model.predict(graph_of(edges, nodes.drop(columns="x")))


def test_embeddings_of_a_class_lie_together(model, graph):
    vectors = model.embeddings(graph)
    topics = tables()[1].set_index("id")["topic"][vectors.index]
    centres = vectors.groupby(topics).mean()
    distances = np.linalg.norm(vectors.to_numpy()[:, None] - centres.to_numpy(), axis=2)
    assert vectors.shape[1] == QUICK["hidden"]
    assert (centres.index[distances.argmin(axis=1)] == topics).mean() > 0.85


def test_a_node_with_no_edges_and_no_features_is_flagged(model):
    edges, nodes = tables()
    alone = pd.DataFrame({"id": ["blank", "described"], "x": [np.nan, 1.0]})
    with pytest.warns(UserWarning, match="no edges and no features: 1"):
        table = model.predict_table(graph_of(edges, pd.concat([nodes, alone], ignore_index=True)))
    assert table.index[table["no_evidence"]].tolist() == ["blank"]
    assert np.isfinite(table["confidence"]).all()


def test_without_edges_a_nodes_own_features_count():
    edges, nodes = tables(noise=0.1)
    assert fit(graph_of(edges[:0], nodes), epochs=60, dropout=0).scores_["accuracy"] > 0.9


def hub_or_not(n, seed, prefix):
    source, target = np.random.default_rng(seed).integers(n, size=(2, 4 * n))
    ids = np.array([f"{prefix}{i}" for i in range(n)])
    edges = pd.DataFrame({"source": source, "target": target}).drop_duplicates()
    out, into = (np.bincount(edges[end], minlength=n) for end in edges)
    nodes = pd.DataFrame({"id": ids, "topic": np.where(out > into, "sender", "receiver")})
    return edges.map(ids.__getitem__), nodes


def test_default_settings_learn_direction_from_edges_alone_and_label_nodes_added_later():
    edges, nodes = hub_or_not(500, 0, "old")
    model = NodeClassifier().fit(graph_of(edges, nodes))
    assert model.scores_["accuracy"] > 0.95

    more_edges, more_nodes = hub_or_not(100, 1, "new")
    grown = graph_of(pd.concat([edges, more_edges], ignore_index=True), nodes)
    linked = more_nodes[more_nodes["id"].isin(grown.ids)]
    assert accuracy(model.predict(grown), linked) > 0.9


def test_default_settings_cope_with_a_hub_of_50_000_leaves():
    leaves = np.arange(1, 50_001)
    x = np.random.default_rng(0).standard_normal(len(leaves))
    topic = pd.Series(np.where(x > 0, "up", "down")).mask(leaves > 500)
    graph = graph_of(
        pd.DataFrame({"source": leaves, "target": 0}),
        pd.DataFrame({"id": leaves, "x": x, "topic": topic}),
    )
    assert NodeClassifier().fit(graph).scores_["accuracy"] > 0.95
    with pytest.raises(InputError, match=r"AAt.*walks"):
        fit(graph, scales=["AAt"], weighting="binary")


def test_a_column_that_gives_the_label_away_is_pointed_out():
    edges, nodes = tables()
    model = fit(graph_of(edges, with_split(nodes).assign(shelf=nodes["topic"].str.upper())))
    assert sum("'shelf'" in note and "label" in note for note in model.notes_) == 1
