"""`scalenet datasets`."""


def datasets() -> None:
    """List the datasets that DATA can name."""
    from scalenet.io.datasets import DATASETS
    from scalenet.io.download import cache_folder
    from scalenet.io.graph_sets import GRAPH_SETS
    from scalenet.report.sections import Section, print_sections

    rows = [
        {"name": name, "what it is": dataset.description, "credit": dataset.credit}
        for name, dataset in DATASETS.items()
    ]
    cache = cache_folder(rows[0]["name"]).parent
    line = f"Each is downloaded on first use into {cache}. Set SCALENET_DATA to change that."
    sets = [
        {"name": name, "what it is": description, "credit": credit}
        for name, (description, credit) in GRAPH_SETS.items()
    ]
    others = "Any other set of the TU collection is tu:NAME, such as tu:ENZYMES."
    print_sections([Section("Node datasets", rows), Section("Graph sets", sets, [others, line])])
