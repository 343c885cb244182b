"""The order in which base models are tried, and which of them go on."""

from collections.abc import Sequence

import numpy as np

from scalenet.errors import InputError
from scalenet.models.base import Model
from scalenet.models.ensemble import recipes
from scalenet.models.ensemble.families import family_of
from scalenet.models.ensemble.network import network_of
from scalenet.models.ensemble.screening import Candidate, Screening, sampled, stack, try_models
from scalenet.models.residuals import Residuals
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.tasks.splits import Fold
from scalenet.view import View

_KEPT_FROM_A_SAMPLE = 4
# More networks are tried if the first ones earn this share of the ensemble, and labels are not so
# few that similar networks could not be told apart.
_SHARE_THAT_EARNS_MORE = 0.3
_MOST_FOLDS_FOR_MORE = 2


def search(
    view: View, folds: list[Fold], settings: Settings, run: Run
) -> tuple[Screening, list[Candidate]]:
    """The screening, and the candidates to stack, all on the held rows of `folds`."""
    screening = Screening.of(view, folds, settings.seed, run)
    found = [it for it in screening.candidates if settings.model in ("auto", family_of(it.model))]
    if found and sampled(folds, settings.seed) is not folds:
        shares = stack(found, settings.class_weight).shares
        best = [int(k) for k in np.argsort(shares)[-_KEPT_FROM_A_SAMPLE:] if shares[k]] or [0]
        found = try_models(view, [found[k].model for k in best], folds, run)

    def tried(models: Sequence[Model]) -> list[Candidate]:
        if view.target.task == "regression" and view.distinct_scales:
            models = [it if it.inputs().labels else Residuals(it) for it in models]
        return try_models(view, models, folds, run)

    simple = recipes.simple_models(view, screening, len(folds[0].train), settings)
    found += tried([it for it in simple if settings.model in ("auto", family_of(it))])
    if not found:
        most = recipes.MOST_OUTPUTS_FOR_TABLES
        crowded = settings.model == "trees" and view.target.width > most
        reason = f"takes up to {most} classes" if crowded else "has nothing to read in this graph"
        raise InputError(f"The model {settings.model!r} {reason}.")
    # With cutoffs the paths are gathered already, so a network would have none to follow.
    if settings.model != "auto" or view.has_cutoffs:
        return screening, found

    if recipes.starts_small(view, screening, settings):
        bar = max([screening.strongest, *(it.signal for it in found)]) + screening.noise
        found += tried(recipes.networks(view, screening, settings, small=True))
        # A network that clearly beats every simpler model has found what screening could not.
        if recipes.is_large(view) or found[-1].signal <= bar:
            return screening, found
    found += tried(recipes.networks(view, screening, settings, small=False))

    pairs = zip(found, stack(found, settings.class_weight).shares, strict=True)
    earned = {net: share for it, share in pairs if (net := network_of(it.model))}
    worth_it = sum(earned.values()) > _SHARE_THAT_EARNS_MORE and len(folds) <= _MOST_FOLDS_FOR_MORE
    if settings.effort == "thorough" or (worth_it and settings.effort == "standard"):
        found += tried(recipes.variations(view, max(earned, key=earned.__getitem__), settings))
    return screening, found
