"""`scalenet predict`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scalenet.cli.options import Data, flags, given
from scalenet.settings.reading import GroupSettings, ReadSettings

_READING = flags("Reading", 1, "As when the model was fitted, unless given here.")


def predict(
    model: Annotated[Path, Parameter(help="The folder that fit wrote, or a model file.")],
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(help="The .csv or .parquet file of predictions to write.")],
    as_of: Annotated[str | None, Parameter(help="Read nothing dated after this time.")] = None,
    embeddings: Annotated[Path | None, Parameter(help="Also write each node's vector.")] = None,
    overwrite: Annotated[bool, Parameter(help="Replace earlier results.")] = False,
    reading: Annotated[ReadSettings | None, _READING] = None,
    grouping: Annotated[GroupSettings | None, _READING] = None,
) -> None:
    """Label a graph with a saved model."""
    from scalenet.report.sections import print_sections
    from scalenet.workflows.predict import predict_into

    read, paths = given(reading, grouping), [output, embeddings] if embeddings else [output]
    print_sections(predict_into(model, data, read, paths, as_of, overwrite=overwrite))
