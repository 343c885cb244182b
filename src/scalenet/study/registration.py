"""A record of what a study stated, written before its first run, so that a later edit shows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from scalenet.errors import InputError
from scalenet.io.atomic import staged
from scalenet.runs.store import json_digest, now
from scalenet.settings.study import Study


@dataclass(frozen=True)
class Registration:
    hash: str
    """SHA-256 of the study as it is now. Comments and layout do not count."""
    registered: str
    """When that hash was first recorded."""
    first_hash: str
    first_registered: str
    changed: tuple[str, ...]
    """The keys whose values differ from the first version's."""


def as_json(study: Study) -> dict[str, Any]:
    """The study in plain values. A Python object, such as a graph, appears by its name."""

    def named(value: Any) -> str:
        if isinstance(value, Path):
            return str(value)
        return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"

    plain: dict[str, Any] = json.loads(json.dumps(_fields(study), default=named))
    return plain


def register(study: Study, folder: Path, identity: str | None) -> Registration:
    """Add the study to the history kept for `identity`; without one it has no earlier versions."""
    stated = as_json(study)
    digest = json_digest(stated)
    path = folder / f"{json_digest(identity or digest)[:16]}.json"
    try:
        history = json.loads(path.read_bytes())["versions"] if path.exists() else []
        recorded = {version["hash"]: version["registered"] for version in history}
    except ValueError, KeyError, TypeError:
        raise InputError(f"The study's record {path} is damaged. Restore or delete it.") from None
    if digest not in recorded:
        recorded[digest] = now()
        history.append({"hash": digest, "registered": recorded[digest], "study": stated})
        with staged(path, overwrite=True) as [draft]:
            record = {"study": identity, "versions": history}
            draft.write_text(json.dumps(record, indent=1), encoding="utf-8")
    first = history[0]
    changed = tuple(_changed(first["study"], stated))
    return Registration(digest, recorded[digest], first["hash"], first["registered"], changed)


def _fields(value: Any) -> Any:
    # `model_dump` would take a graph apart, since it is a dataclass.
    if isinstance(value, BaseModel | dict):
        return {key: _fields(inner) for key, inner in dict(value).items()}
    return [_fields(inner) for inner in value] if isinstance(value, tuple | list) else value


def _changed(before: Any, after: Any, path: tuple[str, ...] = ()) -> list[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = {key: (before.get(key), after.get(key)) for key in before | after}
        return [at for key, pair in pairs.items() for at in _changed(*pair, (*path, key))]
    return [] if before == after else [".".join(path)]
