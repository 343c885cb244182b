"""Made-up graphs whose labels depend on chosen scales."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.graph import Graph, Indices
from scalenet.io.limits import check_limit
from scalenet.scales.chain import apply, pattern
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings

Vectors = NDArray[np.float32]

_MOST_TRAITS = 16
_DEGREE_EXPONENT = 2.5
_ROUNDS_OF_EDGES = 12
_CELLS_AT_ONCE = 2**22


def generate_graph(
    n_nodes: int,
    n_edges: int | None = None,
    *,
    n_classes: int = 5,
    n_features: int = 64,
    signal: Sequence[str] | Mapping[str, float] = ("I", "A", "At"),
    homophily: float = 0,
    noise: float = 0.3,
    seed: int = 0,
) -> Graph:
    """A directed graph with power-law in- and out-degrees, and by default ten edges a node.

    Every node has a few random traits, which are its first features; the other features mean
    nothing. Its label is the class nearest to the sum of the traits found along each scale of
    `signal`, plus `noise`. So `["I"]` puts the label in a node's own features, `["AAt"]` in those
    of the nodes that share its targets, `{"A": 1, "At": -1}` in the direction of the edges alone,
    and `[]` nowhere. A share `homophily` of the edges joins nodes whose own traits are nearest to
    the same class.

    >>> generate_graph(1000, n_classes=3, signal=["AAt"])
    Graph(1,000 nodes, 10,000 edges, 64 features, 1,000 labelled in 3 classes)
    """
    n_edges = 10 * n_nodes if n_edges is None else n_edges
    _check(n_nodes, n_edges, n_classes, n_features, homophily, noise)
    rng = np.random.default_rng(seed)
    n_traits = min(n_classes, _MOST_TRAITS)
    columns = rng.standard_normal((n_nodes, max(n_features, n_traits)), np.float32)
    traits = columns[:, :n_traits]
    further = _unit_rows(rng.standard_normal((n_classes - n_traits, n_traits), np.float32))
    centres = np.vstack([np.eye(n_traits, dtype=np.float32), further])

    adjacency = _draw_edges(_nearest(traits, centres), n_edges, homophily, rng)
    scales = Scales(adjacency, MatrixSettings(generated_loops="remove", normalisation="none"))
    names = [signal] if isinstance(signal, str) else signal
    total = np.zeros_like(traits)
    for scale, weight in (names if isinstance(names, Mapping) else dict.fromkeys(names, 1)).items():
        total += weight * _unit_rows(apply(scales.chain(scale), traits))
    reached = total.any(axis=1)
    total[reached] -= total.sum(axis=0) / max(int(reached.sum()), 1)  # or a hub's class would swell
    # The floor gives a node that the signal does not reach a class at random.
    spread = max(noise, 1e-3) / n_traits**0.5
    total = _unit_rows(total) + spread * rng.standard_normal(total.shape, np.float32)

    ids = pd.RangeIndex(n_nodes)
    labels = pd.Categorical.from_codes(_nearest(total, centres), categories=range(n_classes))
    features = np.ascontiguousarray(columns[:, :n_features]) if n_features else None
    return Graph(adjacency, ids, pd.DataFrame(index=ids), features, labels)


def _check(
    n_nodes: int, n_edges: int, n_classes: int, n_features: int, homophily: float, noise: float
) -> None:
    ranges = {
        "n_nodes": (n_nodes, 2, np.inf),
        "n_edges": (n_edges, 0, np.inf),
        "n_classes": (n_classes, 2, np.inf),
        "n_features": (n_features, 0, np.inf),
        "homophily": (homophily, 0, 1),
        "noise": (noise, 0, np.inf),
    }
    for name, (value, least, most) in ranges.items():
        if not least <= value <= most:
            allowed = f"{least} or more" if most == np.inf else f"from {least} to {most}"
            raise InputError(f"{name}={value!r}: should be {allowed}.")
    counts = {"nodes": n_nodes, "edges": n_edges, "classes": n_classes, "columns": n_features}
    for what, count in counts.items():
        check_limit(what, count, "The graph asked for")


def _draw_edges(kinds: Indices, n_edges: int, homophily: float, rng: Generator) -> csr_array:
    """Chung-Lu edges. Loops and repeats are drawn again; a crowded graph may still fall short."""
    n = len(kinds)
    pull = np.arange(1, n + 1) ** (-1 / (_DEGREE_EXPONENT - 1))
    out_shares = rng.permutation(pull) / pull.sum()
    # Laid end to end by kind, the nodes' pulls let one uniform draw pick a target of any kind.
    by_kind = np.argsort(kinds, kind="stable").astype(np.int32)
    ends = np.concatenate([[0], np.cumsum(rng.permutation(pull))])
    kind_ends = ends[np.concatenate([[0], np.cumsum(np.bincount(kinds))])]

    adjacency = csr_array((n, n), dtype=np.float32)
    for _ in range(_ROUNDS_OF_EDGES):
        if not (missing := n_edges - adjacency.nnz):
            break
        sources = np.repeat(np.arange(n, dtype=np.int32), rng.multinomial(missing, out_shares))
        spots = rng.uniform(0, ends[-1], missing)
        alike = np.flatnonzero(rng.random(missing) < homophily)
        kind = kinds[sources[alike]]
        spots[alike] = rng.uniform(kind_ends[kind], kind_ends[kind + 1])
        targets = by_kind[np.searchsorted(ends[1:-1], spots)]
        entries = (sources != targets).astype(np.float32), (sources, targets)
        adjacency = adjacency + csr_array(entries, shape=(n, n))
    return pattern(adjacency)


def _nearest(vectors: Vectors, centres: Vectors) -> Indices:
    pieces = np.array_split(vectors, 1 + len(vectors) * len(centres) // _CELLS_AT_ONCE)
    return np.concatenate([(piece @ centres.T).argmax(axis=1) for piece in pieces])


def _unit_rows(vectors: Vectors) -> Vectors:
    """A row that holds only rounding error becomes 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 1e-4, lengths, np.inf))
