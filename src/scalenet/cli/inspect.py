"""`scalenet inspect`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scalenet.cli.options import Data, flags, given
from scalenet.settings.evaluation import InspectSettings
from scalenet.settings.reading import ReadSettings


def inspect(
    data: Data,
    /,
    *,
    report: Annotated[Path | None, Parameter(help="Write the findings to this HTML file.")] = None,
    overwrite: Annotated[bool, Parameter(help="Replace that file.", negative=())] = False,
    reading: Annotated[ReadSettings | None, flags("Reading", 1)] = None,
    settings: Annotated[InspectSettings | None, flags("Labels", 2)] = None,
) -> None:
    """Say which directions and scales of a graph carry its labels."""
    from scalenet.cli.progress import progress_bar
    from scalenet.io.atomic import check_writable
    from scalenet.io.read import read_graph
    from scalenet.report.inspection import inspection_report, sections
    from scalenet.report.sections import print_sections

    if report:
        check_writable(report, overwrite=overwrite)
    graph = read_graph(data, **given(reading))
    graph.check_labels()
    with progress_bar() as progress:
        from scalenet.workflows import inspect as workflow

        found = workflow.inspect(graph, progress=progress, **given(settings))
    if report:
        inspection_report(found).save(report, overwrite=overwrite)
    print_sections(sections(found))
