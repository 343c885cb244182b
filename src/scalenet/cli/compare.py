"""`scalenet compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from scalenet.settings.base import Options
from scalenet.settings.graph_models import ProtocolName
from scalenet.settings.graph_reading import GroupSettings
from scalenet.settings.reading import ReadSettings
from scalenet.settings.study import DEFAULT_STORE, shared_options
from scalenet.settings.training import Metric

if TYPE_CHECKING:
    SharedOptions = Options
else:
    SharedOptions = shared_options()


def compare(
    study: str | None = None,
    /,
    *,
    datasets: list[str] | None = None,
    models: list[str] | None = None,
    seeds: list[int] | None = None,
    epochs: Annotated[int | None, Parameter(alias="--n-epochs")] = None,
    protocol: ProtocolName | None = None,
    metric: Metric | None = None,
    control: str | None = None,
    scores: Path | None = None,
    output: Path | None = None,
    markdown: Path | None = None,
    report: Path | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    store: Path = DEFAULT_STORE,
    workers: int | None = None,
    cluster: str | None = None,
    reading: Annotated[
        ReadSettings | None, Parameter(name="*", group=Group("Reading", sort_key=1))
    ] = None,
    grouping: Annotated[
        GroupSettings | None, Parameter(name="*", group=Group("Whole graphs", sort_key=2))
    ] = None,
    shared: Annotated[
        SharedOptions | None,
        Parameter(
            name="*", group=Group("For every arm that takes them", sort_key=3), show_default=False
        ),
    ] = None,
) -> None:
    """Train models on paired seeds, test their differences and judge hypotheses.

    Parameters
    ----------
    study
        A study file, or a bundled study such as h008b. Flags override it.
    datasets
        Datasets' names, or files.
    models
        The arms: models' names, or your own torch modules as file.py:Class.
    seeds
        The seeds themselves, such as 0 1 2. By default 0 to 9.
    epochs
        Most epochs to train for.
    protocol
        Split and train as this protocol does, rather than as `fit` does.
    metric
        The score to compare. By default, accuracy.
    control
        The arm to measure the others against in the table of arms.
    scores
        Train nothing, and test this table's scores: columns model, seed, accuracy and optionally
        dataset.
    output
        Write every run and statistic to this JSON file.
    markdown
        Write the tables to this Markdown file.
    report
        Write the verdicts, plots and tables to this HTML file.
    overwrite
        Replace those files if they hold something else.
    store
        The folder of finished runs and of studies' hashes.
    workers
        Processes to train in. By default, one a core.
    cluster
        Train on the Dask scheduler at this address instead, such as tcp://10.0.0.5:8786.
    """
    from scalenet.cli.progress import progress_bar
    from scalenet.report.sections import print_sections
    from scalenet.report.study import sections
    from scalenet.report.text import plain_console
    from scalenet.workflows.compare import compare

    groups = (reading, grouping, shared)
    options = {name: value for it in groups if it for name, value in it.given().items()}
    if epochs is not None:
        options["epochs"] = epochs
    with progress_bar() as progress:
        result = compare(
            study,
            datasets=datasets,
            models=models,
            seeds=seeds,
            protocol=protocol,
            metric=metric,
            control=control,
            scores=scores,
            output=output,
            markdown=markdown,
            report=report,
            overwrite=overwrite,
            store=store,
            workers=workers,
            cluster=cluster,
            progress=progress,
            **options,
        )
    print_sections(plain_console(), sections(result))
