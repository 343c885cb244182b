import shlex
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import scalenet
from scalenet import NodeClassifier, generate_graph
from scalenet.cli.main import app
from scalenet.graph import Graph, Split
from scalenet.models import node_network
from scalenet.models.ensemble import model as ensemble
from scalenet.models.ensemble.stacking import Stacking
from scalenet.tasks.classes import Classes

pytestmark = pytest.mark.filterwarnings("ignore:Nodes with no edges")

QUICK = {"effort": "quick", "epochs": 30}
SPLIT = Split(np.arange(300), np.arange(300, 450), np.arange(450, 600))


def generated(seed=0, **options):
    options = {"n_classes": 3, "n_features": 4, "noise": 0.1, **options}
    return replace(generate_graph(600, 3000, seed=seed, **options), splits=(SPLIT,))


def communities(seed=0):
    """Only the labels of a node's neighbours say anything."""
    return generated(seed, signal=["I"], homophily=0.95, n_features=0, noise=0)


def unlabelled(graph):
    return replace(graph, labels=None, splits=())


def note(model, start):
    return next(line for line in model.notes_ if line.startswith(start))


@pytest.fixture(scope="module")
def on_communities():
    return NodeClassifier(**QUICK).fit(communities())


@pytest.mark.parametrize(
    ("signal", "says", "least"),
    [
        (["I"], "own features say more", 0.85),
        (["A"], "the nodes that a node points to (A)", 0.8),
        (["At"], "the nodes that point to a node (At)", 0.8),
        (["AAt"], "two steps (AAt", 0.7),
    ],
)
def test_it_finds_where_the_label_lies(signal, says, least):
    model = NodeClassifier(**QUICK).fit(generated(signal=signal))
    assert says in " ".join(model.notes_)
    assert model.scores_["accuracy"] > least


def test_shuffled_labels_score_at_chance_in_validation_and_in_test():
    graph = communities()
    shuffled = graph.labels[np.random.default_rng(0).permutation(graph.n_nodes)]
    model = NodeClassifier(**QUICK).fit(replace(graph, labels=shuffled))
    assert model.scores_["accuracy"] < 0.45
    assert any("say nothing about the label" in line for line in model.notes_)


def test_test_labels_change_nothing(on_communities):
    graph = communities()
    scrambled = graph.labels.copy()
    scrambled[SPLIT.test] = graph.labels[SPLIT.test[::-1]]
    other = replace(graph, labels=scrambled)
    pd.testing.assert_frame_equal(
        NodeClassifier(**QUICK).fit(other).predict_proba(other), on_communities.predict_proba(graph)
    )


def test_validation_labels_can_be_kept_for_choosing_only():
    graph = communities()
    model = NodeClassifier(learn_from_val=False, **QUICK).fit(graph)
    changed = graph.labels.copy()
    changed[SPLIT.val] = changed.categories[0]
    pd.testing.assert_frame_equal(
        model.predict_proba(replace(graph, labels=changed)), model.predict_proba(graph)
    )


def test_a_saved_ensemble_predicts_the_same(on_communities, tmp_path):
    on_communities.save(tmp_path / "model")
    loaded = scalenet.load(tmp_path / "model")
    pd.testing.assert_frame_equal(
        loaded.predict_proba(communities()), on_communities.predict_proba(communities())
    )


def test_corrected_labels_reach_their_neighbours(on_communities):
    graph = communities()
    node = SPLIT.test[np.argmax(np.diff(graph.adjacency.indptr)[SPLIT.test])]
    other_class = (graph.labels[node] + 1) % 3
    corrected = graph.labels.copy()
    corrected[(graph.adjacency + graph.adjacency.T)[[node]].indices] = other_class
    before, after = (
        on_communities.predict_proba(g).loc[node, other_class]
        for g in (graph, replace(graph, labels=corrected))
    )
    assert after > 100 * before


def test_its_own_graph_without_labels_is_recognised(on_communities):
    graph = communities()
    with pytest.warns(UserWarning, match="it was fitted on, 450 fill in gaps"):
        recalled = on_communities.predict(unlabelled(graph))
    assert recalled.tolist() == on_communities.predict(graph).tolist()


def test_giving_a_few_labels_does_not_lose_the_remembered_ones(on_communities):
    graph = communities()
    few = graph.labels.copy()
    few[5:] = None
    found = on_communities.predictions(replace(graph, labels=few, splits=()))
    assert found.table["prediction"].tolist() == on_communities.predict(graph).tolist()
    assert "445 fill in gaps" in found.notes[0]


def test_with_nothing_to_go_on_in_a_new_graph_it_is_unsure(on_communities):
    found = on_communities.predictions(unlabelled(communities(seed=1)))
    assert found.table["confidence"].mean() < 0.6
    assert found.table["split"].isna().all()


def test_labels_that_are_too_few_or_not_read_are_pointed_out(on_communities):
    graph = communities(seed=1)
    labels = pd.Categorical([0, 1, "other", 2] + [None] * 596)
    split = Split(np.arange(3), np.arange(0), np.arange(4, 600))
    notes = " ".join(
        on_communities.predictions(replace(graph, labels=labels, splits=(split,))).notes
    )
    assert "in no part of the split, which are not read: 1." in notes
    assert "lacks, which are not read: 1, such as 'other'" in notes
    assert "far fewer than the fit: 2." in notes


