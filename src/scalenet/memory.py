"""How much memory a job may take, and what counts as large."""

import gc
from pathlib import Path

import psutil
import pyarrow as pa

MANY_NODES = 50_000
"""From here on, time goes into moving memory rather than into calls."""

# Versions 2 and 1 of Linux's control groups, as seen from inside a container.
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def capacity_bytes() -> int:
    """The machine's memory, or a container's limit if that is less."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    total = int(psutil.virtual_memory().total)
    return min([total, *(int(limit) for limit in limits if limit != "max")])


def release_garbage(n_nodes: int) -> None:
    """Tables in reference cycles, and what Arrow's pool holds back. Too slow for a small graph."""
    if n_nodes >= MANY_NODES:
        gc.collect()
        pa.default_memory_pool().release_unused()


def available_bytes() -> int:
    """Free memory, or what a container's limit or `ulimit -v` leaves to this process if less."""
    used = psutil.Process().memory_info()
    # Pages of mapped files count as resident, but are given up when memory runs short.
    own = int(used.rss - getattr(used, "shared", 0))
    free = [int(psutil.virtual_memory().available), capacity_bytes() - own]
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - used.vms)
    return max(0, min(free))
