"""The parts of a model file of each earlier format, as those of the next."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from scalenet.state import State

Parts = dict[str, State]

_FAMILIES = {"net": "scalenet", "logistic": "linear", "probe": "ridge", "vote": "label-propagation"}


def _from_format_1(kind: str, parts: Parts) -> Parts:
    roles, about, model = parts["classifier"].arrays, parts["classifier"].meta, parts["model"]
    rule, name, whole = about["rule"], about["settings"]["model"], kind == "GraphClassifier"
    no_edges = State({"edge_ends": np.empty((2, 0), np.uint64), "marks": np.empty(0)})
    memory = {"keys": roles["nodes"], **parts.get("signature", no_edges).arrays}
    memory |= {"roles": roles["parts"], "y": roles["codes"][roles["parts"] < 2]}
    share = model.meta["memory"]["labelled_share"] if name == "auto" else 0
    if name == "auto":
        model = _ensemble(model)
    elif name == "subtree":
        model = State({**model.arrays, "duals": model.arrays["duals"] / 3})  # They gave logits.
    elif whole:
        model = model.adding(history={"validations": []})
    facts = {key.removesuffix("_"): value for key, value in about["facts"].items()}
    if not whole:  # Every id was one node, and every node was predicted.
        facts["reading"] = {**facts["reading"], "bipartite": False}
    predictor = {"items": "graphs" if whole else "nodes", "task": "classification", "facts": facts}
    target = {"values": about["classes"], "frequencies": rule["frequencies"]}
    target |= {"inverse_temperature": rule["sharpness"], "prior_adjustment": rule["shift"]}
    return {
        "predictor": State(meta={**about, **predictor}),
        "target": State(meta=target | {"decision_adjustment": rule["lean"]}),
        "memory": State(memory, {"labelled_share": share}),
        **dict.fromkeys(("expectations", "distributions", "degrees"), State()),
        "encoder": _encoder(parts["encoder"]),
        "model": model,
    }


def _encoder(old: State) -> State:
    """A set's had its node types, and under `table` that of its columns, if it had any."""
    meta = {"types": old.meta.get("types", []), **(old.meta.get("table", old.meta) or {})}
    codes = {str(k): code for k, code in enumerate(meta.pop("codes", []))}
    return State({k.replace(".", "/"): a for k, a in old.arrays.items()}, codes | {"whole": meta})


def _ensemble(old: State) -> State:
    sources = State({**old["sources"].arrays, "topics": np.empty(0, np.float32)})
    parts = {"sources": sources, "stacking": old["blend"], "fallback": old["fallback"]}
    for key in filter(str.isdecimal, old.meta):
        meta: Mapping[str, Any] = old.meta[key]
        added = {"family": _FAMILIES.get(meta["kind"], "trees"), **meta.get("state", {})}
        if meta["kind"] == "net":
            added |= {"options": {"normalisation": "dir", **meta["options"]}}
        if meta["kind"] == "probe":
            added |= {"signs_by_id": False}
        if meta["kind"] == "trees":
            added |= {"boosters": [meta["booster"]], "rounds": [meta["rounds"]]}
        parts[key] = old[key].adding(**added)
    return State.nest(parts).adding(reach=3)


MIGRATIONS: dict[int, Callable[[str, Parts], Parts]] = {1: _from_format_1}
