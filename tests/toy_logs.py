"""Small random logs, and labels that one thing about them decides."""

import numpy as np
import pandas as pd

import scalenet

START = pd.Timestamp("2024-01-01")


def day(number):
    return START + pd.to_timedelta(number, unit="D")


def payments(n_nodes=200, n_rows=2000, seed=0, days=(0, 100)):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "src": rng.integers(n_nodes, size=n_rows),
            "dst": rng.integers(n_nodes, size=n_rows),
            "ts": day(rng.uniform(*days, n_rows)).round("s"),
            "amount": rng.lognormal(4, 1, n_rows).round(2) * rng.choice([1, 1, 1, -1], n_rows),
            "kind": rng.choice(["card", "wire", "cash"], n_rows),
        }
    )


def labelled(n_nodes, positives, **columns):
    ids = np.arange(n_nodes)
    return pd.DataFrame({"id": ids, "y": np.isin(ids, positives).astype(int), **columns})


def spending_ahead(log, cutoffs, n_nodes=200):
    """Whether a node pays more than once in the ten days after each cutoff."""
    tables = []
    for cutoff in map(day, cutoffs):
        ahead = log[(log["ts"] > cutoff) & (log["ts"] <= cutoff + pd.Timedelta(days=10))]
        busy = ahead["src"].value_counts().loc[lambda counts: counts > 1].index
        tables.append(labelled(n_nodes, busy, cutoff=cutoff))
    return pd.concat(tables, ignore_index=True)


def auc(edges, nodes, model="trees", **reading):
    graph = scalenet.read_graph(edges, nodes=nodes, label="y", **reading)
    return scalenet.NodeClassifier(model=model, class_weight=0).fit(graph).scores_["roc_auc"]
