"""How often the first reason is the one that was planted.

    python benchmarks/planted.py [CAUSE ...] [--model NAME]

Each graph has a rule that makes about one node in ten positive. The default model learns it from
seven labels in ten. Then the other positives are explained, whether or not it finds them.
"""

import argparse
from time import perf_counter

import numpy as np
import pandas as pd
from large import print_row

import scalenet

NODES, MOST_EXPLAINED = 4_000, 100


def background(rng, degree=4):
    ends = rng.integers(NODES, size=(2, degree * NODES))
    edges = pd.DataFrame({"source": ends[0], "target": ends[1]}).query("source != target")
    nodes = pd.DataFrame(rng.standard_normal((NODES, 6)).round(2)).add_prefix("x")
    return edges.drop_duplicates(ignore_index=True), nodes.assign(id=range(NODES))


def column(rng):
    """A node's own value is high."""
    edges, nodes = background(rng)
    return edges, nodes, pd.DataFrame({"id": nodes.query("x3 > 1.28")["id"], "column": "x3"})


def neighbour(rng):
    """It points to a node that is flagged."""
    edges, nodes = background(rng)
    nodes["flagged"] = rng.random(NODES) < 0.03
    causes = edges[nodes["flagged"].to_numpy()[edges["target"]]]
    return edges, nodes, causes.set_axis(["id", "neighbour"], axis=1)


def amount(rng):
    """One of its in-edges has a large amount."""
    edges, nodes = background(rng)
    large = rng.random(len(edges)) < 0.03
    edges["amount"] = (rng.lognormal(4, 0.6, len(edges)) * np.where(large, 60, 1)).round(2)
    causes = edges.loc[large, ["target", "source"]].set_axis(["id", "neighbour"], axis=1)
    return edges, nodes, causes.assign(column="amount")


def second_scale(rng):
    """It shares a target with a node that is flagged."""
    edges, nodes = background(rng, degree=3)
    nodes["flagged"] = flagged = rng.random(NODES) < 0.012
    pairs = edges.merge(edges[flagged[edges["source"]]], on="target").query("source_x != source_y")
    return edges, nodes, pairs[["source_x", "source_y"]].set_axis(["id", "neighbour"], axis=1)


CAUSES = {it.__name__.replace("_", "-"): it for it in (column, neighbour, amount, second_scale)}


def measure(name, model, seed):
    rng = np.random.default_rng(seed)
    edges, nodes, causes = CAUSES[name](rng)
    positive, hidden = nodes["id"].isin(causes["id"]), rng.random(NODES) < 0.3
    nodes["label"] = pd.Series(np.where(positive, "yes", "no")).mask(hidden)
    graph = scalenet.read_graph(edges, nodes=nodes, label="label")
    fitted = scalenet.NodeClassifier(model=model).fit(graph)
    scorer, ids = fitted.prepare(graph), nodes["id"][positive & hidden][:MOST_EXPLAINED]
    start = perf_counter()
    first = scorer.explain(ids=ids).groupby("id").head(1)
    seconds = perf_counter() - start
    named = first.astype({"neighbour": float}).merge(causes)["id"].nunique()
    found = np.mean(scorer.predict(ids=ids)["prediction"] == "yes")
    print_row(
        name,
        f"{seed}",
        f"{len(ids)}",
        100 * found,
        100 * named / len(ids),
        1e3 * seconds / len(ids),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("causes", nargs="*", default=[*CAUSES])
    parser.add_argument("--model")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    heads = "cause", "seed", "nodes", "predicted, %", "named first, %", "ms a node"
    print_row(*heads, header=True)
    for name in options.causes:
        for seed in range(options.seeds):
            measure(name, options.model, seed)
