"""What the public estimators share: scikit-learn's habits, round one `Predictor`."""

import warnings
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from scalenet.errors import InputError, check_options, unknown_name
from scalenet.estimators.options import Keywords
from scalenet.estimators.scorer import explanations
from scalenet.explaining.reasons import table_of
from scalenet.fitting.model_file import model_path, write_model
from scalenet.fitting.predictor import Predictions, Predictor
from scalenet.graph import Graph
from scalenet.graph_set import Data, GraphSet
from scalenet.io.quantities import is_measurement
from scalenet.io.values import parse_numbers
from scalenet.report.fit_page import fit_summary
from scalenet.run import Progress, default_run
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GRAPH_MODELS, GraphSettings, resolve_graph_settings
from scalenet.settings.models import Settings, resolve_settings
from scalenet.settings.task import Task


class Estimator(Keywords):
    """Options are keywords, kept as attributes and checked by `fit`."""

    data_kind: ClassVar[type[Graph] | type[GraphSet]]
    tasks: ClassVar[tuple[Task, ...]]

    settings_: Settings
    """Every setting of the model, as used."""
    scores_: dict[str, Any] | None
    """Scores on test labels that no choice had seen; None if there were none."""
    held_out_: str
    """How those labels were held out and why, in a sentence."""
    split_by_: str
    """`random`, `time`, `community` or `group`."""
    folds_: int
    """How many fits the scores come from: more than one if they were cross-validated."""
    epochs_: int
    label_counts_: dict[str, int]
    """How many `train`, `val` and `test` labels there were. Cross-validation tests all."""
    refitted_: bool
    """Whether the model was refitted on every label, after the scores were taken."""
    notes_: list[str]
    """What was done with each column and what was chosen, in plain lines."""
    reading_: dict[str, Any]
    """The options that the data was read with."""
    data_hash_: str
    _predictor: Predictor | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every option, with None for those left to the model, the preset or the default."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **options: Any) -> Self:
        """Change options for the next `fit`."""
        check_options(options, self.get_params())
        vars(self).update(options)
        return self

    def fit(self, graph: Data, *, progress: Progress | None = None) -> Self:
        """Learn on the data's split. If it has none: draw one, score, then use every label."""
        options = {name: value for name, value in self.get_params().items() if value is not None}
        given, data = GraphSettings.among(options), self.with_task(graph)
        if isinstance(data, GraphSet) and self.model not in (None, *GRAPH_MODELS):
            raise unknown_name("graph model", str(self.model), GRAPH_MODELS)
        whole = isinstance(data, GraphSet)
        settings = resolve_graph_settings(given) if whole else resolve_settings(given, data.name)
        # As JSON values, which a NumPy number or a path would not be.
        options |= settings.model_dump(include=set(given))
        options |= EvaluationSettings.parse(**EvaluationSettings.among(options)).given()
        return self.adopt(Predictor.fit(data, settings, options, default_run(progress)))

    def predict(
        self, graph: Data, /, *, as_of: Any = None, ids: Any = None, force: bool = False
    ) -> pd.Series:
        """The class, labels or number of each node or graph, or of some `ids`, indexed by id.

        `as_of` is a time, such as "2026-03-31". Nothing dated later is then read. With `force`,
        an extract of the fit's graph, or one with a broken column, is not refused.
        """
        return self._warned_table(graph, as_of, ids, force)["prediction"]

    def predict_table(
        self, graph: Data, /, *, as_of: Any = None, ids: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """The table of predictions.csv, indexed by id."""
        return self._warned_table(graph, as_of, ids, force)

    def predictions(
        self, graph: Data, /, *, as_of: Any = None, ids: Any = None, force: bool = False
    ) -> Predictions:
        """`predict_table`, with its warnings returned rather than raised."""
        return self.predictor.predictions(self._checked(graph), as_of, ids, force=force)

    def explain(
        self, graph: Data, /, ids: Any, *, most: int = 5, as_of: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """Up to `most` reasons for the prediction of each of `ids`, the largest effect first."""
        found, notes = explanations(
            self.predictor, self._checked(graph), ids, as_of=as_of, force=force, most=most
        )
        warn_of(notes)
        return table_of(found)

    def score(self, graph: Data) -> float:
        """Accuracy, macro average precision or R², on labels that the model has not learnt from.

        They are those of the test rows, if there is a split. On the very data whose every label it
        has learnt from, this is the score that `fit` measured on held-out labels beforehand.
        """
        score, caveats = self.predictor.score(self._checked(graph))
        for caveat in caveats:
            warnings.warn(f"The labels being scored are hidden. {caveat}", stacklevel=2)
        return score

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one file, which `scalenet.load` reads."""
        parts = self.predictor.parts()
        write_model(model_path(path), type(self).__name__, parts, overwrite=overwrite)

    @property
    def predictor(self) -> Predictor:
        if self._predictor is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._predictor

    def adopt(self, predictor: Predictor) -> Self:
        """Become the estimator that was fitted so."""
        self._predictor, self.settings_ = predictor, predictor.settings
        vars(self).update({f"{name}_": value for name, value in vars(predictor.facts).items()})
        return self

    def with_task(self, data: Data) -> Data:
        """The data's own task, unless this estimator is for another or was told one."""
        labels = self._checked(data).check_labels()
        task = self.task or (data.task if data.task in self.tasks else self.tasks[0])
        if task not in self.tasks:
            raise InputError(f"The task {task!r} is not for a {type(self).__name__}.")
        if task != "multilabel" and isinstance(labels.categories[0], tuple):
            raise InputError("The labels are lists, which only the task 'multilabel' takes.")
        if self.task is None and data.task == "regression" != task:
            values = parse_numbers(pd.Series(labels.categories)).values
            if is_measurement(values[np.isfinite(values)], len(data.labelled())):
                name = type(self).__name__.replace("Classifier", "Regressor")
                raise InputError(f"The label is a measurement, so it needs a {name}.")
        return data if task == data.task else replace(data, reading={**data.reading, "task": task})

    def __repr__(self) -> str:
        given = (f"{name}={it!r}" for name, it in self.get_params().items() if it is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags  # slow to import

        labels = TargetTags(required=False)
        if "regression" in self.tasks:
            return Tags("regressor", labels, regressor_tags=RegressorTags())
        return Tags("classifier", labels, classifier_tags=ClassifierTags(multi_label=True))

    def _repr_html_(self) -> str | None:
        return fit_summary(self._predictor, repr(self))._repr_html_() if self._predictor else None

    def _checked(self, data: Data) -> Data:
        if not isinstance(data, self.data_kind):
            reader = "read_graph" if self.data_kind is Graph else "read_graph_set"
            expected = f"Expected a {self.data_kind.__name__}, not a {type(data).__name__}."
            raise InputError(f"{expected} Make one with scalenet.{reader}.")
        if not len(data.ids):
            raise InputError(f"There are no {data.items}.")
        return data

    def _warned_table(self, data: Data, as_of: Any, ids: Any, force: bool) -> pd.DataFrame:
        table, notes = self.predictions(data, as_of=as_of, ids=ids, force=force)
        warn_of(notes)
        return table


def warn_of(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, skip_file_prefixes=(str(Path(__file__).parent),))
