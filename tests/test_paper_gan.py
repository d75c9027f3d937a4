"""Algorithm 1 behind the estimator's interface."""

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from torch import nn

from scoring_gan import G1, G4, PaperGAN, Schedule, algorithm_1
from scoring_gan.game.contamination import contaminated, scatter_error

SAMPLE, BRIEF = contaminated("far", 2000, 3), Schedule(epochs=5, batch=50)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, lambda: torch.device("meta")])
def test_a_fit_is_repeatable_in_any_torch_mode_and_leaves_the_random_state_alone(context):
    model, state = PaperGAN(generator=G4, schedule=BRIEF), torch.get_rng_state()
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


def test_what_it_cannot_take_is_named():
    with pytest.raises(ValueError, match="missing"):
        PaperGAN().fit(np.where(SAMPLE.data > 5, np.nan, SAMPLE.data))
    with pytest.raises(ValueError, match="generator=G4"):
        PaperGAN(tails="auto").fit(SAMPLE.data)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_it_trains_on_cuda():
    model = PaperGAN(generator=G4, schedule=Schedule(epochs=300), device="cuda").fit(SAMPLE.data)
    assert scatter_error(model.scatter_, SAMPLE.scatter) < 0.3
