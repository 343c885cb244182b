"""Is the score that `fit` reports the score on the nodes that it is asked to predict?

    python benchmarks/held_out.py FOLDER [--graphs NAME ...] [--ways WAY ...] [--seeds 5 6]

Each run keeps some of a graph's labels, fits the default model, and is scored on the others. FOLDER
holds payments and bitcoin-otc. Finished runs are stored, so a stopped benchmark resumes.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from auto_peers import load

import scalenet
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store

STATIC = ("random", "community", "top-degree", "by-degree")
GRAPHS = {
    "villages": (STATIC, (30, 200, 1000)),
    "power-law": (STATIC, (100, 1000)),
    "cora-ml": (STATIC, (30, 150, 1000)),
    "citeseer": (STATIC, (100, 600)),
    "email": (STATIC, (250,)),
    "chameleon-filtered": (STATIC, (350,)),
    "facebook": (STATIC, (10_000,)),
    "growing": (("random", "time"), (30, 200, 1000, 3000)),
    "payments": (("time",), (1000, 5000)),
    "bitcoin-otc": (("time",), (250, 3000)),
}
"""How each graph's labelled nodes are chosen, and how many there are."""


def villages(rng, n_nodes=3000, n_villages=40, n_classes=4):
    """Most of a village's nodes share a class and a quirk in their columns, and link within it."""
    village = np.sort(rng.integers(n_villages, size=n_nodes))
    own = rng.integers(n_classes, size=n_nodes)
    classes = np.where(rng.random(n_nodes) < 0.8, village % n_classes, own)
    sources = rng.integers(n_nodes, size=5 * n_nodes)
    starts = np.searchsorted(village, np.arange(n_villages + 1))
    near = rng.integers(starts[village[sources]], starts[village[sources] + 1])
    targets = np.where(rng.random(len(near)) < 0.95, near, rng.integers(n_nodes, size=len(near)))
    quirks = 0.5 * rng.standard_normal((n_villages, 12))[village]
    return _graph(rng, {"source": sources, "target": targets}, classes, quirks)


