"""What each part of the default model adds: the accuracy that is lost without it.

    python benchmarks/auto_ablation.py [GRAPH ...] [--splits 6]

A graph's base models are fitted once, on training labels alone, and then stacked with and without
each part. The splits are drawn afresh, in the sizes of the stored ones, and are none that another
table reports. Runs are stored in results/auto-ablation.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from auto_peers import load

from scalenet import read_graph
from scalenet.fitting.encoding import examples_of
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.split_fit import Problem
from scalenet.graph import Split
from scalenet.io.download import cache_folder
from scalenet.models.ensemble.families import family_of
from scalenet.models.ensemble.findings import has_few_labels
from scalenet.models.ensemble.screening import stack
from scalenet.models.ensemble.search import search
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import resolve_settings
from scalenet.tasks.splits import plan_folds

DEVELOPED_ON = ["cora-ml", "squirrel", "chameleon-filtered", "minesweeper", "email", "facebook"]
DEVELOPED_ON += ["wordnet"]
CONFIRMED_ON = ["telegram", "citeseer", "chameleon", "squirrel-filtered", "cora"]
MOST_SPLITS = {"wordnet": 1, "facebook": 2, "minesweeper": 2, "squirrel": 3}
PARTS = ["kernel", "svm", "topics", "self-training", "linear", "trees", "perceptron", "scalenet"]


def part_of(model):
    if getattr(model, "self_trained", False):
        return "topics" if model.source == "topics" else "self-training"
    return family_of(model)


def fresh_split(graph, seed):
    """With as many training labels of each class as the first usual split has."""
    rows = np.random.default_rng(1000 + seed).permutation(graph.labelled())
    usual = (
        graph.splits[0] if graph.splits else Conditions.of(graph, EvaluationSettings(), 0).split()
    )
    codes = graph.labels.codes
    counts = np.bincount(codes[usual.train])
    train = np.concatenate([rows[codes[rows] == k][:count] for k, count in enumerate(counts)])
    rest = rows[~np.isin(rows, train)]
    return Split(*map(np.sort, (train, *np.split(rest, [len(usual.val)]))))


def scores(name, seed, run):
    """With every part, then without each."""
    if name == "wordnet":
        folder = cache_folder("tasks") / name
        graph = read_graph(folder / "edges.csv.gz", nodes=folder / "nodes.csv.gz", label="label")
    else:
        graph = load(name, seed)
    split = fresh_split(graph, seed)
    problem = Problem.of(Conditions.of(graph, EvaluationSettings(), seed), split)
    view = problem.view.with_sources(topics=has_few_labels(problem.view))
    folds = plan_folds(view.target, view.known, problem.val, learn_from_val=False, seed=seed)
    _, found = search(view, folds, resolve_settings({"seed": seed}), run)
    test = examples_of(graph, view.target).among(split.test)
    raws = [it.model.predict(view, test.rows) for it in found]
    stacks = [stack(found, only=lambda it, p=part: part_of(it) != p) for part in ["", *PARTS]]
    return [100 * view.target.score("accuracy", it.outputs(raws), test.y) for it in stacks]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=DEVELOPED_ON + CONFIRMED_ON)
    parser.add_argument("--splits", type=int, default=6)
    options = parser.parse_args()
    keys = [
        (name, seed)
        for name in options.graphs
        for seed in range(min(options.splits, MOST_SPLITS.get(name, options.splits)))
    ]
    jobs = [Job({"run": key}, partial(scores, *key)) for key in keys]
    outcomes = run_jobs(jobs, Store(Path("results/auto-ablation")), Run())
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        sys.exit(errors[0])
    results, names = np.array([it.result for it in outcomes]), np.array([it for it, _ in keys])
    rows = {name: results[names == name].mean(axis=0) for name in options.graphs}
    rows["mean"] = np.mean([*rows.values()], axis=0)
    print(f"| graph | accuracy | {' | '.join(PARTS)} |\n{'|---' * (len(PARTS) + 2)}|")
    for name, (whole, *without) in rows.items():
        print(f"| {name} | {whole:.1f} | {' | '.join(f'{whole - it:+.2f}' for it in without)} |")
