"""What `inspect` found, its tables and its report."""

from dataclasses import dataclass

import pandas as pd

from scalenet.report import charts
from scalenet.report.page import Card, Report
from scalenet.report.scale_pictures import described, meaning, scales_picture
from scalenet.report.sections import Section, to_markdown
from scalenet.settings.task import metric_name, shown

_CLASSES_LISTED, _OF_A_SORT_LISTED = 12, 5


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    summary: tuple[str, ...]
    verdict: str
    metric: str
    scales: pd.DataFrame
    """A row a scale: entries, homophily, agree and disagree if classes, no_neighbours, metric."""
    baselines: dict[str, float]
    """Held-out scores to read those of the scales against."""
    held_out: int
    reciprocity: float
    acyclic: bool
    """The edges all follow one order, as those of an undirected graph listed once do."""
    classes: pd.Series
    """How many of the labels that were read are of each class or label. Empty for a number."""
    twin_share: float
    """Of the test nodes, those that point to the same nodes as a training node."""
    edges: pd.DataFrame
    """A row for each edge column, kind, window and path along kinds, the most telling first."""
    notes: tuple[str, ...] = ()
    """What was done with each column, if the edges have any."""
    how_held_out: str = ""
    cautions: tuple[str, ...] = ()
    """A line on each column that all but gives the label away."""

    def __repr__(self) -> str:
        return to_markdown(sections(self))

    def _repr_html_(self) -> str:
        return inspection_report(self)._repr_html_()


def sections(found: Inspection) -> list[Section]:
    metric, classes = found.metric, [_class_line(found.classes)] if len(found.classes) else []
    baselines = ", ".join(f"{name} {shown(metric, it)}" for name, it in found.baselines.items())
    counts = "Homophily is the correlation between the labels at the two ends of a walk."
    if "agree" in found.scales:
        counts = "A labelled node agrees if its class is the commonest among its neighbours'."
    legend = [
        f"The {metric_name(metric)} is that of the best simple model, on {found.held_out:,} "
        f"held-out labels. To compare: {baselines}. {found.how_held_out}",
        f"{counts} Sizes with ~ are estimates.",
    ]
    rows = [_row(str(scale), facts, metric) for scale, facts in found.scales.iterrows()]
    return [
        Section(
            "Does direction matter?",
            lines=[found.verdict, *_direction_lines(found), *found.cautions],
        ),
        Section("Scales", rows, legend if rows else [f"There are none. Scores: {baselines}."]),
        *([_edge_section(found)] if len(found.edges) else []),
        Section("Graph", lines=[*found.summary, *found.notes, *classes, _duplicates_line(found)]),
    ]


def _edge_section(found: Inspection) -> Section:
    rows = [
        {
            "what": f"{it['sort']}: {meaning(it['name']) if it['sort'] == 'path' else it['name']}",
            "correlation": f"{it['correlation']:z.2f}",
            "its strongest aggregate, or its scale": it["strongest aggregate"] or it["name"],
        }
        for _, it in found.edges.groupby("sort").head(_OF_A_SORT_LISTED).iterrows()
    ]
    telling = found.edges[found.edges["beyond_chance"]].drop_duplicates("sort")
    best = ", ".join(f"the {it.sort} {it.name!r}" for it in telling.itertuples())
    lines = [
        f"The most telling: {best}." if best else "None says more than chance would.",
        "The correlation is that of held-out labels with a simple model that has only this.",
    ]
    return Section("Which edge columns, kinds and windows matter?", rows, lines)


def inspection_report(found: Inspection) -> Report:
    _, table, *edges, graph = sections(found)
    headline, *clauses = found.verdict.removesuffix(".").split("; ")
    answer = [f"{clause[0].upper()}{clause[1:]}." for clause in clauses]
    returned, *cautions = _direction_lines(found) or [""]
    cautions += found.cautions
    scales = list(found.scales.index)
    bars = [(described(it), found.scales.loc[it, found.metric], False) for it in scales]
    bars += [(name, value, True) for name, value in found.baselines.items()]
    data = pd.DataFrame(bars, columns=["name", "value", "faint"])
    data["text"] = [shown(found.metric, value) for value in data["value"]]
    title = f"held-out {metric_name(found.metric)}"
    plot = charts.intervals(data, title, charts.axis_of(found.metric), include=[0, 1])
    line = f"Simple models, scored on {found.held_out:,} held-out labels. Grey is for comparison."
    cards: list[Section] = [Card("What each says of the label", [], [line], {found.metric: plot})]
    if scales:
        picture = {"scale_pictures": scales_picture(scales, columns=2)}
        cards += [Card("What each scale gathers from", plots=picture)]
        cards += [Section("In numbers", table.rows, table.lines[1:])]
    chapters = {"Scales": cards, "The data": [graph]}
    if edges:
        wide: list[Section] = [Card(it.title, it.rows, it.lines, wide=True) for it in edges]
        chapters = {"Edges": wide} | chapters
    return Report("scalenet inspect", headline, [" ".join([*answer, returned])], cautions, chapters)


def _row(scale: str, facts: pd.Series, metric: str) -> dict[str, str]:
    counts = ("agree", "disagree", "no_neighbours")
    return {
        "scale": scale,
        metric_name(metric): shown(metric, facts[metric]),
        "entries": f"{'' if scale in ('A', 'At') else '~'}{facts['entries']:,.0f}",
        "homophily": "-" if pd.isna(facts["homophily"]) else f"{facts['homophily']:.2f}",
        **{name.replace("_", " "): f"{facts[name]:,.0f}" for name in counts if name in facts},
    }


def _direction_lines(found: Inspection) -> list[str]:
    if pd.isna(found.reciprocity):
        return [] if len(found.edges) else ["The graph has no edges between different nodes."]
    lines = [f"{found.reciprocity:.1%} of the edges are returned."]
    if found.acyclic:
        lines.append(
            "No path leads back to its start: the edges all follow one order of the nodes. Unless "
            "that order is real, as time or rank is, this is an undirected graph stored one way "
            "and its direction is an artefact: read it with --undirected."
        )
    return lines


def _class_line(classes: pd.Series) -> str:
    ranked = classes.sort_values(ascending=False, kind="stable")
    listed = [f"{name!r} {count:,}" for name, count in ranked[:_CLASSES_LISTED].items()]
    if len(ranked) > _CLASSES_LISTED:
        listed.append(f"{len(ranked) - _CLASSES_LISTED:,} more, down to {ranked.iloc[-1]:,}")
    return f"Labels read, by class: {', '.join(listed)}."


def _duplicates_line(found: Inspection) -> str:
    return (
        f"{found.twin_share:.0%} of the test nodes have a duplicate in training: a node that "
        "points to exactly the same nodes."
    )
