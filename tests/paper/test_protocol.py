from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from toy_graph_sets import molecules, needs_data, stars

from scalenet import GraphClassifier, InputError, read_graph_set
from scalenet.paper.graph_stack import PaddedGraphs
from scalenet.paper.h008b import h008b_split
from scalenet.run import Run
from scalenet.settings.graph_models import resolve_graph_settings
from scalenet.study.arm_runs import ArmRuns
from scalenet.study.records import RunRecord


def under_protocol(model, **options):
    return resolve_graph_settings({"model": model, **options}, "h008b")


def run_seeds(graphs, settings, seeds, module=None):
    """As a study runs them."""
    options = settings.model_dump(
        include={"model", *settings.entry.accepted} & settings.model_fields_set
    )
    if settings.protocol:
        options = {
            k: it
            for k, it in options.items()
            if k in ("model", "epochs", "learning_rate", "batch_norm")
        }
    jobs = ArmRuns(graphs, settings.protocol, agreement=False).jobs(options, module, seeds)
    records = [record for job in jobs for record in job.call(Run())]
    return [RunRecord("", "", seed, **it) for seed, it in zip(seeds, records, strict=True)]


@pytest.mark.parametrize(
    ("model", "count"),
    [
        ("hodge-mp-residual", 2338),
        ("gin-normalised", 2339),
        ("gin-baseline", 2339),
        ("mlp-baseline", 2338),
        ("gin-residual", 2338),
        ("mlp-residual", 2338),
        ("gat-baseline", 2370),
    ],
)
def test_parameter_counts_with_37_node_labels(model, count):
    graphs = molecules(10)
    graphs = replace(graphs, node_types=pd.Categorical(graphs.node_types, categories=range(37)))
    (run,) = run_seeds(graphs, under_protocol(model, epochs=1), [0])
    assert (run.parameters, run.n_train, run.n_test) == (count, 8, 2)


def test_the_split_shuffles_classes_in_order_of_appearance():
    split = h008b_split(np.array([1] * 5 + [-1] + [0] * 10), seed=4)
    random = np.random.default_rng(4)
    ones, zeros = random.permutation(5), 6 + random.permutation(10)
    assert list(split.test) == [*ones[:1], *zeros[:2]]
    assert list(split.train) == [*ones[1:], *zeros[2:]]


@needs_data
def test_mlp_baseline_repeats_the_archived_accuracies():
    runs = run_seeds(read_graph_set("nci1"), under_protocol("mlp-baseline"), [0, 1])
    assert [run.scores["accuracy"] for run in runs] == [493 / 822, 411 / 822]


def test_graphs_too_large_to_pad_give_the_same_runs(monkeypatch):
    settings = under_protocol("gin-residual", epochs=1)
    stacked = run_seeds(molecules(), settings, [5, 2])
    monkeypatch.setattr(PaddedGraphs, "can_hold", lambda blocks: False)
    for one, other in zip(stacked, run_seeds(molecules(), settings, [5, 2]), strict=True):
        assert (one.seed, one.scores["accuracy"]) == (other.seed, other.scores["accuracy"])
        assert one.loss == pytest.approx(other.loss, abs=1e-9)


@pytest.mark.parametrize("model", ["gin", "scalenet"])
def test_deep_networks_follow_the_protocol_on_a_graph_of_one_node(model):
    graphs = molecules(10).take(np.arange(20) % 2)
    options = {"batch_norm": True} if model == "scalenet" else {}
    (run,) = run_seeds(graphs, under_protocol(model, epochs=3, **options), [0])
    assert run.loss < np.log(2)


@pytest.mark.parametrize("options", [{}, {"model": "one-step", "epochs": 5}])
def test_without_the_protocol_a_run_is_a_fit(options):
    (run,) = run_seeds(molecules(), resolve_graph_settings(options), [3])
    model = GraphClassifier(seed=3, test_share=0.2, **options).fit(molecules())
    assert run.scores == {name: model.scores_[name] for name in run.scores}


class LargestOutDegree(nn.Module):
    def __init__(self, n_features, n_classes):
        super().__init__()
        self.head = nn.Sequential(nn.Dropout(0.05), nn.Linear(1, n_classes))

    def forward(self, x, edge_index, batch):
        degrees = edge_index[0].bincount(minlength=len(x)).to(x)
        largest = x.new_zeros(int(batch.max()) + 1).scatter_reduce(0, batch, degrees, "amax")
        return self.head(largest[:, None] - 2)


@pytest.mark.parametrize("protocol", [None, "h008b"])
def test_a_users_module_is_seeded_and_leaves_the_global_generator_alone(protocol):
    given = {"model": "module", "epochs": 10, "learning_rate": 0.3}
    settings, before = resolve_graph_settings(given, protocol), torch.get_rng_state()
    first, again, other = run_seeds(stars(), settings, [0, 0, 1], module=LargestOutDegree)
    assert torch.equal(before, torch.get_rng_state())
    assert (first.scores["accuracy"], first.parameters) == (1, 4)
    assert first.loss == again.loss != other.loss


def test_a_module_that_labels_nodes_is_refused():
    class ByNode(nn.Linear):
        def forward(self, x, edge_index, batch):
            return super().forward(x)

    with pytest.raises(InputError, match="a row a graph"):
        run_seeds(stars(), resolve_graph_settings({"model": "module"}), [0], module=ByNode)


def test_the_protocol_refuses_what_it_cannot_honour():
    with pytest.raises(InputError, match="no choice of 'batch_size'"):
        under_protocol("gin", batch_size=8)
    with pytest.raises(InputError, match="'subtree' is not one"):
        under_protocol("subtree")
