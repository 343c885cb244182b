import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from toy_logs import labelled, payments

from scalenet import read_graph
from scalenet.features.encoder import FeatureEncoder
from scalenet.io import parquet


def awkward_log():
    log = payments(60, 900)
    rows = np.arange(len(log))
    return log.assign(
        src="n" + log["src"].astype(str),
        dst="n" + log["dst"].astype(str),
        reference=[f"{k * 7919:08x}" for k in rows],
        fee=[Decimal(int(k % 37)) / 4 for k in rows],
        items=pd.array(np.where(rows % 9, rows % 23, None), "Int64"),
        postcode=[f"0{k % 12:03}" for k in rows],
        memo=[f"for a thing of kind {k % 40}" if k % 5 else "" for k in rows],
        due=[datetime.date(2025, 1, 1 + k % 28) for k in rows],
        note=None,
    )


@pytest.mark.parametrize("memory", [10**12, 1])
@pytest.mark.parametrize("parts", [None, ["kind"]])
def test_a_streamed_file_gives_the_features_of_one_read_whole(tmp_path, monkeypatch, memory, parts):
    nodes = labelled(60, range(20)).assign(id=lambda it: "n" + it["id"].astype(str))
    awkward_log().to_parquet(tmp_path / "log.parquet", partition_cols=parts, row_group_size=100)
    nodes.assign(size=nodes.index % 13).set_index("id").to_parquet(tmp_path / "nodes.parquet")

    def features():
        graph = read_graph(tmp_path / "log.parquet", nodes=tmp_path / "nodes.parquet", label="y")
        encoder = FeatureEncoder().fit(graph)
        return graph, encoder.notes, encoder.transform(graph)

    whole, *expected = features()
    monkeypatch.setattr(parquet, "_ROWS_TO_STREAM", 1)
    monkeypatch.setattr(parquet, "available_bytes", lambda: memory)
    streamed, *found = features()
    assert streamed.logs[0].columns["kind"].dtype == "category"
    assert streamed.ids.equals(whole.ids)
    np.testing.assert_equal(found, expected)
