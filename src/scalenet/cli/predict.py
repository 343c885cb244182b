"""`scalenet predict`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from scalenet.settings.graph_reading import GroupSettings
from scalenet.settings.reading import ReadSettings

_READING = Group("Reading", help="As when the model was fitted, unless given here.", sort_key=1)


def predict(
    model: Path,
    data: str,
    /,
    *,
    output: Path,
    embeddings: Path | None = None,
    overwrite: bool = False,
    reading: Annotated[ReadSettings | None, Parameter(name="*", group=_READING)] = None,
    grouping: Annotated[GroupSettings | None, Parameter(name="*", group=_READING)] = None,
) -> None:
    """Label a graph with a saved model.

    Parameters
    ----------
    model
        The folder that fit wrote, or a model file.
    data
        A dataset's name, an edge table, a graph file, or a TU folder or zip.
    output
        The table of predictions to write: a .csv or .parquet file.
    embeddings
        Also write a vector for each node, to this .csv or .parquet file.
    overwrite
        Replace earlier results.
    """
    from scalenet.report.sections import print_sections
    from scalenet.report.text import plain_console
    from scalenet.workflows.predict import predict_into

    given = (reading or ReadSettings()).given() | (grouping.given() if grouping else {})
    sections = predict_into(model, data, given, output, embeddings, overwrite=overwrite)
    print_sections(plain_console(), sections)
