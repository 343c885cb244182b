"""`scalenet fit`."""

from typing import Annotated

from cyclopts import Parameter

from scalenet.cli.options import Data, flags, given
from scalenet.errors import InputError, unknown_name
from scalenet.run import Run, by_default
from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.settings.graph_models import GRAPH_MODELS, GraphOptions, resolve_graph_settings
from scalenet.settings.models import MODELS, Settings, is_node_model, resolve_settings
from scalenet.settings.reading import GroupSettings, ReadSettings

_WHOLE_GRAPHS = (
    f"For a TU set, or tables with a graph column. Models: {', '.join(GRAPH_MODELS)}. "
    "They have defaults of their own for the options above."
)
_CLUSTER = Parameter(help="For `--model grid`: search on the Dask scheduler at this address.")


def fit(
    data: Data,
    /,
    *,
    cluster: Annotated[str | None, _CLUSTER] = None,
    reading: Annotated[ReadSettings | None, flags("Reading", 1)] = None,
    results: Annotated[OutputSettings | None, flags("Results", 2)] = None,
    evaluation: Annotated[EvaluationSettings | None, flags("Split", 3)] = None,
    settings: Annotated[Settings | None, flags("Model", 4)] = None,
    grouping: Annotated[GroupSettings | None, flags("Whole graphs", 5)] = None,
    pooling: Annotated[GraphOptions | None, flags("Their models", 6, _WHOLE_GRAPHS)] = None,
) -> None:
    """Train a model and predict a class, several labels or a number for every node or graph."""
    results = results or OutputSettings()
    run = Run().within(settings.time_limit if settings else None)
    read, options = given(reading, grouping), given(settings, pooling)
    if (name := options.get("model")) and not (is_node_model(name) or name in GRAPH_MODELS):
        raise unknown_name("model", name, MODELS | GRAPH_MODELS)
    if cluster is not None and options.get("model") != "grid":
        raise InputError("A cluster shares out the runs of a search: use it with --model grid.")

    from scalenet.cli.progress import progress_bar
    from scalenet.io.graph_sets import names_graph_set, read_graph_set
    from scalenet.io.read import read_graph
    from scalenet.report.sections import Section, print_sections
    from scalenet.runs.cluster import on_cluster
    from scalenet.workflows.fit_folder import check_folder

    # A mistake in the options is reported before the data is read and torch is imported.
    if whole_graphs := names_graph_set(data, read):
        resolve_graph_settings(options)
    elif given(pooling) or options.get("model") in GRAPH_MODELS.keys() - MODELS.keys():
        raise InputError(
            f"That model or option is for whole graphs, and {data} is read as one graph. "
            "Name the tables' graph column with --graph."
        )
    else:
        resolve_settings(options, data)
    check_folder(results)
    graph = read_graph_set(data, **read) if whole_graphs else read_graph(data, **read)
    graph.check_labels()
    print_sections([Section("Graph", lines=graph.summary())])

    with on_cluster(cluster), by_default(deadline=run.deadline), progress_bar() as progress:
        from scalenet.workflows.fit import fit_into

        sections = fit_into(graph, options | given(evaluation), results, progress)
    print_sections(sections)
