import copy
import re

import dense_reference as reference
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.nn import ScaleConv, ScaleNet
from scalenet.ops.flow import Request, Router
from scalenet.scales.matrix import Scales

MIXES = st.sampled_from([-1, 0, 0.3, 0.5, 1, 2, 3])
COMBINATIONS = ["sum", "max", "cat", "lstm"]


@st.composite
def network_options(draw):
    options = {
        "alpha": draw(MIXES),
        "beta": draw(MIXES),
        "gamma": draw(MIXES),
        "scales": draw(st.sampled_from([None, None, ("A", "AAAt"), ("A|At", "I"), ("AAt",)])),
        "aggregation": draw(st.sampled_from(["gcn", "gcn", "sage", "gat"])),
        "comb1": draw(st.sampled_from(["sum", *COMBINATIONS])),
        "comb2": draw(st.sampled_from([*COMBINATIONS, "last"])),
        "weighting": draw(st.sampled_from(["walks", "binary"])),
        "loops": draw(st.sampled_from(["keep", "add", "remove"])),
        "generated_loops": draw(st.sampled_from(["keep", "remove"])),
        "normalisation": draw(st.sampled_from(["dir", "sym", "row", "none"])),
        "layers": draw(st.integers(1, 3)),
        **{name: draw(st.booleans()) for name in ("self_term", "batch_norm", "relu", "l2")},
    }
    if options["aggregation"] == "gat" or max(options["beta"], options["gamma"]) > 1:
        options["weighting"] = "binary"
    if options["alpha"] == options["beta"] == options["gamma"] == -1:
        options["alpha"] = 1
    return options


def random_network(n_nodes, **options):
    """Biases are drawn too, so that a mistake in them shows."""
    generator = torch.Generator().manual_seed(0)
    net = ScaleNet(3, 2, hidden=4, dropout=0, **options).double()
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter, std=0.6, generator=generator)
    return net, torch.randn(n_nodes, 3, generator=generator).double()


def assert_same_values_and_gradients(actual, expected, inputs):
    torch.testing.assert_close(actual, expected, atol=1e-8, rtol=1e-7)
    upstream = torch.linspace(-1, 2, actual.numel(), dtype=torch.float64).view(actual.shape)
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-6)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(reference.digraphs(), network_options())
def test_the_module_equals_the_equations(a, options):
    net, x = random_network(len(a), **options)
    x.requires_grad_()
    actual, expected = net(x, reference.edge_index(a)), reference.scalenet(net, a, x)
    assert_same_values_and_gradients(actual, expected, [x, *net.parameters()])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(reference.digraphs(most_nodes=30), network_options(), st.booleans(), st.randoms())
def test_pruned_and_merged_flows_equal_the_equations(a, options, sparse_features, random):
    net, x = random_network(len(a), **options)
    features = csr_array(x.numpy()) if sparse_features else x.numpy()
    train, val = (np.array(random.sample(range(len(a)), k)) for k in (2, random.choice([1, 3])))
    router = Router(
        net.matrices(Scales(csr_array(a))), features, options["layers"], merge_twins=True, like=x
    )
    train_flow, val_flow = router.flows(Request(train, options["batch_norm"]), Request(val))
    stem, twin = net.stem(train_flow), copy.deepcopy(net)
    actual, expected = net.logits(stem, train_flow), reference.scalenet(twin, a, x)[train]
    torch.testing.assert_close(net.state_dict(), twin.state_dict())
    torch.testing.assert_close(actual, expected)
    for output in (actual, expected):
        output.square().sum().backward()
    gradients = [[p.grad for p in module.parameters()] for module in (net, twin)]
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-6)
    expected = reference.scalenet(twin.eval(), a, x)[val]
    torch.testing.assert_close(net.eval().logits(stem, val_flow), expected)


@pytest.mark.parametrize("aggregation", ["gcn", "sage", "gat"])
def test_gradcheck(aggregation):
    edges = torch.tensor([[0, 0, 1, 2, 3, 3], [1, 2, 2, 0, 2, 3]])
    net, x = random_network(5, aggregation=aggregation, beta=0.3, weighting="binary", l2=True)
    assert torch.autograd.gradcheck(lambda x: net(x, edges), x.requires_grad_())


@pytest.mark.parametrize(("alpha", "changed"), [(1, [True, False]), (0, [False, True])])
def test_one_edge_reaches_its_source_along_a_and_its_target_along_at(alpha, changed):
    conv, x = ScaleConv(2, 3, alpha=alpha), torch.eye(2)
    no_edges, edge = torch.empty(2, 0, dtype=torch.int64), torch.tensor([[0], [1]])
    assert (conv(x, edge) != conv(x, no_edges)).any(dim=1).tolist() == changed


