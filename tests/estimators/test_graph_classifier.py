from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from toy_graph_sets import as_tables, graph_set, molecules, stars

import scalenet
from scalenet import GraphClassifier, InputError, read_graph_set
from scalenet.fitting import split_fit
from scalenet.graph import Split

pytestmark = pytest.mark.filterwarnings("ignore:The model predicts one class")

QUICK = {"epochs": 15, "batch_size": 8}
MODELS = [
    {},
    {"model": "gin", "layers": 1, "direction": "out", **QUICK},
    {"model": "scalenet", "layers": 1, "readout": "max", **QUICK},
    {"model": "gin-baseline", "direction": "in", "readout": "max", **QUICK},
]


@pytest.mark.parametrize("options", MODELS, ids=lambda options: options.get("model", "auto"))
def test_it_labels_new_graphs_alone_or_together_and_after_saving(options, tmp_path):
    before = torch.get_rng_state()
    model, new = GraphClassifier(**options).fit(stars()), stars(20, seed=1)
    assert torch.equal(before, torch.get_rng_state())
    assert list(model.predict(new)) == list(new.labels)
    assert model.score(new) == 1

    together = model.predict_proba(new)
    np.testing.assert_allclose(model.predict_proba(new.take([3])), together.loc[[3]], atol=1e-5)
    model.save(tmp_path / "model")
    loaded = scalenet.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_proba(new), together)
    assert (loaded.get_params(), loaded.scores_) == (model.get_params(), model.scores_)


@pytest.mark.parametrize("options", [{}, {"model": "gin", "epochs": 3}])
def test_nothing_about_the_test_graphs_changes_the_model(options):
    split = Split(np.arange(40), np.arange(0), np.arange(40, 50))
    graphs = molecules()
    other = replace(
        graphs,
        labels=pd.Categorical(np.r_[graphs.labels[:40], 1 - np.array(graphs.labels[40:])]),
        node_types=pd.Categorical(
            np.where(np.arange(len(graphs.node_types)) < graphs.offsets[40], graphs.node_types, 0)
        ),
    )
    first, second = (
        GraphClassifier(**options).fit(replace(one, splits=(split,))) for one in (graphs, other)
    )
    pd.testing.assert_frame_equal(first.predict_proba(graphs), second.predict_proba(graphs))
    assert first.score(graphs) == first.scores_["accuracy"]


def test_memorised_labels_are_never_scored():
    graphs = molecules(200)  # The labels are noise.
    model = GraphClassifier().fit(graphs)
    assert model.score(graphs) == model.scores_["accuracy"] < 0.7
    assert set(model.predict_table(graphs)["split"]) == {"train"}
    with pytest.raises(InputError, match="already learnt from"):
        model.score(graphs.take(np.arange(50)))
    strangers = replace(molecules(200, seed=1), labels=None)
    assert model.predict_table(strangers)["split"].isna().mean() > 0.95


def test_the_order_of_rows_does_not_matter():
    edges, nodes = as_tables(molecules())
    tables = [(edges, nodes), (edges[::-1], nodes.sample(frac=1, random_state=0))]
    sets = [read_graph_set(e, nodes=n, graph="mol", label="kind") for e, n in tables]
    first, second = (GraphClassifier().fit(one).predict_proba(one).sort_index() for one in sets)
    pd.testing.assert_frame_equal(first, second, atol=1e-5)


def test_a_measurement_on_the_nodes_is_used_and_a_copied_label_is_pointed_out():
    edges, nodes = as_tables(molecules(100))
    nodes["charge"] = np.random.default_rng(0).normal(3 * nodes["kind"])
    read = {"graph": "mol", "label": "kind"}
    assert (
        GraphClassifier().fit(read_graph_set(edges, nodes=nodes, **read)).scores_["accuracy"] > 0.9
    )
    leaky = read_graph_set(edges, nodes=nodes.assign(copy=nodes["kind"]), **read)
    assert any("'copy' all but gives" in note for note in GraphClassifier().fit(leaky).notes_)


def test_graphs_without_features_or_edges_and_a_class_of_one():
    sizes = [1, 2] * 10 + [7, 8] * 10 + [30]
    graphs = graph_set([np.zeros((n, n)) for n in sizes], ["few"] * 20 + ["many"] * 20 + ["odd"])
    assert GraphClassifier().fit(graphs).scores_["accuracy"] == 1


def test_two_graphs_are_enough():
    graphs = stars().take([0, int(np.argmax(stars().labels != stars().labels[0]))])
    assert list(GraphClassifier().fit(graphs).predict(graphs)) == list(graphs.labels)


def test_past_the_kernel_limit_auto_trains_the_gin(monkeypatch):
    monkeypatch.setattr(split_fit, "MOST_GRAPHS", 10)
    settled = GraphClassifier(seed=3).fit(stars(20)).settings_
    assert (settled.model, settled.seed, settled.layers) == ("gin", 3, 4)


def test_options():
    assert clone(GraphClassifier(model="gin", readout="max")).readout == "max"
    with pytest.raises(InputError, match="'auto' has no option 'layers'"):
        GraphClassifier(layers=2).fit(stars())
    with pytest.raises(InputError, match="Did you mean 'gin'"):
        GraphClassifier(model="gim").fit(stars())
    with pytest.raises(InputError, match="not fitted"):
        GraphClassifier().predict(stars())
    with pytest.raises(InputError, match="read_graph_set"):
        GraphClassifier().fit(stars().nodes)


def test_a_subclass_may_have_keywords_of_its_own():
    class Own(GraphClassifier):
        def __init__(self, colour="red", **options):
            super().__init__(**options)
            self.colour = colour

    assert Own(colour="blue", hidden=3).get_params()["hidden"] == 3
