"""The table of node models by name, and the settings of one fit."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal

from scalenet.errors import InputError, unknown_name
from scalenet.settings.auto import AutoSettings, GridSettings
from scalenet.settings.network import BaselineSettings, LayerSettings, NetworkSettings
from scalenet.settings.presets import PAPER
from scalenet.settings.training import BatchSettings, TrainSettings


class Settings(
    TrainSettings, BatchSettings, NetworkSettings, BaselineSettings, AutoSettings, GridSettings
):
    """Everything that decides a node model."""

    model: str = "auto"
    """The model's name: auto, scalenet, grid, gcn, sage, dir-gnn, magnet, mlp and more."""
    preset: Literal["paper"] | None = None
    """Start from the paper's settings for this dataset. The model is then scalenet by default."""


@dataclass(frozen=True)
class ModelEntry:
    target: str
    """`module:class`, imported on first use."""
    options: frozenset[str]
    """The options that it takes, besides those of training."""
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        return resolve_name(self.target)


TRAINING = frozenset({*TrainSettings.model_fields, *BatchSettings.model_fields})
"""The options that every node model takes."""

_STACK = frozenset(NetworkSettings.model_fields) - {*LayerSettings.model_fields, "direction"}
_MATRIX = frozenset({"loops", "normalisation"})
_ONE_MATRIX = _MATRIX | {"direction"}
_PLAIN = {"comb2": "last"}
_LOOPED = {"comb2": "last", "loops": "add"}
_INCEPTION = {**_LOOPED, "order": 2, "layers": 3, "relu": False}
_OF_ORDER = re.compile(r"(1ig[iu])([2-9]|1[0-6])")


def _network(target: str, options: Iterable[str] = (), **defaults: Any) -> ModelEntry:
    return ModelEntry(f"scalenet.nn.{target}", _STACK.union(options), defaults)


MODELS = {
    "auto": ModelEntry("scalenet.auto.model:AutoModel", frozenset(AutoSettings.model_fields)),
    "scalenet": _network("scalenet:ScaleNet", LayerSettings.model_fields),
    "grid": ModelEntry(
        "scalenet.auto.grid:GridModel",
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
    "sym": _network("sym:Sym", {"normalisation"}, **_PLAIN),
    "1ym": _network("sym:UniformSym", {"normalisation"}, **_PLAIN),
    "dig": _network("inception:DiG", {*_MATRIX, "teleport"}, **_LOOPED),
    "digib": _network("inception:DiGib", {*_MATRIX, "teleport", "order"}, **_INCEPTION),
    "1ig": _network("inception:Uniform", _MATRIX, **_LOOPED),
    "1igi2": _network("inception:UniformIntersection", {*_MATRIX, "order"}, **_INCEPTION),
    "1igu2": _network("inception:UniformUnion", {*_MATRIX, "order"}, **_INCEPTION),
    "rig": _network("inception:Random", _MATRIX, **_LOOPED),
    "rigib": _network("inception:RandomIntersection", {*_MATRIX, "order"}, **_INCEPTION),
    "rig-two-peaks": _network("inception:TwoPeaks", _MATRIX, **_LOOPED),
    "rig-three-peaks": _network("inception:ThreePeaks", _MATRIX, **_LOOPED),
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
    accepted = {"model", "preset", *TRAINING, *entry.options}
    if foreign := sorted(set(given) - accepted):
        hint = "" if "model" in given else " Name one that has, such as --model scalenet."
        raise InputError(f"The model {asked.model!r} has no option {foreign[0]!r}.{hint}")
    if asked.preset and asked.model == "auto":
        raise InputError("The model 'auto' chooses its own settings, and takes no preset.")
    preset = _paper_preset(dataset) if asked.preset else {}
    # The paper's mixes, loops and normalisation are ScaleNet's own: a rival keeps its matrices.
    own = {"scalenet": set(), "grid": {"alpha", "beta", "gamma"}}
    takes = accepted - own.get(asked.model, set(LayerSettings.model_fields))
    inherited = {name: value for name, value in preset.items() if name in takes}
    return Settings.parse(**{**entry.defaults, **inherited, **given})


def in_force(settings: Settings) -> set[str]:
    """The options that bear on this model. `auto` has its own recipes for those of training."""
    left_to_auto = TRAINING - settings.model_fields_set - {"seed", "metric", "device"}
    training = TRAINING - left_to_auto if settings.model == "auto" else TRAINING
    return {"model", "preset", *training, *model_entry(settings.model).options}


def _paper_preset(dataset: str | None) -> dict[str, Any]:
    if dataset not in PAPER:
        raise InputError(f"The preset 'paper' is only for the datasets {', '.join(PAPER)}.")
    return PAPER[dataset]
