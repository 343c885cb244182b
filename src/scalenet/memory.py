"""How much memory a job may still take."""

from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """Free memory, or what a container's limit leaves to this process if that is less."""
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    if limit == "max":
        return free
    return min(free, int(limit) - int(psutil.Process().memory_info().rss))
