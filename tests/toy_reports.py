"""Made-up inputs for the tests of reports."""

import numpy as np
import pandas as pd
from toy_tables import fit, graph_of, tables

import scalenet

HOSTILE = (
    "<script>console.error('ran')</script>",
    "[red]",
    "$x^2$",
    "a|b",
    "=1+1",
    '"><img src=missing.png>',
    "{{ 7 * 7 }} &amp;",
    "数据 🧬 é",
    "bell\x07\nline",
    "long" * 40,
)


def fitted(classes=("art", "law"), n=200, prefix="n", column="x", **options):
    """A quarter of the nodes have no label."""
    edges, nodes = tables(n, classes=classes, prefix=prefix)
    nodes["topic"] = nodes["topic"].mask(nodes.index % 4 == 0)
    return fit(graph_of(edges, nodes.rename(columns={"x": column})), **options)


def hostile_fit():
    return fitted(HOSTILE, n=400, prefix="<b>$", column=HOSTILE[0], beta=0.5, gamma=0.5)


def study_of(medians, store, study=None, **options):
    """Twelve seeds of each arm, scattered a little round its median."""
    random = np.random.default_rng(0)
    rows = [
        {"model": name, "seed": seed, "accuracy": median + 0.01 * random.standard_normal()}
        for name, median in medians.items()
        for seed in range(12)
    ]
    return scalenet.compare(study, scores=pd.DataFrame(rows), store=store, **options)
