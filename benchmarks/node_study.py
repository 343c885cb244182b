"""Time a small node study beside the same runs as plain PyTorch loops.

    python benchmarks/node_study.py [telegram cora-ml ...]

The study is ScaleNet at the paper's settings on ten splits, for a fixed number of epochs. The plain
loops run the fastest PyG version of that network, one after another and then on joblib's workers.
Our time includes reading, storing and testing; any time with workers includes starting them.
"""

import sys
import time
from tempfile import TemporaryDirectory

import pyg_scalenet
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from views import view_and_validation

from scalenet import compare, load_dataset
from scalenet.settings.models import resolve_settings

OPTIONS = {"preset": "paper", "epochs": 200, "patience": 200, "device": "cpu"}


def plain_loops(name, workers):
    graph = load_dataset(name)
    splits = [view_and_validation(graph, split) for split in graph.splits]
    settings = resolve_settings({"model": "scalenet", **OPTIONS}, name)
    run = delayed(pyg_scalenet.run_epochs)
    Parallel(workers, mmap_mode="c")(run(*it, settings, lambda: None) for it in splits)


def study(name, workers):
    with TemporaryDirectory() as store:
        compare(datasets=[name], models=["scalenet"], store=store, workers=workers, **OPTIONS)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    elapsed = time.perf_counter() - start
    get_reusable_executor(reuse=True).shutdown()
    return elapsed


def main(names):
    print("| graph | loops s | loops on workers s | compare s | ratios |")
    print("|---" * 5 + "|")
    for name in names:
        serial, shared = seconds(plain_loops, name, 1), seconds(plain_loops, name, -1)
        ours = seconds(study, name, None)
        ratios = f"{serial / ours:.1f}x, {shared / ours:.1f}x"
        print(f"| {name} | {serial:.1f} | {shared:.1f} | {ours:.1f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["telegram"])
