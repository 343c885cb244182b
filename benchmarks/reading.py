"""Time `read_graph` beside pandas on the same files: python benchmarks/reading.py

Each reading runs in a fresh process, so that its peak memory is its own.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from scalenet.features.encoder import FeatureEncoder
from scalenet.io.read import read_graph

UNQUOTED = csv.WriteOptions(quoting_style="none")
WIDE_ROWS, WIDE_COLUMNS = 5_000, 4_000


def write_edges(path, n_edges):
    random = np.random.default_rng(0)
    names = pa.array([f"user{k}" for k in random.permutation(n_edges // 10)])
    ends = [names.take(random.integers(len(names), size=n_edges)) for _ in range(2)]
    csv.write_csv(pa.table(ends, ["source", "target"]), path, UNQUOTED)


def write_wide_nodes(path):
    random = np.random.default_rng(0)
    words = {f"w{k}": (random.random(WIDE_ROWS) < 0.01).astype(int) for k in range(WIDE_COLUMNS)}
    csv.write_csv(pa.table({"id": np.arange(WIDE_ROWS), **words}), path, UNQUOTED)


def edges_by_pandas(path):
    frame = pd.read_csv(path)
    pd.factorize(pd.concat([frame["source"], frame["target"]]))


def wide_nodes_by_scalenet(path):
    graph = read_graph(pd.DataFrame({"source": [0], "target": [1]}), nodes=path)
    FeatureEncoder().fit(graph).transform(graph)


def measure(read, path):
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(title, peer, ours, path):
    (peer_s, peer_mb), (our_s, our_mb) = (in_new_process(measure, f, path) for f in (peer, ours))
    print(
        f"| {title} | {peer_s:.2f} | {our_s:.2f} | {our_s / peer_s:.2f} "
        f"| {peer_mb:,.0f} | {our_mb:,.0f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**6, 3 * 10**6, 10**7])
    sizes = parser.parse_args().edges
    print("| file | pandas, s | scalenet, s | ratio | pandas, MB | scalenet, MB |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for n_edges in sizes:
            in_new_process(write_edges, path, n_edges)
            compare(f"{n_edges:,} edges", edges_by_pandas, read_graph, path)
        in_new_process(write_wide_nodes, path)
        title = f"{WIDE_ROWS:,} nodes by {WIDE_COLUMNS:,} columns"
        compare(title, pd.read_csv, wide_nodes_by_scalenet, path)


if __name__ == "__main__":
    main()
