"""Time and memory on large generated graphs, and the accuracy of mini-batches.

    python benchmarks/large.py epoch [NODES]        an epoch beside PyG, and the memory bandwidth
    python benchmarks/large.py train [CASE ...]     set-up, epoch, prediction and memory
    python benchmarks/large.py commands [NODES ...] fit, predict and inspect from CSV files
    python benchmarks/large.py fixed [NODES]        fixed models on the split that `fit` draws
    python benchmarks/large.py batches [GRAPH ...]  test accuracy, whole graph and mini-batches

Each measurement has a process of its own, so a peak includes the libraries and the graph.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import scalenet

MILLION = 1_000_000
EPOCHS = 4
ALL_SIX = {"beta": 0.5, "gamma": 0.5}
# Nodes, edges, features, and the network's options.
CASES = {
    "two-scales": (MILLION, 10 * MILLION, 64, {}),
    "six-scales": (MILLION, 10 * MILLION, 64, ALL_SIX),
    "mini-batch": (MILLION, 10 * MILLION, 64, {"batch_size": 2048}),
    "patents": (3 * MILLION, 14 * MILLION, 256, {}),
}
FIXED = {
    "1 layer": {"layers": 1, "normalisation": "dir"},
    "1 layer of means": {"layers": 1, "normalisation": "row"},
    "2 layers of means": {"normalisation": "row"},
    "2 layers of means, unit states": {"normalisation": "row", "l2": True},
}
FIXED_TRAINING = {"dropout": 0, "weight_decay": 0, "batch_size": 2048, "patience": 15, "plateau": 5}
# The network's options, the batch size and the number of seeds.
BATCHED = {
    "cora-ml": ({"preset": "paper", "patience": 100}, 64, 5),
    "squirrel": ({"preset": "paper", "beta": -1, "gamma": -1, "patience": 100}, 1024, 2),
    "squirrel --fanout 64": (
        {"preset": "paper", "beta": -1, "gamma": -1, "patience": 100, "fanout": 64},
        1024,
        2,
    ),
    "generated": ({}, 2048, 1),
}


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes(who=resource.RUSAGE_SELF):
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def print_row(*cells, header=False):
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|")
    print("|---" * len(cells) + "|\n" if header else "", end="", flush=True)


def time_training(n_nodes, n_edges, n_features, options, side="ours"):
    """Seconds to the end of the first epoch, for a later one, and to predict; and the peak."""
    from views import view_and_validation

    from scalenet.graph import Split
    from scalenet.models.making import make_model
    from scalenet.run import Run
    from scalenet.settings.models import resolve_settings

    graph = scalenet.generate_graph(n_nodes, n_edges, n_features=n_features)
    order = np.random.default_rng(0).permutation(n_nodes)
    split = Split(*map(np.sort, np.split(order, [int(0.6 * n_nodes), int(0.8 * n_nodes)])))
    view, val = view_and_validation(graph, split)
    settings = resolve_settings({"model": "scalenet", "epochs": EPOCHS, "device": "cpu", **options})
    stamps, predicting = [time.perf_counter()], None

    def after_epoch(*_):
        stamps.append(time.perf_counter())

    if side == "pyg":
        import pyg_scalenet

        pyg_scalenet.run_epochs(view, val, settings, after_epoch)
    else:
        model = make_model(settings)
        notes = model.fit(view, val, Run(after_epoch)).notes
        print(*notes, end="\n" * bool(notes))
        start = time.perf_counter()
        model.predict(view, view.rows)
        predicting = time.perf_counter() - start
    return stamps[1] - stamps[0], np.median(np.diff(stamps[1:])), predicting, peak_gigabytes()


def bandwidth(n_nodes):
    """Gigabytes a second, read and written, of a plain copy and of a product with A."""
    import torch

    from scalenet.ops.buffers import empty
    from scalenet.ops.operator import Operator

    def fastest(work):
        def once():
            start = time.perf_counter()
            work()
            return time.perf_counter() - start

        return min(once() for _ in range(5))

    adjacency = scalenet.generate_graph(n_nodes, n_features=0).adjacency
    operator = Operator(adjacency, once=True)
    x, y = (empty((n_nodes, 64), torch.empty(0)).fill_(1) for _ in range(2))
    gathered = adjacency.nnz * (x[0].nbytes + 8)
    copying = 2 * x.nbytes / fastest(lambda: y.copy_(x))
    multiplying = (gathered + 2 * y.nbytes) / fastest(lambda: operator.add_product(y, x))
    weight = torch.eye(64)
    dense = fastest(lambda: y.addmm_(x, weight))
    return copying / 1e9, multiplying / 1e9, gathered / 1e9, dense


def epoch(n_nodes=MILLION):
    n_nodes = int(n_nodes)
    print_row("", "set-up s", "epoch s", "prediction s", "peak GB", header=True)
    results = {}
    for side in ("pyg", "ours"):
        results[side] = isolated(time_training, n_nodes, None, 64, {}, side)
        print_row(side, *results[side])
    print(f"\nAn epoch is {results['pyg'][1] / results['ours'][1]:.1f}x faster.")
    copying, multiplying, gathered, dense = isolated(bandwidth, n_nodes)
    print(f"A copy moves {copying:.0f} GB/s, and a product with A {multiplying:.0f} GB/s.")
    # In the second layer, A and At each serve 60% of the rows forwards and backwards, and 20% more.
    sparse = 2 * (0.6 + 0.6 + 0.2) * gathered
    print(f"An epoch's sparse products read {sparse:.1f} GB: {sparse / copying:.2f} s of copying.")
    # Three weight matrices a layer: two products each in the first, and three in the second.
    print(f"Its dense products take {3 * (2 + 3 * 0.6 + 0.2) * dense:.2f} s by themselves.")


def train(*names):
    print_row("case", "set-up s", "epoch s", "prediction s", "peak GB", header=True)
    for name in names or CASES:
        print_row(name, *isolated(time_training, *CASES[name]))


def write_tables(n_nodes, folder):
    import pyarrow as pa
    from pyarrow.csv import write_csv

    graph = scalenet.generate_graph(n_nodes)
    sources, targets = graph.adjacency.nonzero()
    write_csv(pa.table({"source": sources, "target": targets}), folder / "edges.csv")
    columns = {f"x{k}": column.round(4) for k, column in enumerate(graph.features.T)}
    nodes = {"id": np.arange(n_nodes), "label": graph.labels.codes, **columns}
    write_csv(pa.table(nodes), folder / "nodes.csv")


def time_command(arguments):
    start, program = time.perf_counter(), Path(sys.executable).with_name("scalenet")
    subprocess.run([program, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, peak_gigabytes(resource.RUSAGE_CHILDREN)


def commands(*sizes):
    print_row("nodes", "command", "s", "peak GB", header=True)
    for n_nodes in map(int, sizes or (10_000, 100_000, MILLION)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            isolated(write_tables, n_nodes, folder)
            data, model = [folder / "edges.csv", "--nodes", folder / "nodes.csv"], folder / "model"
            for arguments in (
                ["fit", *data, "--label", "label", "--output", model],
                ["predict", model, *data, "--output", folder / "predicted.csv"],
                ["inspect", *data, "--label", "label"],
            ):
                print_row(n_nodes, arguments[0], *isolated(time_command, arguments))
            metrics = json.loads((model / "metrics.json").read_text())
            print_row(n_nodes, "test accuracy, %", 100 * metrics["test"]["accuracy"], "")


def accuracy(graph, **options):
    """On the split that `fit` would use, without the refit that follows a drawn one."""
    from scalenet.fitting.holding_out import Conditions
    from scalenet.settings.evaluation import EvaluationSettings

    seed = options.get("seed", 0)
    stored = EvaluationSettings(split_index=seed % max(1, len(graph.splits)))
    graph = replace(graph, splits=(Conditions.of(graph, stored, seed).split(),))
    return 100 * scalenet.NodeClassifier(model="scalenet", **options).fit(graph).scores_["accuracy"]


def fixed(n_nodes=MILLION):
    graph = scalenet.generate_graph(int(n_nodes))
    print_row("ScaleNet on A and At", "test accuracy", header=True)
    for name, options in FIXED.items():
        print_row(name, accuracy(graph, **FIXED_TRAINING, **options))


def batches(*names):
    print_row("graph", "seeds", "whole graph", "mini-batches", "difference", "its SE", header=True)
    for name in names or BATCHED:
        options, size, seeds = BATCHED[name]
        generated = name == "generated"
        graph = (
            scalenet.generate_graph(20_000) if generated else scalenet.load_dataset(name.split()[0])
        )
        whole, batched = (
            np.array([accuracy(graph, **options, seed=seed, batch_size=b) for seed in range(seeds)])
            for b in (0, size)
        )
        gains = batched - whole
        error = gains.std(ddof=1) / seeds**0.5 if seeds > 1 else ""
        print_row(name, seeds, whole.mean(), batched.mean(), gains.mean(), error)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (epoch, train, commands, fixed, batches)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
