"""A small model of every kind, the made-up data that it is fitted on, and what it is asked."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import scalenet
from scalenet import GraphClassifier, GraphRegressor, NodeClassifier, NodeRegressor

HERE = Path(__file__).parent
NODE_NETWORKS = [
    "mlp",
    "gcn",
    "sage",
    "gat",
    "chebnet",
    "appnp",
    "dir-gnn",
    "magnet",
    "sigmanet",
    "quanet",
    "sym",
    "1ym",
    "dig",
    "digib",
    "1ig",
    "1igi2",
    "1igu3",
    "rig",
    "rigib",
    "rig-two-peaks",
    "rig-three-peaks",
]
GRAPH_NETWORKS = [
    "scalenet",
    "one-step",
    "hodge-mp-residual",
    "gin-residual",
    "mlp-residual",
    "gin-normalised",
    "gin-baseline",
    "mlp-baseline",
    "gat-baseline",
]
TINY = {"hidden": 2, "epochs": 8, "learning_rate": 0.1}


def papers():
    return scalenet.read_graph(HERE / "edges.csv", nodes=HERE / "nodes.csv", label="topic")


def people(label=lambda team, random: team):
    """Text, ids with stems, uneven classes, a split, and few labels."""
    random, n = np.random.default_rng(0), 120
    team = random.choice(3, n, p=[0.6, 0.3, 0.1])
    ids = np.array([f"{random.choice(['ann', 'bob', 'cyd'])}{k}" for k in range(n)])
    bios = [" ".join(f"w{w}" for w in 20 * t + random.integers(60, size=6)) for t in team]
    parts = np.resize(["train", "train", "val", "test", *[None] * 8], n)
    nodes = pd.DataFrame({"id": ids, "bio": bios, "age": team + random.random(n), "part": parts})
    source, target = random.integers(n, size=(2, 8 * n))
    kept = (team[source] == team[target]) | (random.random(8 * n) < 0.1)
    edges = pd.DataFrame({"from": ids[source[kept]], "to": ids[target[kept]]})
    nodes["team"] = pd.Series(label(team, random)).where(nodes["part"].notna())
    return scalenet.read_graph(edges, nodes=nodes, label="team", split_column="part")


def pay():
    return people(lambda team, random: np.exp(3 * team + random.random(len(team))))


def skills():
    return people(lambda team, _: np.array(["a;b", "b;c", "a;c"])[team])


def paths(label=lambda k: k % 2):
    rows = [(k, n, n + 1, label(k)) for k in range(20) for n in range(2 + k % 2 + k % 3)]
    edges = pd.DataFrame(rows, columns=["path", "from", "to", "odd"])
    return scalenet.read_graph_set(edges, graph="path", label="odd")


def payments(cutoffs=()):
    random, n = np.random.default_rng(0), 400
    log = pd.DataFrame(random.integers(40, size=(n, 2)), columns=["payer", "payee"])
    log["time"] = 1_700_000_000 + random.integers(100 * 86_400, size=n)
    log["amount"], log["type"] = random.normal(50, 40, n).round(), random.choice(["a", "b"], n)
    log["memo"] = [f"for item {k} and more" for k in random.integers(30, size=n)]
    labels = pd.DataFrame({"id": range(40), "y": log.groupby("payer")["amount"].max() > 110})
    days = [labels.assign(cutoff=1_700_000_000 + day * 86_400) for day in cutoffs]
    return scalenet.read_graph(log, labels=pd.concat(days or [labels]))


MODELS = {
    "scalenet": (
        NodeClassifier(model="scalenet", beta=0.5, hidden=4, epochs=30, dropout=0),
        papers,
    ),
    "auto": (NodeClassifier(effort="quick", epochs=5), papers),
    "subtree": (GraphClassifier(model="subtree"), paths),
    "gin": (GraphClassifier(model="gin", hidden=4, epochs=5, learning_rate=0.1), paths),
    "auto-text": (NodeClassifier(effort="quick", epochs=5, learn_from_val=False), people),
    "grid": (NodeClassifier(model="grid", alpha=1, gamma=-1, **TINY), papers),
    "weighted": (
        NodeClassifier(model="sage", class_weight=1, metric="macro_f1", batch_size=8, **TINY),
        people,
    ),
    **{name: (NodeClassifier(model=name, **TINY), papers) for name in NODE_NETWORKS},
    **{f"graphs-{name}": (GraphClassifier(model=name, **TINY), paths) for name in GRAPH_NETWORKS},
    "auto-regression": (NodeRegressor(effort="quick", epochs=5), pay),
    "multilabel": (NodeClassifier(model="scalenet", **TINY), skills),
    "log": (NodeClassifier(model="scalenet", scales=["A[a]", "At[amount>60]"], **TINY), payments),
    "cutoffs": (NodeClassifier(model="linear"), lambda: payments((40, 60, 80))),
    "subtree-regression": (GraphRegressor(), lambda: paths(lambda k: k % 2 + k % 3 + k / 50)),
}


def answers(model, data):
    """Its table for the data of the fit; and if it reads labels, for the same without them, and
    with the edges turned round as well, which makes that another graph."""
    cases = {"own": data}
    if model.settings_.model == "auto":
        cases["unlabelled"] = bare = replace(data, labels=None, splits=())
        cases["other"] = replace(bare, adjacency=data.adjacency.T.tocsr())
    return pd.concat({k: model.predictions(it).table for k, it in cases.items()}, names=["case"])
