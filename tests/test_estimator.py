"""The estimator's contract: inputs, settings, errors and side effects."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from scoring_gan import Beta, Savage, ScoringGAN
from scoring_gan.base import progress
from scoring_gan.game.contamination import contaminated, scatter_error
from scoring_gan.solver.solve import solve_batch

X = contaminated("tight", 600, 4, dof=4).data
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.fixture(scope="module")
def model():
    return ScoringGAN().fit(X)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "form",
    [np.copy, np.asfortranarray, read_only, pd.DataFrame, np.ndarray.tolist, torch.tensor],
    ids=lambda form: form.__name__,
)
def test_every_form_of_input_gives_the_same_fit_and_is_left_unchanged(model, form):
    given = form(X)
    np.testing.assert_array_equal(ScoringGAN().fit(given).scatter_, model.scatter_)
    np.testing.assert_array_equal(np.asarray(given.tolist() if torch.is_tensor(given) else given), X)


@pytest.mark.parametrize("given", [X[::-1], X.astype("float32"), (1e6 * X).astype(int) / 1e6])
def test_strides_and_precision_hardly_matter(model, given):
    assert scatter_error(ScoringGAN().fit(given).scatter_, model.scatter_) < 1e-3


@pytest.mark.parametrize("random_state", [0, None, np.random.RandomState(1)])
def test_global_state_is_left_alone(random_state):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),
            np.random.get_state()[2],
            torch.get_num_threads(),
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
        )

    before = state()
    ScoringGAN(random_state=random_state).fit(X)
    assert state() == before


@pytest.mark.parametrize(
    "context",
    [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu"), lambda: torch.device("meta")],
    ids=["no_grad", "inference_mode", "autocast", "another_default_device"],
)
def test_the_callers_torch_mode_does_not_matter(model, context):
    # With "meta" as the default, any tensor made without naming the data's device would fail.
    with context():
        fitted = ScoringGAN(scoring_rule=Savage(lambda t: t * (t - 1))).fit(X)
    np.testing.assert_allclose(fitted.scatter_, model.scatter_, rtol=1e-5)


def test_the_default_dtype_does_not_matter(model):
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_array_equal(ScoringGAN().fit(X).scatter_, model.scatter_)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(model):
    assert (
        scatter_error(ScoringGAN(device="cuda").fit(torch.tensor(X).cuda()).scatter_, model.scatter_) < 0.05
    )


def test_given_tails_are_kept():
    gaussian, student = ScoringGAN(tails="gaussian").fit(X), ScoringGAN(tails=7).fit(X)
    assert gaussian.dof_ == math.inf and student.dof_ == 7
    np.testing.assert_array_equal(gaussian.covariance_, gaussian.scatter_)
    np.testing.assert_allclose(student.covariance_, 7 / 5 * student.scatter_, rtol=0.01)


def test_scores_rank_even_absurd_rows(model):
    rows = model.location_ + np.array([0, 1, 1e3, 1e50, 1e100])[:, None]
    scores = model.score_samples(rows)
    assert scores[0] == 0 and np.isfinite(scores).all() and (np.diff(scores) < 0).all()
    np.testing.assert_array_equal(model.decision_function(rows), scores - math.log(0.01))
    assert model.predict(rows).tolist() == [1, 1, -1, -1, -1]
    assert model.predict([[1e308, -1e308, 1e308, 0]]) == -1


def test_clone_and_pickle():
    fitted = clone(ScoringGAN(scoring_rule=Beta(1, 0.5), alpha=0.05)).fit(FRAME)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(FRAME), fitted.predict(FRAME))
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict(FRAME[list("bacd")])
    with pytest.raises(NotFittedError):
        clone(fitted).predict(FRAME)


def test_running_out_of_rounds_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fitted = ScoringGAN(max_iter=1).fit(X)
    assert not fitted.converged_ and fitted.n_iter_ == len(fitted.history_) == 1


def test_only_long_fits_show_progress(capsys, monkeypatch):
    ScoringGAN().fit(X[:50])
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    ScoringGAN().fit(X[:50])
    assert "ScoringGAN" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring_rule": "zero-one"}, "no gradient"),
        ({"scoring_rule": Savage(lambda t: (t - 0.5).abs())}, "no gradient"),
        ({"scoring_rule": "hinge"}, "Unknown scoring rule"),
        ({"tails": "heavy"}, "tails must be"),
        ({"tails": 0}, "tails must be"),
        ({"tails": math.nan}, "tails must be"),
        ({"alpha": 5}, "alpha must be"),
        ({"device": "cuda:99"}, "not available"),
        ({"device": "cuda:first"}, "not available"),
        ({"random_state": -1}, "random_state must be"),
        ({"max_iter": 0}, "max_iter must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ScoringGAN(**settings).fit(X)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.assign(b=FRAME.b.mask(FRAME.index == 5, np.inf)), "infinite value in column 'b', row 5"),
        (FRAME[:1], "two rows"),
        (FRAME.mask(np.c_[FRAME.index > 0].repeat(4, 1)), "two rows"),
        (FRAME[:0], "no rows"),
        (0 * FRAME, "Every column is constant"),
        (FRAME.set_axis(list("abca"), axis=1), "Two columns are called 'a'"),
        (X[:, 0], "2D array"),
    ],
)
def test_tables_that_cannot_be_fitted_are_refused(table, message):
    refused = ScoringGAN()
    with pytest.raises(ValueError, match=message):
        refused.fit(table)
    with pytest.raises(NotFittedError):
        refused.predict(table)


def test_a_collinear_table_does_not_spoil_its_batch(model):
    flat = np.c_[X[:, :3], X[:, 0]]
    spoilt, fit = solve_batch(torch.tensor(np.stack([flat, X])))
    assert spoilt.flat and fit.converged
    assert scatter_error(fit.generator.scatter[0].numpy(), model.scatter_) < 0.05
