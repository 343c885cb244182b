"""The one contract of networks, kernels, ridge models, trees and their ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from scalenet.graph import Indices
from scalenet.run import Run
from scalenet.state import State
from scalenet.tasks.target import Examples, Raw
from scalenet.train.loop import History
from scalenet.view import View


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a fit found out."""

    held: Examples
    """The validation examples, and any others that the model held out by itself."""
    raw: Raw
    """For `held`, each made without sight of that row's label."""
    notes: tuple[str, ...] = ()
    epochs: int = 0
    parameters: int | None = None
    """How many weights were trained, if the model is one network."""
    history: History | None = None
    """The learning curves of its network, if it has one."""
    reweighted: Callable[[float], tuple[Model, Fitted]] | None = None
    """The same fit with another power of class weights, if that takes no second search."""


class Inputs(NamedTuple):
    """What a model reads."""

    scales: Sequence[str] = ()
    labels: float = 0
    """The share of it that reads known labels, which another graph may lack."""
    id_text: bool = False
    features: bool = True
    solves: bool = False
    """Whether it solves for weights on the labels of each graph that it is given."""
    network: bool = False
    local: bool = True
    """Whether it reads other nodes only in ways that a trace can record."""


class Model(ABC):
    """`fit` or `restore` makes it usable. Neither they nor `refit` change an attribute in place,
    so a shallow copy can learn again and leave the original as it was."""

    needs_validation: ClassVar[bool] = True
    saved: ClassVar[tuple[str, ...]] = ()
    """The attributes that make up its state, under these names."""

    @abstractmethod
    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        """Learn from the view's labels, and select hyperparameters on `val`, which may be empty."""

    @abstractmethod
    def refit(self, view: View, run: Run) -> None:
        """Learn again from the view's labels, with the hyperparameters that `fit` selected."""

    @abstractmethod
    def predict(self, view: View, rows: Indices) -> Raw:
        """For sorted, distinct rows of this graph or any other."""

    def predict_without(self, view: View, rows: Indices, **removed: Any) -> Raw:
        """`removed` are the keywords of `View.without`."""
        return self.predict(view.without(**removed), rows)

    def embeddings(self, view: View) -> Raw:
        """For every row, the representation that its outputs are read from."""
        return self.predict(view, view.rows)

    def update(self, view: View, run: Run) -> None:
        """As `refit`, for labels that include those it has learnt: it may go on from there."""
        self.refit(view, run)

    def describe(self) -> str:
        return type(self).__name__

    def inputs(self) -> Inputs:
        return Inputs()

    def state(self) -> State:
        return State.of(self, self.saved)

    def restore(self, state: State) -> None:
        values = state.values()
        vars(self).update({name: values[name] for name in self.saved})
