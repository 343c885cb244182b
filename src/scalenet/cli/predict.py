"""`scalenet predict`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scalenet.cli.options import Data, flags, given
from scalenet.settings.reading import GroupSettings, ReadSettings

READING = flags("Reading", 1, "As when the model was fitted, unless given here.")

Model = Annotated[Path, Parameter(help="The folder that fit wrote, or a model file.")]
AsOf = Annotated[str | None, Parameter(help="Read nothing dated after this time.")]
Force = Annotated[bool, Parameter(help="Go on with an extract of the graph, or a broken column.")]
Overwrite = Annotated[bool, Parameter(help="Replace earlier results.")]


def predict(
    model: Model,
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(help="The .csv or .parquet file of predictions to write.")],
    ids: Annotated[list[str] | None, Parameter(help="Predict only these nodes or graphs.")] = None,
    as_of: AsOf = None,
    embeddings: Annotated[Path | None, Parameter(help="Also write each node's vector.")] = None,
    force: Force = False,
    overwrite: Overwrite = False,
    reading: Annotated[ReadSettings | None, READING] = None,
    grouping: Annotated[GroupSettings | None, READING] = None,
) -> None:
    """Label a graph with a saved model."""
    from scalenet.report.sections import print_sections
    from scalenet.workflows.predict import predict_into

    read, paths = given(reading, grouping), [output, embeddings] if embeddings else [output]
    options = {"as_of": as_of, "ids": ids, "force": force}
    print_sections(predict_into(model, data, read, paths, overwrite=overwrite, **options))
