"""The order in which members are tried, and which of them go on."""

from collections.abc import Callable

import numpy as np

from scalenet.auto import recipes
from scalenet.auto.blend import Blend
from scalenet.auto.context import Context
from scalenet.auto.folds import Fold, sampled
from scalenet.auto.member import Member
from scalenet.auto.net import Net
from scalenet.auto.survey import Survey, Trial, probes, run_trials
from scalenet.settings.models import Settings

_PROBES_KEPT_FROM_A_SAMPLE = 4
# More networks are tried if the first ones earn this share of the blend, and labels are not so few
# that similar networks could not be told apart.
_SHARE_THAT_EARNS_MORE = 0.3
_MOST_FOLDS_FOR_MORE = 2


def survey_graph(context: Context, folds: list[Fold], seed: int) -> Survey:
    return Survey(run_trials(context, probes(context), sampled(folds, seed)), context.words)


def search(context: Context, folds: list[Fold], settings: Settings) -> tuple[Survey, list[Trial]]:
    """The survey, and the trials to blend, all on the held rows of `folds`."""
    survey = survey_graph(context, folds, settings.seed)
    trials = list(survey.trials)
    if sampled(folds, settings.seed) is not folds:
        parts = blend_of(trials, settings).shares
        best = np.argsort(parts)[-_PROBES_KEPT_FROM_A_SAMPLE:]
        trials = run_trials(context, [trials[k].member for k in best if parts[k]], folds)
    cheap = recipes.cheap_models(context, survey, len(folds[0].fit), settings)
    trials += run_trials(context, cheap, folds)
    if recipes.starts_small(context, survey, settings):
        bar = max([survey.strongest, *(trial.signal for trial in trials)]) + survey.noise
        trials += run_trials(
            context, recipes.networks(context, survey, settings, small=True), folds
        )
        # A network that clearly beats every simpler model has found what the probes could not.
        if recipes.is_large(context) or trials[-1].signal <= bar:
            return survey, trials
    trials += run_trials(context, recipes.networks(context, survey, settings, small=False), folds)

    shares = zip(trials, blend_of(trials, settings).shares, strict=True)
    earned = {trial.member: share for trial, share in shares if isinstance(trial.member, Net)}
    worth_it = sum(earned.values()) > _SHARE_THAT_EARNS_MORE and len(folds) <= _MOST_FOLDS_FOR_MORE
    if settings.effort == "thorough" or (worth_it and settings.effort == "standard"):
        best_net = max(earned, key=earned.__getitem__)
        trials += run_trials(context, recipes.variations(context, best_net, settings), folds)
    return survey, trials


def blend_of(
    trials: list[Trial], settings: Settings, only: Callable[[Member], bool] = lambda _: True
) -> Blend:
    allowed = [only(trial.member) for trial in trials]
    scores = [trial.scores for trial in trials]
    return Blend.fit(scores, trials[0].labels, allowed, settings.class_weight)
