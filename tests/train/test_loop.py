import copy
import random

import dense_reference as reference
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from generated_data import probabilities_of, view_from
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.models.making import make_model
from scalenet.nn import ScaleNet
from scalenet.run import Run
from scalenet.scales.matrix import Scales
from scalenet.settings.models import resolve_settings
from scalenet.settings.training import TrainSettings
from scalenet.train.full_batch import FullBatch
from scalenet.train.loop import Validation, train

TRAIN, VAL = np.arange(0, 40, 2), np.arange(1, 30, 2)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    a = (rng.random((20, 40)) < 0.06)[rng.integers(0, 20, 40)]
    features = rng.normal(size=(40, 3)).astype(np.float32)
    labels = (features[:, 0] > 0).astype(np.int64)
    return view_from(csr_array(a, dtype=np.float32), features, labels)


def split(view):
    return view.with_labels(view.known[TRAIN]), view.known[VAL]


class Scripted:
    """Raises its one weight by about the learning rate each epoch, and validates as told."""

    def __init__(self, validations):
        self.module, self._validations = torch.nn.Linear(1, 1, bias=False), iter(validations)
        torch.nn.init.zeros_(self.module.weight)

    def losses(self):
        yield -self.module.weight.sum()

    def validate(self):
        return Validation(*next(self._validations))

    def run(self, **options):
        return train(self.module, self, TrainSettings(learning_rate=1, weight_decay=0, **options))


@pytest.mark.parametrize(("ties", "best"), [("first", 2), ("loss", 3)])
def test_stops_on_patience_and_restores_the_best_epoch(ties, best):
    task = Scripted([(3, 0.5), (2, 0.7), (1, 0.7), *[(0.5, 0.6)] * 20])
    history = task.run(patience=4, ties=ties)
    assert (history.best_epoch, len(history.losses)) == (best, best + 4)
    assert task.module.weight.item() == pytest.approx(best)


def test_the_schedule_is_torchs_reduce_on_plateau():
    losses = np.random.default_rng(0).random(60) + np.linspace(1, 0, 60)
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=3)
    expected = []
    for loss in losses:
        expected.append(optimiser.param_groups[0]["lr"])
        scheduler.step(loss)
    history = Scripted((loss, 0) for loss in losses).run(epochs=60, plateau=3)
    assert history.learning_rates == expected
    assert expected[-1] < 0.5


@pytest.mark.parametrize("batch_norm", [False, True])
def test_shared_passes_train_exactly_as_a_plain_loop(data, batch_norm):
    options = {"alpha": 1, "beta": 1, "self_term": False, "dropout": 0, "batch_norm": batch_norm}
    net = ScaleNet(3, 2, hidden=5, generator=torch.Generator().manual_seed(0), **options).double()
    # A bias before batch norm has no gradient but rounding, which decay through Adam magnifies.
    decay = 0 if batch_norm else 0.01
    plain, settings = copy.deepcopy(net), TrainSettings(epochs=8, weight_decay=decay)
    history = train(
        net, FullBatch(net, net.matrices(Scales(data.adjacency)), *split(data), settings), settings
    )

    a, x = data.adjacency.toarray().astype(float), torch.tensor(data.features).double()
    labels = torch.tensor(data.known.y)
    optimiser = torch.optim.Adam(plain.parameters(), lr=0.01, weight_decay=decay)
    for loss, validation in zip(history.losses, history.validations, strict=True):
        optimiser.zero_grad()
        plain_loss = F.cross_entropy(reference.scalenet(plain.train(), a, x)[TRAIN], labels[TRAIN])
        plain_loss.backward()
        optimiser.step()
        val_loss = F.cross_entropy(reference.scalenet(plain.eval(), a, x)[VAL], labels[VAL])
        assert (loss, validation.loss) == pytest.approx((plain_loss.item(), val_loss.item()), 1e-6)


def fitted(data, **options):
    model = make_model(resolve_settings({"model": "scalenet", "epochs": 5, **options}))
    return model, model.fit(*split(data), Run())


def test_a_seed_decides_the_fit_and_no_global_generator_moves(data):
    def global_states():
        numpy_state = np.random.get_state()[1:3]  # noqa: NPY002
        return torch.get_rng_state().tolist(), str(numpy_state), random.getstate()

    before = global_states()
    first, again, other = (fitted(data, comb2="lstm", seed=s)[0] for s in (1, 1, 2))
    assert global_states() == before
    assert np.array_equal(probabilities_of(first, data), probabilities_of(again, data))
    assert not np.array_equal(probabilities_of(first, data), probabilities_of(other, data))


def test_a_non_finite_loss_stops_clearly(data):
    with pytest.raises(InputError, match=r"stopped in epoch \d+: the loss is (nan|inf)"):
        fitted(data, learning_rate=1e30)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused(data):
    with pytest.raises(InputError, match="finds no GPU"):
        fitted(data, device="cuda")
