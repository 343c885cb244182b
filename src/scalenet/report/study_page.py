"""The report of a study: its verdicts, each seed's score, and the paired differences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from scalenet.report import charts
from scalenet.report.page import Card, Report, quoted
from scalenet.report.sections import Section
from scalenet.report.study_tables import sections
from scalenet.settings.task import figure, is_share, metric_name, shown, sign
from scalenet.study import statistics
from scalenet.study.comparisons import Comparison, Summary, find
from scalenet.study.findings import Findings
from scalenet.study.records import PairedScores

_MOST_ANSWERS = 12
_VERDICTS_IN_A_HEADLINE = 4


def study_report(result: Findings) -> Report:
    title, *tables = sections(result)
    datasets = [name for name in result.study.datasets if _ranked(result, name)]
    chapters: dict[str, Sequence[Section]] = {name: [*_cards(result, name)] for name in datasets}
    chapters["Every number"] = [
        *(Card(**vars(table), folded=True) for table in tables if table.rows),
        Section("About this study", lines=title.lines),
    ]
    answer = [line for name in datasets for line in _answer(result, name)]
    if len(answer) > _MOST_ANSWERS:
        answer[_MOST_ANSWERS:] = ["The tables at the end have the rest."]
    return Report(title.title, _headline(result, datasets), answer, result.cautions, chapters)


def _headline(result: Findings, datasets: Sequence[str]) -> str:
    verdicts = result.verdicts
    if len(verdicts) > _VERDICTS_IN_A_HEADLINE or (verdicts and len(datasets) > 1):
        counts = pd.Series([it.verdict for it in verdicts]).value_counts()
        return f"{len(verdicts)} verdicts: " + ", ".join(f"{n} {it}" for it, n in counts.items())
    if verdicts:
        names = pd.Series({it.hypothesis: it.verdict for it in verdicts})
        return "; ".join(f"{', '.join(group.index)} {it}" for it, group in names.groupby(names))
    if not datasets:
        return "No run finished"
    if len(result.study.arms) == 1:
        return f"The scores of {next(iter(result.study.arms))}"
    winners = [_ranked(result, it)[0].model for it in datasets if not _clear_of(result, it)[1]]
    if not winners:
        return "No arm is shown to beat all the others"
    counts = pd.Series(winners).value_counts()
    where = f" on {counts.iloc[0]} of {len(datasets)} datasets" if len(datasets) > 1 else ""
    return f"{quoted(counts.index[0])} beats every other arm{where}"


def _answer(result: Findings, dataset: str) -> Iterator[str]:
    where = f"{dataset}: " if len(result.study.datasets) > 1 else ""
    verdicts = [it for it in result.verdicts if it.dataset == dataset]
    for row in result.decisions:
        if row.dataset == dataset and row.applies:
            yield f"{where}{' '.join(row.then.split())}"
    for it in verdicts:
        yield f"{where}{it.hypothesis} ({it.claim}) is {it.verdict}; {it.reason}."
    if not verdicts:
        leader, (beaten, others) = _ranked(result, dataset)[0], _clear_of(result, dataset)
        metric = result.study.metric
        median = f"{metric_name(metric)}, {shown(metric, leader.median)}"
        line = f"{where}{leader.model} has the best median {median}."
        line += f" It beats {', '.join(beaten)}." * bool(beaten)
        yield line + f" It is not shown to beat {', '.join(others)}." * bool(others)


def _ranked(result: Findings, dataset: str) -> list[Summary]:
    """The arms, best first."""
    study = result.study
    arms = (it for it in result.summaries if it.dataset == dataset and it.model in study.arms)
    return sorted(arms, key=lambda arm: -sign(study.metric) * arm.median)


def _clear_of(result: Findings, dataset: str) -> tuple[list[str], list[str]]:
    """The arms that the leader beats in a corrected test, and the others."""
    leader = _ranked(result, dataset)[0].model
    rivals = [name for name in result.study.arms if name != leader]
    pairs = (find(result.comparisons, dataset, leader, name) for name in rivals)
    beaten = [it.b for it in pairs if it and it.p_bh < result.study.alpha and it.rank_biserial > 0]
    return beaten, [name for name in rivals if name not in beaten]


def _cards(result: Findings, dataset: str) -> Iterator[Card]:
    study, paired = result.study, PairedScores(result.study, result.runs, dataset)
    metric, share = metric_name(study.metric), is_share(study.metric)
    arms = [
        _swarm(arm.model, paired.of(arm.model)[0]) | {"text": shown(study.metric, arm.median)}
        for arm in _ranked(result, dataset)
    ]
    plot = charts.intervals(pd.DataFrame(arms), f"test {metric}", charts.axis_of(study.metric))
    line = "A point for each seed or split, with the median and its 95% bootstrap interval."
    yield Card("Each arm's scores", lines=[line], plots={f"{dataset}: scores": plot})

    rows = []
    for pair in _pairs_of_interest(result, dataset):
        row, lead = _swarm(pair.a, paired.gaps(pair.a, pair.b)), pair.median_difference
        row |= {"minus": pair.b, "p_bh": pair.p_bh, "faint": pair.p_bh >= study.alpha}
        rows.append(row | {"text": f"{100 * lead:+z.1f}" if share else f"{lead:+z.3g}"})
    if rows:
        title = f"advantage in {'points of ' * share}{metric}"
        plot = charts.intervals(pd.DataFrame(rows), title, charts.points if share else figure, [0])
        line = (
            "On the same seed or split; right of 0 favours the first. Grey pairs show no "
            f"difference (p_BH of {study.alpha:g} or more). The intervals are not corrected."
        )
        yield Card("Paired differences", lines=[line], plots={f"{dataset}: differences": plot})


def _swarm(name: str, scores: statistics.Scores) -> dict[str, object]:
    low, high, _ = statistics.median_interval(scores) or (np.nan, np.nan, None)
    middle = float(np.median(scores))
    return {"name": name, "value": middle, "low": low, "high": high, "points": scores.tolist()}


def _pairs_of_interest(result: Findings, dataset: str) -> list[Comparison]:
    """Those that the hypotheses name; else each arm with the control, or with the leader."""
    names = [(it.a, it.b) for it in result.study.hypotheses_on(dataset).values()]
    arms, control = [arm.model for arm in _ranked(result, dataset)], result.study.control
    if not names:
        names = [(arm, control) if control else (arms[0], arm) for arm in arms]
    pairs = (find(result.comparisons, dataset, a, b) for a, b in dict.fromkeys(names))
    return [pair for pair in pairs if pair]
