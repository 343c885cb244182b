"""Run once for each new format version: saves small models of `samples.py` beside it."""

from dataclasses import replace
from unittest.mock import patch

from samples import HERE, MODELS, answers

from scalenet.fitting.model_file import FORMAT_VERSION
from scalenet.models.ensemble import table
from scalenet.models.ensemble.stacking import Stacking
from scalenet.models.trees import Trees

NAMES = ["scalenet", "grid", "gin", "subtree", "subtree-regression"]
NAMES += ["auto", "auto-regression", "multilabel", "log", "cutoffs"]


def equal_shares(raws, y, target, allowed, power):
    """Keeps every kind of base model in the file."""
    weights = [used / len(raws) for used in allowed]
    return Stacking(weights, [0.0] * target.width, weights)


def few_trees(*options, **named):
    return replace(Trees(*options, **named), most_rounds=10)


if __name__ == "__main__":
    table._FEWEST_FOR_AN_SVM = 0
    for name in NAMES:
        table._FEWEST_FOR_A_PERCEPTRON = 0 if name == "auto" else 10**9
        (model, make), file = MODELS[name], HERE / f"format-{FORMAT_VERSION}-{name}.safetensors"
        with patch.object(Stacking, "fit", equal_shares), patch.object(table, "Trees", few_trees):
            model.fit(make()).save(file, overwrite=True)
        answers(model, make()).to_csv(file.with_suffix(".csv"), float_format="%.6f")
