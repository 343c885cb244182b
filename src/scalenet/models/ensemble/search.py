"""Going down the table of base models, for as long as the budget lasts and the ensemble gains."""

from dataclasses import replace
from functools import cache

import numpy as np

from scalenet.errors import InputError
from scalenet.models.base import Model
from scalenet.models.ensemble.budget import Budget
from scalenet.models.ensemble.costs import cost
from scalenet.models.ensemble.families import family_of
from scalenet.models.ensemble.findings import Findings
from scalenet.models.ensemble.screening import Candidate, Screening, stack, try_models
from scalenet.models.ensemble.table import ROUNDS, Entry
from scalenet.models.residuals import Residuals
from scalenet.models.ridge import Ridge
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.tasks.splits import Fold
from scalenet.view import View

# Shares of the budget: for screening, and for fitting its best in full if it had to be quick.
_FOR_SCREENING, _FOR_ITS_BEST = 0.15, 0.15
# A gain in the held-out loss is this share of a constant's loss, and the loss of so many labels.
_LEAST_GAIN, _BY_CHANCE = 0.005, 12


def search(
    view: View, folds: list[Fold], settings: Settings, run: Run
) -> tuple[Screening, list[Candidate]]:
    """The screening, and the candidates to stack, all on the held rows of `folds`."""
    return _Search(view.with_labels(folds[0].train), folds, settings, run).run()


class _Search:
    def __init__(self, view: View, folds: list[Fold], settings: Settings, run: Run) -> None:
        self._view, self._folds, self._settings, self._run = view, folds, settings, run
        self._budget, self._loss, self._constant_loss = Budget(view, settings, run), np.inf, 0.0

    def run(self) -> tuple[Screening, list[Candidate]]:
        view, settings, budget = self._view, self._settings, self._budget
        allowance = _FOR_SCREENING * budget.total
        screening = Screening.of(view, self._folds, settings.seed, self._run, allowance)
        budget.spend(min(screening.work, allowance))
        found = [it for it in screening.candidates if self._wants(family_of(it.model))]
        self._constant_loss = stack(screening.candidates[:1], only=lambda _: False).loss
        if found and screening.quick:
            found = self._try(self._best_of(found))
        view.forget_chains()  # Few are needed again, and the tables need the room.
        shares = dict[Candidate, float]()
        for entries in ROUNDS:
            models = self._choose(entries, Findings(view, screening, settings, shares), found)
            if not models:
                break
            found += self._try(models)
            stacking = stack(found)
            shares = dict(zip(found, stacking.shares, strict=True))
            before, self._loss = self._loss, stacking.loss
            if budget.effort == "quick" or not self._has_gained_on(before):
                break
        if not found:
            raise InputError(f"The model {settings.model!r} has nothing to read in this graph.")
        return screening, found

    def _wants(self, family: str) -> bool:
        return self._settings.model in ("auto", family)

    def _has_gained_on(self, loss: float) -> bool:
        by_chance = min(_BY_CHANCE / max(1, sum(len(it.held) for it in self._folds)), 0.5)
        least = _LEAST_GAIN * self._constant_loss
        return self._budget.effort == "thorough" or self._loss < (1 - by_chance) * loss - least

    def _cost(self, model: Model) -> float:
        return cost(model, self._view, self._folds)

    def _best_of(self, screened: list[Candidate]) -> list[Model]:
        """Those that earned a share, the largest first, as far as the budget goes. The best of
        all is always kept, and so is the best for nodes that have no label nearby."""
        stackings = stack(screened), stack(screened, only=lambda it: not it.inputs().labels)
        near, far = (np.array(it.shares) for it in stackings)
        needed = {near.argmax(), (far if far.any() else near).argmax()}
        left, models = _FOR_ITS_BEST * self._budget.total, list[Model]()
        for k in sorted(range(len(screened)), key=lambda k: (k not in needed, -near[k], -far[k])):
            model = screened[k].model
            model = replace(model, quick_steps=0) if isinstance(model, Ridge) else model
            if k in needed or ((near[k] or far[k]) and self._cost(model) <= left):
                models.append(model)
                left -= self._cost(model)
        return models

    def _choose(
        self, entries: list[Entry], findings: Findings, found: list[Candidate]
    ) -> list[Model]:
        """Of each entry, the best version that its share of the budget pays for."""
        total, left, models = self._budget.total, self._budget.left, list[Model]()

        @cache
        def has_gained_from(family: str) -> bool:
            return self._has_gained_on(stack(found, only=lambda it: family_of(it) != family).loss)

        alone = self._settings.model != "auto"
        for entry in filter(lambda it: self._wants(it.family), entries):
            if entry.follows_up and not has_gained_from(entry.family):
                continue
            allowance = min(left, total * (0.5 if alone else entry.share))
            versions = list(entry.versions(findings))
            asked = entry.family == "scalenet" and "epochs" in self._settings.model_fields_set
            needed = not (found or models) or (asked and not entry.follows_up)
            cheapest = versions[-1] if versions and needed else None
            model = next((it for it in versions if self._cost(it) <= allowance), cheapest)
            if model is not None:
                models.append(model)
                left -= self._cost(model)
        if self._view.target.task == "regression" and self._view.distinct_scales:
            return [it if it.inputs().labels else Residuals(it) for it in models]
        return models

    def _try(self, models: list[Model]) -> list[Candidate]:
        found = try_models(self._view, sorted(models, key=self._cost)[::-1], self._folds, self._run)
        self._budget.spend(sum(map(self._cost, models)))
        return found
