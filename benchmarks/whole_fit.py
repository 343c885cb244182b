"""The whole `fit` and `predict` commands, beside those of another commit.

    git archive 41eddb2 src | tar -x -C OTHER
    python benchmarks/whole_fit.py OTHER/src [CASE ...]

The tables of facebook and wordnet are looked for in the data cache, under as-published/ and
tasks/. Made-up tables and finished runs are kept in --store, so a stopped run goes on.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from large import MILLION, isolated, print_row, write_tables

import scalenet
from scalenet.io.download import cache_folder

FACEBOOK, WORDNET = cache_folder("as-published") / "facebook", cache_folder("tasks") / "wordnet"
NAMED = ["telegram", "cora-ml", "citeseer", "chameleon", "chameleon-filtered", "squirrel-filtered"]
REAL = {name: [name] for name in [*NAMED, "squirrel", "minesweeper"]} | {
    "facebook": [
        *(FACEBOOK / "facebook_edges.csv", "--nodes", FACEBOOK / "facebook_target.csv"),
        *("--tokens", FACEBOOK / "facebook.json", "--label", "page_type", "--undirected"),
    ],
    "wordnet": [WORDNET / "edges.csv.gz", "--nodes", WORDNET / "nodes.csv.gz", "--label", "label"],
}


def pointing(n_nodes, shares, n_columns, folder):
    """Classes of these shares. Four edges in ten point to the next class, and columns are weak."""
    rng, count = np.random.default_rng(0), len(shares)
    y = rng.choice(count, n_nodes, p=np.divide(shares, sum(shares)))
    by_class, sizes = np.argsort(y), np.bincount(y)
    sources = rng.integers(n_nodes, size=10 * n_nodes)
    following = (y[sources] + 1) % count
    chosen = by_class[(np.cumsum(sizes) - sizes)[following] + rng.integers(sizes[following])]
    targets = np.where(rng.random(len(sources)) < 0.4, chosen, rng.permutation(sources))
    values = 0.15 * rng.standard_normal((count, n_columns))[y]
    values += rng.standard_normal(values.shape)
    nodes = pd.DataFrame(values.round(3)).add_prefix("x").assign(label=[f"c{k}" for k in y])
    nodes.to_csv(folder / "nodes.csv", index_label="id")
    pd.DataFrame({"source": sources, "target": targets}).to_csv(folder / "edges.csv", index=False)


MADE_UP = {
    "ordinary": (pointing, 8_000, [1] * 4, 1),
    "rare-class": (pointing, 8_000, [400, 1], 1),
    "300-classes": (pointing, 8_000, [1] * 300, 1),
    "million-generated": (write_tables, MILLION),
    "million-pointing": (pointing, MILLION, [1] * 8, 32),
}


def data_of(case, folder):
    if case in REAL:
        return REAL[case]
    if not (folder / "written").exists():
        isolated(*MADE_UP[case], folder)
        (folder / "written").touch()
    return [folder / "edges.csv", "--nodes", folder / "nodes.csv", "--label", "label"]


def timed(source, *arguments):
    """Seconds, and peak gigabytes on Linux."""
    script = "from scalenet.cli import main as cli; exit(getattr(cli, 'program', cli.main)())"
    words, start = [sys.executable, "-c", script, *arguments, "--overwrite"], perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(words, env=os.environ | {"PYTHONPATH": str(source)}, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"With {source}, this failed: {' '.join(map(str, arguments))}")
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def measured(source, case, folder, side):
    if not (kept := folder / f"{side}.json").exists():
        data, model = data_of(case, folder), folder / side
        seconds, peak = timed(source, "fit", *data, "--output", model)
        accuracy = 100 * json.loads((model / "metrics.json").read_text())["test"]["accuracy"]
        again, _ = timed(source, "predict", model, *data, "--output", folder / "predicted.csv")
        kept.write_text(json.dumps([seconds, peak, accuracy, again]))
    return json.loads(kept.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("other", type=Path)
    parser.add_argument("cases", nargs="*", default=[*REAL, *MADE_UP])
    parser.add_argument("--store", type=Path, default=Path("results/whole-fit"))
    options = parser.parse_args()
    sources = {"other": options.other.resolve(), "ours": Path(scalenet.__file__).parents[1]}
    for source in sources.values():
        compileall.compile_dir(source, quiet=1)
    names = ["fit, s", "GB", "accuracy", "predict, s"]
    heads = [f"{side}: {name}" for name in names for side in sources]
    print_row("case", "ratio", *heads, header=True)
    for case in options.cases:
        (folder := options.store / case).mkdir(parents=True, exist_ok=True)
        other, ours = (measured(source, case, folder, side) for side, source in sources.items())
        print_row(case, other[0] / ours[0], *np.ravel([other, ours], order="F").tolist())
