"""Test accuracy against seconds: the default model beside GraphSAGE, LightGBM and AutoGluon.

    python benchmarks/frontier.py [GRAPH ...] [--autogluon PYTHON] [--plot docs/frontier.svg]

PYTHON is an interpreter that has AutoGluon. Every method has all cores, the same split and the
same encoded features, and is timed from those to its predictions. Runs are kept in --store.
"""

import argparse
import json
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import frontier_peers
import numpy as np
import pandas as pd
from auto_peers import load

from scalenet import NodeClassifier, generate_graph
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.holding_out import Conditions
from scalenet.report.svg import BLUE, GREY, ORANGE, add, canvas, finish
from scalenet.settings.evaluation import EvaluationSettings

GRAPHS = ["cora-ml", "squirrel", "minesweeper", "facebook"]
COLOURS = {"ScaleNet": BLUE, "GraphSAGE": ORANGE, "LightGBM": "#2a9d5c", "AutoGluon": GREY}
WIDTH, HEIGHT, MARGIN = 340, 230, 50
SECONDS = [0.1, 1, 10, 100, 1000]


def ours(graph, split):
    for options in ({"time_limit": 1}, {"effort": "quick"}, {}):
        start = perf_counter()
        scores = NodeClassifier(**options).fit(replace(graph, splits=(split,))).scores_
        yield perf_counter() - start, 100 * scores["accuracy"]


def theirs(peer, graph, split):
    truth = graph.labels.codes.astype(int)
    y = np.where(np.isin(np.arange(len(truth)), [*split.train, *split.val]), truth, -1)
    for predicted, seconds in peer(graph.adjacency, graph.features, y, split):
        yield seconds, 100 * np.mean(predicted == truth[split.test])


def points(name, methods, store):
    graph = load(name, seed=0)
    split = Conditions.of(graph, EvaluationSettings(), 0).split()
    features = FeatureEncoder().fit(graph).transform(graph)
    graph = replace(graph, features=features, columns=graph.columns[[]])
    for method, measure in methods.items():
        if not (kept := store / f"{name}-{method}.json").exists():
            kept.write_text(json.dumps([*measure(graph, split)]))
        yield from ((name, method, *point) for point in json.loads(kept.read_text()))


def plot(table):
    names = table["graph"].unique()
    height = HEIGHT * -(-len(names) // 2) + 24
    root = canvas("Test accuracy against seconds, by graph and method", 2 * WIDTH, height)
    for k, method in enumerate(table["method"].unique()):
        add(root, "text", f"● {method}", x=MARGIN + 110 * k, y=14, fill=COLOURS[method])
    for k, name in enumerate(names):
        corner = f"translate({WIDTH * (k % 2)} {24 + HEIGHT * (k // 2)})"
        panel(add(root, "g", transform=corner), table[table["graph"] == name], name)
    return finish(root, table)


def panel(group, rows, name):
    low, high = np.floor(rows["accuracy"].min() - 0.2), np.ceil(rows["accuracy"].max() + 0.2)

    def x(seconds):
        return float(np.interp(np.log10(seconds), np.log10(SECONDS)[[0, -1]], [MARGIN, WIDTH - 24]))

    def y(accuracy):
        return float(np.interp(accuracy, [low, high], [HEIGHT - 30, 30]))

    add(group, "text", name, x=MARGIN, y=20, font_weight="bold", fill=GREY)
    for seconds in SECONDS:
        at = x(seconds)
        add(group, "path", d=f"M{at} {y(low)}V{y(high)}", stroke=GREY, opacity=0.3)
        add(group, "text", f"{seconds:,} s", x=at, y=HEIGHT - 14, text_anchor="middle", fill=GREY)
    for accuracy in np.linspace(low, high, 3):
        at = y(accuracy)
        add(group, "path", d=f"M{MARGIN} {at}H{WIDTH - 24}", stroke=GREY, opacity=0.3)
        add(group, "text", f"{accuracy:g}%", x=MARGIN - 4, y=at + 4, text_anchor="end", fill=GREY)
    for method, own in rows.groupby("method"):
        places = [(x(it.seconds), y(it.accuracy)) for it in own.itertuples()]
        line = " ".join(f"{across:.1f},{down:.1f}" for across, down in places)
        add(group, "polyline", points=line, stroke=COLOURS[method], fill="none")
        for across, down in places:
            add(group, "circle", cx=across, cy=down, r=4, fill=COLOURS[method])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--autogluon")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--store", type=Path, default=Path("results/frontier"))
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # Torch's sparse tensors are "in beta".
    options.store.mkdir(parents=True, exist_ok=True)
    NodeClassifier(effort="quick", epochs=2).fit(generate_graph(1000))  # pays for the imports
    peers = {"GraphSAGE": frontier_peers.sage, "LightGBM": frontier_peers.boosted}
    if options.autogluon:
        peers["AutoGluon"] = partial(frontier_peers.autogluon, python=options.autogluon)
    methods = {"ScaleNet": ours} | {name: partial(theirs, peer) for name, peer in peers.items()}
    found = [it for name in options.graphs for it in points(name, methods, options.store)]
    table = pd.DataFrame(found, columns=["graph", "method", "seconds", "accuracy"])
    print(table.round(1).to_string(index=False))
    if options.plot:
        plot(table).save(options.plot, overwrite=True)
