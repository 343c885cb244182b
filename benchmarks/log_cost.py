"""The time and memory of a log's features, beside those of reading it.

    python benchmarks/log_cost.py [--events N ...] [--cutoffs N ...] [--parquet] [--integer-ids]

A made-up log has text ids, a time, an amount, a fee and a kind, and a node for ten events, up to
a million. With cutoffs, 200,000 rows are shared among them. Each line runs in a fresh process.
"""

import argparse
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from reading import UNQUOTED, in_new_process

from scalenet.features.encoder import FeatureEncoder
from scalenet.io.read import read_graph

YEAR, START, ROWS, AT_ONCE = 365 * 86_400, 1_700_000_000, 200_000, 1_000_000


def names_of(n_events, integers):
    numbers = range(min(n_events // 10, 1_000_000))
    return pa.array(numbers if integers else [f"acct{k}" for k in numbers])


def write_log(path, n_events, integers):
    random, names = np.random.default_rng(0), names_of(n_events, integers)

    def batch(size):
        return pa.table(
            {
                "payer": names.take(random.integers(len(names), size=size)),
                "payee": names.take((len(names) * random.random(size) ** 2).astype(int)),
                "time": (START + random.integers(YEAR, size=size)).astype("datetime64[s]"),
                "amount": random.lognormal(4, 1, size).round(2),
                "fee": random.normal(1, 1, size).round(2),
                "kind": pa.array(["card", "wire", "cash"]).take(random.integers(3, size=size)),
            }
        )

    schema = batch(1).schema
    with (
        parquet.ParquetWriter(path, schema)
        if path.suffix == ".parquet"
        else csv.CSVWriter(path, schema, write_options=UNQUOTED)
    ) as writer:
        for done in range(0, n_events, AT_ONCE):
            writer.write(batch(min(AT_ONCE, n_events - done)))


def labels_at(n_events, n_cutoffs, integers):
    random, names = np.random.default_rng(0), names_of(n_events, integers)
    cutoffs = np.linspace(START + YEAR, START + YEAR / 2, n_cutoffs).round()
    rows = {
        "id": names.take(random.integers(len(names), size=ROWS)),
        "cutoff": random.choice(cutoffs, ROWS),
        "label": random.integers(2, size=ROWS),
    }
    return pd.DataFrame(rows).drop_duplicates(["id", "cutoff"])


def measure(path, labels):
    start = time.perf_counter()
    graph = read_graph(path, labels=labels)
    read = time.perf_counter()
    rows, width = FeatureEncoder().fit(graph).transform(graph).shape
    reading, features = read - start, time.perf_counter() - read
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
    times = f"{reading:.1f} | {features:.1f} | {features / reading:.1f}"
    return f"{rows:,} x {width} | {times} | {gigabytes:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[10**6, 3 * 10**6, 10**7])
    parser.add_argument("--cutoffs", type=int, nargs="+", default=[0])
    parser.add_argument("--parquet", action="store_true")
    parser.add_argument("--integer-ids", action="store_true")
    args = parser.parse_args()
    print("| events | cutoffs | table | reading, s | features, s | ratio | GB |")
    print("|---" * 7 + "|")
    for events in args.events:
        with TemporaryDirectory() as folder:
            path = Path(folder, "log.parquet" if args.parquet else "log.csv")
            in_new_process(write_log, path, events, args.integer_ids)
            for cutoffs in args.cutoffs:
                labels = labels_at(events, cutoffs, args.integer_ids) if cutoffs else None
                row = in_new_process(measure, path, labels)
                print(f"| {events:,} | {cutoffs} | {row} |", flush=True)


if __name__ == "__main__":
    main()
