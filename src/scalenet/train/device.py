"""Where networks run."""

import torch

from scalenet.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("The device 'cuda' was asked for, but torch finds no GPU.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
