"""Mean test accuracy of ScaleNet at the paper's settings, over the ten splits.

    python benchmarks/accuracy.py [telegram cora-ml citeseer chameleon squirrel]

Runs are stored in results/accuracy, so a stopped benchmark resumes. Telegram's one feature and its
splits are random draws that the authors froze in a pickle. The row `telegram-authors` uses them,
if the data cache has them as telegram/telegram_scalenet_splits.npz (`x` and three `*_masks`).
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scalenet import NodeClassifier, load_dataset
from scalenet.graph import Split
from scalenet.io.download import cache_folder
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store

AUTHORS_DRAWS = cache_folder("telegram") / "telegram_scalenet_splits.npz"
AUTHORS_MEANS = {
    "telegram-authors": 95.9,
    "telegram": 95.9,
    "cora-ml": 82.2,
    "citeseer": 68.1,
    "chameleon": 79.3,
    "squirrel": 75.3,
}


def load(name):
    if name != "telegram-authors":
        return load_dataset(name)
    draws = np.load(AUTHORS_DRAWS)
    masks = zip(*(draws[f"{part}_masks"] for part in ("train", "val", "test")), strict=True)
    splits = tuple(Split.from_masks(*three) for three in masks)
    return replace(load_dataset("telegram"), features=draws["x"], splits=splits)


def accuracy(name, split, _run):
    model = NodeClassifier(model="scalenet", preset="paper", split_index=split, seed=split)
    return model.fit(load(name)).scores_["accuracy"]


def main(names):
    store = Store(Path("results/accuracy"))
    print("| graph | ours | the authors' 30 runs | seconds a run |\n|---|---|---|---|")
    for name in names:
        jobs = [Job({"graph": name, "split": k}, partial(accuracy, name, k)) for k in range(10)]
        outcomes = run_jobs(jobs, store, Run())
        if errors := [outcome.error for outcome in outcomes if outcome.error]:
            sys.exit(errors[0])
        scores = 100 * np.array([outcome.result for outcome in outcomes])
        seconds = np.mean([outcome.seconds for outcome in outcomes])
        print(
            f"| {name} | {scores.mean():.1f} ± {scores.std(ddof=1):.1f} "
            f"| {AUTHORS_MEANS[name]} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(AUTHORS_MEANS)[0 if AUTHORS_DRAWS.exists() else 1 :])
