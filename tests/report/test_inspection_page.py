from dataclasses import replace
from pathlib import Path

from scipy.sparse import csr_array
from toy_tables import graph_of, tables

import scalenet
from scalenet.cli.main import main


def test_it_leads_with_the_verdict_and_plots_each_scale():
    found = scalenet.inspect(scalenet.generate_graph(600, signal=["At"], n_features=8))
    report = scalenet.make_report(found)
    assert report.headline.startswith("Direction matters")
    assert report.headline == "Direction matters"
    assert "point to a node (At)." in report.answer[0]
    assert report.plots["accuracy"].data["value"][:6].tolist() == found.scales["accuracy"].tolist()
    assert found._repr_html_() == report._repr_html_()


def test_a_graph_with_no_edges_has_no_scales_to_draw():
    graph = replace(graph_of(*tables()), adjacency=csr_array((150, 150), dtype="float32"))
    report = scalenet.make_report(scalenet.inspect(graph))
    assert [*report.plots] == ["accuracy"]
    assert "no edges" in report.html()


def test_the_command_writes_it_and_replaces_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("edges.csv", "nodes.csv"), tables(), strict=True):
        table.to_csv(name, index=False)
    command = ["inspect", "edges.csv", "--nodes=nodes.csv", "--label=topic", "--report=report.html"]
    Path("report.html").write_text("mine")
    assert main(command) == 2
    assert Path("report.html").read_text() == "mine"
    assert main([*command, "--overwrite"]) == 0
    assert "AtAt (two steps upstream)" in Path("report.html").read_text(encoding="utf-8")
