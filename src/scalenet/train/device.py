"""Where networks run."""

import torch

from scalenet.errors import InputError


def has_gpu() -> bool:
    return torch.cuda.is_available()


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not has_gpu():
        raise InputError("The device 'cuda' was asked for, but torch finds no GPU.")
    return torch.device("cuda" if name != "cpu" and has_gpu() else "cpu")
