"""Label nodes or graphs with a saved model, and write the table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from scalenet.errors import InputError
from scalenet.estimators.public import load
from scalenet.fitting.predictor import Predictor
from scalenet.graph import Graph
from scalenet.graph_set import Data, GraphSet
from scalenet.io.atomic import check_writable, staged
from scalenet.io.graph_sets import names_graph_set, read_set_for_prediction
from scalenet.io.read import read_for_prediction
from scalenet.report.sections import Section
from scalenet.workflows.fit import check_embeds
from scalenet.workflows.tables import check_table_name, write_table


def predict_into(
    model: Path,
    data: str,
    reading: Mapping[str, Any],
    paths: list[Path],
    *,
    overwrite: bool,
    **options: Any,
) -> list[Section]:
    """`paths` are for the predictions and perhaps the embeddings. `options` are those of
    `Predictor.predictions`."""
    output, *embeddings = paths
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"The predictions and the embeddings cannot both go to {output}.")
    for path in paths:
        check_table_name(path)
    check_writable(*paths, overwrite=overwrite)

    predictor = load(model).predictor
    if embeddings:
        check_embeds(predictor.items)
    predictor, graph = read_for(predictor, model, data, reading)
    predictions = predictor.predictions(graph, **options)
    tables = [predictions.table, *(predictor.embeddings(graph, **options) for _ in embeddings)]

    notes = list(predictions.notes)
    with staged(*paths, overwrite=overwrite) as drafts:
        for table, path, draft in zip(tables, paths, drafts, strict=True):
            notes += write_table(table, path, draft)
    written = f"Wrote {len(predictions.table):,} rows to {' and '.join(map(str, paths))}"
    return [Section("Graph", lines=graph.summary()), Section("Results", lines=[*notes, written])]


def read_for(
    predictor: Predictor, model: Path, data: str, reading: Mapping[str, Any]
) -> tuple[Predictor, Data]:
    """`reading` is laid over the options that the model's own graph was read with."""
    read: Callable[..., Graph | GraphSet] = read_for_prediction
    if predictor.items == "graphs":
        read = read_set_for_prediction
    elif names_graph_set(data, reading):
        raise InputError(f"{model} labels the nodes of one graph, and {data} is a set of graphs.")
    graph = read(data, **{**predictor.facts.reading, **reading})
    # These say how the new file lists its edges, which may well differ from the fit's.
    listing = {it: reading[it] for it in ("reverse", "undirected", "unlabelled") if it in reading}
    facts = replace(predictor.facts, reading=predictor.facts.reading | listing)
    return replace(predictor, facts=facts), graph
