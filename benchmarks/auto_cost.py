"""Seconds for one whole fit: the default model, `--effort quick`, and the paper's settings.

    python benchmarks/auto_cost.py [GRAPH ...]

One process, all cores, the first split, and no test labels.
"""

import sys
from dataclasses import replace
from time import perf_counter

from scalenet import NodeClassifier, generate_graph, load_dataset
from scalenet.settings.presets import PAPER

GRAPHS = ["telegram", "cora-ml", "citeseer", "chameleon", "squirrel"]
GRAPHS += ["chameleon-filtered", "squirrel-filtered"]


def seconds(graph, **options):
    start = perf_counter()
    NodeClassifier(**options).fit(graph)
    return perf_counter() - start


if __name__ == "__main__":
    seconds(generate_graph(100), effort="quick", epochs=2)  # pays for the imports
    print("| graph | quick | default | --preset paper | ratio |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or GRAPHS:
        graph = load_dataset(name)
        graph = replace(graph, splits=(replace(graph.splits[0], test=graph.splits[0].test[:0]),))
        quick, default = seconds(graph, effort="quick"), seconds(graph)
        paper = seconds(graph, preset="paper") if name in PAPER else None
        beside = f"{paper:.1f} | {default / paper:.1f}" if paper else " | "
        print(f"| {name} | {quick:.1f} | {default:.1f} | {beside} |", flush=True)
