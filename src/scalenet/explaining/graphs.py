"""Why a graph of a set is predicted as it is: by its nodes, and by each column of them all."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from scalenet.explaining.reasons import Explanation, Outcome, Spot, shown
from scalenet.fitting.encoding import view_of
from scalenet.fitting.predictor import Predictor, Seen
from scalenet.graph_set import GraphSet
from scalenet.tasks.target import Raw
from scalenet.view import View

_MOST_NODES, _MOST_COLUMNS, _DRAWS = 100, 50, 4
_MOST_DRAWN = 12


def explain_graph(
    predictor: Predictor, seen: Seen, row: int, most: int, about: int | None
) -> Explanation:
    """Of a large graph, the nodes with most edges are tried."""
    assert isinstance(seen.data, GraphSet)
    data, target = seen.data.take([row]), predictor.target
    graph, view = data.nodes, view_of(data, predictor.encoder, target)

    def predicted(view: View) -> Raw:
        return predictor.model.predict(view, view.rows)

    def without(node: int) -> View:
        kept = np.delete(np.arange(graph.n_nodes), node)
        types = None if data.node_types is None else data.node_types[kept]
        rest = replace(
            data, nodes=graph.take(kept), offsets=np.array([0, len(kept)]), node_types=types
        )
        return view_of(rest, predictor.encoder, target)

    outcome, links = Outcome(target, predicted(view), about), graph.adjacency + graph.adjacency.T
    degrees, reasons, ids = np.diff(links.indptr), [], graph.ids.tolist()
    for node in np.argsort(-degrees, kind="stable")[: _MOST_NODES * (graph.n_nodes > 1)]:
        kind = "" if data.node_types is None else f" of type {shown(str(data.node_types[node]))}"
        fact = f"It has the node {shown(str(ids[node]))}{kind}, of degree {degrees[node]:,}"
        reasons.append(
            outcome.reason(
                fact, target.quantities(predicted(without(node)))[0], neighbour=ids[node]
            )
        )
    for name, span in [*predictor.encoder.positions.items()][:_MOST_COLUMNS]:
        raw = np.vstack(
            [predicted(_redrawn(view, seen.view, span, seed)) for seed in range(_DRAWS)]
        )
        fact = f"It has its own values of {name} rather than those of other graphs' nodes"
        reasons.append(outcome.reason(fact, target.quantities(raw).mean(axis=0), column=name))
    reasons = outcome.ranked(reasons, most)
    effects = {ids.index(it.neighbour): it.effect for it in reasons if it.neighbour is not None}
    nodes = [*dict.fromkeys([*effects, *links[[*effects]].indices.tolist()])][:_MOST_DRAWN]
    spots = [Spot(ids[it], 2 - (it in effects), effect=effects.get(it, 0)) for it in nodes]
    edges = zip(*graph.adjacency[nodes][:, nodes].tocoo().coords, strict=True)
    return Explanation(data.ids.tolist()[0], outcome.sentence(), reasons, spots, [*edges])


def _redrawn(view: View, others: View, span: slice, seed: int) -> View:
    count = view.features.shape[0]
    donors = others.features[
        np.random.default_rng(seed).integers(others.features.shape[0], size=count)
    ]
    inside = np.zeros(view.features.shape[1], np.float32)
    inside[span] = 1
    features = view.features * (1 - inside) + donors * inside
    return replace(
        view, features=features if isinstance(view.features, np.ndarray) else csr_array(features)
    )
