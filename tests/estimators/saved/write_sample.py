"""Run once for each new format version: saves a small model of the made-up tables beside it."""

from pathlib import Path

import scalenet
from scalenet.estimators.model_file import FORMAT_VERSION

here = Path(__file__).parent
graph = scalenet.read_graph(here / "edges.csv", nodes=here / "nodes.csv", label="topic")
model = scalenet.NodeClassifier(model="scalenet", beta=0.5, hidden=4, epochs=30, dropout=0)
model.fit(graph).save(here / f"format-{FORMAT_VERSION}.safetensors")
model.predict_table(graph).to_csv(here / f"format-{FORMAT_VERSION}.csv", float_format="%.6f")
