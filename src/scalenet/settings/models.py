"""The table of node models by name, and the settings of one fit."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal

from scalenet.errors import InputError, unknown_name
from scalenet.settings.network import BaselineSettings, LayerSettings, NetworkSettings
from scalenet.settings.presets import PAPER
from scalenet.settings.training import AutoSettings, BatchSettings, GridSettings, TrainSettings

TRAINING = frozenset({*TrainSettings.model_fields, *BatchSettings.model_fields})
"""The options of a node network's training."""
WITHOUT_EPOCHS = frozenset({"seed", "class_weight", "metric", "device"})
WITHOUT_EDGES = ("auto", "ridge", "linear", "trees", "mlp")
"""The models that can do with features alone."""


@dataclass(frozen=True)
class ModelEntry:
    target: str
    """`module:class`, imported on first use: a `Model`, or a torch module for one to train."""
    options: frozenset[str]
    """The options that it takes, besides those of `training`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    training: frozenset[str] = TRAINING

    def load(self) -> Any:
        return resolve_name(self.target)

    @property
    def accepted(self) -> frozenset[str]:
        return self.options | self.training


class Settings(
    TrainSettings, BatchSettings, NetworkSettings, BaselineSettings, AutoSettings, GridSettings
):
    """Everything that decides a node model."""

    model: str = "auto"
    """The model's name: auto, scalenet, gcn, sage, dir-gnn, ridge, trees and more."""
    preset: Literal["paper"] | None = None
    """Start from the paper's settings for this dataset. The model is then scalenet by default."""

    @property
    def entry(self) -> ModelEntry:
        return model_entry(self.model)

    def in_force(self) -> set[str]:
        """The options that bear on this model. `auto` chooses those of training itself."""
        own = TRAINING - self.model_fields_set - {"seed", "metric", "device"}
        return {"model", "preset", *self.entry.accepted} - (own if self.model == "auto" else set())


_STACK = frozenset(NetworkSettings.model_fields) - {*LayerSettings.model_fields, "direction"}
_MATRIX = frozenset({"loops", "normalisation"})
_ONE_MATRIX = _MATRIX | {"direction"}
_PLAIN = {"comb2": "last"}
_LOOPED = {"comb2": "last", "loops": "add"}
_INCEPTION = {**_LOOPED, "order": 2, "layers": 3, "relu": False}
_OF_ORDER = re.compile(r"(1ig[iu])([2-9]|1[0-6])")


def _network(target: str, options: Iterable[str] = (), **defaults: Any) -> ModelEntry:
    return ModelEntry(f"scalenet.nn.{target}", _STACK.union(options), defaults)


_FIRST_ORDER = _network("inception:Inception", _MATRIX, **_LOOPED)
_HIGHER_ORDER = _network("inception:Inception", {*_MATRIX, "order"}, **_INCEPTION)
_ENSEMBLE = "scalenet.models.ensemble.model:Ensemble"
_ONE_FAMILY = ModelEntry(_ENSEMBLE, frozenset({"learn_from_val"}), training=WITHOUT_EPOCHS)

MODELS = {
    "auto": ModelEntry(_ENSEMBLE, frozenset(AutoSettings.model_fields)),
    **dict.fromkeys(("ridge", "label-propagation", "linear", "trees"), _ONE_FAMILY),
    "scalenet": _network("scalenet:ScaleNet", LayerSettings.model_fields, normalisation="row"),
    "grid": ModelEntry(
        "scalenet.models.grid:GridSearch",
        _STACK | {*LayerSettings.model_fields, "store"} - {"scales"},
        {"weighting": "binary"},
    ),
    "mlp": _network("mlp:MLP", **_PLAIN),
    "gcn": _network("gcn:GCN", _ONE_MATRIX, **_LOOPED),
    "sage": _network("sage:SAGE", _ONE_MATRIX, **_PLAIN, normalisation="row"),
    "gat": _network("gat:GAT", {"loops", "direction"}, **_LOOPED),
    "chebnet": _network(
        "chebnet:ChebNet", {*_ONE_MATRIX, "order", "definition"}, **_PLAIN, loops="remove"
    ),
    "appnp": _network("appnp:APPNP", {*_ONE_MATRIX, "steps", "teleport", "definition"}, **_LOOPED),
    "dir-gnn": _network("dir_gnn:DirGNN", {*_MATRIX, "alpha"}),
    "magnet": _network("hermitian:MagNet", {"order", "q"}, **_PLAIN),
    "sigmanet": _network("hermitian:SigMaNet", **_PLAIN),
    "quanet": _network("hermitian:QuaNet", **_PLAIN),
    **dict.fromkeys(("sym", "1ym"), _network("sym:Sym", {"normalisation"}, **_PLAIN)),
    "dig": _network("inception:Inception", {*_MATRIX, "teleport"}, **_LOOPED),
    "digib": _network("inception:Inception", {*_MATRIX, "teleport", "order"}, **_INCEPTION),
    **dict.fromkeys(("1ig", "rig", "rig-two-peaks", "rig-three-peaks"), _FIRST_ORDER),
    **dict.fromkeys(("1igi2", "1igu2", "rigib"), _HIGHER_ORDER),
}


def is_node_model(name: str) -> bool:
    """Besides the table's names, `1igi3`, `1igu3` and so on name the higher orders."""
    return name in MODELS or bool(_OF_ORDER.fullmatch(name))


def model_entry(name: str) -> ModelEntry:
    if match := _OF_ORDER.fullmatch(name):
        second = MODELS[f"{match[1]}2"]
        return replace(second, defaults={**second.defaults, "order": int(match[2])})
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    return MODELS[name]


def resolve_settings(given: Mapping[str, Any], dataset: str | None = None) -> Settings:
    """Lay the user's options over the preset, and that over the model's defaults."""
    if given.get("preset"):
        given = {"model": "scalenet", **given}
    asked = Settings.parse(**given)
    entry = model_entry(asked.model)
    accepted = {"model", "preset", *entry.accepted}
    if foreign := sorted(set(given) - accepted):
        hint = "" if "model" in given else " Name one that has, such as --model scalenet."
        raise InputError(f"The model {asked.model!r} has no option {foreign[0]!r}.{hint}")
    if asked.preset and entry.target == _ENSEMBLE:
        raise InputError(
            f"The model {asked.model!r} chooses its own settings, and takes no preset."
        )
    preset = _paper_preset(dataset) if asked.preset else {}
    # The paper's mixes, loops and normalisation are ScaleNet's own: a baseline keeps its matrices.
    own = {"scalenet": set(), "grid": {"alpha", "beta", "gamma"}}
    takes = accepted - own.get(asked.model, set(LayerSettings.model_fields))
    inherited = {name: value for name, value in preset.items() if name in takes}
    return Settings.parse(**{**entry.defaults, **inherited, **given})


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"scales": ["A|At"], "self_term": False, "layers": 2, "weight_decay": 0})
    "--model scalenet --scales 'A|At' --no-self-term --weight-decay 0"
    """
    words = ["--model", "scalenet"]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if value == MODELS["scalenet"].defaults.get(name, Settings.model_fields[name].default):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", *map(str, value if isinstance(value, list) else [value])]
    return shlex.join(words)


def _paper_preset(dataset: str | None) -> dict[str, Any]:
    if dataset not in PAPER:
        raise InputError(f"The preset 'paper' is only for the datasets {', '.join(PAPER)}.")
    return PAPER[dataset]
