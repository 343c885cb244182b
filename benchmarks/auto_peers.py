"""The default model against six rivals, on the same splits and the same labels.

    python benchmarks/auto_peers.py [GRAPH ...] [--metric macro_f1] [--splits 3] [--development]

The last column is the lead over the best rival, with a 95% interval from resampling the test nodes
in pairs. `--development` never reads a test label: half of the validation labels stand in.
The tables email, cora and facebook are looked for under as-published/ in the data cache.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peer_models

from scalenet import generate_graph, load_dataset, read_graph
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import Problem, fit_split
from scalenet.graph import Split
from scalenet.io.download import cache_folder
from scalenet.models.making import make_model
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import resolve_settings
from scalenet.tasks.classes import Classes

TABLES = cache_folder("as-published")
READ = {
    "email": (
        "email-Eu-core.txt",
        {"nodes": "email-Eu-core-department-labels.txt"},
        {"label": "2"},
    ),
    "cora": ("cora.cites", {"nodes": "cora.content"}, {"label": "last", "reverse": True}),
    "facebook": (
        "facebook_edges.csv",
        {"nodes": "facebook_target.csv", "tokens": "facebook.json"},
        {"label": "page_type", "undirected": True},
    ),
}
GENERATED = {
    "features-only": {"signal": ["I"]},
    "direction-only": {"signal": {"A": 1, "At": -1}},
    "second-scale-only": {"signal": ["AAt"]},
    "no-signal": {"signal": []},
    "30-classes": {"signal": ["I"], "n_classes": 30, "homophily": 0.4, "noise": 0.6},
}
MODELS = {
    "auto": ("auto", make_model),
    "gcn": ("gcn", peer_models.Refitted),
    "sage": ("sage", peer_models.Refitted),
    "dir-gnn": ("dir-gnn", peer_models.Refitted),
    "propagation": ("mlp", peer_models.LabelPropagation),
    "linear": ("mlp", peer_models.Linear),
    "boosted": ("mlp", peer_models.Boosted),
}


def load(name, seed):
    if name in GENERATED:
        return generate_graph(3000, n_features=24, seed=seed, **GENERATED[name])
    if name not in READ:
        return load_dataset(name)
    edges, files, options = READ[name]
    paths = {option: TABLES / name / file for option, file in files.items()}
    return read_graph(TABLES / name / edges, **paths, **options)


def predict(name, model, index, metric, development, run):
    """The test nodes' classes, and the predicted ones."""
    graph = load(name, seed=index + 100 * development)
    conditions = Conditions.of(
        graph, EvaluationSettings(split_index=index * bool(graph.splits)), index
    )
    split = conditions.split()
    if development:
        shuffled = np.random.default_rng(index).permutation(split.val)
        split = Split(split.train, np.sort(shuffled[::2]), np.sort(shuffled[1::2]))
    settings = resolve_settings({"model": MODELS[model][0], "metric": metric, "seed": index})
    scored = Scored.of([fit_split(Problem.of(conditions, split), settings, run, MODELS[model][1])])
    return [scored.test.y.tolist(), scored.answers.prediction.tolist()]


def row(name, options):
    pooled = {}
    for model in MODELS:
        keys = [
            (name, model, k, options.metric, options.development) for k in range(options.splits)
        ]
        jobs = [Job({"run": key}, partial(predict, *key)) for key in keys]
        outcomes = run_jobs(jobs, Store(Path("results/auto-peers")), Run(), options.workers)
        if errors := [outcome.error for outcome in outcomes if outcome.error]:
            sys.exit(errors[0])
        pooled[model] = np.hstack([outcome.result for outcome in outcomes])

    def measure(model, nodes=slice(None)):
        truth, predicted = pooled[model][:, nodes]
        classes = Classes.of(pd.Categorical(range(pooled[model].max() + 1)))
        return 100 * classes.score(options.metric, classes.dense(predicted), truth)

    scores = {model: measure(model) for model in MODELS}
    rival, n = max(list(MODELS)[1:], key=scores.get), pooled["auto"].shape[1]
    draws = np.random.default_rng(0).integers(n, size=(500, n))
    low, high = np.quantile([measure("auto", d) - measure(rival, d) for d in draws], [0.025, 0.975])
    cells = " | ".join(f"{value:.1f}" for value in scores.values())
    return f"| {name} | {cells} | {scores['auto'] - scores[rival]:+.1f} [{low:+.1f}, {high:+.1f}] |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=[*GENERATED, "minesweeper", *READ])
    parser.add_argument("--metric", default="accuracy")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    print(f"| graph | {' | '.join(MODELS)} | lead |\n{'|---' * (len(MODELS) + 2)}|")
    for graph_name in options.graphs:
        print(row(graph_name, options), flush=True)
