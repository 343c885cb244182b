"""The keywords that an editor shows are the options that the settings declare."""

import inspect

import pytest
from sklearn.base import clone, is_classifier, is_regressor
from toy_tasks import TASKS, graph_for, set_for

import scalenet
from scalenet.estimators.public import ESTIMATORS, estimator_for
from scalenet.nn import ScaleConv, ScaleNet
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GRAPH_MODELS
from scalenet.settings.models import MODELS, Settings
from scalenet.settings.network import LayerSettings
from scalenet.settings.reading import ReadSettings
from scalenet.settings.task import METRICS


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    assert not any(it.kind is it.VAR_KEYWORD for it in parameters)
    return {it.name: it.default for it in parameters if it.kind is it.KEYWORD_ONLY}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_estimator_takes_every_option_of_its_models(kind):
    of_graphs = {"model"}.union(*(entry.accepted for entry in GRAPH_MODELS.values()))
    options = Settings.model_fields if kind.data_kind is scalenet.Graph else of_graphs
    assert keywords(kind) == dict.fromkeys({*options, *EvaluationSettings.model_fields, "task"})
    model = clone(kind(seed=3))
    assert (model.seed, is_classifier(model)) == (3, "Classifier" in kind.__name__)
    assert is_regressor(model) == ("Regressor" in kind.__name__)


@pytest.mark.parametrize(
    ("function", "group", "names"),
    [
        (scalenet.read_graph, ReadSettings, ReadSettings.model_fields),
        (ScaleConv, LayerSettings, LayerSettings.model_fields),
        (ScaleNet, Settings, MODELS["scalenet"].options),
    ],
)
def test_the_others_show_their_defaults_and_name_a_misspelt_option(function, group, names):
    shown = {k: it for k, it in keywords(function).items() if k not in ("generator", "initialise")}
    own = MODELS["scalenet"].defaults
    assert shown == {name: own.get(name, group.model_fields[name].default) for name in names}
    with pytest.raises(scalenet.InputError, match=f"Did you mean '{max(names)}'"):
        function(1, **{max(names) + "x": 1})


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("make", "model"), [(graph_for, "ridge"), (set_for, "subtree")])
def test_cross_validation_scores_each_fold_and_leaves_the_estimator_unfitted(make, model, task):
    data = make(task)
    estimator = estimator_for(data)(model=model)
    scores = scalenet.cross_validate(estimator, data, folds=3)
    assert scores.shape == (3, 3)
    assert (scores[METRICS[task][0]] > 0.55).all()
    assert not hasattr(estimator, "scores_")
