"""Made-up data for each task, whose label a node's column `x` and its neighbours both tell."""

from dataclasses import replace

import numpy as np
import pandas as pd
from toy_graph_sets import as_tables, molecules

import scalenet
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.split_fit import Problem

TASKS = ("classification", "multilabel", "regression")


def labels_from(level, task):
    """`level` runs from 0 to 1."""
    if task == "regression":
        return 1000 + 50 * level
    if task == "classification":
        return np.where(level < 0.33, "low", np.where(level < 0.66, "mid", "high"))
    bands = {"a": (0, 0.4), "b": (0.2, 0.6), "c": (0.3, 0.8), "d": (0.7, 1)}
    return [";".join(k for k, (low, high) in bands.items() if low <= it <= high) for it in level]


def node_tables(task, n=300, seed=0, noise=0.1):
    """Nodes are linked to those of about their own level."""
    random = np.random.default_rng(seed)
    level = random.random(n)
    by_level, source = np.argsort(level), random.integers(n, size=5 * n)
    target = (source + random.integers(1, n // 30 + 2, size=5 * n)).clip(max=n - 1)
    edges = pd.DataFrame({"source": by_level[source], "target": by_level[target]})
    x = level + noise * random.standard_normal(n)
    return edges, pd.DataFrame({"id": range(n), "x": x, "y": labels_from(level, task)})


def graph_for(task, **options):
    edges, nodes = node_tables(task, **options)
    return scalenet.read_graph(edges, nodes=nodes, label="y")


def set_tables(task, count=120, seed=0):
    edges, nodes = as_tables(molecules(count, seed))
    random, names = np.random.default_rng(seed), nodes["mol"].unique()
    level = pd.Series(random.random(count), names)
    nodes["x"] = level[nodes["mol"]].to_numpy() + 0.05 * random.standard_normal(len(nodes))
    graphs = pd.DataFrame({"mol": names, "y": labels_from(level.to_numpy(), task)})
    return edges, nodes.drop(columns="kind"), graphs


def set_for(task, **options):
    edges, nodes, graphs = set_tables(task, **options)
    return scalenet.read_graph_set(edges, nodes=nodes, graphs=graphs, graph="mol", label="y")


def with_split(data):
    return replace(data, splits=(Conditions.of(data).split(),))


def problem_of(task, **options):
    graph = with_split(graph_for(task, **options))
    return Problem.of(Conditions.of(graph))
