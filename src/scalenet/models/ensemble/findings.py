"""What is known when the turn of an entry in the table of base models comes."""

from dataclasses import dataclass

from scalenet.features.sources import TOPICS
from scalenet.models.ensemble.screening import Candidate, Screening
from scalenet.settings.models import Settings
from scalenet.view import View

_FEW_LABELS = 0.25
_PATHS_OF_FEATURES = 2


@dataclass(frozen=True)
class Findings:
    view: View
    screening: Screening
    settings: Settings
    shares: dict[Candidate, float]
    """Of the ensemble so far."""

    @property
    def topics(self) -> list[str]:
        assert self.view.sources is not None
        return [TOPICS] * bool(self.view.sources.topics.size)

    def sources(self, *wanted: str) -> list[str]:
        assert self.view.sources is not None
        return [it for it in self.view.sources.names(self.view.adjacency) if it in wanted]

    @property
    def paths(self) -> list[str]:
        """Along kinds of edge, those on which features say the most."""
        return self.screening.best_paths(_PATHS_OF_FEATURES, labels=False)


def has_few_labels(view: View) -> bool:
    return view.target.exclusive and len(view.known) < _FEW_LABELS * len(view.ids)


def tables_read_topics(view: View, settings: Settings) -> bool:
    """Among classes, the default leaves words to the models that can read them all."""
    return settings.model in ("linear", "trees") or not view.target.exclusive
