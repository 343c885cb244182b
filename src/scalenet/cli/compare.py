"""`scalenet compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from scalenet.cli.options import flags, given
from scalenet.settings.base import Options
from scalenet.settings.graph_models import ProtocolName
from scalenet.settings.reading import GroupSettings, ReadSettings
from scalenet.settings.study import DEFAULT_STORE, shared_options
from scalenet.settings.task import Metric

if TYPE_CHECKING:
    Shared = Options
else:
    Shared = shared_options()

_SHARED = flags("For every arm that takes them", 4, defaults=False)


class StudyFlags(Options):
    datasets: list[str] | None = None
    """Datasets' names, or files."""
    models: list[str] | None = None
    """The arms: models' names, or your own torch modules as file.py:Class."""
    seeds: list[int] | None = None
    """The seeds themselves, such as 0 1 2. By default 0 to 9."""
    epochs: Annotated[int | None, Parameter(alias="--n-epochs")] = None
    """Most epochs to train for."""
    protocol: ProtocolName | None = None
    """Split and train as this protocol does, rather than as `fit` does."""
    metric: Metric | None = None
    """The score to compare. By default accuracy, r2 or macro_average_precision, by the task."""
    control: str | None = None
    """The arm to measure the others against in the table of arms."""
    scores: Path | None = None
    """Train nothing, and test this table: columns model, seed, the metric and perhaps dataset."""
    output: Path | None = None
    """Write every run and statistic to this JSON file."""
    markdown: Path | None = None
    """Write the tables to this Markdown file."""
    report: Path | None = None
    """Write the verdicts, plots and tables to this HTML file."""
    overwrite: bool = False
    """Replace those files if they hold something else."""
    store: Path = DEFAULT_STORE
    """The folder of finished runs and of studies' hashes."""
    workers: int | None = None
    """Processes to train in. By default, one a core."""
    cluster: str | None = None
    """Train on the Dask scheduler at this address instead, such as tcp://10.0.0.5:8786."""


def compare(
    study: Annotated[str | None, Parameter(help="A study file or name. Flags override it.")] = None,
    /,
    *,
    own: Annotated[StudyFlags | None, flags("Study", 1)] = None,
    reading: Annotated[ReadSettings | None, flags("Reading", 2)] = None,
    grouping: Annotated[GroupSettings | None, flags("Whole graphs", 3)] = None,
    shared: Annotated[Shared | None, _SHARED] = None,
) -> None:
    """Train models on paired seeds, test their differences and judge hypotheses."""
    from scalenet.cli.progress import progress_bar
    from scalenet.report.sections import print_sections
    from scalenet.report.study_tables import sections
    from scalenet.workflows.compare import compare

    with progress_bar() as progress:
        result = compare(study, progress=progress, **given(own, reading, grouping, shared))
    print_sections(sections(result))
