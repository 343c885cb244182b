"""How a job is carried out, as against what it computes. It is passed down, never looked up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

type Progress = Callable[[str, int, int], None]
"""Told what is being done, how many steps of it are over, and the most that there can be."""


@dataclass(frozen=True)
class CheckpointFolder:
    path: Path
    seconds: float
    used: set[Path] = field(default_factory=set)


@dataclass(frozen=True)
class Run:
    progress: Progress = field(default=lambda *_: None)
    checkpoints: CheckpointFolder | None = None
    process_group: Any = None
    """The `torch.distributed` group whose ranks share each step."""
    cluster: Any = None
    """The Dask client that runs the jobs of a study or a search."""
    adapts_to_memory: bool = True
    """If not, a lack of memory is an error, and never changes how a network trains."""
    deadline: float = inf
    """By the clock `monotonic`. Training that can stop early stops then."""

    @property
    def is_late(self) -> bool:
        return monotonic() >= self.deadline

    def within(self, seconds: float | None = None, *, share: float = 1) -> Run:
        """With at most these seconds from now, and this share of the time that is left."""
        now = monotonic()
        return replace(self, deadline=now + min(seconds or inf, share * (self.deadline - now)))


WORKER_NUMBER = ContextVar("this worker's place among those of its machine", default=0)

_CHANGES: ContextVar[dict[str, Any]] = ContextVar("changes to the default run")


@contextmanager
def by_default(**changes: Any) -> Iterator[None]:
    """What `checkpoints`, `data_parallel` and `on_cluster` do within their blocks."""
    token = _CHANGES.set(_CHANGES.get({}) | changes)
    try:
        yield
    finally:
        _CHANGES.reset(token)


def default_run(progress: Progress | None = None) -> Run:
    """For the public entry points alone."""
    run = Run(**_CHANGES.get({}))
    return replace(run, progress=progress) if progress else run
