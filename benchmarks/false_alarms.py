"""How often the checks of new data speak up about a fresh sample of the same data.

    python benchmarks/false_alarms.py

A sample is a new graph from the same generator, with half of its labels. Any note of a shift, and
any refusal, is an alarm. The last column divides one column by 100, which should stop every run.
"""

import runpy
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from large import print_row

import scalenet

SAMPLES = 100
PAYMENTS = runpy.run_path(Path(__file__).parents[1] / "examples" / "made_up_payments.py")


def generated(n, seed):
    graph = scalenet.generate_graph(n, n_features=20, seed=seed)
    edges = pd.DataFrame(np.transpose(graph.adjacency.tocoo().coords), columns=["source", "target"])
    nodes = pd.DataFrame(graph.features).add_prefix("x").assign(label=graph.labels)
    return edges, nodes.rename(columns={"x0": "amount"})


def skewed(n, seed):
    """A heavy-tailed number to predict, from columns with gaps, rare flags and many categories."""
    rng, (edges, _) = np.random.default_rng(seed), generated(n, seed)
    nodes = pd.DataFrame({"amount": rng.lognormal(3, 1.5, n), "flag": rng.random(n) < 0.02})
    nodes["town"] = [f"town {k}" for k in rng.zipf(1.5, n) % 200]
    nodes["age"] = np.where(rng.random(n) < 0.2, np.nan, rng.integers(18, 90, n))
    return edges, nodes.assign(label=nodes["amount"] * rng.lognormal(nodes["flag"], 0.3))


def payments(n, seed):
    """Those of the example, with its rare class."""
    PAYMENTS["main"].__globals__["ACCOUNTS"] = n
    rng = np.random.default_rng(seed)
    opened, is_mule = rng.uniform(0, 270, n), rng.random(n) < 0.08
    parts = (
        PAYMENTS["ordinary_payments"](rng, opened),
        PAYMENTS["large_transfers"](rng, opened, is_mule),
    )
    return pd.concat(parts, ignore_index=True), pd.DataFrame({"label": is_mule})


def read(edges, nodes):
    nodes = nodes.assign(id=nodes.index, label=nodes["label"].where(nodes.index % 2 == 0))
    return scalenet.read_graph(edges, nodes=nodes, label="label")


def alarms(model, edges, nodes):
    """Whether there is a note of a shift, and whether the run stops."""
    with suppress(scalenet.InputError):
        return any("shifted" in it for it in model.predictions(read(edges, nodes)).notes), False
    return True, True


if __name__ == "__main__":
    print_row(
        "data", "nodes of the fit", "of a sample", "alarms, %", "stopped if broken, %", header=True
    )
    for make in (generated, skewed, payments):
        kind = scalenet.NodeRegressor if make is skewed else scalenet.NodeClassifier
        model = kind().fit(read(*make(2_000, 0)))
        for n in (200, 2_000):
            samples = [make(n, seed) for seed in range(1, SAMPLES + 1)]
            false = np.mean([alarms(model, *it)[0] for it in samples])
            broken = (
                [it.assign(amount=it["amount"] / 100) if "amount" in it else it for it in tables]
                for tables in samples[:20]
            )
            stopped = np.mean([alarms(model, *it)[1] for it in broken])
            print_row(make.__name__, "2,000", f"{n:,}", 100 * false, 100 * stopped)
