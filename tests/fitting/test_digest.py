from dataclasses import fields, replace

import numpy as np
import pandas as pd
from toy_logs import labelled, payments
from toy_tables import graph_of, tables

import scalenet
from scalenet.fitting.digest import digest
from scalenet.graph import Split


def read():
    nodes = labelled(200, range(50), tags=[[k, "a"] for k in map(str, range(200))])
    return scalenet.read_graph(payments(), nodes=nodes, label="y")


def test_every_field_that_a_fit_could_read_counts():
    graph, rows = read(), np.arange(200)
    (log,) = graph.logs
    changes = {
        "adjacency": 2 * graph.adjacency,
        "ids": graph.ids + 1,
        "columns": graph.columns[::-1],
        "features": np.zeros((200, 1), np.float32),
        "labels": graph.labels[::-1],
        "splits": (Split(rows[:9], rows[9:20], rows[20:]),),
        "name": "other",
        "reading": {**graph.reading, "id_text": False},
        "logs": (replace(log, times=log.times + 1),),
        "kinds": pd.Categorical(rows % 2),
        "dated": rows * 1.0,
        "schema": "",
        "listed": rows > 0,
        "aside": pd.DataFrame({"site": rows}),
    }
    assert {it.name for it in fields(graph)} - {*changes} == {"notes", "end_names", "id_name"}
    digests = {digest(replace(graph, **{name: it})) for name, it in changes.items()}
    assert len(digests | {digest(graph)}) == len(changes) + 1
    assert digest(graph) == digest(replace(read(), notes=()))


def test_an_ignored_column_may_hold_lists_or_records():
    edges, nodes = tables()
    hashes = [
        digest(graph_of(edges, nodes.assign(extra=[cell] * len(nodes)), ignore=["extra"]))
        for cell in ({"a": 1}, {"a": 1}, {"a": 2}, ["a"], np.zeros(3))
    ]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4
