import numpy as np
import pandas as pd
import pytest
from toy_logs import auc, labelled, payments

import scalenet
from scalenet import InputError, NodeClassifier, read_graph
from scalenet.features.edge_kinds import EdgeKinds
from scalenet.scales.expression import parse
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings


def many_kinds(n_nodes=1500, kinds=30, seed=0):
    """The label is the sign of x at the end of k3 and then k17, turned round."""
    rng = np.random.default_rng(seed)
    x, hops = rng.normal(size=n_nodes), rng.integers(n_nodes, size=(kinds, n_nodes))
    tables = [
        pd.DataFrame({"source": range(n_nodes), "target": hop, "type": f"k{k}"})
        for k, hop in enumerate(hops)
    ]
    tables[17] = tables[17].rename(columns={"source": "target", "target": "source"})
    return pd.concat(tables), labelled(n_nodes, np.flatnonzero(x[hops[17][hops[3]]] > 0), x=x)


def test_a_letter_is_one_kind_or_one_condition():
    log = payments(30, 200).replace({"kind": {"wire": "a|b - c]"}})
    graph = read_graph(log, nodes=labelled(30, []))
    scales = Scales(graph.adjacency, MatrixSettings(), kinds=EdgeKinds(graph.logs, 30).matrix)

    def dense(rows):
        matrix = np.zeros((30, 30))
        matrix[log["src"][rows], log["dst"][rows]] = 1
        return matrix

    wires, large = dense(log["kind"] == "a|b - c]"), dense(log["amount"] > 90)
    np.testing.assert_array_equal(scales.built("At[a|b - c)]").toarray(), wires.T)
    np.testing.assert_array_equal(
        scales.built("A[amount>90] At[kind=cash]").toarray(),
        large @ dense(log["kind"] == "cash").T > 0,
    )
    assert parse("A[x-y] - At[z]").words == [("A[x-y]",), ("At[z]",)]


def test_the_search_finds_one_path_among_thousands():
    edges, nodes = many_kinds()
    graph = read_graph(edges, nodes=nodes, label="y")
    found = scalenet.inspect(graph).edges
    assert found["name"][0] == "A[k3]At[k17]"
    assert auc(edges, nodes, model="linear") > 0.97
    assert auc(edges.drop(columns="type"), nodes, model="linear") < 0.7


def test_no_label_walks_back_to_its_own_node():
    """Each node has a partner of its own, so the way there and back leads only to itself."""
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(
        {"source": range(800), "target": range(800, 1600), "type": rng.choice(["a", "b"], 800)}
    )
    nodes = labelled(800, rng.permutation(800)[:400])
    graph = read_graph(edges, nodes=nodes, label="y")
    assert "path" not in set(scalenet.inspect(graph).edges["sort"])
    fit = NodeClassifier(effort="quick").fit(graph).predictor.scored.last
    assert fit.target.score("roc_auc", fit.fitted.raw, fit.fitted.held.y) < 0.62


def test_scalenet_takes_kinds_in_its_scales():
    edges, nodes = many_kinds(600, 18)
    graph = read_graph(edges, nodes=nodes, label="y")
    options = {
        "model": "scalenet",
        "layers": 1,
        "self_term": False,
        "epochs": 80,
        "normalisation": "row",
    }
    assert NodeClassifier(scales=["A[k3]At[k17]"], **options).fit(graph).scores_["accuracy"] > 0.85
    with pytest.raises(InputError, match="Did you mean 'k3'"):
        NodeClassifier(scales=["A[kk3]"], **options).fit(graph)


@pytest.mark.parametrize(
    "options", [{}, {"model": "scalenet", "scales": ["A[double]", "At[single]"], "epochs": 40}]
)
def test_graphs_that_differ_only_in_their_kinds_of_edge_are_told_apart(tmp_path, options):
    chains = [
        (graph, k, k + 1, ["single", "double"][kind], graph % 2)
        for graph in range(80)
        for k, kind in enumerate([(0, 1, 1, 0), (1, 0, 1, 0)][graph % 2])
    ]
    bonds = pd.DataFrame(chains, columns=["mol", "source", "target", "type", "y"])
    graphs = scalenet.read_graph_set(bonds, graph="mol", label="y")
    model = scalenet.GraphClassifier(**options).fit(graphs)
    assert model.scores_["accuracy"] == 1
    model.save(tmp_path / "model")
    assert scalenet.load(tmp_path / "model").predict(graphs).equals(model.predict(graphs))


def test_labels_count_as_near_if_those_of_held_out_nodes_were_as_far():
    """Authors of one class publish at its venues, so the nearest label is four edges away."""
    rng = np.random.default_rng(0)
    authors = np.repeat(np.arange(400), 2)
    venues = 2 * rng.integers(5, size=800) + authors % 2
    papers = pd.DataFrame({"source": np.arange(800) + 1000})
    edges = [
        papers.assign(target=authors, type="by"),
        papers.assign(target=venues + 500, type="at"),
    ]
    assert auc(pd.concat(edges), labelled(400, range(1, 400, 2)), model="ridge") > 0.99
