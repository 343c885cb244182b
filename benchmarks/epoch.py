"""Time an epoch (one training step and one evaluation) beside the fastest PyG version.

    python benchmarks/epoch.py [telegram cora-ml citeseer chameleon squirrel random-1000 ...]

Named datasets run at the paper's settings. `random-N` has N nodes, ten edges a node, 64 dense
features and no twins, and runs at the default settings. Each side runs in a process of its own,
which imports both libraries, so that the peaks of memory can be compared. Both run on a GPU if
there is one.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pyg_scalenet
import torch
from scipy.sparse import random_array
from views import view_and_validation

from scalenet import load_dataset
from scalenet.graph import Graph, Split
from scalenet.models.making import make_model
from scalenet.run import Run
from scalenet.scales.chain import pattern
from scalenet.settings.models import resolve_settings

PAPER_GRAPHS = ["telegram", "cora-ml", "citeseer", "chameleon", "squirrel"]
RANDOM_GRAPHS = ["random-1000", "random-10000", "random-100000"]
ON_A_GPU = torch.cuda.is_available()
SECONDS, FEWEST_EPOCHS, WARM_UP = 2.0, 8, 3


class Enough(Exception):
    pass


def problem(name):
    endless = {"model": "scalenet", "epochs": 10**6, "patience": 10**6}
    if name.startswith("random-"):
        n, rng = int(name.removeprefix("random-")), np.random.default_rng(0)
        adjacency = pattern(random_array((n, n), density=10 / n, format="csr", rng=rng))
        features, labels = rng.standard_normal((n, 64), np.float32), rng.integers(0, 5, n)
        parts = np.split(rng.permutation(n), [int(0.6 * n), int(0.8 * n)])
        ids = pd.RangeIndex(n)
        graph = Graph(adjacency, ids, pd.DataFrame(index=ids), features, pd.Categorical(labels))
        return *view_and_validation(graph, Split(*parts)), resolve_settings(endless)
    graph, settings = load_dataset(name), resolve_settings({**endless, "preset": "paper"}, name)
    return *view_and_validation(graph, graph.splits[0]), settings


def measure(name, side):
    """Seconds to the end of the first epoch, median seconds an epoch, and peak megabytes."""
    view, val, settings = problem(name)
    if ON_A_GPU:  # Starting CUDA is no part of either side's set-up.
        torch.ones(8, 8, device="cuda").matrix_power(2).sum().item()
    stamps = [time.perf_counter()]

    def after_epoch(*_):
        stamps.append(time.perf_counter())
        if len(stamps) > WARM_UP + FEWEST_EPOCHS and stamps[-1] - stamps[WARM_UP] > SECONDS:
            raise Enough

    try:
        if side == "pyg":
            pyg_scalenet.run_epochs(view, val, settings, after_epoch)
        else:
            make_model(settings).fit(view, val, Run(after_epoch))
    except Enough:
        pass
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    megabytes = torch.cuda.max_memory_allocated() / 2**20 if ON_A_GPU else megabytes
    return stamps[1] - stamps[0], np.median(np.diff(stamps[WARM_UP:])), megabytes


def main(names):
    on = torch.cuda.get_device_name() if ON_A_GPU else f"{torch.get_num_threads()} threads"
    print(f"torch {torch.__version__}, {on}\n")
    print("| graph | PyG ms | ours ms | ratio | PyG set-up s | ours set-up s | PyG MB | ours MB |")
    print("|---" * 8 + "|")
    ratios = {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in names:
            peer, ours = (pool.submit(measure, name, side).result() for side in ("pyg", "ours"))
            ratios[name] = peer[1] / ours[1]
            print(
                f"| {name} | {peer[1] * 1e3:.1f} | {ours[1] * 1e3:.2f} | {ratios[name]:.1f}x "
                f"| {peer[0]:.2f} | {ours[0]:.2f} | {peer[2]:.0f} | {ours[2]:.0f} |",
                flush=True,
            )
    if set(PAPER_GRAPHS) <= set(ratios):
        mean = np.exp(np.mean([np.log(ratios[name]) for name in PAPER_GRAPHS]))
        print(f"\nGeometric mean on the paper's graphs: {mean:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or PAPER_GRAPHS + RANDOM_GRAPHS)
