import numpy as np
import pytest
from numpy.testing import assert_allclose
from toy_digraph import WEIGHTED, A, N, dense, scaled, sparse

from scalenet.scales import hermitian


def test_sign_magnetic_follows_its_definition():
    looped = WEIGHTED + np.eye(N)
    signs = np.sign(looped - looped.T)
    real, imaginary = map(dense, hermitian.sign_magnetic(sparse(WEIGHTED)))
    assert_allclose(real, scaled((looped + looped.T) / 2) * (1 - abs(signs)))
    assert_allclose(imaginary, scaled((looped + looped.T) / 2) * signs)


def test_sign_magnetic_keeps_direction_whatever_the_weights_and_magnetic_does_not():
    one_edge = sparse(np.array([[0, 4.0], [0, 0]]))
    assert dense(hermitian.sign_magnetic(one_edge)[1])[0, 1] > 0
    assert not dense(hermitian.magnetic(one_edge, 0.25)[1]).any()


def test_quaternionic_is_sign_magnetic_without_weights():
    pairs = zip(hermitian.quaternionic(sparse(A)), hermitian.sign_magnetic(sparse(A)), strict=True)
    for ours, expected in pairs:
        assert_allclose(dense(ours), dense(expected))


def test_quaternionic_keeps_both_weights_of_opposite_edges():
    real, i, j, k = map(dense, hermitian.quaternionic(sparse(np.array([[0, 2.0], [6, 0]]))))
    degree, skew = 1 + (2 + 6) / 2, np.array([[0, 1], [-1, 0]])
    assert_allclose(real, np.eye(2) / degree)
    assert not i.any()
    assert_allclose(j, skew * 1 / degree)
    assert_allclose(k, skew * -3 / degree)


@pytest.mark.parametrize("build", [hermitian.sign_magnetic, hermitian.quaternionic])
def test_the_matrices_are_hermitian(build):
    real, *imaginary = map(dense, build(sparse(WEIGHTED)))
    assert_allclose(real, real.T)
    for part in imaginary:
        assert_allclose(part, -part.T)
