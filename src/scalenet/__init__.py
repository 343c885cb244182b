"""Label the nodes of a directed graph, and compare graph neural networks soundly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scalenet import nn as nn
    from scalenet.errors import InputError as InputError
    from scalenet.estimators.base import load as load
    from scalenet.estimators.graph_classifier import GraphClassifier as GraphClassifier
    from scalenet.estimators.node_classifier import NodeClassifier as NodeClassifier
    from scalenet.graph import Graph as Graph
    from scalenet.graph_set import GraphSet as GraphSet
    from scalenet.io.datasets import load_dataset as load_dataset
    from scalenet.io.generate import generate_graph as generate_graph
    from scalenet.io.graph_sets import read_graph_set as read_graph_set
    from scalenet.io.read import read_graph as read_graph
    from scalenet.runs.cluster import on_cluster as on_cluster
    from scalenet.scales.scaled_graph import scaled_graph as scaled_graph
    from scalenet.train.checkpoints import checkpoints as checkpoints
    from scalenet.train.ranks import data_parallel as data_parallel
    from scalenet.workflows.compare import compare as compare
    from scalenet.workflows.inspect import inspect as inspect
    from scalenet.workflows.report import make_report as make_report

__version__ = "0.1.0"

# Imported on first use, so that `scalenet --help` does not wait for torch or pandas.
_HOMES = {
    "Graph": "graph",
    "GraphClassifier": "estimators.graph_classifier",
    "GraphSet": "graph_set",
    "InputError": "errors",
    "NodeClassifier": "estimators.node_classifier",
    "checkpoints": "train.checkpoints",
    "compare": "workflows.compare",
    "data_parallel": "train.ranks",
    "generate_graph": "io.generate",
    "inspect": "workflows.inspect",
    "load": "estimators.base",
    "load_dataset": "io.datasets",
    "make_report": "workflows.report",
    "on_cluster": "runs.cluster",
    "read_graph": "io.read",
    "scaled_graph": "scales.scaled_graph",
    "read_graph_set": "io.graph_sets",
}
__all__ = ["nn", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("scalenet.nn")
    if name in _HOMES:
        return getattr(import_module(f"scalenet.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'scalenet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
