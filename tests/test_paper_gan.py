"""Algorithm 1 behind the estimator's interface."""

import pickle
from functools import partial

import numpy as np
import pytest
import torch
from own_generator import Independent
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from scoring_gan import G1, G4, T4, Beta, Log, PaperGAN, RobustLDA, Schedule, algorithm_1, unbounded
from scoring_gan.game.classical import kendall
from scoring_gan.game.contamination import contaminated, scatter_error
from scoring_gan.game.training import Discriminator, Turns

SAMPLE, BRIEF = contaminated("far", 2000, 3), Schedule(epochs=5, batch=50)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, lambda: torch.device("meta")])
@pytest.mark.parametrize("generator", [G4, Independent(3)], ids=["G4", "own"])
def test_a_fit_is_repeatable_in_any_torch_mode_and_leaves_the_random_state_alone(context, generator):
    model, state = PaperGAN(generator=generator, schedule=BRIEF), torch.get_rng_state()
    with context():
        inside = clone(model).fit(SAMPLE.data)
    np.testing.assert_array_equal(inside.scatter_, model.fit(SAMPLE.data).scatter_)
    assert torch.equal(state, torch.get_rng_state())


def test_a_known_centre_stays_at_zero_and_a_short_run_says_so():
    with pytest.warns(ConvergenceWarning, match="more epochs"):
        model = PaperGAN(generator=G1, schedule=Schedule(epochs=1)).fit(SAMPLE.data - SAMPLE.location)
    assert not model.location_.any()


def plain(p, outputs=1):
    return nn.Sequential(nn.Linear(p, 8), nn.Tanh(), nn.Linear(8, outputs))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_may_end_in_a_linear_layer_with_one_output():
    column, flat = (
        PaperGAN(network=network, schedule=BRIEF).fit(SAMPLE.data)
        for network in (plain, lambda p: plain(p).append(nn.Flatten(0)))
    )
    np.testing.assert_array_equal(column.scatter_, flat.scatter_)
    np.testing.assert_array_equal(column.p_values_, flat.p_values_)

    epochs = []
    fit = algorithm_1(SAMPLE.data, network=plain, schedule=BRIEF, on_epoch=epochs.append)
    assert fit.weights.shape == (1, 2000) and epochs[-1].logit(torch.tensor(SAMPLE.data)).shape == (2000,)
    with pytest.raises(ValueError, match="one logit for each row"):
        algorithm_1(SAMPLE.data, network=lambda p: plain(p, outputs=2), schedule=BRIEF)


def test_an_own_generator_keeps_its_structure_in_any_units():
    units, offsets = np.array([1e-3, 1, 1e3]), np.array([0, 500, -1e4])
    x = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.7 * np.eye(3) + 0.3, 3000)
    x[:300] += 8
    given = Independent(3)
    model = PaperGAN(generator=given, schedule=Schedule(epochs=100, batch=250)).fit(x * units + offsets)
    covariance = model.covariance_ / np.outer(units, units)
    assert np.abs(np.triu(covariance, 1)).max() < 0.015 and np.abs(covariance.diagonal() - 1).max() < 0.3
    assert np.abs((model.location_ - offsets) / units).max() < 0.15
    np.testing.assert_allclose(model.generator_.spread.detach().abs() / torch.tensor(units), 1, atol=0.2)
    assert not given.centre.any()


def test_a_generator_that_is_at_rest_far_from_the_rows_has_not_converged():
    class Tethered(Independent):
        def forward(self, count):
            return 100 + self.centre.tanh() / 100 + torch.randn(count, 3)

    with pytest.warns(ConvergenceWarning, match="nearer"):
        PaperGAN(generator=Tethered, schedule=Schedule(epochs=30, batch=250)).fit(SAMPLE.data)


def test_the_trained_players_work_in_the_units_of_the_table_and_can_be_pickled():
    x = 1000 * SAMPLE.data + 1e5
    model = pickle.loads(pickle.dumps(PaperGAN(schedule=Schedule(epochs=100, batch=250)).fit(x)))
    drawn = model.generator_(20_000).detach().numpy()
    assert scatter_error(np.cov(drawn.T), model.covariance_) < 0.15
    assert np.abs(drawn.mean(0) - model.location_).max() < 100
    forecast = model.discriminator_(torch.tensor(x)).sigmoid()
    assert forecast[SAMPLE.bad].mean() > 0.9 and forecast[~SAMPLE.bad].mean() < 0.5
    # With a fifth of the rows far away, the best forecast elsewhere is 0.8 / 1.8.
    jensen_shannon = (0.2 * np.log(2) + 0.8 * np.log(1.6 / 1.8) + np.log(2 / 1.8)) / 2
    assert model.loss_curve_.shape == (100,) and abs(model.loss_curve_[50:].mean() - jensen_shannon) < 0.015


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_lda_trains_one_game_for_each_class():
    y, estimator = np.arange(2000) % 2, PaperGAN(schedule=BRIEF)
    x = SAMPLE.data + 4 * y[:, None]
    lda = RobustLDA(estimator=estimator).fit(x, y)
    np.testing.assert_array_equal(lda.means_[1], clone(estimator).fit(x[y == 1]).location_)
    assert lda.score(x[~SAMPLE.bad], y[~SAMPLE.bad]) > 0.95
    with pytest.raises(ValueError, match="Class 2 could not be fitted.*more rows than columns"):
        lda.fit(x, np.where(np.arange(2000) < 3, 2, y))


def test_what_it_cannot_take_is_named():
    with pytest.raises(ValueError, match="missing"):
        PaperGAN().fit(np.where(SAMPLE.data > 5, np.nan, SAMPLE.data))
    with pytest.raises(ValueError, match="generator=G4"):
        PaperGAN(tails="auto").fit(SAMPLE.data)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_it_trains_on_cuda():
    model = PaperGAN(generator=G4, schedule=Schedule(epochs=300), device="cuda").fit(SAMPLE.data)
    assert scatter_error(model.scatter_, SAMPLE.scatter) < 0.3


class Captured(TorchDispatchMode):
    """As a CUDA graph is: the operations with their arguments, to be run again into the same memory."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        results = op(*args, **(kwargs or {}))
        if not op.is_view:
            self.steps.append((partial(op, *args, **(kwargs or {})), results))
        return results

    @torch.no_grad()
    def replay(self):
        for step, results in self.steps:
            for old, new in zip(tree_leaves(results), tree_leaves(step()), strict=True):
                if old is not None:
                    old.copy_(new)  # which a number that was read back does not have


@pytest.mark.parametrize(
    ("rule", "network", "generator"),
    [(Log(), unbounded, G1), (Beta(1, 0.5), T4, G4), (Log(), T4, Independent)],
)
def test_a_captured_epoch_trains_as_the_code_does(rule, network, generator):
    def trained(captured):
        torch.manual_seed(0)
        judge = Discriminator(network(3), kendall(x := torch.tensor(SAMPLE.data)))
        turns = Turns(x, rule, judge, generator(3), BRIEF)
        with Captured() as graph:
            turns.epoch()
        for _ in range(3):
            turns.descent.mul_(0.5)
            graph.replay() if captured else turns.epoch()
        return turns.weights + turns.parameters

    torch.testing.assert_close(trained(captured=True), trained(captured=False))
