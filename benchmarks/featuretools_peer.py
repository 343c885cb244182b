"""featuretools with cutoff times, then LightGBM. It needs pandas 2, so an environment of its own.

    python benchmarks/featuretools_peer.py FOLDER bitcoin-otc|f1-dnf|f1-position default|chosen

`chosen` is one level of hand-picked aggregates, over two windows and all of the past. It prints the
test score and the seconds as JSON.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import featuretools as ft
import lightgbm
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score

AGGREGATES = ["count", "mean", "min", "max", "sum", "std", "time_since_last", "time_since_first"]


def bitcoin_otc(folder, _):
    edges, labels = (
        pd.read_csv(folder / "bitcoin-otc" / f"{it}.csv.gz") for it in ("edges", "labels")
    )
    edges = edges.assign(
        time=pd.to_datetime(edges["time"], unit="s"), negative=1.0 * (edges["rating"] < 0)
    )
    tables = ft.EntitySet()
    traders = pd.DataFrame({"id": pd.concat([edges["source"], edges["target"]]).unique()})
    tables.add_dataframe(traders, "nodes", "id")
    tables.add_dataframe(edges, "ratings", "row", make_index=True, time_index="time")
    for end in ("source", "target"):
        tables.add_relationship("nodes", "id", "ratings", end)
    return tables, labels.assign(cutoff=pd.to_datetime(labels["cutoff"], unit="s")), (30, 180)


def f1(folder, task):
    def read(name):
        return pd.read_csv(folder / "f1" / f"{name}.csv.gz")

    tables = ft.EntitySet()
    tables.add_dataframe(read("drivers")[["driverId", "dob", "nationality"]], "nodes", "driverId")
    for name in ("results", "standings", "qualifying"):
        rows = read(name).drop(columns=["raceId", "constructorId"], errors="ignore")
        if name == "results":
            rows["finished"] = 1.0 * (rows.pop("statusId") == 1)
        rows = rows.astype({"date": "datetime64[ns]"})
        tables.add_dataframe(rows, name, rows.columns[0], time_index="date")
        tables.add_relationship("nodes", "driverId", name, "driverId")
    labels = read(task.replace("f1", "labels")).rename(columns={"driverId": "id"})
    return tables, labels.assign(cutoff=pd.to_datetime(labels["cutoff"])), (90, 365)


def features_of(tables, labels, windows, chosen):
    cutoffs = pd.DataFrame({"instance_id": labels["id"], "time": labels["cutoff"]})
    options = {"entityset": tables, "target_dataframe_name": "nodes", "cutoff_time": cutoffs}
    if not chosen:
        return ft.dfs(**options)[0].reset_index(drop=True)
    options |= {"agg_primitives": AGGREGATES, "trans_primitives": ["age"], "max_depth": 1}
    found = [ft.dfs(**options, training_window=it and f"{it} days")[0] for it in (None, *windows)]
    return pd.concat([it.reset_index(drop=True) for it in found], axis=1)


def test_score(table, labels, is_number):
    x = table.select_dtypes(["number", "bool", "boolean"]).astype(float).to_numpy()
    y, part = labels["label"].to_numpy(), labels["split"].to_numpy()
    options = {"objective": "l1" if is_number else "binary", "learning_rate": 0.05, "verbosity": -1}
    options |= {"num_leaves": 15, "feature_fraction": 0.3, "max_bin": 63}

    def data(rows):
        return lightgbm.Dataset(x[rows], y[rows])

    stop = [lightgbm.early_stopping(50, verbose=False)]
    tuned = lightgbm.train(
        options, data(part == "train"), 2000, [data(part == "val")], callbacks=stop
    )
    predicted = lightgbm.train(options, data(part != "test"), tuned.best_iteration).predict(
        x[part == "test"]
    )
    return (mean_absolute_error if is_number else roc_auc_score)(y[part == "test"], predicted)


def main(folder, task, recipe):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    tables, labels, windows = (bitcoin_otc if task == "bitcoin-otc" else f1)(Path(folder), task)
    table = features_of(tables, labels, windows, recipe == "chosen")
    features = time.perf_counter() - start
    score = test_score(table, labels, task == "f1-position")
    print(json.dumps({"score": score, "features": features, "fit": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
