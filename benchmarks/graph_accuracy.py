"""Stratified 10-fold accuracy of `GraphClassifier`, which validates within each training fold.

python benchmarks/graph_accuracy.py mutag proteins nci1
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from sklearn.model_selection import StratifiedKFold

from scalenet import GraphClassifier, read_graph_set
from scalenet.graph import Split

FOLDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    parser.add_argument("--folds", type=int, nargs="+", default=range(FOLDS))
    arguments = parser.parse_args()
    for name in arguments.datasets:
        graphs = read_graph_set(name)
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=arguments.seed)
        splits = tuple(
            Split(train, train[:0], test)
            for train, test in folds.split(graphs.ids, graphs.labels.codes)
        )
        graphs, accuracies, seconds = replace(graphs, splits=splits), [], []
        for fold in arguments.folds:
            start = time.perf_counter()
            model = GraphClassifier(model=arguments.model, split_index=fold).fit(graphs)
            seconds.append(time.perf_counter() - start)
            accuracies.append(100 * model.scores_["accuracy"])
            print(f"{name} fold {fold}: {accuracies[-1]:.2f} in {seconds[-1]:.1f} s", flush=True)
        spread = f" ± {np.std(accuracies, ddof=1):.1f}" if len(accuracies) > 1 else ""
        print(f"{name}: {np.mean(accuracies):.1f}{spread}, {np.mean(seconds):.1f} s a fold")


if __name__ == "__main__":
    main()