def test_reversing_the_edges_swaps_a_and_at():
    edges = torch.tensor([[0, 0, 1, 3], [1, 2, 2, 0]])
    forward, x = random_network(4, scales=["A", "AAt"])
    backward, _ = random_network(4, scales=["At", "AtA"])
    assert torch.equal(forward(x, edges), backward(x, edges.flip(0)))


def test_a_changed_graph_is_never_served_from_the_cache():
    (net, x), edges = random_network(3), torch.tensor([[0, 1], [1, 2]])
    before = net(x, edges)
    edges.numpy()[1, 1] = 0
    fresh, _ = random_network(3)
    assert torch.equal(net(x, edges), fresh(x, edges))
    assert not torch.equal(net(x, edges), before)


def test_edge_weights_count_and_repeated_edges_do_not():
    net, x = random_network(3, normalisation="none")
    edges, weights = torch.tensor([[0, 1], [1, 2]]), torch.tensor([2.0, 0.5])
    expected = reference.scalenet(net, np.diag(weights.double().numpy(), 1), x)
    torch.testing.assert_close(net(x, edges, weights), expected)
    assert torch.equal(net(x, edges.repeat(1, 2)), net(x, edges))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1.5}, "from 0 to 1"),
        ({"alpha": -1, "self_term": False}, "nothing to read"),
        ({"aggregation": "gat", "beta": 1}, "--weighting binary"),
        ({"alhpa": 1}, "Did you mean 'alpha'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        ScaleConv(2, 2, **options)


def test_an_edge_outside_x_is_named():
    with pytest.raises(InputError, match="outside the 2 rows"):
        ScaleConv(2, 2)(torch.eye(2), torch.tensor([[0], [2]]))


@pytest.mark.parametrize("aggregation", ["gcn", "gat"])
def test_a_module_trains_after_inference_mode_and_under_autocast(aggregation):
    x, edge_index = torch.eye(4), torch.tensor([[0, 1, 3], [1, 2, 2]])
    module = ScaleNet(4, 2, aggregation=aggregation, dropout=0)
    with torch.inference_mode():
        expected = module(x, edge_index)
    with torch.autocast("cpu", torch.bfloat16):
        found = module(x.bfloat16(), edge_index)
    found.sum().backward()
    torch.testing.assert_close(found, expected)


EDGES = torch.tensor([[0, 1, 2], [1, 2, 0]])


@pytest.mark.parametrize("kind", [ScaleConv, ScaleNet])
@pytest.mark.parametrize(
    ("name", "wrong", "shown"),
    [
        ("edge_index", EDGES.T, "torch.int64 of [3, 2]"),
        ("edge_index", EDGES[0], "torch.int64 of [3]"),
        ("edge_index", EDGES.float(), "torch.float32 of [2, 3]"),
        ("edge_index", EDGES.bool(), "torch.bool of [2, 3]"),
        ("edge_index", EDGES.to_sparse(), "sparse torch.int64 of [2, 3]"),
        ("edge_index", EDGES.numpy(), "a ndarray"),
        ("edge_index", EDGES.tolist(), "a list"),
        ("edge_weight", [1, 1, 1], "a list"),
        ("edge_weight", torch.ones(3, 1), "torch.float32 of [3, 1]"),
        ("x", torch.ones(3), "torch.float32 of [3]"),
        ("x", torch.eye(3).long(), "torch.int64 of [3, 3]"),
    ],
)
def test_an_argument_of_the_wrong_shape_or_type_is_named(kind, name, wrong, shown):
    module, right = kind(3, 2), {"x": torch.eye(3), "edge_index": EDGES}
    module(**right)  # A graph that it has kept must not let an equal one of another type through.
    with pytest.raises(InputError, match=f"^{name} should .* not {re.escape(shown)}"):
        module(**right | {name: wrong})


@pytest.mark.parametrize("size", [1e-60, 1e-25, 1e25, 1e60])
@pytest.mark.parametrize("normalisation", ["dir", "row"])
def test_a_normalised_layer_ignores_the_unit_of_the_weights(size, normalisation):
    layer = ScaleConv(3, 2, beta=0.5, gamma=0.5, normalisation=normalisation)
    edges, weights = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 0]]), torch.arange(1, 5).double()
    expected = layer(torch.eye(3), edges, weights)
    torch.testing.assert_close(layer(torch.eye(3), edges, weights * size), expected)
