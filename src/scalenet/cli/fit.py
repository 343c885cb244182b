"""`scalenet fit`."""

from typing import Annotated

from cyclopts import Group, Parameter

from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.settings.models import Settings, resolve_settings
from scalenet.settings.reading import ReadSettings


def fit(
    data: str,
    /,
    *,
    reading: Annotated[
        ReadSettings | None, Parameter(name="*", group=Group("Reading", sort_key=1))
    ] = None,
    results: Annotated[
        OutputSettings | None, Parameter(name="*", group=Group("Results", sort_key=2))
    ] = None,
    evaluation: Annotated[
        EvaluationSettings | None, Parameter(name="*", group=Group("Split", sort_key=3))
    ] = None,
    settings: Annotated[
        Settings | None, Parameter(name="*", group=Group("Model", sort_key=4))
    ] = None,
) -> None:
    """Train a model and predict a label for every node.

    Parameters
    ----------
    data
        A dataset's name, an edge table, or a graph file.
    """
    reading, results = reading or ReadSettings(), results or OutputSettings()
    options = settings.given() if settings else {}
    resolve_settings(options, data)  # A mistake in them is reported before the slow imports.
    options |= evaluation.given() if evaluation else {}

    from scalenet.cli.progress import progress_bar
    from scalenet.io.read import read_graph
    from scalenet.report.sections import Section, print_sections
    from scalenet.report.text import plain_console
    from scalenet.workflows.fit_folder import check_folder

    console = plain_console()
    check_folder(results)
    graph = read_graph(data, **reading.given())
    graph.check_labels()
    print_sections(console, [Section("Graph", lines=graph.summary())])

    with progress_bar() as progress:
        from scalenet.workflows.fit import fit_nodes

        sections = fit_nodes(graph, options, results, progress)
    print_sections(console, sections)
