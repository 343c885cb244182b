"""Regression and multi-label with default settings, beside an hour's work on the same splits.

    python benchmarks/tasks.py FOLDER [task ...]

FOLDER holds county, wiki-chameleon, blogcatalog and esol, each as compressed CSV tables. Finished
splits are kept in the file of --store, so a run that is stopped goes on where it was.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import hours_work
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import average_precision_score, r2_score

import scalenet
from scalenet.graph import Split

# Each task's folder, label and published score.
TASKS = {
    "income": ("county", "income", 0.795),
    "unemployment": ("county", "unemployment", 0.781),
    "election": ("county", "election", 0.691),
    "wiki-chameleon": ("wiki-chameleon", "log_traffic", None),
    "blogcatalog": ("blogcatalog", "labels", 0.186),
    "esol": ("esol", "target", None),
}


def read(folder, label):
    edges, nodes, graphs = (folder / f"{name}.csv.gz" for name in ("edges", "nodes", "graphs"))
    if graphs.exists():
        return scalenet.read_graph_set(
            edges, nodes=nodes, graphs=graphs, graph="graph", label=label
        )
    stored_split = [name for name in pd.read_csv(nodes, nrows=0) if name == "split"]
    return scalenet.read_graph(edges, nodes=nodes, label=label, ignore=stored_split)


def macro_average_precision(y, scores):
    return average_precision_score(y[:, y.any(axis=0)], scores[:, y.any(axis=0)])


def one_split(data, seed):
    """A random 60/20/20 split of the labels."""
    rows = np.random.default_rng(seed).permutation(data.labelled())
    split = Split(*map(np.sort, np.split(rows, [int(0.6 * len(rows)), int(0.8 * len(rows))])))
    several, whole = data.task == "multilabel", isinstance(data, scalenet.GraphSet)
    regressor = scalenet.GraphRegressor if whole else scalenet.NodeRegressor
    start = time.process_time()
    model = (scalenet.NodeClassifier if several else regressor)(seed=seed)
    scores = model.fit(replace(data, splits=(split,))).scores_
    found = {"ours": scores["macro_average_precision" if several else "r2"]}
    found |= {"rmse": scores.get("rmse"), "coverage": scores.get("interval_coverage")}
    found["our seconds"] = time.process_time() - start
    if whole:
        return found
    labels = pd.Series(np.asarray(data.labels))
    y = (labels.str.get_dummies(";") if several else labels.to_frame()).to_numpy(float)
    score, hidden = macro_average_precision if several else r2_score, y.copy()
    hidden[split.test], start = np.nan, time.process_time()
    theirs = hours_work.predict(data.adjacency, data.columns, hidden, split.train, split.val, score)
    found["its seconds"] = time.process_time() - start
    return found | {"hour": score(y[split.test], theirs[split.test])}


def interval(gaps):
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    return f"{gaps.mean():+.3f} ({low:+.3f} to {high:+.3f})"


def summary(runs, published):
    row = runs.astype(float).mean().dropna().round(3).to_dict()
    if published:
        row |= {"published": published, "over published": interval(runs["ours"] - published)}
    if "hour" in runs:
        best = max(runs["hour"].mean(), published or 0)
        row["over hour"] = interval(runs["ours"] - runs["hour"])
        row["less unexplained"] = f"{1 - (1 - runs['ours'].mean()) / (1 - best):.0%}"
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", default=[*TASKS])
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--store", type=Path, default=Path("build/tasks.json"))
    args = parser.parse_args()
    args.store.parent.mkdir(parents=True, exist_ok=True)
    done = json.loads(args.store.read_text("utf-8")) if args.store.exists() else {}
    for task in args.tasks:
        folder, label, published = TASKS[task]
        data, runs = read(args.folder / folder, label), done.setdefault(task, [])
        for seed in range(len(runs), args.splits):
            runs.append(one_split(data, seed))
            args.store.write_text(json.dumps(done), "utf-8")
        print(task, summary(pd.DataFrame(runs), published), flush=True)


if __name__ == "__main__":
    main()
