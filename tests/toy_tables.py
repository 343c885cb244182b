"""Small made-up tables for the tests of fitting and predicting."""

import numpy as np
import pandas as pd

import scalenet

QUICK = {"model": "scalenet", "epochs": 25, "hidden": 8, "learning_rate": 0.05}
QUICK_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


def tables(n=150, *, classes=("art", "law", "math"), seed=0, prefix="n", noise=0.5):
    """Edges and nodes. The column x carries the topic, and most edges stay within a topic."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(n) % len(classes))
    ids = np.arange(n) if prefix is None else np.array([f"{prefix}{i}" for i in range(n)])
    nodes = pd.DataFrame(
        {
            "id": ids,
            "x": (codes + noise * random.standard_normal(n)).round(3),
            "z": random.standard_normal(n).round(3),
            "topic": np.array(classes)[codes],
        }
    )
    source, target = random.integers(n, size=(2, 10 * n))
    kept = (codes[source] == codes[target]) | (random.random(10 * n) < 0.05)
    return pd.DataFrame({"source": ids[source[kept]], "target": ids[target[kept]]}), nodes


def with_split(nodes):
    return nodes.assign(part=np.resize(["train", "train", "train", "val", "test"], len(nodes)))


def graph_of(edges, nodes, **reading):
    roles = {"label": "topic", "split_column": "part"}
    present = {option: column for option, column in roles.items() if column in nodes}
    return scalenet.read_graph(edges, nodes=nodes, **present, **reading)


def fit(graph, **options):
    return scalenet.NodeClassifier(**QUICK | options).fit(graph)
