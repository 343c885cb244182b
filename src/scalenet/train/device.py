"""Where networks run."""

import os

import torch
from torch import distributed

from scalenet.errors import InputError
from scalenet.run import WORKER_NUMBER


def choose_device(name: str) -> torch.device:
    """Ranks and workers take the GPUs in turn, unless `torch.cuda.set_device` has chosen one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("The device 'cuda' was asked for, but torch finds no GPU.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device() or _turn() % torch.cuda.device_count())


def _turn() -> int:
    if distributed.is_available() and distributed.is_initialized():
        return int(os.environ.get("LOCAL_RANK", distributed.get_rank()))
    return WORKER_NUMBER.get()
