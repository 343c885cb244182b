"""The contract that networks, probes and blends all meet, so that saving is written once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.graph import Features, Indices

if TYPE_CHECKING:
    from scalenet.train.loop import History

UNKNOWN = -1

Probabilities: TypeAlias = NDArray[np.float32]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Told what is being done, how many steps of it are over, and the most that there can be."""


@dataclass(frozen=True, eq=False)
class NodeData:
    """A graph as numbers. Row i of each field is node i."""

    adjacency: csr_array
    features: Features
    labels: Indices
    """Class codes that the model may see, else `UNKNOWN`. Test labels are never here."""
    n_classes: int
    ids: pd.Index
    """The ids as text."""
    has_features: bool = True
    """If not, `features` are measures of the edges that stand in for them."""
    ids_are_features: bool = True
    """Whether a model may learn from the text of the ids."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a fit found out."""

    val_probabilities: Probabilities
    """For the validation nodes, in the order given, made without sight of a node's own label."""
    epochs: int
    notes: tuple[str, ...] = ()
    """What was chosen and why, in plain lines."""
    parameters: int | None = None
    """How many weights were trained, if the model is one network."""
    history: "History | None" = None
    """The learning curves of its network, if it has one."""
    train_probabilities: Probabilities | None = None
    """As `val_probabilities`, for the training nodes, from a model that cross-fits."""


@dataclass(frozen=True, eq=False)
class State:
    """A fitted model as plain arrays and JSON."""

    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)


class Model(Protocol):
    """Made from its `Settings` alone; `fit` or `restore` makes it usable."""

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        """Learn from `train`, and make every choice on `val`, which may be empty."""

    def refit(self, data: NodeData, progress: Progress | None = None) -> None:
        """Learn again from every label in `data`, keeping the choices that `fit` made."""

    def probabilities(self, data: NodeData) -> Probabilities:
        """One row a node and one column a class, for this graph or any other."""

    def embeddings(self, data: NodeData) -> NDArray[np.float32]:
        """One row a node: the representation that its probabilities are read from."""

    def caveats(self, data: NodeData) -> tuple[str, ...]:
        """What the model relies on and this graph lacks, in plain lines."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


def reads_id_text(model: object) -> bool:
    """A model that has learnt from the text of the ids says so in a property of this name."""
    return bool(getattr(model, "reads_id_text", False))
