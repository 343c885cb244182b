"""What the classifiers share: scikit-learn's habits for options, and saving and loading."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from scalenet.errors import InputError, unknown_name
from scalenet.estimators.model_file import model_path, read_model, write_model
from scalenet.settings.base import Options
from scalenet.train.model import State

# A model file names one of these keys, never a module.
_KINDS = {
    "NodeClassifier": "scalenet.estimators.node_classifier:NodeClassifier",
    "GraphClassifier": "scalenet.estimators.graph_classifier:GraphClassifier",
}


class Estimator(ABC):
    """Options are keywords, kept as attributes and checked by `fit`. None is "not given"."""

    _kind: ClassVar[str]
    _option_groups: ClassVar[tuple[type[Options], ...]]

    def __init__(self, **options: Any) -> None:
        vars(self).update(dict.fromkeys(self._option_names()))
        self.set_params(**options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every option, with None for those left to the model, the preset or the default."""
        return {name: getattr(self, name) for name in self._option_names()}

    def set_params(self, **options: Any) -> Self:
        """Change options for the next `fit`."""
        names = self._option_names()
        for name in options:
            if name not in names:
                raise unknown_name("option", name, names)
        vars(self).update(options)
        return self

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one file, which `scalenet.load` reads."""
        self._check_fitted()
        write_model(model_path(path), self._kind, self._parts(), overwrite=overwrite)

    def __repr__(self) -> str:
        given = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value is not None
        )
        return f"{type(self).__name__}({', '.join(given)})"

    @abstractmethod
    def _parts(self) -> dict[str, State]:
        """Everything that `fit` made."""

    @classmethod
    @abstractmethod
    def _from_parts(cls, parts: Mapping[str, State]) -> Self: ...

    @classmethod
    def _option_names(cls) -> list[str]:
        return [name for group in cls._option_groups for name in group.model_fields]

    def _given(self, group: type[Options]) -> dict[str, Any]:
        values = {name: getattr(self, name, None) for name in group.model_fields}
        return {name: value for name, value in values.items() if value is not None}

    def _check_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit first.")


def load(path: str | Path) -> Any:
    """The classifier in a file that `save` wrote, or in the folder that `scalenet fit` wrote."""
    kind, parts = read_model(model_path(path))
    if kind not in _KINDS:
        raise InputError(f"{path} holds a {kind!r}, which needs a newer scalenet-gnn.")
    return resolve_name(_KINDS[kind])._from_parts(parts)
