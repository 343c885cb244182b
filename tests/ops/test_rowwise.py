import pytest
import torch

from scalenet.ops.rowwise import dropout, maximum, unit_rows


def normal(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(*shape, dtype=torch.float64, generator=generator, requires_grad=True)


def test_gradients():
    assert torch.autograd.gradcheck(unit_rows, normal(5, 3))
    assert torch.autograd.gradcheck(lambda x: maximum(x.unbind()), normal(3, 4, 2))


def test_a_tie_gives_the_gradient_to_one_state():
    states = torch.ones(3, 1, 1, requires_grad=True)
    maximum(states.unbind()).sum().backward()
    assert states.grad.flatten().tolist() == [1, 0, 0]


@pytest.mark.parametrize("rate", [1e-9, 0.1, 0.5, 0.9])
def test_dropout_drops_at_its_rate_in_every_column_and_keeps_the_mean(rate):
    dropped = dropout(torch.ones(50_001, 4), rate, torch.Generator().manual_seed(0))
    assert (dropped == 0).double().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
