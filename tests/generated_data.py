"""A generated graph as a model takes it, and a network fitted on that."""

import numpy as np

from scalenet import generate_graph
from scalenet.settings.models import resolve_settings
from scalenet.train.model import NodeData
from scalenet.train.network import make_model


def node_data(n_nodes=300, **options):
    graph = generate_graph(n_nodes, 4 * n_nodes, n_classes=3, n_features=6, **options)
    labels = graph.labels.codes.astype(np.int64)
    return NodeData(graph.adjacency, graph.features, labels, 3, graph.ids.astype(str))


def fit(data, progress=None, **options):
    """The model and what its fit found. Every third node is for validation."""
    nodes = np.arange(len(data.labels))
    defaults = {"model": "scalenet", "epochs": 4, "hidden": 8, "device": "cpu"}
    model = make_model(resolve_settings(defaults | options))
    return model, model.fit(data, nodes[nodes % 3 > 0], nodes[::3], progress)
