"""`scalenet inspect`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from scalenet.settings.inspection import InspectSettings
from scalenet.settings.reading import ReadSettings


def inspect(
    data: str,
    /,
    *,
    report: Path | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    reading: Annotated[ReadSettings | None, Parameter(name="*", group=Group("Reading"))] = None,
    settings: Annotated[InspectSettings | None, Parameter(name="*", group=Group("Labels"))] = None,
) -> None:
    """Say which directions and scales of a graph carry its labels.

    Parameters
    ----------
    data
        A dataset's name, an edge table, or a graph file.
    report
        Write the findings, with plots, to this HTML file.
    overwrite
        Replace that file.
    """
    from scalenet.cli.progress import progress_bar
    from scalenet.io.atomic import check_writable
    from scalenet.io.read import read_graph
    from scalenet.report.inspection import inspection_report, sections
    from scalenet.report.sections import print_sections
    from scalenet.report.text import plain_console

    if report:
        check_writable(report, overwrite=overwrite)
    graph = read_graph(data, **(reading.given() if reading else {}))
    graph.check_labels()
    with progress_bar() as progress:
        from scalenet.workflows import inspect as workflow

        found = workflow.inspect(graph, progress=progress, **(settings.given() if settings else {}))
    if report:
        inspection_report(found).save(report, overwrite=overwrite)
    print_sections(plain_console(), sections(found))
