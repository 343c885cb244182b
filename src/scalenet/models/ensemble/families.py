"""The families of base models: the name that each is saved under."""

from scalenet.models.base import Model
from scalenet.models.ensemble.network import BaseNetwork
from scalenet.models.kernel import NeighbourKernel
from scalenet.models.label_propagation import LabelPropagation
from scalenet.models.linear import Linear
from scalenet.models.perceptron import Perceptron
from scalenet.models.residuals import Residuals, base_of
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.models.trees import Trees
from scalenet.state import State

FAMILIES: dict[str, tuple[type[Model], str]] = {
    "scalenet": (BaseNetwork, "ScaleNets"),
    "trees": (Trees, "boosted trees"),
    "perceptron": (Perceptron, "a perceptron"),
    "linear": (Linear, "linear models"),
    "svm": (SVM, "a linear SVM"),
    "kernel": (NeighbourKernel, "a kernel on neighbours"),
    "ridge": (Ridge, "ridge models"),
    "label-propagation": (LabelPropagation, "label propagation"),
}


def family_of(model: Model) -> str:
    return next(name for name, (kind, _) in FAMILIES.items() if isinstance(base_of(model), kind))


def base_model_state(model: Model) -> State:
    weights = model.weights if isinstance(model, Residuals) else None
    return base_of(model).state().adding(family=family_of(model), residual_weights=weights)


def restored(state: State) -> Model:
    model, weights = FAMILIES[state.meta["family"]][0](), state.meta.get("residual_weights")
    model.restore(state)
    return Residuals(model, weights) if weights else model
