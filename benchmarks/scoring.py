"""Five new nodes by a prepared model, beside a prediction of the grown graph.

    python benchmarks/scoring.py [GRAPH ...]

A GRAPH is a number of nodes, for a generated graph with power-law degrees; a dataset's name;
or payments, the example's log with 20,000 accounts.
Six labels in ten are known. Some nodes are held back from the fit with all their edges, and come
five at a time as data frames. Fitted models are kept in --store.
"""

import argparse
import pickle
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import psutil
from false_alarms import payments
from large import print_row

import scalenet

REQUESTS, CALLS_TIMED = 200, 500


def tables(name):
    if name == "payments":
        edges, nodes = payments(20_000, seed=0)
        return edges, nodes.assign(id=nodes.index, label=nodes["label"].where(nodes.index % 5 < 3))
    graph = scalenet.generate_graph(int(name)) if name.isdecimal() else scalenet.load_dataset(name)
    sources, targets = graph.adjacency.tocoo().coords
    ids, features = np.arange(graph.n_nodes), graph.features
    if isinstance(features, np.ndarray):
        nodes = pd.DataFrame(features).add_prefix("x")
    else:
        words = np.split(features.indices, features.indptr[1:-1])
        nodes = pd.DataFrame({"text": [" ".join(f"w{k}" for k in it) for it in words]})
    nodes = nodes.assign(id=ids, label=pd.Series(np.asarray(graph.labels)).where(ids % 5 < 3))
    return pd.DataFrame({"source": sources, "target": targets}), nodes


def held_back(edges, nodes):
    """The rest of the tables, and the requests. No edge joins two of those."""
    count = min(REQUESTS, len(nodes) // 100)
    chosen = np.random.default_rng(0).choice(len(nodes), (count, 5), replace=False)
    request = np.full(len(nodes), -1)
    request[chosen] = np.arange(count)[:, None]
    ends = request[edges.iloc[:, :2].to_numpy()]
    apart = (ends.min(axis=1) < 0) | (ends[:, 0] == ends[:, 1])
    by_request = dict(iter(edges[apart].groupby(ends.max(axis=1)[apart])))
    rows = nodes.drop(columns="label")
    requests = [(rows.iloc[five], by_request.get(k, edges[:0])) for k, five in enumerate(chosen)]
    return by_request[-1], nodes[request < 0], requests


def timed(function, *arguments, **options):
    start = perf_counter()
    return function(*arguments, **options), perf_counter() - start


def measure(name, store, compared, calls):
    edges, nodes, requests = held_back(*tables(name))
    graph, path = scalenet.read_graph(edges, nodes=nodes, label="label"), store / name
    if not path.exists():
        scalenet.NodeClassifier().fit(graph).save(path)
    model = scalenet.load(path)
    scorer, preparing = timed(model.prepare, graph)
    del graph

    def call(k):
        new_nodes, new_edges = requests[k % len(requests)]
        return scorer.predict(nodes=new_nodes, edges=new_edges)

    seconds = [timed(call, k)[1] for k in range(CALLS_TIMED)]
    # Fresh frames, as a server has: one that is used again keeps references to its past views.
    sent = [pickle.dumps({"nodes": it[0], "edges": it[1]}) for it in requests]
    sizes = [psutil.Process().memory_info().rss / 1e6]
    for half in np.array_split(np.arange(calls), 2):
        for k in half:
            scorer.predict(**pickle.loads(sent[k % len(sent)]))
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    # Requests are compared a few at a time on large graphs, where they are far apart.
    groups = np.array_split(np.arange(len(requests)), min(compared, len(requests)))
    groups = groups if len(nodes) > 10_000 else np.arange(len(requests))[:, None]
    ours = pd.concat([call(k) for k in np.concatenate(groups)])
    scorer = None
    wholes, whole_seconds = [], []
    for group in groups:
        new_nodes, new_edges = zip(*(requests[k] for k in group), strict=True)
        grown = pd.concat([edges, *new_edges]), pd.concat([nodes, *new_nodes])
        graph = scalenet.read_graph(grown[0], nodes=grown[1], label="label")
        table, taken = timed(model.predict_table, graph)
        wholes.append(table.loc[pd.concat(new_nodes)["id"]])
        whole_seconds.append(taken)
    whole = pd.concat(wholes)
    gaps = (ours.filter(regex="^p_") - whole.filter(regex="^p_")).abs().max(axis=1)
    median, slow = np.quantile(seconds, [0.5, 0.99])
    print_row(
        name,
        *(preparing, 1e3 * median, 1e3 * slow, np.median(whole_seconds)),
        np.median(whole_seconds) / median,
        *(f"{len(gaps)}", f"{gaps.max():.4f}", 100 * (gaps <= 0.02).mean()),
        *(
            100 * (ours["prediction"] == whole["prediction"]).mean(),
            ", ".join(f"{it:,.0f}" for it in sizes),
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "graphs", nargs="*", default=["100000", "1000000", "payments", "cora-ml", "chameleon"]
    )
    parser.add_argument("--store", type=Path, default=Path("results/scoring"))
    parser.add_argument(
        "--compared", type=int, default=4, help="whole predictions of a large graph"
    )
    parser.add_argument("--calls", type=int, default=10_000, help="over which memory is watched")
    options = parser.parse_args()
    options.store.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    print_row(
        *("graph", "prepare, s", "median, ms", "99th, ms", "whole, s", "ratio", "nodes"),
        *("largest gap", "within 0.02, %", "same class, %", "MB at start, half, end"),
        header=True,
    )
    for name in options.graphs:
        measure(name, options.store, options.compared, options.calls)
