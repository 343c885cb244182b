"""Options for reading a set of graphs."""

from scalenet.settings.base import Options
from scalenet.settings.reading import Column, File

TU_PREFIX = "tu:"


class GroupSettings(Options):
    """What makes tables into many graphs, each with one label."""

    graph: Column | None = None
    """The column that says which graph a row belongs to. Whole graphs are then classified."""
    graphs: File | None = None
    """A table with a row a graph, for the label and split columns."""
