"""The estimators' keywords. The `settings` declare, check and explain each; None is "not given"."""

from collections.abc import Sequence
from dataclasses import dataclass

from scalenet.errors import naming_misspelt_options
from scalenet.settings.graph_models import Readout
from scalenet.settings.network import Combination
from scalenet.settings.task import Metric, Task
from scalenet.settings.training import Effort


@dataclass(kw_only=True, eq=False, repr=False)
class Keywords:
    model: str | None = None
    task: Task | None = None
    metric: Metric | None = None
    seed: int | None = None
    split_index: int | None = None
    val_share: float | None = None
    test_share: float | None = None
    split_by: str | None = None
    refit: bool | None = None
    class_weight: float | None = None
    device: str | None = None
    epochs: int | None = None
    patience: int | None = None
    ties: str | None = None
    learning_rate: float | None = None
    plateau: int | None = None
    weight_decay: float | None = None
    batch_size: int | None = None
    layers: int | None = None
    hidden: int | None = None
    dropout: float | None = None
    batch_norm: bool | None = None
    relu: bool | None = None
    l2: bool | None = None
    direction: str | None = None
    alpha: float | None = None
    beta: float | None = None
    gamma: float | None = None
    scales: Sequence[str] | None = None
    self_term: bool | None = None
    aggregation: str | None = None
    comb1: Combination | None = None
    comb2: str | None = None
    weighting: str | None = None
    loops: str | None = None
    generated_loops: str | None = None
    normalisation: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class NodeKeywords(Keywords):
    effort: Effort | None = None
    time_limit: float | None = None
    learn_from_val: bool | None = None
    preset: str | None = None
    fanout: int | None = None
    order: int | None = None
    steps: int | None = None
    teleport: float | None = None
    q: float | None = None
    definition: str | None = None
    store: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class GraphKeywords(Keywords):
    readout: Readout | None = None
    operator: str | None = None
    weights: str | None = None
    residual: str | None = None


for _kind in (NodeKeywords, GraphKeywords):
    _kind.__init__ = naming_misspelt_options(_kind.__init__)  # type: ignore[method-assign]