def test_a_new_graph_with_the_same_ids_is_not_taken_for_the_old_one():
    both = {"signal": ["I"], "homophily": 0.9, "n_features": 1, "noise": 0}
    model, new = NodeClassifier(**QUICK).fit(generated(**both)), generated(seed=1, **both)
    with pytest.warns(UserWarning, match="this graph has none. The rest of it carries"):
        predicted = model.predict(unlabelled(new))
    assert np.mean(predicted.to_numpy() == new.labels) > 0.55


def test_a_new_graph_with_some_labels_uses_them(on_communities):
    assert on_communities.score(replace(communities(seed=1), ids=pd.RangeIndex(1000, 1600))) > 0.9


def test_the_text_of_ids_counts_and_their_digits_do_not():
    labels = np.repeat([0, 1, 2], 60)
    stems = np.array(["finance", "sales", "support"])[labels]

    def accuracy(ids):
        edges, index = csr_array((180, 180), dtype=np.float32), pd.Index(ids)
        graph = Graph(edges, index, pd.DataFrame(index=index), labels=pd.Categorical(labels))
        return NodeClassifier(**QUICK).fit(graph).scores_["accuracy"]

    assert accuracy([f"{stem}-{k}" for k, stem in enumerate(stems)]) == 1
    assert accuracy([f"user-{k}" for k in range(180)]) < 0.5


@pytest.mark.parametrize("reading", [{}, {"use": "age"}, {"ignore": "id"}, {"id_text": False}])
def test_ids_that_give_the_label_away_are_pointed_out_and_can_be_left_out(reading):
    labels = np.resize(["spam", "ham", "eggs"], 150)
    ids = [f"{label}_{k}" for k, label in enumerate(labels)]
    random = np.random.default_rng(0)
    edges = pd.DataFrame(random.choice(ids, (300, 2)), columns=["source", "target"])
    nodes = pd.DataFrame({"id": ids, "age": random.random(150), "kind": labels})
    model = NodeClassifier(**QUICK).fit(
        scalenet.read_graph(edges, nodes=nodes, label="kind", **reading)
    )
    assert (model.scores_["accuracy"] > 0.9) == (not reading)
    assert ("--no-id-text" in " ".join(model.notes_)) == (not reading)
    assert ("relies most on the ids" in scalenet.make_report(model).html()) == (not reading)


def test_class_weights_are_tried_without_a_second_search(monkeypatch):
    searches, powers = Mock(wraps=ensemble.search), Mock(wraps=ensemble.stack)
    monkeypatch.setattr(ensemble, "search", searches)
    monkeypatch.setattr(ensemble, "stack", powers)
    graph = generated()
    graph = replace(graph, labels=pd.Categorical(graph.features[:, 0] > 1.2))
    assert NodeClassifier(metric="macro_f1", **QUICK).fit(graph).scores_["macro_f1"] > 0.9
    assert searches.call_count == 1
    assert {call.args[1] for call in powers.call_args_list} == {0, 0.5, 1}


def test_the_best_network_is_printed_as_options_that_fit_accepts():
    model = NodeClassifier(**QUICK).fit(generated(signal=["A"]))
    flags = shlex.split(note(model, "The best single ScaleNet").partition("): ")[2])
    settings = app.parse_args(["fit", "edges.csv", *flags])[1].arguments["settings"]
    assert (settings.model, settings.scales) == ("scalenet", ("A",))


@pytest.mark.parametrize("effort", ["standard", "thorough"])
def test_four_labels_are_enough_to_run(effort):
    graph = generate_graph(12, 30, n_classes=2, n_features=2)
    labels = pd.Categorical(["a", "b", "a", "b"] + [None] * 8)
    graph = replace(graph, labels=labels)
    model = NodeClassifier(effort=effort, epochs=2).fit(graph)
    assert np.allclose(model.predictions(graph).table[["p_a", "p_b"]].sum(axis=1), 1)


def test_short_of_memory_it_says_that_networks_trained_in_mini_batches(monkeypatch):
    monkeypatch.setattr(node_network, "free_bytes", lambda device: 1)
    graph = scalenet.generate_graph(400, n_features=8)
    notes = scalenet.NodeClassifier(effort="quick", epochs=2).fit(graph).notes_
    assert sum("so it trained in mini-batches" in note for note in notes) == 1


def test_stacking_on_a_sample_sees_every_class_where_labels_take_turns():
    y = np.arange(6_000) % 100
    target = Classes.of(pd.Categorical(y)).counted_on(y)
    raw = 3 * target.dense(y) + np.random.default_rng(0).standard_normal((len(y), 100), np.float32)
    right = Stacking.fit([raw], y, target, [True], 0).outputs([raw]).argmax(axis=1) == y
    assert right[1::2].mean() == pytest.approx(right[::2].mean(), abs=0.1)
