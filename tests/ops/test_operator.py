from functools import reduce

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, issparse, random_array

from scalenet.ops.operator import Operator
from scalenet.ops.plan import plan
from scalenet.ops.propagate import propagate
from scalenet.scales.chain import diagonal, identity, pattern


def sparse(rows, columns, density, seed=0):
    return random_array((rows, columns), density=density, format="csr", rng=seed)


def twins():
    rng = np.random.default_rng(0)
    return sparse(200, 150, 0.1)[rng.integers(0, 200, 900)][:, rng.integers(0, 150, 800)]


def overlapping_rows():
    rng = np.random.default_rng(0)
    rows = (rng.random((5, 500)) < 0.3)[rng.integers(0, 5, 600)]
    return csr_array((rows ^ (rng.random(rows.shape) < 0.01)) * 1.0)


def through_a_hub():
    spokes = pattern(sparse(700, 3, 0.6))
    return [spokes, spokes.T.tocsr()]


FLOAT64 = torch.empty(0, dtype=torch.float64)
CASES = {
    "csr": [sparse(60, 40, 0.05)],
    "dense": [sparse(60, 40, 0.7)],
    "twins": [twins()],
    "differences": [overlapping_rows()],
    "factored": through_a_hub(),
    "scaled": [diagonal(np.arange(900.0) / 900), twins(), diagonal(np.linspace(0, 1, 800))],
    "with features": [sparse(60, 40, 0.1), np.random.default_rng(0).normal(size=(40, 7))],
    "identity": [identity(9)],
    "empty": [csr_array((5, 8))],
}


def as_dense(factors):
    return torch.tensor(reduce(np.matmul, [f.toarray() if issparse(f) else f for f in factors]))


def test_the_plan_follows_shape_and_fill():
    def entries(name):
        return sum(factor.size for factor in plan(CASES[name]))

    assert [issparse(factor) for factor in plan(CASES["csr"])] == [True]
    assert [issparse(factor) for factor in plan(CASES["dense"])] == [False]
    assert entries("twins") < CASES["twins"][0].nnz / 8
    assert entries("differences") < CASES["differences"][0].nnz / 5
    assert entries("factored") < 5_000
    assert [factor.shape for factor in plan(CASES["with features"])] == [(60, 7)]
    assert plan(CASES["identity"]) == []


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-11), (torch.float32, 2e-3)])
@pytest.mark.parametrize("name", CASES)
def test_every_plan_gives_the_dense_values_and_gradients(name, dtype, tolerance):
    operator, matrix = (
        Operator(*CASES[name], like=torch.empty(0, dtype=dtype)),
        as_dense(CASES[name]).to(dtype),
    )
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(matrix.shape[1], 5, dtype=dtype, generator=generator, requires_grad=True)
    upstream = torch.randn(matrix.shape[0], 5, dtype=dtype, generator=generator)
    product = operator @ x
    torch.testing.assert_close(product, matrix @ x, atol=tolerance, rtol=0)
    (gradient,) = torch.autograd.grad(product, x, upstream)
    torch.testing.assert_close(gradient, matrix.T @ upstream, atol=tolerance, rtol=0)


def test_second_derivatives():
    operator = Operator(*CASES["csr"], like=FLOAT64)
    x = torch.randn(40, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradgradcheck(lambda v: (operator @ v) ** 2, x.requires_grad_())


@pytest.mark.parametrize("shape", [(6, 6), (3, 9), (9, 3)])
@pytest.mark.parametrize("widths", [(4, 4), (2, 5), (5, 2), None])
def test_propagate_in_either_order(shape, widths):
    matrices = [sparse(*shape, 0.2), sparse(*shape, 0.9)]
    matrices += [identity(6)] if shape == (6, 6) else []
    operators = [Operator(m, like=FLOAT64) for m in matrices]
    coefficients = [0.75, 1, 2][: len(matrices)]
    d_in, d_out = widths or (shape[1], 3)
    generator = torch.Generator().manual_seed(0)
    x, bias, *weights = (
        torch.randn(*size, dtype=torch.float64, generator=generator, requires_grad=True)
        for size in [(shape[1], d_in), (d_out,), *[(d_in, d_out)] * len(matrices)]
    )

    def layer(x, bias, *weights):
        return propagate(x if widths else None, operators, weights, coefficients, bias)

    inputs = x if widths else torch.eye(d_in, dtype=torch.float64)
    terms = zip(coefficients, matrices, weights, strict=True)
    expected = bias + sum(c * as_dense([m]).double() @ inputs @ w for c, m, w in terms)
    torch.testing.assert_close(layer(x, bias, *weights), expected)
    assert torch.autograd.gradcheck(layer, (x, bias, *weights), fast_mode=True)
