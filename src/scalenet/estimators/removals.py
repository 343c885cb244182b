"""What a model leans on: the test score that it loses when an input is taken away.

Nothing is trained again, so this tells what this model uses, not what another could make up for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from scalenet.estimators.held_out import HeldOut
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.graph_nodes import NodeEncoder
from scalenet.graph import Features, Graph, Indices
from scalenet.graph_set import GraphSet
from scalenet.scales.expression import Word
from scalenet.scales.muting import muting
from scalenet.train.graph_model import GraphData
from scalenet.train.model import UNKNOWN, NodeData, Progress, reads_id_text

Kind = Literal["input", "direction", "scale", "column"]

MOST_REMOVALS = 20
# Removals times the graph's size. Each costs one prediction over the whole graph.
_BUDGET = 3_000_000
_VALUES_PER_EDGE = 10
_DIRECTIONS = {"A": "out-edges", "At": "in-edges"}
_Z_95 = 1.96


@dataclass(frozen=True, eq=False)
class Trial:
    """The model as it was when it was scored, and what it was given then."""

    model: Any
    """A `Model` if `data` is `NodeData`, else a `GraphModel`."""
    data: NodeData | GraphData
    positions: Indices
    """Where the test rows are among its probabilities."""
    encoder: FeatureEncoder | NodeEncoder


@dataclass(frozen=True)
class Removal:
    kind: Kind
    name: str
    loss: float
    """The score with it, less the score without it."""
    margin: float
    """Half the width of a 95% interval, for the sampling of test rows."""


@dataclass(frozen=True)
class _Cut:
    kind: Kind
    name: str
    words: frozenset[Word] = frozenset()
    """The words to mute."""
    change: Callable[[], dict[str, Any]] = dict
    """Makes the fields of the data to replace."""


def affordable(data: Graph | GraphSet) -> int:
    """How many removals leave a report cheap beside the fit."""
    graph = data.nodes if isinstance(data, GraphSet) else data
    values = graph.columns.size + (0 if graph.features is None else graph.features.size)
    size = graph.n_nodes + graph.n_edges + values // _VALUES_PER_EDGE
    return int(min(MOST_REMOVALS, _BUDGET // size))


def measure(
    trial: Trial, held_out: HeldOut, most: int, *, balanced: bool, progress: Progress | None = None
) -> list[Removal]:
    """Up to `most` removals, the broadest first. The score is accuracy, or balanced accuracy."""
    truth, before = held_out.truth, held_out.right()
    weights = 1 / np.bincount(truth)[truth] if balanced else np.ones(len(truth))
    weights /= weights.sum()
    asked_for: set[Word] = set()
    outcomes: dict[Any, NDArray[np.bool_]] = {}

    def right_without(cut: _Cut) -> NDArray[np.bool_]:
        def rule(word: Word) -> bool:
            asked_for.add(word)
            return word in cut.words

        with muting(rule):
            raw = trial.model.probabilities(replace(trial.data, **cut.change()))
        return held_out.right(raw[trial.positions])

    removals = []
    for done, cut in enumerate(islice(_cuts(trial, asked_for, most), most)):
        if progress:
            progress("Removing inputs", done, most)
        # A direction with only one scale is that scale.
        if (key := (cut.words, cut.change)) not in outcomes:
            outcomes[key] = right_without(cut)
        lost = before.astype(float) - outcomes[key]
        loss = float(weights @ lost)
        margin = _Z_95 * float(np.linalg.norm(weights * (lost - loss)))
        removals.append(Removal(cut.kind, cut.name, loss, margin))
    return removals


def _cuts(trial: Trial, asked_for: set[Word], most: int) -> Iterator[_Cut]:
    """Lazy, since only the first prediction fills `asked_for` with the words that are in use."""
    data = trial.data
    features = _features_name(trial.encoder)
    inputs = [
        _Cut("input", features, change=_shuffling(data.features, [slice(None)])),
        _Cut("input", "the edges", change=lambda: {"adjacency": _edgeless(data.adjacency)}),
    ]
    if isinstance(data, NodeData) and reads_id_text(trial.model):
        dealt = data.ids[np.random.default_rng(0).permutation(len(data.ids))]
        inputs.append(_Cut("input", "the ids", change=lambda: {"ids": dealt}))
    yield from inputs
    scales = _scale_cuts(data.adjacency, asked_for)
    yield from scales
    yield from _column_cuts(trial, room=most - len(inputs) - len(scales))


def _scale_cuts(adjacency: csr_array, words: set[Word]) -> list[_Cut]:
    if not adjacency.nnz:
        return []
    directed = bool((adjacency != adjacency.T).nnz)
    directions: dict[str, set[Word]] = {}
    scales: dict[str, set[Word]] = {}
    for word in sorted(words, key=lambda word: (len(word), -len(set(word)), word)):
        # Where every edge is returned, words of one length are one matrix.
        scales.setdefault("".join(word) if directed else "A" * len(word), set()).add(word)
        if directed:
            directions.setdefault(_DIRECTIONS[word[0]], set()).add(word)
    if len(scales) < 2:
        return []  # To remove a model's only scale is to remove the edges.
    return [
        *(_Cut("direction", name, frozenset(group)) for name, group in directions.items()),
        *(_Cut("scale", name, frozenset(group)) for name, group in scales.items()),
    ]


def _column_cuts(trial: Trial, room: int) -> list[_Cut]:
    """If there are too many, those that differ most between classes, and the rest together."""
    data, columns = trial.data, _spans(trial.encoder)
    names = list(columns)
    if len(names) < 2 or room < 2:
        return []
    groups = {name: [columns[name]] for name in names}
    if len(names) > room:
        if isinstance(data, NodeData):
            separation = _separation(data)
            names.sort(key=lambda name: -separation[columns[name]].max())
        alone, rest = names[: room - 1], names[room - 1 :]
        groups = {name: groups[name] for name in alone}
        groups[f"the other {len(rest):,} columns together"] = [columns[name] for name in rest]
    return [
        _Cut("column", name, change=_shuffling(data.features, spans))
        for name, spans in groups.items()
    ]


def _features_name(encoder: FeatureEncoder | NodeEncoder) -> str:
    if isinstance(encoder, NodeEncoder):
        return _features_name(encoder.table) if encoder.table else "the features"
    return "the degrees that stand in for features" if encoder.structure else "the features"


def _spans(encoder: FeatureEncoder | NodeEncoder) -> dict[str, slice]:
    """Where each of the user's columns lies in the features."""
    if isinstance(encoder, FeatureEncoder):
        given = {"the feature matrix": slice(encoder.matrix_width)} if encoder.matrix_width else {}
        return given | encoder.positions
    start, table = len(encoder.types), _spans(encoder.table) if encoder.table else {}
    types = {"the node labels": slice(start)} if start else {}
    return types | {k: slice(start + (s.start or 0), start + s.stop) for k, s in table.items()}


