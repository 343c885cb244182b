import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, triu

import scalenet
from scalenet.cli.main import main
from scalenet.graph import Graph, Split


def test_counts_on_a_graph_small_enough_to_do_by_hand():
    # 0, 1 and 2 point to 3, which points back to 0; 4 has no edges.
    edges = csr_array((np.ones(4, np.float32), ([0, 1, 2, 3], [3, 3, 3, 0])), shape=(5, 5))
    ids, split = pd.RangeIndex(5), Split(np.array([0, 2]), np.array([3]), np.array([1, 4]))
    graph = Graph(edges, ids, pd.DataFrame(index=ids), None, pd.Categorical([*"aabab"]), (split,))
    found = scalenet.inspect(graph, all_labels=True)
    counts = found.scales[["entries", "agree", "disagree", "no_neighbours"]]
    assert counts.loc[["A", "At", "AAt"]].to_numpy().tolist() == [
        [4, 3, 1, 1],
        [4, 2, 0, 3],
        [10, 2, 1, 2],
    ]
    assert found.scales.loc["A", "homophily"] == 0.75
    assert (found.reciprocity, found.twin_share, found.acyclic) == (0.5, 0.5, False)
    assert found.classes.to_dict() == {"a": 3, "b": 2}


def test_it_names_the_direction_and_never_reads_test_labels():
    graph = scalenet.generate_graph(600, 3000, n_classes=3, n_features=3, signal=["At"])
    graph = replace(graph, splits=(Split(*np.split(np.arange(600), [300, 450])),))
    found = scalenet.inspect(graph)
    assert found.scales["accuracy"].idxmax() == "At"
    assert "(At)" in found.verdict
    scrambled = graph.labels.copy()
    scrambled[450:] = 0
    assert repr(scalenet.inspect(replace(graph, labels=scrambled))) == repr(found)


def test_it_says_whether_direction_matters_when_neither_way_leads():
    def verdict(**options):
        graph = scalenet.generate_graph(800, 4000, n_classes=3, n_features=3, **options)
        return scalenet.inspect(graph).verdict

    assert verdict(signal={"A": 1, "At": -1}).startswith("Direction matters;")
    assert verdict(signal=["A|At"]).startswith("Direction is not shown to matter;")


def test_an_undirected_graph_stored_one_way_is_pointed_out(tmp_path, capsys):
    graph = scalenet.generate_graph(100, 400, n_classes=2)
    order = np.random.default_rng(0).permutation(100)
    ends = order[np.array(triu(graph.adjacency + graph.adjacency.T).nonzero())]
    pd.DataFrame(ends.T, columns=["source", "target"]).to_csv(tmp_path / "e.csv", index=False)
    pd.DataFrame({"id": order, "y": graph.labels}).to_csv(tmp_path / "n.csv", index=False)
    command = [
        "inspect",
        str(tmp_path / "e.csv"),
        "--nodes",
        str(tmp_path / "n.csv"),
        "--label",
        "y",
    ]
    assert main(command) == 0
    assert "artefact" in capsys.readouterr().out
    assert main([*command, "--undirected"]) == 0
    assert "artefact" not in capsys.readouterr().out


@pytest.mark.skipif("SCALENET_DATA" not in os.environ, reason="needs the datasets")
@pytest.mark.parametrize(
    ("name", "table_iii"),
    [
        ("chameleon", [[576, 1701, 0], [237, 627, 1413]]),
        ("squirrel", [[1258, 3943, 0], [441, 1764, 2996]]),
    ],
)
def test_table_iii_of_the_paper(name, table_iii):
    scales = scalenet.inspect(scalenet.load_dataset(name), all_labels=True).scales
    counts = scales.loc[["A", "At"], ["agree", "disagree", "no_neighbours"]]
    assert counts.to_numpy().tolist() == table_iii


def test_with_a_rare_class_scales_are_told_apart_by_average_precision():
    graph = scalenet.generate_graph(3000, n_classes=12, n_features=12, signal=["A"], noise=0.1)
    found = scalenet.inspect(replace(graph, labels=pd.Categorical(graph.labels.codes == 0)))
    scores = found.scales[found.metric]
    assert found.metric == "average_precision"
    assert scores["A"] > 0.5 > 0.25 > scores["At"]
