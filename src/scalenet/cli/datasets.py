"""`scalenet datasets`."""


def datasets() -> None:
    """List the datasets that DATA can name."""
    from scalenet.io.datasets import DATASETS
    from scalenet.io.download import cache_folder
    from scalenet.report.sections import Section, print_sections
    from scalenet.report.text import plain_console

    rows = [
        {"name": name, "what it is": dataset.description, "credit": dataset.credit}
        for name, dataset in DATASETS.items()
    ]
    cache = cache_folder(rows[0]["name"]).parent
    line = f"Each is downloaded on first use into {cache}. Set SCALENET_DATA to change that."
    print_sections(plain_console(), [Section("Node datasets", rows, [line])])
