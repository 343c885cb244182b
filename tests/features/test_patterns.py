from collections import Counter

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from toy_graph_sets import graph_set, molecules

from scalenet.features.patterns import near_pairs, refine, subtree_bags

GRAPHS = molecules(40)


def subtrees(k, depth):
    rows = slice(*GRAPHS.offsets[k : k + 2])
    matrix, names = GRAPHS.nodes.adjacency[rows, rows].toarray(), list(GRAPHS.node_types[rows])
    bag = Counter(map(str, names))
    for _ in range(depth):
        names = [
            str((own, sorted(str(names[j]) for j in np.flatnonzero(row))))
            for own, row in zip(names, matrix, strict=True)
        ]
        bag.update(names)
    return bag


def test_similarity_is_intersection_over_union_of_spelt_out_subtrees():
    rounds = refine(GRAPHS.nodes.adjacency, GRAPHS.node_types.codes, 2)
    bags, counted = subtree_bags(rounds, GRAPHS.offsets), [subtrees(k, 2) for k in range(40)]
    expected = [[(a & b).total() / (a | b).total() for b in counted] for a in counted]
    assert bags.similarity(bags) == pytest.approx(np.array(expected))


def test_colours_tell_a_source_from_a_sink_and_ignore_the_order_of_nodes():
    graphs = graph_set([[[0, 1], [0, 0]], [[0, 0], [1, 0]]], [0, 1])
    source, sink, *mirrored = refine(graphs.nodes.adjacency, np.zeros(4, np.uint64), 1)[1]
    assert source != sink
    assert mirrored == [sink, source]


def test_near_pairs_are_the_shortest_paths_between_members():
    adjacency = GRAPHS.nodes.adjacency
    members = np.arange(adjacency.shape[0]) >= GRAPHS.offsets[5]
    lengths = shortest_path(adjacency, unweighted=True)
    near = np.argwhere(np.triu(lengths <= 3) & members)
    expected = sorted((i, j, lengths[i, j]) for i, j in near)
    assert sorted(map(tuple, near_pairs(adjacency, members, 3).T)) == expected
