"""Mean test accuracy of the default model over ten splits.

    python benchmarks/auto_accuracy.py [GRAPH ...] [--rows default choose-only quick shuffled]

`choose-only` is `--no-learn-from-val`, the paper's protocol. `shuffled` permutes the labels first.
A twin is a training node that points to the same nodes. Runs are stored in results/auto-accuracy.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scalenet.auto.diagnosis import has_twin
from scalenet.estimators.node_fit import fit_split

from scalenet import load_dataset
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store
from scalenet.settings.models import resolve_settings

GRAPHS = ["telegram", "cora-ml", "citeseer", "chameleon", "squirrel"]
GRAPHS += ["chameleon-filtered", "squirrel-filtered"]
ROWS = {
    "default": {},
    "choose-only": {"learn_from_val": False},
    "quick": {"effort": "quick"},
    "shuffled": {},
}


def run(name, row, index):
    """Accuracy on all test nodes, and on those without a twin."""
    graph = load_dataset(name)
    if row == "shuffled":
        order = np.random.default_rng(index).permutation(graph.n_nodes)
        graph = replace(graph, labels=graph.labels[order])
    split = graph.splits[index]
    fit = fit_split(graph, split, resolve_settings({"seed": index, **ROWS[row]}), 0.2)
    test = fit.held_out.test
    right = fit.tuned.rule.decide(test.raw) == fit.classes.codes(graph.labels)[test.rows]
    learnt = split.train if row == "choose-only" else np.concatenate([split.train, split.val])
    return [right.mean(), right[~has_twin(graph.adjacency, learnt, test.rows)].mean()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["default", "choose-only"])
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| graph | row | accuracy | without a twin |\n|---|---|---|---|")
    for name in options.graphs:
        for row in options.rows:
            keys = [(name, row, index) for index in range(options.splits)]
            tasks = [Job({"run": key}, partial(run, *key)) for key in keys]
            outcomes = run_jobs(tasks, Store(Path("results/auto-accuracy")), options.workers)
            if errors := [outcome.error for outcome in outcomes if outcome.error]:
                sys.exit(errors[0])
            scores = 100 * np.array([outcome.result for outcome in outcomes])
            mean, spread = scores.mean(axis=0), scores.std(axis=0, ddof=len(scores) > 1)
            print(
                f"| {name} | {row} | {mean[0]:.1f} ± {spread[0]:.1f} | {mean[1]:.1f} |", flush=True
            )
