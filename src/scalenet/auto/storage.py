"""Members as plain arrays and JSON."""

from dataclasses import fields
from typing import Any

import numpy as np

from scalenet.auto.known_labels import Vote
from scalenet.auto.member import Member
from scalenet.auto.net import Net
from scalenet.auto.probe import Probe
from scalenet.auto.tabular import Logistic, Trees
from scalenet.train.model import State

_KINDS: dict[str, Any] = {kind.kind: kind for kind in (Logistic, Net, Probe, Trees, Vote)}


def member_state(member: Member) -> State:
    values = {field.name: getattr(member, field.name) for field in fields(member)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    meta = {name: value for name, value in values.items() if name not in arrays}
    if isinstance(member, Net):
        arrays, meta["state"] = dict(member.state.arrays), member.state.meta
    return State(arrays, {"kind": member.kind, **meta})


def restore_member(state: State) -> Member:
    meta = dict(state.meta)
    kind = _KINDS[meta.pop("kind")]
    rest = {"state": State(state.arrays, meta["state"])} if kind is Net else state.arrays
    member: Member = kind(**{**meta, **rest})
    return member


def nest(parts: dict[str, State]) -> State:
    arrays = {f"{k}/{name}": a for k, part in parts.items() for name, a in part.arrays.items()}
    return State(arrays, {key: part.meta for key, part in parts.items()})


def unnest(state: State, key: str) -> State:
    prefix = f"{key}/"
    own = {
        name.removeprefix(prefix): a for name, a in state.arrays.items() if name.startswith(prefix)
    }
    return State(own, state.meta[key])
