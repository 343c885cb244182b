"""Mean test accuracy of the default model over ten splits.

    python benchmarks/auto_accuracy.py [GRAPH ...] [--rows default choose-only quick shuffled]

`choose-only` is `--no-learn-from-val`, the paper's protocol. `shuffled` permutes the labels first.
A duplicate is a training node with the same targets. Runs are stored in results/auto-accuracy.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scalenet import load_dataset
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import Problem, fit_split
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import resolve_settings
from scalenet.workflows.graph_facts import has_duplicate

GRAPHS = ["telegram", "cora-ml", "citeseer", "chameleon", "squirrel"]
GRAPHS += ["chameleon-filtered", "squirrel-filtered"]
ROWS = {
    "default": {},
    "choose-only": {"learn_from_val": False},
    "quick": {"effort": "quick"},
    "shuffled": {},
}


def score(name, row, index, run):
    """Accuracy on all test nodes, and on those without a duplicate."""
    graph = load_dataset(name)
    if row == "shuffled":
        order = np.random.default_rng(index).permutation(graph.n_nodes)
        graph = replace(graph, labels=graph.labels[order])
    settings = resolve_settings({"seed": index, **ROWS[row]})
    problem = Problem.of(Conditions.of(graph, EvaluationSettings(split_index=index), index))
    scored = Scored.of([fit := fit_split(problem, settings, run)])
    right = scored.answers.prediction == scored.test.y
    new = ~has_duplicate(graph.adjacency, fit.view.known.rows, scored.test.rows)
    return [right.mean(), right[new].mean()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["default", "choose-only"])
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| graph | row | accuracy | without a duplicate |\n|---|---|---|---|")
    for name in options.graphs:
        for row in options.rows:
            keys = [(name, row, index) for index in range(options.splits)]
            jobs = [Job({"run": key}, partial(score, *key)) for key in keys]
            outcomes = run_jobs(jobs, Store(Path("results/auto-accuracy")), Run(), options.workers)
            if errors := [outcome.error for outcome in outcomes if outcome.error]:
                sys.exit(errors[0])
            scores = 100 * np.array([outcome.result for outcome in outcomes])
            mean, spread = scores.mean(axis=0), scores.std(axis=0, ddof=len(scores) > 1)
            print(
                f"| {name} | {row} | {mean[0]:.1f} ± {spread[0]:.1f} | {mean[1]:.1f} |", flush=True
            )
