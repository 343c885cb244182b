"""First weights, drawn from a generator that is passed in."""

import math
from collections.abc import Callable

import torch
from torch import nn


def uninitialised[ModuleT: nn.Module](
    build: Callable[..., ModuleT], *sizes: int, **options: bool
) -> ModuleT:
    """A stock module with its weights left unset, so that no global random number is used."""
    module = build(*sizes, **options, device="meta")
    for name, parameter in list(module.named_parameters()):
        setattr(module, name, nn.Parameter(torch.empty(parameter.shape)))
    return module


def draw_weights(module: nn.Module, generator: torch.Generator | None) -> None:
    """Xavier-uniform matrices and zero biases, as in the paper's code."""
    for part in module.modules():
        if isinstance(part, nn.BatchNorm1d):
            part.reset_parameters()
            continue
        for name, parameter in part.named_parameters(recurse=False):
            if name.startswith("bias"):
                nn.init.zeros_(parameter)
            else:
                bound = math.sqrt(6 / sum(parameter.shape))
                nn.init.uniform_(parameter, -bound, bound, generator=generator)
