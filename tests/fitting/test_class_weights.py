import numpy as np
import pandas as pd
import pytest
from toy_tables import fit, graph_of, tables

from scalenet import InputError, NodeClassifier
from scalenet.fitting import predictor


@pytest.fixture
def class_weights_tried(monkeypatch):
    tried, make_model = [], predictor.make_model

    def recording(settings):
        model = make_model(settings)
        fit = model.fit
        model.fit = lambda *inputs: tried.append(settings.class_weight) or fit(*inputs)
        return model

    monkeypatch.setattr(predictor, "make_model", recording)
    return tried


def rare_class_graph(common, rare, gap):
    random = np.random.default_rng(0)
    n = common + rare
    is_rare = np.arange(n) < rare
    nodes = pd.DataFrame(
        {
            "id": np.arange(n),
            "x": gap * is_rare + random.standard_normal(n),
            "topic": np.where(is_rare, "fraud", "fine"),
        }
    )
    edges = pd.DataFrame(random.integers(n, size=(n, 2)), columns=["source", "target"])
    return graph_of(edges, nodes)


def test_a_class_of_one_in_400_is_learnt_with_default_settings():
    model = NodeClassifier(epochs=40).fit(rare_class_graph(6000, 15, gap=8))
    assert model.scores_["support"] == {"fine": 1200, "fraud": 3}
    assert model.scores_["recall"] == {"fine": pytest.approx(1, abs=0.005), "fraud": 1}


def test_the_metric_decides_weights_and_threshold(class_weights_tried):
    graph = rare_class_graph(1400, 100, gap=1.5)
    plain = fit(graph, model="mlp", class_weight=0)
    class_weights_tried.clear()
    balanced = fit(graph, model="mlp", metric="balanced_accuracy")
    assert class_weights_tried == [0, 0.5, 1]
    assert balanced.scores_["balanced_accuracy"] > plain.scores_["balanced_accuracy"] + 0.1
    assert balanced.predict_proba(graph)["fraud"].mean() == pytest.approx(1 / 15, abs=0.02)
    assert any("'fraud' when the probability" in note for note in balanced.notes_)


def test_one_fit_is_enough_for_even_classes_or_given_weights(class_weights_tried):
    fit(graph_of(*tables()), metric="macro_f1", epochs=2, test_share=0.2)
    fit(rare_class_graph(300, 20, gap=2), metric="macro_f1", class_weight=0.3, epochs=2)
    assert class_weights_tried == [0, 0.3]


def test_a_model_that_predicts_one_class_says_so():
    graph = rare_class_graph(400, 20, gap=0)
    model = fit(graph, model="mlp", class_weight=0)
    assert "The model predicts one class, 'fine', for all 84 test nodes." in model.notes_
    with pytest.warns(UserWarning, match="one class, 'fine', for all 420 nodes"):
        model.predict(graph)


def test_a_class_with_one_member_is_trained_on():
    edges, nodes = tables()
    nodes.loc[0, "topic"] = "unique"
    model = fit(graph_of(edges, nodes), epochs=3)
    assert "unique" in model.classes_
    assert "unique" not in model.scores_["support"]


def test_one_label_for_each_class_gives_predictions_and_no_scores():
    edges, nodes = tables()
    graph = graph_of(edges, nodes.assign(topic=nodes["topic"].mask(nodes["topic"].duplicated())))
    model = fit(graph)
    assert model.scores_ is None
    assert set(model.predict(graph)) == {"art", "law", "math"}
    assert any("not calibrated" in note for note in model.notes_)


def test_a_training_part_of_one_class_is_refused():
    edges, nodes = tables()
    nodes["part"] = np.where(nodes["topic"] == "art", "train", "test")
    with pytest.raises(InputError, match="only the class 'art'"):
        fit(graph_of(edges, nodes))
