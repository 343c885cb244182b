"""What a reader should know before trusting a study's verdicts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scalenet.settings.study import Study
from scalenet.settings.task import METRICS
from scalenet.study.comparisons import Comparison, Summary, known_median
from scalenet.study.findings import Findings
from scalenet.study.records import PairedScores, RunRecord
from scalenet.study.verdicts import Verdict

_AT_PRIOR = 0.005
_MATCHED_CAPACITY = 0.05
_FEWEST_REPEATS = 5


def cautions(found: Findings) -> Iterator[str]:
    study = found.study
    yield from _about_registration(found)
    for dataset in study.datasets:
        paired = PairedScores(study, found.runs, dataset)
        pairs = [it for it in found.comparisons if it.dataset == dataset]
        lines = [
            *dict.fromkeys(note for run in paired.runs for note in run.notes),
            *_failures(paired.runs),
            *_few_pairs(study, dataset, pairs),
            *_shared_splits(paired.runs),
            *_at_the_prior(study, paired),
            *_capacity(it for it in found.summaries if it.dataset == dataset),
            *_overlap(study, paired.runs, pairs),
            *_unproven_matches(study, [it for it in found.verdicts if it.dataset == dataset]),
        ]
        yield from (f"{dataset}: {line}" if len(study.datasets) > 1 else line for line in lines)


def _about_registration(found: Findings) -> Iterator[str]:
    study, record, runs = found.study, found.registration, found.runs
    if record.changed:
        yield (
            f"The study has changed since it was first registered ({record.first_hash[:12]}, "
            f"{record.first_registered[:19]} UTC), in: {', '.join(record.changed)}."
        )
    if not study.hypotheses:
        return
    if any(run.finished is None for run in runs):
        yield "The scores were made elsewhere, so nothing shows that the hypotheses came first."
    elif earlier := sum(str(run.finished) < record.registered for run in runs):
        yield (
            f"{earlier} of the {len(runs)} runs had finished before this version of the study "
            "was registered, so their results could have been known."
        )


def _failures(runs: Sequence[RunRecord]) -> Iterator[str]:
    for (arm, error), count in Counter((r.model, r.error) for r in runs if r.error).items():
        yield f"{arm} failed on {count} of its runs, which its comparisons leave out. {error}"
    seeds = {run.seed for run in runs}
    for arm, count in Counter(run.model for run in runs).items():
        if count < len(seeds):
            yield f"{arm} has {count} of the {len(seeds)} seeds; only shared seeds are compared."


def _few_pairs(study: Study, dataset: str, pairs: Sequence[Comparison]) -> Iterator[str]:
    stated = study.hypotheses_on(dataset).values()
    level = min([study.alpha, *(min(it.confirm, it.falsify) for it in stated)])
    weakest = max(pairs, key=lambda pair: pair.smallest_p_bh, default=None)
    if weakest and weakest.smallest_p_bh >= level:
        needed = weakest.n + int(np.floor(np.log2(weakest.smallest_p_bh / level))) + 1
        yield (
            f"Too few seeds: with {weakest.n} paired, p_BH cannot fall below "
            f"{weakest.smallest_p_bh:.3g}. "
            f"Reaching {level:g} takes at least {needed} seeds, each on its own split."
        )


def _shared_splits(runs: Sequence[RunRecord]) -> Iterator[str]:
    seeds, splits = {run.seed for run in runs}, {run.pair for run in runs}
    if len(splits) < len(seeds):
        yield (
            f"The {len(seeds)} seeds ran on {len(splits)} stored "
            f"split{'s' * (len(splits) > 1)}. Seeds on one split are averaged into one pair."
        )


def _at_the_prior(study: Study, paired: PairedScores) -> Iterator[str]:
    for arm in study.arms:
        done = [run for run in paired.runs if run.model == arm and run.error is None]
        if (prior := known_median(run.prior for run in done)) is not None:
            accuracy = np.median([run.scores.get("accuracy", np.nan) for run in done])
            if accuracy <= prior + _AT_PRIOR:
                yield (
                    f"{arm} sits {'at' if accuracy >= prior - _AT_PRIOR else 'below'} the class "
                    f"prior: its median accuracy is {accuracy:.3f}, and always answering the "
                    f"commonest class scores {prior:.3f}."
                )
        elif done and study.metric in METRICS["classification"]:
            [scores] = paired.of(arm)
            repeats = int(np.sum(scores == np.median(scores)))
            if repeats >= max(_FEWEST_REPEATS, len(scores) / 3) and np.median(scores) < 1:
                yield (
                    f"{arm} may sit at the class prior: it scores exactly {np.median(scores):.3f} "
                    f"on {repeats} of {len(scores)} seeds. A `prior` column would settle it."
                )


def _capacity(arms: Iterable[Summary]) -> Iterator[str]:
    counts = sorted((arm.parameters, arm.model) for arm in arms if arm.parameters)
    if counts and counts[-1][0] > counts[0][0] * (1 + _MATCHED_CAPACITY):
        yield (
            f"Parameter counts differ by over {_MATCHED_CAPACITY:.0%}, from {counts[0][0]:,} "
            f"({counts[0][1]}) to {counts[-1][0]:,} ({counts[-1][1]}), so capacity is not matched."
        )


def _overlap(study: Study, runs: Sequence[RunRecord], pairs: Sequence[Comparison]) -> Iterator[str]:
    tested = [(pair.p_bh, pair.p_nadeau_bengio) for pair in pairs if pair.n > 1]
    if not tested:
        return
    line = (
        "Resampled splits of one dataset overlap, so p_raw and p_BH speak of this dataset and "
        "overstate the evidence about new data. p_NB (Nadeau-Bengio) allows for the overlap"
    )
    if not any(run.n_train and run.n_test for run in runs):
        line += ", here assuming 80/20 splits, as there are no `n_train` and `n_test` columns"
    found = [widened for p_bh, widened in tested if p_bh < study.alpha]
    if lost := sum(p is not None and p >= study.alpha for p in found):
        line += f"; it is {study.alpha:g} or more for {lost} of {len(found)} significant pairs"
    yield f"{line}."


def _unproven_matches(study: Study, verdicts: Iterable[Verdict]) -> Iterator[str]:
    for verdict in verdicts:
        hypothesis, test = study.hypotheses[verdict.hypothesis], verdict.equivalence
        if test and verdict.verdict == "confirmed" and test.p_not_worse >= hypothesis.confirm:
            yield (
                f"{verdict.hypothesis} is confirmed only in that no difference was shown: the "
                f"equivalence test does not rule out a deficit of {test.margin:g}."
            )
