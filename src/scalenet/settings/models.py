"""The table of node models by name, and the settings of one fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

from scalenet.errors import InputError, unknown_name
from scalenet.settings.network import LayerSettings, NetworkSettings
from scalenet.settings.presets import PAPER
from scalenet.settings.training import TrainSettings


class Settings(TrainSettings, NetworkSettings):
    """Everything that decides a node model."""

    model: str = "scalenet"
    """The model's name."""
    preset: Literal["paper"] | None = None
    """Start from the paper's settings for this dataset."""


@dataclass(frozen=True)
class ModelEntry:
    target: str
    """`module:class`, imported on first use."""
    options: frozenset[str]
    """The options that it takes, besides those of training."""
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        return resolve_name(self.target)


_STACK = frozenset(NetworkSettings.model_fields) - {*LayerSettings.model_fields, "direction"}
_ONE_HOP = _STACK | {"loops", "normalisation"}

MODELS = {
    "scalenet": ModelEntry("scalenet.nn.scalenet:ScaleNet", _STACK | {*LayerSettings.model_fields}),
    "mlp": ModelEntry("scalenet.nn.mlp:MLP", _STACK, {"comb2": "last"}),
    "gcn": ModelEntry(
        "scalenet.nn.gcn:GCN", _ONE_HOP | {"direction"}, {"comb2": "last", "loops": "add"}
    ),
    "dir-gnn": ModelEntry("scalenet.nn.dir_gnn:DirGNN", _ONE_HOP | {"alpha"}),
}


def model_entry(name: str) -> ModelEntry:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    return MODELS[name]


def resolve_settings(given: Mapping[str, Any], dataset: str | None = None) -> Settings:
    """Lay the user's options over the preset, and that over the model's defaults."""
    asked = Settings.parse(**given)
    entry = model_entry(asked.model)
    accepted = {"model", "preset", *TrainSettings.model_fields, *entry.options}
    if foreign := sorted(set(given) - accepted):
        raise InputError(f"The model {asked.model!r} has no option {foreign[0]!r}.")
    preset = _paper_preset(dataset) if asked.preset else {}
    inherited = {name: value for name, value in preset.items() if name in accepted}
    return Settings.parse(**{**entry.defaults, **inherited, **given})


def _paper_preset(dataset: str | None) -> dict[str, Any]:
    if dataset not in PAPER:
        raise InputError(f"The preset 'paper' is only for the datasets {', '.join(PAPER)}.")
    return PAPER[dataset]
