"""What the node and graph classifiers share once fitted: their facts, tables and saved state."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from scalenet.estimators.base import Estimator
from scalenet.estimators.classes import Classes
from scalenet.estimators.decision import DecisionRule
from scalenet.estimators.held_out import HeldOut
from scalenet.estimators.removals import Trial
from scalenet.estimators.roles import Roles
from scalenet.estimators.scores import confidence, one_class_notes
from scalenet.estimators.tuning import ModelT, SettingsT, TunedModel
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.graph_nodes import NodeEncoder
from scalenet.graph import Split
from scalenet.train.model import Probabilities, State

DataT = TypeVar("DataT")
EncoderT = TypeVar("EncoderT", FeatureEncoder, NodeEncoder)

_FACTS = ("scores_", "epochs_", "label_counts_", "refitted_", "notes_", "reading_", "data_hash_")


@dataclass(frozen=True, eq=False)
class Predictions:
    table: pd.DataFrame
    notes: list[str]
    """Reasons for doubt, in plain lines."""


class Classifier(Estimator, Generic[DataT, EncoderT, ModelT, SettingsT]):
    """Its first group of options holds the settings of the model."""

    items: ClassVar[str]
    """What it labels: "nodes" or "graphs"."""
    _encoder_kind: ClassVar[Any]

    classes_: pd.Index
    """The classes, in the order of the columns of `predict_proba`."""
    settings_: SettingsT
    """Every setting of the model, as used."""
    scores_: dict[str, Any] | None
    """Scores on test labels that no choice had seen; None if there were none."""
    epochs_: int
    label_counts_: dict[str, int]
    """How many `train`, `val` and `test` labels lie behind the scores."""
    refitted_: bool
    """Whether the model learnt again from every label, after the scores were taken."""
    notes_: list[str]
    """What was done with each column and what was chosen, in plain lines."""
    reading_: dict[str, Any]
    """The options that the data was read with."""
    data_hash_: str
    held_out_: HeldOut | None = None
    """What a report needs. It refers to the user's data, so it is neither saved nor pickled."""

    _encoder: EncoderT
    _roles: Roles

    @abstractmethod
    def predictions(self, data: DataT, /) -> Predictions:
        """`predict_table`, with its warnings returned rather than raised."""

    @abstractmethod
    def trial(self, held_out: HeldOut) -> Trial:
        """What it takes to predict the test rows again, as they were predicted for the scores."""

    def predict(self, data: DataT, /) -> pd.Series:
        """The class of each node or graph, indexed by id."""
        return self._warned_table(data)["prediction"]

    def predict_proba(self, data: DataT, /) -> pd.DataFrame:
        """Calibrated probabilities: a row for each id and a column for each class."""
        columns = [f"p_{name}" for name in self._fitted_classes().names]
        return self._warned_table(data)[columns].set_axis(self.classes_, axis="columns")

    def predict_table(self, data: DataT, /) -> pd.DataFrame:
        """The table of predictions.csv, indexed by id."""
        return self._warned_table(data)

    @abstractmethod
    def _unfitted_model(self) -> ModelT:
        """The model that `settings_` name."""

    def _scored_model(self, held_out: HeldOut) -> ModelT:
        if held_out.state is None:
            return self._model
        model = self._unfitted_model()
        model.restore(held_out.state)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"held_out_": None}

    def _repr_html_(self) -> str | None:
        from scalenet.report.fit_page import fit_summary

        return fit_summary(self)._repr_html_() if hasattr(self, "classes_") else None

    def _keep(self, tuned: TunedModel[ModelT, SettingsT], classes: Classes, split: Split) -> None:
        """`split` holds the labelled rows behind the scores."""
        given = (group.parse(**self._given(group)).given() for group in self._option_groups)
        self._fit_options = {name: value for options in given for name, value in options.items()}
        self._model, self._rule, self._classes = tuned.model, tuned.rule, classes
        self.classes_, self.settings_ = classes.values, tuned.settings
        self.epochs_ = tuned.fitted.epochs
        self.label_counts_ = {part: len(rows) for part, rows in vars(split).items()}

    def _fitted_classes(self) -> Classes:
        self._check_fitted()
        return self._classes

    def _tabulate(self, raw: Probabilities, ids: pd.Index, roles: Split) -> Predictions:
        predicted, probabilities = self._rule.decide(raw), self._rule.probabilities(raw)
        parts = np.full(len(ids), None)
        parts[roles.train], parts[roles.val], parts[roles.test] = "train", "val", "test"
        columns = {
            "prediction": self.classes_[predicted].array,
            "confidence": confidence(probabilities, predicted),
            "split": pd.array(parts, dtype="str"),
            **{f"p_{name}": probabilities[:, i] for i, name in enumerate(self._classes.names)},
        }
        notes = one_class_notes(predicted, self._classes, self.items)
        return Predictions(pd.DataFrame(columns, index=ids.rename("id")), notes)

    def _warned_table(self, data: DataT) -> pd.DataFrame:
        predictions = self.predictions(data)
        for note in predictions.notes:
            warnings.warn(note, stacklevel=3)
        return predictions.table

    def _parts(self) -> dict[str, State]:
        settings = self.settings_.model_dump(mode="json")
        if settings["device"] == "cuda":
            settings["device"] = "auto"  # The file must load where there is no GPU.
        meta = {
            "options": self._fit_options,
            "settings": settings,
            "classes": self._classes.to_json(),
            "rule": asdict(self._rule),
            "facts": {name: getattr(self, name) for name in _FACTS},
        }
        return {
            "classifier": State(vars(self._roles), meta),
            "encoder": State(*self._encoder.state()),
            "model": self._model.state(),
        }

    @classmethod
    def _from_parts(cls, parts: Mapping[str, State]) -> Self:
        meta, encoder = parts["classifier"].meta, parts["encoder"]
        self = cls(**meta["options"])
        self._fit_options = meta["options"]
        self._classes = Classes.from_json(meta["classes"])
        self._rule = DecisionRule(**meta["rule"])
        self._roles = Roles(**parts["classifier"].arrays)
        self._encoder = cls._encoder_kind.from_state(encoder.arrays, encoder.meta)
        self.classes_ = self._classes.values
        settings = cls._option_groups[0].parse(**meta["settings"])
        vars(self).update({name: meta["facts"][name] for name in _FACTS}, settings_=settings)
        self._model = self._unfitted_model()
        self._model.restore(parts["model"])
        return self


AnyClassifier: TypeAlias = Classifier[Any, Any, Any, Any]
