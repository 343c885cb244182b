"""A graph without a few of its nodes, and those nodes as a request to score."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Parted(NamedTuple):
    edges: pd.DataFrame
    nodes: pd.DataFrame
    new_edges: pd.DataFrame
    new_nodes: pd.DataFrame

    @property
    def request(self):
        return {"nodes": self.new_nodes, "edges": self.new_edges}

    @property
    def grown(self):
        return pd.concat([self.edges, self.new_edges]), pd.concat([self.nodes, self.new_nodes])


def parted(edges, nodes, ids, label="y", ends=slice(2)):
    touching, new = edges.iloc[:, ends].isin(ids).any(axis=1), nodes["id"].isin(ids)
    return Parted(edges[~touching], nodes[~new], edges[touching], nodes[new].drop(columns=label))


def assert_alike(table, expected, tolerance):
    """Probabilities within the tolerance; numbers within it times their spread."""
    rows = expected.loc[table.index.unique()]
    assert list(table.columns) == list(expected.columns)
    for name in {"split", "no_evidence", "cutoff"} & {*table}:
        assert table[name].astype(str).tolist() == rows[name].astype(str).tolist()
    is_number = "low" in table
    names = ["prediction"] if is_number else [it for it in table if it.startswith("p_")]
    assert len(expected) == 1 or expected[names].std().max() > 0.01
    unit = expected["prediction"].std() if is_number else 1
    np.testing.assert_allclose(table[names], rows[names], atol=tolerance * unit, rtol=0)
