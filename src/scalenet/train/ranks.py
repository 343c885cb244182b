"""Sharing the steps of a fit among the processes of a `torch.distributed` group."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed

from scalenet.errors import InputError
from scalenet.run import by_default


class Ranks:
    """Without a group, one process that shares with no other."""

    def __init__(self, group: distributed.ProcessGroup | None) -> None:
        self.group = group
        self.rank = 0 if group is None else distributed.get_rank(group)
        self.count = 1 if group is None else distributed.get_world_size(group)

    def add_up(self, tensor: Tensor) -> None:
        """Replace `tensor` with its sum over the ranks."""
        if self.count > 1:
            distributed.all_reduce(tensor, group=self.group)

    def from_first(self, message: bytes, device: torch.device) -> bytes:
        """What the first rank passed."""
        if self.count == 1:
            return message
        mine = message if self.rank == 0 else b""
        size = torch.tensor(len(mine), device=device)
        self.add_up(size)
        padded = bytearray(mine.ljust(int(size) + 1, b"\0"))  # Torch refuses an empty buffer.
        buffer = torch.frombuffer(padded, dtype=torch.uint8).to(device)
        self.add_up(buffer)
        return buffer[:-1].cpu().numpy().tobytes()

    def require_same(self, fingerprint: str, device: torch.device) -> None:
        differs = self.from_first(fingerprint.encode(), device) != fingerprint.encode()
        differing = torch.tensor(int(differs), device=device)
        self.add_up(differing)
        if differing:
            raise InputError("The ranks were given different data or options: fit the same on all.")


@contextmanager
def data_parallel(group: distributed.ProcessGroup | None = None) -> Iterator[None]:
    """Within this block node networks train in mini-batches, which the group's ranks share.

    Every rank makes the same calls on the same graph, and ends with the same model.
    """
    if not (distributed.is_available() and distributed.is_initialized()):
        raise InputError("Call torch.distributed.init_process_group before data_parallel.")
    with by_default(process_group=group or distributed.group.WORLD):
        yield
