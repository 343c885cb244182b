"""`scalenet explain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scalenet.cli.options import Data, given
from scalenet.cli.predict import READING, AsOf, Force, Model, Overwrite
from scalenet.settings.reading import GroupSettings, ReadSettings


def explain(
    model: Model,
    data: Data,
    /,
    *,
    ids: Annotated[list[str], Parameter(help="The nodes, or graphs, to explain.")],
    output: Annotated[Path, Parameter(help="The .csv, .parquet or .html file to write.")],
    most: Annotated[int, Parameter(help="The most reasons to give for each.")] = 5,
    as_of: AsOf = None,
    force: Force = False,
    overwrite: Overwrite = False,
    reading: Annotated[ReadSettings | None, READING] = None,
    grouping: Annotated[GroupSettings | None, READING] = None,
) -> None:
    """Say why a saved model predicts what it does for some nodes."""
    from scalenet.report.sections import print_sections
    from scalenet.workflows.explain import explain_into

    options = {"most": most, "as_of": as_of, "force": force, "overwrite": overwrite}
    print_sections(explain_into(model, data, given(reading, grouping), ids, output, **options))
