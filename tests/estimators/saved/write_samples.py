"""Run once for each new format version: saves small models of the made-up tables beside it."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import scalenet
from scalenet import GraphClassifier, NodeClassifier
from scalenet.auto import recipes
from scalenet.auto.blend import Blend
from scalenet.estimators.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
MODELS = {
    "scalenet": NodeClassifier(model="scalenet", beta=0.5, hidden=4, epochs=30, dropout=0),
    "auto": NodeClassifier(effort="quick", epochs=5),
    "subtree": GraphClassifier(model="subtree"),
    "gin": GraphClassifier(model="gin", hidden=4, epochs=5, learning_rate=0.1),
}


def data_for(model):
    if isinstance(model, NodeClassifier):
        return scalenet.read_graph(HERE / "edges.csv", nodes=HERE / "nodes.csv", label="topic")
    paths = [(k, n, n + 1, k % 2) for k in range(20) for n in range(2 + k % 2 + k % 3)]
    edges = pd.DataFrame(paths, columns=["path", "from", "to", "odd"])
    return scalenet.read_graph_set(edges, graph="path", label="odd")


def equal_shares(scores, labels, allowed, class_weight):
    """Keeps every kind of member in the file."""
    weights = [used / len(scores) for used in allowed]
    return Blend(weights, [0.0] * scores[0].shape[1], weights)


if __name__ == "__main__":
    for name, model in MODELS.items():
        data, file = data_for(model), HERE / f"format-{FORMAT_VERSION}-{name}.safetensors"
        few_trees = patch.object(recipes, "Trees", partial(recipes.Trees, rounds=10))
        with patch.object(Blend, "fit", equal_shares), few_trees:
            model.fit(data).save(file)
        model.predict_table(data).to_csv(file.with_suffix(".csv"), float_format="%.6f")
