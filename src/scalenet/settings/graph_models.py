"""The table of graph models by name, and the settings of one fit."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field

from scalenet.errors import InputError, unknown_name
from scalenet.settings.base import Options
from scalenet.settings.models import MODELS, WITHOUT_EPOCHS, ModelEntry, Settings
from scalenet.settings.training import TrainSettings

Readout = Literal["sum", "mean", "max"]
ProtocolName = Literal["h008b"]


class GraphOptions(Options):
    """The options that only graph networks have."""

    readout: Readout = "sum"
    """How the states of a graph's nodes become one vector."""
    operator: Literal["laplacian", "adjacency"] = "laplacian"
    """For `one-step`: the normalised Laplacian, or the identity minus it."""
    weights: Literal["after", "before"] = "after"
    """For `one-step`: whether the weights and their ReLU come after propagation or before."""
    residual: Literal["outside", "inside", "none"] = "outside"
    """For `one-step`: whether the skip goes round the weights and their ReLU, or through them."""


class GraphSettings(Settings, GraphOptions):
    """Everything that decides a graph model."""

    batch_size: int = Field(64, ge=1)
    """Graphs in each step."""
    protocol: ProtocolName | None = None
    """Train as H008-b did: float64, one Adam step a graph, and the final weights."""

    @property
    def entry(self) -> ModelEntry:
        return graph_entry(self.model)

    def in_force(self) -> set[str]:
        return {"model", *self.entry.accepted}


_TRAINING = frozenset(TrainSettings.model_fields) | {"batch_size"}
_SHALLOW = frozenset({"hidden", "readout", "direction"})


def _network(target: str, options: Iterable[str], **defaults: Any) -> ModelEntry:
    return ModelEntry(f"scalenet.{target}", frozenset(options), defaults, _TRAINING)


def _one_step(name: str, *options: str, **defaults: str) -> ModelEntry:
    return _network(f"paper.one_step:{name}", _SHALLOW.union(options), hidden=32, **defaults)


_KERNEL = ModelEntry("scalenet.models.subtree:SubtreeKernel", frozenset(), {}, WITHOUT_EPOCHS)

GRAPH_MODELS = {
    "auto": _KERNEL,
    "subtree": _KERNEL,
    "gin": _network(
        "nn.gin:GIN", _SHALLOW | {"layers", "dropout"}, layers=4, dropout=0.2, learning_rate=0.001
    ),
    "scalenet": _network(
        "nn.pooled:PooledScaleNet", MODELS["scalenet"].options | {"readout"}, layers=3, dropout=0.0
    ),
    "one-step": _one_step("Propagation", "operator", "weights", "residual"),
    "hodge-mp-residual": _one_step("Propagation", operator="laplacian"),
    "gin-residual": _one_step("Propagation", operator="adjacency"),
    "mlp-residual": _one_step("ResidualMLP"),
    "gin-normalised": _one_step("NormalisedGIN"),
    "gin-baseline": _one_step("RawGIN"),
    "mlp-baseline": _one_step("NodeMLP"),
    "gat-baseline": _one_step("Attention"),
}

OWN_MODULE = "module"
"""The model name that stands for a user's torch module, which is handed over separately."""
_OWN_ENTRY = _network("nn.pooled:OwnModule", ())

_MINI_BATCH = {"epochs": 200, "patience": 30, "plateau": 10, "weight_decay": 0.0}
_H008B = {"epochs": 10, "hidden": 32, "learning_rate": 0.01, "batch_size": 1, "device": "cpu"}
_FIXED_BY_H008B = frozenset({"batch_size", "patience", "plateau", "class_weight", "device"})


def graph_entry(model: str) -> ModelEntry:
    if model == OWN_MODULE:
        return _OWN_ENTRY
    if model not in GRAPH_MODELS:
        raise unknown_name("graph model", model, GRAPH_MODELS)
    return GRAPH_MODELS[model]


def resolve_graph_settings(
    given: Mapping[str, Any], protocol: ProtocolName | None = None
) -> GraphSettings:
    """Lay the user's options over the protocol's, and those over the model's defaults."""
    model = GraphSettings.parse(**given).model
    entry = graph_entry(model)
    if foreign := sorted(set(given) - entry.accepted - {"model"}):
        raise InputError(f"The graph model {model!r} has no option {foreign[0]!r}.")
    if protocol and "epochs" not in entry.accepted:
        raise InputError(f"The protocol {protocol!r} trains networks, and {model!r} is not one.")
    if protocol and (fixed := sorted(set(given) & _FIXED_BY_H008B)):
        raise InputError(f"The protocol {protocol!r} leaves no choice of {fixed[0]!r}.")
    inherited = {**_MINI_BATCH, **entry.defaults, **(_H008B if protocol else {})}
    return GraphSettings.parse(**{**inherited, **given, "protocol": protocol})
