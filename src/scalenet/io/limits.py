"""The largest inputs that are accepted."""

from collections.abc import Iterator
from contextlib import contextmanager

from scalenet.errors import InputError
from scalenet.memory import available_bytes

LIMITS = {
    "nodes": 50_000_000,
    "edges": 200_000_000,
    "rows": 200_000_000,
    "classes": 5_000,
    "columns": 200_000,
    "features": 50_000_000,
    "bytes in one field": 1_000_000,
    "bytes once unpacked": 4_000_000_000,
    "bytes to stream": 500_000_000_000,
}
_NEGLIGIBLE_BYTES = 1 << 24


def check_limit(what: str, count: int, where: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}.")


def check_memory(needed: int, where: str) -> None:
    """Arrow may end the process when memory runs out, so what cannot fit is refused first."""
    if needed > _NEGLIGIBLE_BYTES and needed > (free := available_bytes()):
        raise InputError(
            f"Reading {where} takes at least {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB are free."
        )


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("There is not enough memory to read the data.") from None
