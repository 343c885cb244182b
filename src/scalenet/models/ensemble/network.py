"""A ScaleNet as a base model."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from scipy.sparse import csr_array, hstack

from scalenet.graph import Features, Indices
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.node_network import NodeNetwork
from scalenet.models.residuals import base_of
from scalenet.models.tabular import floored
from scalenet.run import Run
from scalenet.settings.models import resolve_settings
from scalenet.state import State
from scalenet.tasks.target import Examples, Raw
from scalenet.view import View

# With this many labels, a few more change a network too little to train it again.
_ENOUGH_LABELS = 20_000


@final
@dataclass(eq=False)
class BaseNetwork(Model):
    """Its features are some of the view's sources."""

    sources: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    network: NodeNetwork = field(init=False)
    notes: tuple[str, ...] = field(default=(), init=False)
    """How it had to be trained."""

    _trained_on = 0

    def __post_init__(self) -> None:
        self.network = NodeNetwork(resolve_settings({**self.options, "model": "scalenet"}))

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        self.network, self._trained_on = copy(self.network), len(view.known)
        fitted = self.network.fit(self._on_sources(view), val, run)
        self.notes = fitted.notes
        return replace(fitted, raw=floored(fitted.raw, view.target))

    def refit(self, view: View, run: Run) -> None:
        self.network, self._trained_on = copy(self.network), len(view.known)
        self.network.refit(self._on_sources(view), run)

    def update(self, view: View, run: Run) -> None:
        if self._trained_on < min(len(view.known), _ENOUGH_LABELS) and not run.is_late:
            self.network, self._trained_on = copy(self.network), len(view.known)
            self.network.update(self._on_sources(view), run)

    def predict(self, view: View, rows: Indices) -> Raw:
        return floored(self.network.predict(self._on_sources(view), rows), view.target)

    def embeddings(self, view: View) -> Raw:
        return self.network.embeddings(self._on_sources(view))

    @property
    def epochs(self) -> int:
        """Those that it took, or before a fit the most that it may."""
        network = self.network
        return len(network.history.losses) if self._trained_on else network.settings.epochs

    def describe(self) -> str:
        inputs, scales = " and ".join(self.sources), ", ".join(self.options["scales"])
        return f"a {self.options['layers']}-layer ScaleNet on {inputs} along {scales}"

    def inputs(self) -> Inputs:
        return Inputs(self.options["scales"], network=True)

    def state(self) -> State:
        return self.network.state().adding(sources=self.sources, options=self.options)

    def restore(self, state: State) -> None:
        self.sources, self.options = state.meta["sources"], state.meta["options"]
        self.__post_init__()
        self.network.restore(state)

    def _on_sources(self, view: View) -> View:
        def joined() -> Features:
            blocks = [view.source(name) for name in self.sources]
            if all(isinstance(block, np.ndarray) for block in blocks):
                return np.hstack(blocks) if len(blocks) > 1 else blocks[0]
            return hstack([csr_array(block) for block in blocks], format="csr")

        return replace(view, features=view.once(tuple(self.sources), joined))


def network_of(model: Model) -> BaseNetwork | None:
    return base if isinstance(base := base_of(model), BaseNetwork) else None
