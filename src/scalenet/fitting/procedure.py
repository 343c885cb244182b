"""The whole of a fit: hold labels out, score on them, then learn from every one."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

from scalenet.as_of import AsOf
from scalenet.fitting.calibration import Make
from scalenet.fitting.encoding import examples_of, knowing, view_of
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.likeness import sample
from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import Problem, SplitFit, fit_split
from scalenet.models.base import Model
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.tasks.splits import AT_RANDOM
from scalenet.tasks.target import Target
from scalenet.view import View


@dataclass(frozen=True, eq=False)
class Learnt:
    scored: Scored
    chosen: SplitFit
    """The fit that selected the hyperparameters. After cross-validation, one on every label."""
    model: Model
    target: Target
    view: View
    """With the labels that the model learnt from."""
    refitted: bool = False

    @classmethod
    def of(cls, conditions: Conditions, settings: Settings, run: Run, make: Make) -> Self:
        splits, asked = conditions.splits(), settings.given().get("metric")
        refit = conditions.evaluation.refit
        refit = not conditions.data.splits if refit is None else refit
        again = [conditions.untested()] * (refit and len(splits) > 1)
        fits, count = [], len(splits) + len(again)
        run = run.within(settings.time_limit)
        for done, split in enumerate([*splits, *again]):
            if len(splits) > 1:
                run.progress("Cross-validating", done, count)
            problem, share = Problem.of(conditions, split), 1 / (count - done)
            fits.append(fit_split(problem, settings, run.within(share=share), make))
            if len(splits) > 1:
                fits[-1].view.forget()
        scored, fit = Scored.of(fits[: len(splits)], asked), fits[-1]
        learnt = cls(
            scored, fit, fit.model, fit.target, fit.problem.view.with_labels(fit.view.known)
        )
        if not refit or not len(fit.problem.val) + len(scored.test):
            return learnt
        learnt = learnt._on_every_label(run)
        return (
            learnt._tempered() if len(scored.test) and (again or conditions.is_shifted) else learnt
        )

    def _on_every_label(self, run: Run) -> Self:
        data, view, model = self.scored.conditions.data, self.view, copy(self.model)
        every = examples_of(data, self.target)
        if isinstance(data, AsOf) and data.horizon is not None:
            view = view_of(knowing(data, every.rows), self.chosen.problem.encoder, view.target)
        view = view.with_labels(every).with_hold_out(AT_RANDOM)
        model.refit(view.until(every.rows), run)
        return replace(self, model=model, view=view, refitted=True)

    def _tempered(self) -> Self:
        """It was calibrated on labels that it was also selected by. If those are few, or easier
        than the rows to predict, its record in the test limits how sure it may be."""
        scored, wanted = self.scored, sample(self.scored.conditions.wanted)
        tested, y, theirs = scored.answers, scored.test.y, scored.answers
        if len(wanted):
            theirs = self.target.answers(self.model.predict(self.view, wanted))
        # The fits that were tested had fewer labels, so some of the interval's upper half counts.
        scores, metric = scored.scores or {}, self.target.default_metric
        slack = (scores[f"{metric}_interval"][1] - scores[metric]) / 4
        on_test = scored.target.tempered(tested, y, tested, slack)
        scored = replace(scored, target=on_test, answers=on_test.restated(tested))
        return replace(self, scored=scored, target=self.target.tempered(tested, y, theirs, slack))