def growing(rng, n_nodes=4500, n_classes=4):
    """Node k arrives on day k and cites recent nodes. Which class is in fashion changes."""
    days = np.arange(n_nodes)
    fashion = rng.integers(n_classes, size=n_nodes)[days // 12]
    classes = np.where(rng.random(n_nodes) < 0.6, fashion, rng.integers(n_classes, size=n_nodes))
    sources = np.repeat(days[1:], 4)
    targets = (sources - rng.geometric(0.15, len(sources))).clip(0)
    times = pd.Timestamp("2010-01-01") + pd.to_timedelta(sources, unit="D")
    edges = {"source": sources, "target": targets, "time": times}
    return _graph(rng, edges, classes, np.zeros((n_nodes, 12)))


def _graph(rng, edges, classes, quirks):
    values = quirks + rng.standard_normal(quirks.shape) + np.eye(quirks.shape[1])[classes]
    nodes = pd.DataFrame(values).add_prefix("x").assign(y=classes).reset_index(names="id")
    return scalenet.read_graph(pd.DataFrame(edges), nodes=nodes, label="y")


def read(name, folder, rng):
    if name == "power-law":
        options = {"n_features": 16, "homophily": 0.6, "seed": int(rng.integers(2**31))}
        return scalenet.generate_graph(3000, 15_000, **options)
    if name == "payments":
        edges, nodes = (folder / name / f"{it}.csv.gz" for it in ("payments", "accounts"))
        return scalenet.read_graph(edges, nodes=nodes, label="is_fraud")
    if name == "bitcoin-otc":
        return scalenet.read_graph(folder / name)
    made_up = {"villages": villages, "growing": growing}
    return made_up[name](rng) if name in made_up else load(name, 0)


def chosen(graph, way, count, rng):
    """The rows that keep their label, and those that are scored."""
    rows = rng.permutation(graph.labelled())
    edges = graph.adjacency + graph.adjacency.T
    degrees = np.diff(edges.indptr)
    if way == "time":  # A stretch of time, and one half as long after it.
        rows = rows[np.argsort(_arrivals(graph)[rows], kind="stable")]
        after = max(count // 2, 300)
        start = rng.integers(max(len(rows) - count - after, 1))
        return rows[start : start + count], rows[start + count : start + count + after]
    if way == "community":  # From those that hold a third of the nodes, or as many as it takes.
        found = nx.community.louvain_communities(nx.from_scipy_sparse_array(edges), seed=0)
        found = [list(found[k]) for k in rng.permutation(len(found))]
        enough = np.searchsorted(np.cumsum([*map(len, found)]), max(count, len(rows) // 3))
        outside = ~np.isin(rows, np.concatenate(found[: enough + 1]))
        rows = rows[np.argsort(outside, kind="stable")]
    elif way != "random":
        luck = rng.exponential(size=len(rows)) if way == "by-degree" else 1
        rows = rows[np.argsort(-degrees[rows] / luck, kind="stable")]
    return rows[:count], rows[count:]


def _arrivals(graph):
    if hasattr(graph, "times"):
        return graph.times
    first, (log,) = np.full(graph.n_nodes, np.inf), graph.logs
    for nodes in log.ends.values():
        np.minimum.at(first, nodes, log.times)
    return first


def measure(folder, name, way, count, seed, run):
    rng = np.random.default_rng([seed, count])
    graph = replace(read(name, folder, rng), splits=())
    kept, scored = chosen(graph, way, count, rng)
    truth, labels = np.asarray(graph.labels), graph.labels.copy()
    labels[np.setdiff1d(np.arange(len(labels)), kept)] = np.nan
    graph = replace(graph, labels=labels)
    if way == "time":  # What is neither labelled nor scored is not there.
        rows = np.sort(np.append(kept, scored))
        graph, truth, scored = graph.take(rows), truth[rows], np.searchsorted(rows, scored)
    start = time.perf_counter()
    model = scalenet.NodeClassifier(seed=seed).fit(graph)
    seconds = time.perf_counter() - start
    table = model.predictions(graph).table.iloc[scored]
    right = table["prediction"].to_numpy() == truth[scored]
    low, high = model.scores_["accuracy_interval"]
    return {
        "reported": model.scores_["accuracy"],
        "low": low,
        "high": high,
        "real": float(right.mean()),
        "confidence": float(table["confidence"].mean()),
        "seconds": seconds,
        "held out": model.held_out_,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--ways", nargs="*", default=[*STATIC, "time"])
    parser.add_argument("--seeds", nargs="*", type=int, default=[5, 6])
    parser.add_argument("--store", type=Path, default=Path("scalenet-output/held-out"))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--output", help="A CSV file with a row a run.")
    arguments = parser.parse_args()
    keys = [
        {"name": name, "way": way, "count": count, "seed": seed}
        for seed in arguments.seeds
        for name in arguments.graphs
        for way in GRAPHS[name][0]
        for count in GRAPHS[name][1]
        if way in arguments.ways
    ]
    jobs = [Job(key, partial(measure, arguments.folder, *key.values())) for key in keys]
    outcomes = run_jobs(jobs, Store(arguments.store), Run(), arguments.workers)
    found = [it.result or {"error": it.error} for it in outcomes]
    runs = pd.DataFrame([key | it for key, it in zip(keys, found, strict=True)])
    runs["covered"] = runs["real"].between(runs["low"], runs["high"])
    runs["width"] = runs["high"] - runs["low"]
    runs["gap"] = runs["confidence"] - runs["real"]
    runs["within 5"] = runs["gap"].abs() <= 0.05
    if arguments.output:
        runs.to_csv(arguments.output, index=False)
    print(runs.drop(columns="held out").round(3).to_string(index=False))
    columns = ["covered", "width", "reported", "real", "confidence", "within 5", "seconds"]
    for by in ("way", pd.cut(runs["count"], [0, 50, 299, 1000, 10_000]), lambda _: "all"):
        groups = runs.groupby(by)
        print(groups[columns].mean().assign(runs=groups.size()).round(3).to_string())


if __name__ == "__main__":
    main()
