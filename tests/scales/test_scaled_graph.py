import numpy as np
import pandas as pd
import pytest
from graph_cases import edges_of, labels_of
from toy_digraph import A, N, sparse

from scalenet import Graph, InputError, read_graph, scaled_graph


@pytest.fixture(scope="module")
def graph():
    edges = pd.DataFrame({"source": list("abcd"), "target": list("ccde")})
    nodes = pd.DataFrame({"id": list("abcde"), "size": range(5), "topic": list("xxyyx")})
    return read_graph(edges, nodes=nodes, label="topic")


def pairs(graph):
    return {source + target for source, target in edges_of(graph)}


def test_a_scaled_graph_keeps_its_nodes_and_changes_its_edges(graph):
    assert pairs(scaled_graph(graph, "AA")) == {"ad", "bd", "ce"}
    assert pairs(scaled_graph(graph, "AAt")) == {"aa", "ab", "ba", "bb", "cc", "dd"}
    scaled = scaled_graph(graph, "AAt", generated_loops="remove")
    assert edges_of(scaled) == {("a", "b"): 1, ("b", "a"): 1}
    assert labels_of(scaled) == labels_of(graph)


def test_an_ego_graph_holds_what_its_node_reaches(graph):
    ego = scaled_graph(graph, "At", node="d", depth=2)
    assert pairs(ego) == {"dc", "ca", "cb"}
    assert ego.columns["size"].tolist() == [0, 1, 2, 3]
    assert labels_of(ego) == {"a": "x", "b": "x", "c": "y", "d": "y"}
    assert scaled_graph(graph, "A", node="e").ids.tolist() == ["e"]


@pytest.mark.parametrize("scale", ["A", "AAt", "AA-A-At", "AtA|I", "A|At"])
@pytest.mark.parametrize("loops", ["keep", "add"])
def test_an_ego_graph_is_a_part_of_the_whole(scale, loops):
    graph = Graph(sparse(A), pd.RangeIndex(N), pd.DataFrame())
    whole = edges_of(scaled_graph(graph, scale, loops=loops))
    near = {3} | {target for source, target in whole if source == 3}
    ego = scaled_graph(graph, scale, node="3", depth=2, loops=loops)
    assert edges_of(ego) == {pair: weight for pair, weight in whole.items() if pair[0] in near}
    assert ego.adjacency.dtype == np.float32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node": "z"}, "no node 'z'"),
        ({"node": "a", "depth": 0}, "1 or more"),
        ({"depth": 2}, "node"),
    ],
)
def test_mistakes_are_named(graph, options, message):
    with pytest.raises(InputError, match=message):
        scaled_graph(graph, "A", **options)
