"""Time each node model's set-up and epoch beside PyG or PyGSD, at the default settings.

    python benchmarks/models.py [telegram squirrel ...] [--models gcn dig ...]

An epoch is one training step and one evaluation. Set-up lasts until the first step has ended.
A peer whose matrices take longer than `LIMIT` to build is stopped. On Squirrel the peer of
`magnet` needs up to 16 GB.
"""

import argparse
import signal
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from epoch import problem
from pyg_baselines import DIG_BY_EIGENVECTOR, PEERS
from pyg_scalenet import dense_tensor
from torch.nn.functional import cross_entropy

from scalenet.models.ensemble.families import FAMILIES
from scalenet.models.making import make_model
from scalenet.run import Run
from scalenet.settings.models import MODELS, resolve_settings

SECONDS, FEWEST_EPOCHS, LIMIT = 0.4, 2, 60
NAMES = [name for name in MODELS if name not in ("auto", "grid", *FAMILIES)] + ["1igu3"]


class Stop(Exception):
    pass


def stop(*_):
    raise Stop


def timed(run):
    """Seconds of set-up and median seconds an epoch; None if it was stopped at the limit."""
    stamps = [time.perf_counter()]

    def after_step(*_):
        stamps.append(time.perf_counter())
        if len(stamps) > 1 + FEWEST_EPOCHS and stamps[-1] - stamps[1] > SECONDS:
            raise Stop

    with suppress(Stop):
        run(after_step)
    return (stamps[1] - stamps[0], np.median(np.diff(stamps[1:]))) if stamps[1:] else None


def ours(name, view, val, after_step):
    settings = resolve_settings(
        {"model": name, "epochs": 10**6, "patience": 10**6, "device": "cpu"}
    )
    make_model(settings).fit(view, val, Run(after_step))


def peer(build, x, edges, train, val, after_step):
    rows, y, held, truth = map(torch.tensor, (train.rows, train.y, val.rows, val.y))
    signal.alarm(LIMIT)
    module, inputs = build(x, edges, int(y.max()) + 1)
    signal.alarm(0)
    optimiser = torch.optim.Adam(module.parameters(), lr=0.01, weight_decay=5e-4, fused=True)
    while True:
        optimiser.zero_grad()
        cross_entropy(module.train()(*inputs)[rows], y).backward()
        optimiser.step()
        after_step()
        with torch.no_grad():
            logits = module.eval()(*inputs)[held]
            cross_entropy(logits, truth).item()
            (logits.argmax(1) == truth).float().mean().item()


def load(graph):
    """Our arguments, and a peer's."""
    view, val, _ = problem(graph)
    edges = torch.tensor(np.array(view.adjacency.nonzero()), dtype=torch.int64)
    return (view, val), (dense_tensor(view.features), edges, view.known, val)


def warm_up(names):
    """The first use of a layer loads or generates code, which is no graph's set-up."""
    own, inputs = load("random-100")
    for name in names:
        runs = [partial(peer, build, *inputs) for build in PEERS.get(name, ())]
        for run in (partial(ours, name, *own), *runs):
            with suppress(Stop):
                run(stop)


def table(graph, names):
    """Prints a row a model, and yields the ratios of set-up and of epoch."""
    arguments, inputs = load(graph)
    print(f"\n| {graph} | peer set-up s | ours | ratio | peer epoch ms | ours | ratio |")
    print("|---" * 7 + "|")
    for name in names:
        own = timed(partial(ours, name, *arguments))
        timings = [timed(partial(peer, build, *inputs)) for build in PEERS.get(name, ())]
        if not any(timings):
            print(row(name, own, None, f"over {LIMIT}" if timings else ""), flush=True)
            continue
        theirs = np.min([timing for timing in timings if timing], axis=0)
        print(row(name, own, theirs), flush=True)
        yield np.divide(theirs, own)
        if name == "dig":
            theirs = timed(partial(peer, DIG_BY_EIGENVECTOR, *inputs))
            print(row("dig, against the dense eigenvector", own, theirs, f"over {LIMIT}"))


def row(name, own, theirs, missing=""):
    if theirs is None:
        return f"| {name} | {missing} | {own[0]:.3f} | | | {own[1] * 1e3:.1f} | |"
    return (
        f"| {name} | {theirs[0]:.3f} | {own[0]:.3f} | {theirs[0] / own[0]:.1f}x "
        f"| {theirs[1] * 1e3:.1f} | {own[1] * 1e3:.1f} | {theirs[1] / own[1]:.1f}x |"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("graphs", nargs="*", default=["telegram", "squirrel"])
    parser.add_argument("--models", nargs="+", default=NAMES)
    arguments = parser.parse_args()
    signal.signal(signal.SIGALRM, stop)
    warnings.filterwarnings("ignore", ".*[sS]parse.*")
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    warm_up(arguments.models)
    for graph in arguments.graphs:
        if ratios := list(table(graph, arguments.models)):
            set_up, epoch = np.exp(np.log(ratios).mean(axis=0))
            print(f"\nGeometric means: set-up {set_up:.1f}x, epoch {epoch:.1f}x")


if __name__ == "__main__":
    main()
