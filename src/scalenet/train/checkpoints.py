"""Saving long trainings as they go, so that the same fit, run again, takes up where it stopped."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.io.atomic import check_writable, staged
from scalenet.train.model import NodeData
from scalenet.train.ranks import current_ranks

Snapshot = tuple[list[Tensor], Any]
"""Tensors, and JSON values."""


@dataclass(frozen=True)
class _Folder:
    path: Path
    seconds: float
    used: set[Path] = field(default_factory=set)


_FOLDER: ContextVar[_Folder | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(folder: str | os.PathLike[str], seconds: float = 60) -> Iterator[None]:
    """Within this block node networks are saved every so many `seconds` of training.

    If the block is cut short, running it again resumes each network whose data and options are
    the same, and gives the same model. When it ends well, its files are removed.
    """
    kept = _Folder(Path(folder), seconds)
    check_writable(kept.path / "checkpoint", overwrite=True)
    token = _FOLDER.set(kept)
    try:
        yield
    finally:
        _FOLDER.reset(token)
    for file in kept.used:
        file.unlink(missing_ok=True)
    if kept.used:
        with suppress(OSError):  # It holds something else.
            kept.path.rmdir()


class Checkpoint:
    """The file of one training, if it runs under `checkpoints`. Only the first rank touches it."""

    def __init__(self, name: Callable[[], str], generator: torch.Generator) -> None:
        """`name` reads all the data, so it is called only when there is a file to find or write."""
        self._ranks = current_ranks()
        self._folder = _FOLDER.get() if self._ranks.rank == 0 else None
        self._name, self._generator = name, generator
        self._since, self._written = monotonic(), False
        self.resumed = False

    def load(self, device: torch.device) -> Snapshot | None:
        """A damaged file counts as none."""
        folder, content = self._folder, b""
        if folder and any(folder.path.glob("*.checkpoint")) and self._file(folder).exists():
            content = self._file(folder).read_bytes()
        if not (content := self._ranks.from_first(content, device)):
            return None
        try:
            tensors = safetensors.torch.load(content)
            meta = json.loads(tensors.pop("meta").numpy().tobytes())
        except (SafetensorError, KeyError, ValueError):
            return None
        self._generator.set_state(tensors.pop("generator"))
        self.resumed = self._written = True
        return [tensors[str(k)].to(device) for k in range(len(tensors))], meta

    def offer(self, snapshot: Callable[[], Snapshot], *, last: bool) -> None:
        """Save if it is time. A training that was saved is saved at its end too."""
        folder = self._folder
        if not folder or not (
            monotonic() - self._since >= folder.seconds or (last and self._written)
        ):
            return
        tensors, meta = snapshot()
        named = {str(k): tensor.detach().cpu().contiguous() for k, tensor in enumerate(tensors)}
        named["meta"] = torch.frombuffer(bytearray(json.dumps(meta).encode()), dtype=torch.uint8)
        named["generator"] = self._generator.get_state()
        try:
            with staged(self._file(folder), overwrite=True) as [draft]:
                draft.write_bytes(safetensors.torch.save(named))
        except OSError as error:
            warnings.warn(f"Training goes on without a checkpoint: {error}", stacklevel=2)
        self._since, self._written = monotonic(), True

    def _file(self, folder: _Folder) -> Path:
        file = folder.path / f"{self._name()}.checkpoint"
        folder.used.add(file)
        return file


def fingerprint(data: NodeData, *decisive: Any) -> str:
    """The SHA-256 of the data, and of arrays and JSON values."""
    digest = hashlib.sha256()

    def add(*values: Any) -> None:
        for value in values:
            if isinstance(value, csr_array):
                add(value.shape, value.indptr, value.indices, value.data)
            elif isinstance(value, np.ndarray):
                add(value.shape)
                digest.update(np.ascontiguousarray(value).data)
            else:
                digest.update(json.dumps(value, sort_keys=True).encode())

    add(data.adjacency, data.features, data.labels, data.n_classes, *decisive)
    return digest.hexdigest()
