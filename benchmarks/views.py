"""A graph's arrays as a model takes them, so that a timing holds no reading or encoding."""

from scalenet.tasks.classes import Classes
from scalenet.view import View


def view_and_validation(graph, split):
    classes = Classes.of(graph.labels)
    examples = classes.examples(graph.labels)
    view = View(graph.adjacency, graph.features, graph.ids, classes, examples.among(split.train))
    return view, examples.among(split.val)