def _separation(data: NodeData) -> NDArray[np.float64]:
    """For each feature, the share of its variance that lies between the known labels' classes."""
    known = np.flatnonzero(data.labels != UNKNOWN)
    values, labels = csr_array(data.features[known], dtype=np.float64), data.labels[known]
    members = csr_array((np.ones(len(known)), (labels, np.arange(len(known)))))
    sums, counts = members @ values, np.maximum(np.bincount(labels), 1)
    centre = values.sum(axis=0) ** 2 / len(known)
    between, total = (1 / counts) @ sums.power(2) - centre, values.power(2).sum(axis=0) - centre
    return np.asarray(between / np.maximum(total, 1e-9))


def _shuffling(features: Features, spans: list[slice]) -> Callable[[], dict[str, Any]]:
    """Deals the columns out to other nodes. Zeros in their place would be values like any other."""

    def change() -> dict[str, Any]:
        order = np.random.default_rng(0).permutation(features.shape[0])
        chosen = np.zeros(features.shape[1], bool)
        for span in spans:
            chosen[span] = True
        if isinstance(features, np.ndarray):
            return {"features": np.where(chosen, features[order], features)}
        parts = hstack([features[:, ~chosen], features[:, chosen][order]], format="csr")
        back = np.argsort(np.argsort(chosen, kind="stable"))
        return {"features": parts[:, back].sorted_indices()}

    return change


def _edgeless(adjacency: csr_array) -> csr_array:
    return csr_array(adjacency.shape, dtype=adjacency.dtype)
