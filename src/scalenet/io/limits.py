"""The largest inputs that are accepted."""

from scalenet.errors import InputError

LIMITS = {
    "nodes": 50_000_000,
    "edges": 200_000_000,
    "rows": 200_000_000,
    "classes": 5_000,
    "columns": 200_000,
    "features": 50_000_000,
    "bytes in one field": 1_000_000,
    "bytes once unpacked": 4_000_000_000,
}


def check_limit(what: str, count: int, where: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}.")
