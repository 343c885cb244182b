"""A generated graph as a model takes it, and a network fitted on that."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from scalenet import generate_graph
from scalenet.models.making import make_model
from scalenet.run import default_run
from scalenet.settings.models import resolve_settings
from scalenet.tasks.classes import Classes
from scalenet.view import View


def view_from(adjacency, features, labels):
    """With every label known."""
    labels = pd.Categorical(labels)
    target, ids = Classes.of(labels), pd.RangeIndex(len(labels)).astype(str)
    return View(adjacency, features, ids, target, target.examples(labels))


def node_data(n_nodes=300, **options):
    graph = generate_graph(n_nodes, 4 * n_nodes, n_classes=3, n_features=6, **options)
    return view_from(graph.adjacency, graph.features, graph.labels)


def fit(view, progress=None, **options):
    """The model and what its fit found. Every third node is for validation."""
    defaults = {"model": "scalenet", "epochs": 4, "hidden": 8, "device": "cpu"}
    model, val = make_model(resolve_settings(defaults | options)), view.known[::3]
    train = view.with_labels(view.known.without(val.rows))
    return model, model.fit(train, val, default_run(progress))


def probabilities_of(model, view):
    return np.asarray(softmax(model.predict(view, view.rows), axis=1))
