"""Time every command and its Python call, on a small and a large made-up table.

    python benchmarks/commands.py [NODES ...]

The tables are accounts that pay one another: string ids, hubs, free text, a category, a date and
skewed amounts with gaps. As a set of graphs, each 20 accounts are one. A Python call includes
reading the files, and comes after a first use has paid for the imports.
"""

import shlex
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

import scalenet

KINDS = np.array(["shop", "bank", "person", "charity", "agency", "club"])
TABLES = "edges.csv --nodes nodes.csv"


def write_tables(n):
    rng = np.random.default_rng(n)
    ids, kinds = np.char.add("acct-", np.arange(n).astype(str)), rng.integers(6, size=n)

    def hint():
        return np.where(rng.random(n) < 0.25, kinds, rng.integers(6, size=n))

    words = [np.char.add("w", (100 * hint() + rng.zipf(1.5, n) % 100).astype(str)) for _ in "abcd"]
    nodes = {
        "id": ids,
        "about": pd.Series(words[0]).str.cat(list(map(pd.Series, words[1:])), sep=" "),
        "region": np.char.add("region ", (hint() + 6 * rng.integers(5, size=n)).astype(str)),
        "opened": np.datetime64("2015-01-01") + rng.integers(3000, size=n),
        "balance": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(hint() / 3).round(2)),
        "kind": np.where(rng.random(n) < 0.5, KINDS[kinds], ""),
    }
    payers, payees = rng.integers(n, size=30 * n), (n * rng.random(30 * n) ** 3).astype(int)
    kept = rng.random(30 * n) < np.where(kinds[payees] == (kinds[payers] + 1) % 6, 0.8, 0.15)
    pd.DataFrame({"from": ids[payers[kept]], "to": ids[payees[kept]]}).to_csv(
        "edges.csv", index=False
    )
    pd.DataFrame(nodes).to_csv("nodes.csv", index=False)

    group, payers = np.arange(n) // 20, np.tile(np.arange(n), 2)
    payees = 20 * group[payers] + rng.integers(20, size=2 * n) // (1 + group[payers] % 2)
    pd.DataFrame({"from": ids[payers], "to": ids[payees]}).to_csv("inner.csv", index=False)
    members = {"id": ids, "group": group, "region": nodes["region"], "odd": group % 2}
    pd.DataFrame(members).to_csv("members.csv", index=False)
    scores = {"model": np.repeat(KINDS, 30), "seed": np.tile(np.arange(30), 6)}
    pd.DataFrame({**scores, "accuracy": rng.random(180)}).to_csv("scores.csv", index=False)


def graph():
    return scalenet.read_graph("edges.csv", nodes="nodes.csv", label="kind")


def graphs():
    return scalenet.read_graph_set("inner.csv", nodes="members.csv", graph="group", label="odd")


def study():
    scalenet.compare(datasets=[graph()], models=["mlp", "gcn"], seeds=2, epochs=50, store="runs-2")


JOBS = {
    "fit": (
        f"fit {TABLES} --label kind --output nodes",
        lambda: scalenet.NodeClassifier().fit(data := graph()).predict(data),
    ),
    "predict": (
        f"predict nodes {TABLES} --output nodes-again.csv",
        lambda: scalenet.load("nodes").predict(graph()),
    ),
    "inspect": (f"inspect {TABLES} --label kind", lambda: scalenet.inspect(graph())),
    "compare, 4 runs of 50 epochs": (
        f"compare --datasets {TABLES} --label kind --models mlp gcn --seeds 0 1 --epochs 50",
        study,
    ),
    "compare --scores": (
        "compare --scores scores.csv",
        lambda: scalenet.compare(scores="scores.csv"),
    ),
    "fit, whole graphs": (
        "fit inner.csv --nodes members.csv --graph group --label odd --output graphs",
        lambda: scalenet.GraphClassifier().fit(data := graphs()).predict(data),
    ),
    "predict, whole graphs": (
        "predict graphs inner.csv --nodes members.csv --output graphs-again.csv",
        lambda: scalenet.load("graphs").predict(graphs()),
    ),
    "datasets": ("datasets", None),
    "--help": ("--help", None),
}


def seconds(call):
    start = perf_counter()
    call()
    return f"{perf_counter() - start:.1f}"


def print_rows(n):
    program = Path(sys.executable).with_name("scalenet")
    with TemporaryDirectory() as folder, chdir(folder):
        write_tables(n)
        for name, (command, call) in JOBS.items():
            words = [program, *shlex.split(command)]
            run = partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)
            print(
                f"| {n:,} | {name} | {seconds(run)} | {seconds(call) if call else ''} |", flush=True
            )


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [2_000, 50_000]
    scalenet.NodeClassifier(effort="quick", epochs=2).fit(scalenet.generate_graph(100))
    for name in scalenet.__all__:
        getattr(scalenet, name)
    print("| nodes | job | command, s | Python, s |\n|---|---|---|---|")
    for size in sizes:
        print_rows(size)
