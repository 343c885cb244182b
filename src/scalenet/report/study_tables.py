"""A study's result as titled tables and lines of plain text, for any medium to lay out."""

from collections.abc import Iterator
from dataclasses import replace

from scalenet.report.sections import Section
from scalenet.settings.task import figure, is_share, metric_name, sign
from scalenet.study.comparisons import Comparison, Summary, find
from scalenet.study.findings import Findings
from scalenet.study.verdicts import Verdict

_NONE = "-"
_FAMILIES = {
    "dataset": "the pairs of this dataset",
    "study": "the pairs of all datasets",
    "hypotheses": "the pairs that the hypotheses name",
}


def sections(result: Findings) -> Iterator[Section]:
    """The first is the title of the whole."""
    study, record = result.study, result.registration
    reused, failed = sum(r.reused for r in result.runs), sum(bool(r.error) for r in result.runs)
    opening = [
        *([" ".join(study.description.split())] if study.description else []),
        f"Study {record.hash[:12]}, registered {record.registered[:19]} UTC. "
        f"{len(result.runs):,} runs: {reused:,} reused, {failed:,} failed.",
    ]
    yield Section(study.title, lines=opening)
    for dataset in study.datasets:
        tables = _arms(result, dataset), _pairs(result, dataset), *_verdicts(result, dataset)
        yield from (replace(it, title=f"{dataset}: {it.title}") for it in tables if it.rows)
    if len(study.datasets) > 1 and any(entry.published for entry in study.datasets.values()):
        yield _overview(result)
    if result.cautions:
        yield Section("Cautions", lines=result.cautions)


def _overview(result: Findings) -> Section:
    rows: dict[str, dict[str, str]] = {}
    share = is_share(result.study.metric)
    form = (lambda value: f"{100 * value:.1f}") if share else figure
    for arm in result.summaries:
        blank = {"Arm": arm.model, **dict.fromkeys(result.study.datasets, _NONE)}
        spread = "" if arm.std is None else f" ± {form(arm.std)}"
        published = "" if arm.published is None else f" ({form(arm.published)})"
        rows.setdefault(arm.model, blank)[arm.dataset] = f"{form(arm.mean)}{spread}{published}"
    legend = f"Mean ± SD{' in percent' * share}, with the published figure in brackets."
    return Section("All datasets", list(rows.values()), [legend])


def _arms(result: Findings, dataset: str) -> Section:
    control, form = result.study.control, _decimals(result, 3)
    summaries = [summary for summary in result.summaries if summary.dataset == dataset]
    rows = []
    for arm in summaries:
        row = {
            "Arm": arm.model,
            "n": str(arm.n),
            "Median (95% CI)": _median(arm, form),
            "Mean ± SD": f"{arm.mean:{form}}" + ("" if arm.std is None else f" ± {arm.std:{form}}"),
            "Published": _number(arm.published, form),
            "Parameters": _number(arm.parameters, ","),
            "Loss": _number(arm.loss, ".3f"),
            "Chosen": arm.candidate or _NONE,
            "Imbalance reached": _number(arm.imbalance, ".3g"),
        }
        if control:
            found = find(result.comparisons, dataset, arm.model, control)
            standing = "control" if arm.model == control else _standing(found, result)
            row |= {"p_BH vs control": _p(found.p_bh if found else None), "Verdict": standing}
        rows.append(row)
    lines = ["Intervals are BCa bootstrap intervals of the median."]
    if any(arm.ci_method == "percentile" for arm in summaries):
        lines[0] += " † marks a percentile interval, where ties leave BCa undefined."
    return Section(f"test {metric_name(result.study.metric)}", _filled(rows), lines)


def _pairs(result: Findings, dataset: str) -> Section:
    form = _decimals(result, 4)
    rows = [
        {
            "Pair": f"{pair.a} vs {pair.b}",
            "+/-/=": f"{pair.wins}/{pair.losses}/{pair.ties}",
            "Median difference": f"{pair.median_difference:+{form}}",
            "Rank-biserial": f"{pair.rank_biserial:+.3f}",
            "p_raw": _p(pair.p_raw),
            "p_BH": _p(pair.p_bh),
            "p_NB": _p(pair.p_nadeau_bengio),
            "Difference of medians": f"{pair.difference_of_medians:+{form}}",
            "Sign effect": f"{pair.sign_effect:+.3f}",
            **({"Same class": _number(pair.agreement, ".1%")} if result.study.agreement else {}),
        }
        for pair in result.comparisons
        if pair.dataset == dataset
    ]
    legend = (
        "Positive effects favour the first of a pair. p_raw: paired two-sided Wilcoxon. "
        f"p_BH: Benjamini-Hochberg over {_FAMILIES[result.study.family]}. "
        "p_NB: Nadeau-Bengio, not corrected for multiple tests."
    )
    return Section("comparisons", rows, [legend])


def _verdicts(result: Findings, dataset: str) -> Iterator[Section]:
    verdicts = [_verdict(verdict) for verdict in result.verdicts if verdict.dataset == dataset]
    yield Section("hypotheses", verdicts)
    decisions = [row for row in result.decisions if row.dataset == dataset]
    rows = [
        {
            "Pattern": ", ".join(f"{name} {outcome}" for name, outcome in row.when.items()),
            "Applies": "yes" if row.applies else "no",
            "Interpretation": " ".join(row.then.split()),
        }
        for row in decisions
    ]
    unforeseen = [] if any(row.applies for row in decisions) else ["No row foresaw these verdicts."]
    yield Section("decision table", rows, unforeseen)


def _verdict(verdict: Verdict) -> dict[str, str]:
    reason = verdict.reason
    if test := verdict.equivalence:
        reason += (
            f" (equivalence within {test.margin:g}: p = {_p(test.p_equivalent)}; "
            f"not worse by that much: p = {_p(test.p_not_worse)})"
        )
    return {
        "ID": verdict.hypothesis,
        "Claim": verdict.claim,
        "p_BH": _p(verdict.p_bh),
        "Verdict": verdict.verdict,
        "Why": reason,
    }


def _decimals(result: Findings, count: int) -> str:
    """An error has the label's units, so it gets significant digits."""
    return f".{count}f" if sign(result.study.metric) > 0 else ",.5g"


def _median(arm: Summary, form: str) -> str:
    if arm.ci_method is None:
        return format(arm.median, form)
    mark = "†" * (arm.ci_method == "percentile")
    return f"{arm.median:{form}} [{arm.ci_low:{form}}, {arm.ci_high:{form}}]{mark}"


def _standing(found: Comparison | None, result: Findings) -> str:
    if found is None:
        return _NONE
    if found.p_bh >= result.study.alpha:
        return "no difference shown"
    word = "wins" if found.rank_biserial > 0 else "loses"
    lead = found.difference_of_medians
    by = f"{100 * lead:+.1f} pp" if is_share(result.study.metric) else f"{lead:+.3g}"
    return f"{word} ({by})"


def _filled(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Without the columns that no row has a value for."""
    used = {name for row in rows for name, cell in row.items() if cell != _NONE or name == "Arm"}
    return [{name: cell for name, cell in row.items() if name in used} for row in rows]


def _number(value: float | None, form: str) -> str:
    return _NONE if value is None else format(value, form)


def _p(value: float | None) -> str:
    return _number(value, ".2e" if value and value < 0.001 else ".3g")
