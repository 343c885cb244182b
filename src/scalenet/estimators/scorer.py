"""A model with a prepared graph: it scores a few nodes at a time, and says why."""

from dataclasses import replace
from threading import Lock
from typing import Any

import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError
from scalenet.explaining.graphs import explain_graph
from scalenet.explaining.nodes import Question, explain_nodes
from scalenet.explaining.reasons import Explanation, Outcome, table_of
from scalenet.fitting.predictor import Predictor, finite
from scalenet.fitting.rows import as_ids, rows_named
from scalenet.graph import Graph, Indices, as_key
from scalenet.graph_set import Data, GraphSet
from scalenet.io.cutoffs import moment_of
from scalenet.local.additions import AdditionsReader
from scalenet.local.layers import Layers
from scalenet.local.prepared import Prepared, whole_layer

# Past either, what was added is prepared with the rest.
_MOST_ADDED, _LARGEST_SHARE_ADDED = 5_000, 0.01


class Scorer:
    """What `model.prepare(graph)` returns. Several threads may call it at once."""

    notes: list[str]
    """What had shifted between the fit and the graph that was prepared."""

    def __init__(
        self, predictor: Predictor, graph: Graph, as_of: Any, force: bool, wanted: Any = None
    ) -> None:
        given, notes = predictor.admitted(graph, force=force)
        timed, _ = predictor.as_of(given, as_of)
        seen = predictor.seen(timed, force=force)
        self.notes, self._predictor = notes + predictor.doubts(seen, force=force), predictor
        self._as_of, self._rows, self._lock = as_of, None, Lock()
        if isinstance(given, AsOf) and as_of is None:
            columns = {"time": given.times, "cutoff": given.cutoffs}
            columns["split"] = seen.parts[seen.positions]
            self._rows = pd.DataFrame(columns, index=as_key(given.ids))
        layer = whole_layer(predictor, seen)
        del seen
        self._reader = AdditionsReader(layer.graph, predictor.encoder, predictor.target)
        self._prepared = Prepared.of(predictor, layer, None if wanted is None else as_ids(wanted))

    def predict(self, *, nodes: Any = None, edges: Any = None, ids: Any = None) -> pd.DataFrame:
        """Rows of predictions.csv, as if the graph had these `nodes` and `edges`. Neither is kept.

        They are the rows of `ids`; or else of `nodes`; or else of the nodes that `edges` bring in.
        """
        prepared, targets = self._asked(nodes, edges, ids)
        layers, predictor = prepared.layers, self._predictor
        parts, times, cutoffs = layers.values(targets, lambda it: it.parts), None, None
        if predictor.encoder.has_cutoffs:
            rows = self._at_cutoffs(layers, targets, nodes is None and edges is None)
            targets, parts, times = (rows[it].to_numpy() for it in ("node", "split", "time"))
            cutoffs = pd.Index(rows["cutoff"].tolist())
        index = pd.Index(layers.values(targets, lambda it: it.graph.ids), name="id").infer_objects()
        blind = layers.no_evidence(predictor.encoder, targets, times)
        return predictor.table(prepared.predict(targets, times), index, parts, cutoffs, blind)

    def explain(
        self, *, nodes: Any = None, edges: Any = None, ids: Any = None, most: int = 5
    ) -> pd.DataFrame:
        """Up to `most` reasons for each node that `predict` would give, the largest first."""
        return table_of(self.explanations(nodes=nodes, edges=edges, ids=ids, most=most))

    def explanations(
        self,
        *,
        nodes: Any = None,
        edges: Any = None,
        ids: Any = None,
        most: int,
        about: Indices | None = None,
    ) -> list[Explanation]:
        """`about` has for each a class to explain in place of the predicted."""
        prepared, targets = self._asked(nodes, edges, ids)
        targets, times = pd.unique(targets), None
        whens = [""] * len(targets)
        if self._predictor.encoder.has_cutoffs:
            rows = self._at_cutoffs(prepared.layers, targets, nodes is None and edges is None)
            latest = rows.sort_values("time").groupby("node").last().loc[targets]
            times, whens = latest["time"].to_numpy(), [*map(str, latest["cutoff"])]
        raw, questions = finite(prepared.predict(targets, times)), []
        for k, node in enumerate(targets.tolist()):
            outcome = Outcome(self._predictor.target, raw[[k]], None if about is None else about[k])
            questions.append(Question(node, outcome, None if times is None else times[k], whens[k]))
        return explain_nodes(prepared, questions, most)

    def add(self, *, nodes: Any = None, edges: Any = None, labels: Any = None) -> None:
        """Keep new nodes, edges and labels, or new rows for known nodes. The model stays as it is.

        Labels come in their column of `nodes`, or as `labels`: a table, or a mapping from ids.
        """
        nodes, own = self._reader.parted(nodes)
        with self._lock:
            prepared = self._prepared
            for given in ((nodes, edges, own), (None, None, labels)):
                if layer := self._reader.read(prepared.layers, *given):
                    prepared = prepared.keeping(layer.layer)
            self._prepared = prepared.refreshed() if _is_stale(prepared) else prepared
            if edges is not None:  # The cutoffs of the label table would not see them.
                self._rows = None

    def refresh(self) -> None:
        """Do the work on the whole graph again, with all that has been added."""
        with self._lock:
            self._prepared = self._prepared.refreshed()

    def __repr__(self) -> str:
        return f"Scorer({self._prepared.layers.n_nodes:,} nodes)"

    def _asked(self, nodes: Any, edges: Any, ids: Any) -> tuple[Prepared, Indices]:
        prepared = self._prepared
        known = prepared.layers
        if added := self._reader.read(known, nodes, edges):
            prepared = prepared.adding(added.layer)
        if ids is not None:
            return prepared, prepared.layers.named(as_ids(ids))
        if not added:
            raise InputError("Give ids=, or new nodes= and edges=.")
        if len(added.listed):
            return prepared, added.listed
        ends = added.mentioned[prepared.layers.are_predicted(added.mentioned)]
        new = ends[ends >= known.n_nodes]
        return prepared, new if len(new) else ends

    def _at_cutoffs(self, layers: Layers, nodes: Indices, as_given: bool) -> pd.DataFrame:
        """A node's rows of the label table; or one as of the last event."""
        logs = tuple(log for it in layers for log in it.last_events)
        time, shown = moment_of(replace(layers.whole.graph, logs=logs), self._as_of)
        keys = pd.Index(layers.values(nodes, lambda it: it.keys), dtype="str")
        rows = pd.DataFrame({"node": nodes, "key": keys})
        if as_given and (given := self._rows) is not None:
            rows = rows.join(given.loc[given.index.intersection(keys)], on="key")
        rows = rows.reindex(columns=["node", "time", "cutoff", "split"])
        rows["cutoff"] = rows["cutoff"].astype(object).mask(rows["time"].isna(), shown)
        return rows.fillna({"time": time})


