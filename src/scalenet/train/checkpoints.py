"""Saving long trainings as they go, so that the same fit, run again, takes up where it stopped."""

import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from scalenet.io.atomic import check_writable, staged, user_path
from scalenet.run import CheckpointFolder, Run, by_default
from scalenet.train.ranks import Ranks

Snapshot = tuple[list[Tensor], Any]
"""Tensors, and JSON values."""


@contextmanager
def checkpoints(folder: str | os.PathLike[str], seconds: float = 60) -> Iterator[None]:
    """Within this block node networks are saved every so many `seconds` of training.

    If the block is cut short, running it again resumes each network whose data and options are
    the same, and gives the same model. When it ends well, its files are removed.
    """
    kept = CheckpointFolder(user_path(folder), seconds)
    check_writable(kept.path / "checkpoint", overwrite=True)
    with by_default(checkpoints=kept):
        yield
    for file in kept.used:
        file.unlink(missing_ok=True)
    if kept.used:
        with suppress(OSError):  # It holds something else.
            kept.path.rmdir()


class Checkpoint:
    """The file of one training, if its run keeps checkpoints. Only the first rank touches it."""

    def __init__(self, run: Run, name: Callable[[], str], generator: torch.Generator) -> None:
        """`name` reads all the data, so it is called only when there is a file to find or write."""
        self._ranks = Ranks(run.process_group)
        self._folder = run.checkpoints if self._ranks.rank == 0 else None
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
        except SafetensorError, KeyError, ValueError:
            return None
        self._generator.set_state(tensors.pop("generator"))
        self.resumed = self._written = True
        return [tensors[str(k)].to(device) for k in range(len(tensors))], meta

    def offer(self, snapshot: Callable[[], Snapshot], *, last: bool) -> None:
        """Save if it is time. A training that was saved is saved at its end too."""
        folder = self._folder
        due = folder and (monotonic() - self._since >= folder.seconds or (last and self._written))
        if not (folder and due):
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

    def _file(self, folder: CheckpointFolder) -> Path:
        file = folder.path / f"{self._name()}.checkpoint"
        folder.used.add(file)
        return file
