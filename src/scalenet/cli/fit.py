"""`scalenet fit`."""

from typing import Annotated, Any

from cyclopts import Group, Parameter

from scalenet.errors import InputError, unknown_name
from scalenet.settings.base import Options
from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.settings.graph_models import GRAPH_MODELS, GraphOptions, resolve_graph_settings
from scalenet.settings.graph_reading import GroupSettings
from scalenet.settings.models import MODELS, Settings, is_node_model, resolve_settings
from scalenet.settings.reading import ReadSettings

_WHOLE_GRAPHS = Group(
    "Graph classification",
    help=f"For a TU set, or tables with a graph column. Models: {', '.join(GRAPH_MODELS)}. "
    "They have defaults of their own for the options above.",
    sort_key=5,
)


def fit(
    data: str,
    /,
    *,
    cluster: str | None = None,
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
    grouping: Annotated[GroupSettings | None, Parameter(name="*", group=_WHOLE_GRAPHS)] = None,
    pooling: Annotated[GraphOptions | None, Parameter(name="*", group=_WHOLE_GRAPHS)] = None,
) -> None:
    """Train a model and predict a label for every node, or for every graph of a set.

    Parameters
    ----------
    data
        A dataset's name, an edge table, a graph file, or a TU folder or zip.
    cluster
        For `--model grid`: search on the Dask scheduler at this address.
    """
    results = results or OutputSettings()
    given, options = _given(reading, grouping), _given(settings, pooling)
    if (name := options.get("model")) and not (is_node_model(name) or name in GRAPH_MODELS):
        raise unknown_name("model", name, MODELS | GRAPH_MODELS)
    if cluster is not None and options.get("model") != "grid":
        raise InputError("A cluster shares out the runs of a search: use it with --model grid.")

    from scalenet.cli.progress import progress_bar
    from scalenet.io.graph_sets import names_graph_set, read_graph_set
    from scalenet.io.read import read_graph
    from scalenet.report.sections import Section, print_sections
    from scalenet.report.text import plain_console
    from scalenet.runs.cluster import on_cluster
    from scalenet.workflows.fit_folder import check_folder

    # A mistake in the options is reported before the data is read and torch is imported.
    if whole_graphs := names_graph_set(data, given):
        resolve_graph_settings(options)
    elif _given(pooling) or options.get("model") in GRAPH_MODELS.keys() - MODELS.keys():
        raise InputError(
            f"That model or option classifies whole graphs, and {data} is read as one graph. "
            "Name the tables' graph column with --graph."
        )
    else:
        resolve_settings(options, data)
    console = plain_console()
    check_folder(results)
    graph = read_graph_set(data, **given) if whole_graphs else read_graph(data, **given)
    graph.check_labels()
    print_sections(console, [Section("Graph", lines=graph.summary())])

    with on_cluster(cluster), progress_bar() as progress:
        from scalenet.workflows.fit import fit_into

        sections = fit_into(graph, options | _given(evaluation), results, progress)
    print_sections(console, sections)


def _given(*groups: Options | None) -> dict[str, Any]:
    return {name: value for group in groups if group for name, value in group.given().items()}
