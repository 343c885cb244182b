"""Permutation and ablation importance: the test score that it loses when an input is taken away.

Nothing is trained again, so this tells what this model uses, not what another could make up for.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.features.encoder import FeatureEncoder
from scalenet.features.vectors import with_places
from scalenet.fitting.scoring import Scored
from scalenet.graph_set import Data, nodes_of
from scalenet.run import Run
from scalenet.scales.expression import Word, is_backward, kind_of, parse
from scalenet.settings.task import Metric
from scalenet.view import View

Kind = Literal["input", "direction", "scale", "column", "edge column", "kind", "window"]

MOST_REMOVALS = 20
# Removals times the graph's size. Each costs one prediction over the whole graph.
_BUDGET = 3_000_000
_VALUES_PER_EDGE = 10
_OF_EACH_SORT = 4
_DIRECTIONS = ("out-edges", "in-edges")


class Removal(NamedTuple):
    kind: Kind
    name: str
    loss: float
    """The score with it, less the score without it."""
    margin: float
    """Half the width of a 95% interval, for the sampling of test rows."""


_Cut = tuple[Kind, str, dict[str, Any]]
"""With the keywords of `View.without`."""


def affordable(data: Data) -> int:
    """How many removals leave a report cheap beside the fit."""
    graph = nodes_of(data)
    values = with_places(graph.columns).size + (
        0 if graph.features is None else graph.features.size
    )
    size = max(graph.n_nodes, len(data.ids)) + graph.n_edges + values // _VALUES_PER_EDGE
    return int(min(MOST_REMOVALS, _BUDGET // size))


def measure(scored: Scored, metric: Metric, most: int, run: Run) -> list[Removal]:
    """Up to `most` removals, the broadest first."""
    if not most:
        return []
    fit, encoder = scored.last, scored.last.problem.encoder
    view = fit.view
    features = "the degrees that stand in for features" if encoder.structure else "the features"
    # The features of a set or at cutoffs may lie elsewhere in another fold's encoder.
    alike = [it for it in scored.fits if _same_layout(it.problem.encoder, encoder)]
    scored = scored if len(alike) == len(scored.fits) else Scored.of(alike)
    inputs = [it.model.inputs() for it in scored.fits]
    if view.has_cutoffs:
        features = "the columns and the aggregates of edges"
    cuts: list[_Cut] = [("input", features, {"columns": [slice(None)]})]
    if not view.has_cutoffs:
        aggregates = [slice(-len(view.aggregates), None)] if view.aggregates else []
        cuts[0][2]["columns"] = [slice(-len(view.aggregates) or None)]
        cuts.append(("input", "the edges", {"edges": True, "columns": aggregates}))
    if any(it.id_text for it in inputs):
        cuts.append(("input", "the ids", {"ids": True}))
    words = {word for it in inputs for scale in it.scales for word in parse(scale).words if word}
    cuts += _edge_cuts(view, encoder, words, room=most - len(cuts))
    most += most // 2 * bool(view.aggregates)
    cuts += _scale_cuts(view, words)
    cuts += _column_cuts(view, encoder, room=most - len(cuts))
    removals, losses = [], {}
    for done, (kind, name, taken) in enumerate(cuts[:most]):
        if run.is_late:
            break
        run.progress("Removing inputs", done, most)
        if (key := repr(taken)) not in losses:  # A direction with only one scale is that scale.
            losses[key] = scored.lead_over(metric, [it.answers(**taken) for it in scored.fits])
        removals.append(Removal(kind, name, *losses[key]))
    return removals


def _same_layout(a: FeatureEncoder, b: FeatureEncoder) -> bool:
    return a.positions == b.positions and a.statistics == b.statistics


def _scale_cuts(view: View, words: set[Word]) -> Iterator[_Cut]:
    directed = "At" in view.distinct_scales
    directions: dict[str, list[Word]] = {}
    scales: dict[str, list[Word]] = {}
    for word in sorted(words, key=lambda word: (len(word), -len(set(word)), word)):
        # Where every edge is returned, words of one length are one matrix.
        name = "".join(word)
        scales.setdefault(name if directed or "[" in name else "A" * len(word), []).append(word)
        if directed:
            directions.setdefault(_DIRECTIONS[is_backward(word[0])], []).append(word)
    if view.adjacency.nnz and len(scales) > 1:  # To remove the only scale is to remove the edges.
        yield from (("direction", name, {"paths": group}) for name, group in directions.items())
        yield from (("scale", name, {"paths": group}) for name, group in scales.items())


def _edge_cuts(view: View, encoder: FeatureEncoder, words: set[Word], room: int) -> list[_Cut]:
    """Of each sort, those that follow the label most closely."""
    groups = edge_groups(encoder, view.features.shape[1])
    relevance = (
        relevance_of_features(view)
        if groups and view.offsets is None
        else np.zeros(view.features.shape[1])
    )
    cuts: list[_Cut] = []
    for sort, named in groups.items():
        for name in sorted(named, key=lambda it: -relevance[named[it]].max())[
            : min(room // 3, _OF_EACH_SORT)
        ]:
            along = [
                it
                for it in words
                if any(re.fullmatch(f"{re.escape(name)}([<=>].*)?", kind_of(k)) for k in it)
            ]
            cuts.append((sort, name, {"columns": [named[name]], "paths": sorted(along)}))
    return cuts


def edge_groups(encoder: FeatureEncoder, width: int) -> dict[Kind, dict[str, list[int]]]:
    """The features that come from each edge column, kind of edge or table, and window."""
    groups: dict[Kind, dict[str, list[int]]] = {}
    if (aggregates := encoder.aggregates) is None:
        return groups

    def add(sort: Kind, name: str, places: Iterable[int]) -> None:
        if name:
            groups.setdefault(sort, {}).setdefault(name, []).extend(places)

    several, end = len(aggregates.codes) > 1, width - len(aggregates.statistics)
    for place, it in enumerate(aggregates.statistics, end):
        if code := aggregates.codes.get(it.log):
            is_kind = it.column == code.kind
            column = it.column or "the time" * (it.measure not in ("rows", "new"))
            add("edge column", f"{it.log}.{column}" if several and it.column else column, [place])
            add("kind", it.detail if is_kind else it.kind or it.log * several, [place])
            add("window", it.window.describe(code.calendar) if it.window.of else "", [place])
    for log, _, column in reversed(aggregates.wide):
        start = end - aggregates.codes[log].codes[column].width
        add("edge column", f"{log}.{column}" if several else column, range(start, end))
        end = start
    return groups


def _column_cuts(view: View, encoder: FeatureEncoder, room: int) -> list[_Cut]:
    """If there are too many, those that follow the label most closely, and the rest together."""
    columns = encoder.positions
    names = list(columns)
    if len(names) < 2 or room < 2:
        return []
    groups = {name: [columns[name]] for name in names}
    if len(names) > room:
        if view.offsets is None:
            relevance = relevance_of_features(view)
            names.sort(key=lambda name: -relevance[columns[name]].max())
        alone, rest = names[: room - 1], names[room - 1 :]
        groups = {name: groups[name] for name in alone}
        groups[f"the other {len(rest):,} columns together"] = [columns[name] for name in rest]
    return [("column", name, {"columns": spans}) for name, spans in groups.items()]


def relevance_of_features(view: View) -> NDArray[np.float64]:
    """For each feature, the sum of its squared correlations with the known labels' columns."""
    values = csr_array(view.features[view.known.rows], dtype=np.float64)
    truth = view.target.dense(view.known.y)
    truth = (truth - truth.mean(axis=0)) / np.maximum(truth.std(axis=0), 1e-9)
    spread = values.power(2).sum(axis=0) - values.sum(axis=0) ** 2 / len(truth)
    return np.asarray(((values.T @ truth) ** 2).sum(axis=1) / np.maximum(spread, 1e-9))