def explanations(
    predictor: Predictor,
    data: Data,
    ids: Any,
    *,
    as_of: Any = None,
    force: bool = False,
    most: int,
    about: Indices | None = None,
) -> tuple[list[Explanation], list[str]]:
    """For ids of nodes or of graphs, with the reasons for doubt."""
    if isinstance(data, GraphSet):
        data, _ = predictor.admitted(data, force=force)
        seen = predictor.seen(predictor.as_of(data, as_of)[0], force=force)
        notes = predictor.doubts(seen, force=force)
        rows = pd.unique(rows_named(seen.data, ids))
        each = zip(rows, [None] * len(rows) if about is None else about.tolist(), strict=True)
        return [explain_graph(predictor, seen, row, most, k) for row, k in each], notes
    scorer = Scorer(predictor, data, as_of, force, wanted=ids)
    return scorer.explanations(ids=ids, most=most, about=about), scorer.notes


def _is_stale(prepared: Prepared) -> bool:
    whole, added = prepared.layers.whole, prepared.layers.added
    if not added:
        return False
    (layer,) = added
    size = len(layer.places) + max(layer.graph.n_edges, sum(map(len, layer.graph.logs)))
    inputs = prepared.inputs
    most_labels = 0 if inputs.solves else _LARGEST_SHARE_ADDED * len(whole.known)
    most = min(_MOST_ADDED, _LARGEST_SHARE_ADDED * (whole.graph.n_nodes + whole.graph.n_edges))
    return size > most or bool(inputs.labels and len(layer.known) > most_labels)
