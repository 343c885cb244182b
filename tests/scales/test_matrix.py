import numpy as np
import pytest
from dense_reference import digraphs, scale_matrix
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array

from scalenet.errors import InputError
from scalenet.scales.chain import apply
from scalenet.scales.expression import parse
from scalenet.scales.matrix import Scales
from scalenet.scales.product import estimate_entries
from scalenet.settings.network import MatrixSettings

WORDS = ["I", "A", "At", "AA", "AAt", "AtA", "AtAt", "AAAt", "AtAAtA"]
FIRST_SCALE_SETS = ["A|At", "A&At", "A-At", "A|At-I"]
PRODUCT_SETS = ["AAt&AtA", "AA-A-At", "A|AA&AAt"]


def dense(adjacency, scale, **options):
    chain = Scales(csr_array(adjacency, dtype=np.float32), MatrixSettings(**options)).chain(scale)
    return apply(chain, np.eye(len(adjacency)))


def hub(leaves):
    edges = np.arange(1, leaves + 1), np.zeros(leaves, int)
    return csr_array((np.ones(leaves, np.float32), edges), shape=(leaves + 1,) * 2)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    digraphs(),
    st.builds(
        MatrixSettings,
        **{
            name: st.sampled_from(field.annotation.__args__)
            for name, field in MatrixSettings.model_fields.items()
        },
    ),
    st.data(),
)
def test_every_scale_equals_its_dense_definition(a, options, data):
    built = PRODUCT_SETS if options.weighting == "binary" else []
    scale = data.draw(st.sampled_from(WORDS + FIRST_SCALE_SETS + built))
    actual = dense(a, scale, **options.model_dump())
    np.testing.assert_allclose(actual, scale_matrix(a, scale, options), atol=1e-12)


def test_a_gathers_from_the_nodes_pointed_to():
    one_edge = np.array([[0, 1], [0, 0]])
    assert (dense(one_edge, "A") @ [10, 20]).tolist() == [20, 0]
    assert (dense(one_edge, "At") @ [10, 20]).tolist() == [0, 10]


def test_weights_multiply_along_walks_and_survive_a_union():
    a = np.array([[0, 2, 0], [5, 0, 3], [0, 0, 0]])
    assert dense(a, "AA", normalisation="none")[0].tolist() == [10, 0, 6]
    assert dense(a, "AA", normalisation="none", weighting="binary")[0].tolist() == [1, 0, 1]
    assert dense(a, "A|At", normalisation="none")[0].tolist() == [0, 5, 0]


@pytest.mark.parametrize("text", ["", "B", "A|", "At t", "AI", "A+At", "a"])
def test_a_malformed_scale_is_named(text):
    with pytest.raises(InputError, match="is not a scale"):
        parse(text)


def test_a_set_of_products_needs_binary():
    with pytest.raises(InputError, match="--weighting binary"):
        dense(np.eye(3), "AAt&AtA")


def test_a_hub_is_refused_as_binary_and_linear_as_walks():
    with pytest.raises(InputError, match=r"AAt takes about 2,500,000,000 entries.*walks"):
        Scales(hub(50_000), MatrixSettings(weighting="binary")).chain("AAt")
    chain = Scales(hub(50_000), MatrixSettings(generated_loops="remove")).chain("AAt")
    assert sum(factor.nnz for factor in chain) < 500_000


def test_the_size_estimate_is_close():
    a = random_array((600, 600), density=0.05, format="csr", rng=0)
    assert estimate_entries(a, a) == pytest.approx((a @ a).nnz, rel=0.1)
