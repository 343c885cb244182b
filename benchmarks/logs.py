"""The default model on logs and on graphs with kinds, from the tables as they come.

    python benchmarks/logs.py FOLDER [task ...] [--featuretools PYTHON]

FOLDER holds payments, bitcoin-otc, f1, imdb and dblp. An interval is a 95% bootstrap over the test
nodes, each with all of its rows. PYTHON is an interpreter that has featuretools and LightGBM.
"""

import argparse
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics

import scalenet
from scalenet.features.encoder import FeatureEncoder

FROZEN_AT = "2010-01-01"
WITH_PEER = ("bitcoin-otc", "f1-dnf", "f1-position")


def tested(estimator, graph):
    """The test rows' predictions, beside their labels."""
    table = estimator.fit(graph).predictions(graph).table
    labels = np.asarray(graph.labels)[graph.predicted]
    return table.assign(label=labels)[table["split"] == "test"]


def ranking(metric, table):
    return metric(table["label"].astype(int), table["p_1"])


def payments(folder):
    def month(name):
        edges, nodes = (
            folder / "payments" / f"{it}{name}.csv.gz" for it in ("payments", "accounts")
        )
        return scalenet.read_graph(edges, nodes=nodes, label="is_fraud")

    table = scalenet.NodeClassifier().fit(month("")).predictions(month("-next")).table
    truth = pd.read_csv(folder / "payments" / "truth-next.csv.gz", index_col=0)["is_fraud"]
    return table.loc[truth.index].assign(label=truth), partial(
        ranking, metrics.average_precision_score
    )


def with_cutoffs(folder, task):
    if task == "bitcoin-otc":
        return scalenet.read_graph(folder / task)
    return scalenet.read_graph(folder / "f1", labels=folder / "f1" / f"labels-{task[3:]}.csv.gz")


def in_time(folder, task):
    graph = with_cutoffs(folder, task)
    if task != "f1-position":
        return tested(scalenet.NodeClassifier(), graph), partial(ranking, metrics.roc_auc_score)
    table = tested(scalenet.NodeRegressor(), graph)
    return table, lambda it: (it["label"] - it["prediction"]).abs().mean()


def frozen(folder, task):
    """As RelBench has it: no table has a row from the test period."""
    with TemporaryDirectory() as copy:
        Path(copy, "f1").mkdir()
        for path in (folder / "f1").iterdir():
            rows = pd.read_csv(path, dtype=str, keep_default_na=False)
            rows = rows[rows["date"] <= FROZEN_AT] if "date" in rows else rows
            rows.to_csv(Path(copy, "f1", path.name), index=False)
        return in_time(Path(copy), task)


def with_kinds(folder, task):
    graph = scalenet.read_graph(folder / task, label="label", split_column="split")

    def micro_f1(table):
        sets = (
            table[["label", "prediction"]]
            .fillna("")
            .astype(str)
            .map(lambda it: {*it.split(";")} - {""})
        )
        return (
            2
            * sum(map(len, map(set.intersection, *sets.T.to_numpy(), strict=True)))
            / sets.map(len).sum(axis=None)
        )

    return tested(scalenet.NodeClassifier(), graph), micro_f1  # With one label each, the accuracy.


TASKS = {
    "payments": payments,
    **{task: partial(in_time, task=task) for task in WITH_PEER},
    **{f"{task}-frozen": partial(frozen, task=task) for task in WITH_PEER[1:]},
    **{task: partial(with_kinds, task=task) for task in ("imdb", "dblp")},
}


def interval(table, score):
    nodes, random = [*table.groupby(level=0).indices.values()], np.random.default_rng(0)
    draws = (random.integers(len(nodes), size=len(nodes)) for _ in range(300))
    scores = [score(table.iloc[np.concatenate([nodes[k] for k in it])]) for it in draws]
    return "{:.3f} to {:.3f}".format(*np.quantile(scores, [0.025, 0.975]))


def beside_featuretools(folder, task, python, fit):
    """Both sides' times include reading the tables, and neither's its imports."""
    start = time.perf_counter()
    FeatureEncoder().fit(graph := with_cutoffs(folder, task)).transform(graph)
    features = time.perf_counter() - start
    for recipe in ("default", "chosen"):
        command = [python, Path(__file__).with_name("featuretools_peer.py"), folder, task, recipe]
        peer = json.loads(subprocess.check_output(command))
        print(
            f"  featuretools, {recipe}: {peer['score']:.3f}; features {peer['features']:.1f} s "
            f"to our {features:.2f} ({peer['features'] / features:.0f}x); "
            f"whole fit {peer['fit']:.1f} s ({peer['fit'] / fit:.1f}x)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", default=[*TASKS])
    parser.add_argument("--featuretools")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for module in ("lightgbm", "polars", "scalenet.estimators.public", "scalenet.io.read"):
        __import__(module)
    for task in args.tasks:
        start = time.perf_counter()
        table, score = TASKS[task](args.folder)
        seconds = time.perf_counter() - start
        print(f"{task}: {score(table):.3f} ({interval(table, score)}) in {seconds:.1f} s")
        if args.featuretools and task in WITH_PEER:
            beside_featuretools(args.folder, task, args.featuretools, seconds)


if __name__ == "__main__":
    main()
