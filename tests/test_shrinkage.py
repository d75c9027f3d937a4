"""One estimator from far more columns than rows to far more rows than columns."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior

from benchmarks.shrinkage import factor_figures, factor_table, portfolios
from scoring_gan import ScoringGAN, SkfolioCovariance, load, save
from scoring_gan.base import factors
from scoring_gan.game.contamination import contaminated, scatter_error


def returns(n, p, seed=0):
    """With a market, and heavy tails that a day's returns share."""
    rng = np.random.default_rng(seed)
    return (
        0.01
        * (0.6 * rng.normal(size=(n, 1)) + rng.normal(size=(n, p)))
        / np.sqrt(rng.chisquare(8, (n, 1)) / 8)
    )


def awkward(n, p):
    """With gaps, a constant, a skewed column, and a category with a missing label."""
    x, rng = factor_table(n, p, "wild", 0)[0], np.random.default_rng(0)
    x[:, 0], x[:, 1] = 3, np.exp(x[:, 1].clip(-4, 4))
    x[rng.random(x.shape) < 0.02] = np.nan
    return pd.DataFrame(x).add_prefix("m").assign(site=[None, *rng.choice(["east", "west"], n - 1)])


@pytest.mark.parametrize(("n", "p", "bad"), [(200, 450, "wild"), (250, 250, "group"), (600, 150, "group")])
def test_factor_models_keep_their_factors(n, p, bad):
    found = factor_figures(n, p, bad, seed=0)
    assert found["error"] < 1.05 and abs(found["basket"] - 1) < 0.05 and found["risk"] < 1.15


def test_a_group_that_is_far_only_in_the_components_is_flagged():
    outliers = ScoringGAN().fit(factor_table(100, 100, "group", 0)[0]).outliers_
    assert outliers[:10].all() and outliers[10:].mean() < 0.05


def test_minimum_variance_on_short_windows_matches_ledoit_wolf():
    assert portfolios([50], every=63).relative[50, "ScoringGAN"] < 1.02


def test_the_amount_falls_smoothly_with_the_rows():
    x, lengths = returns(4000, 30), np.geomspace(15, 4000, 16).astype(int)
    amounts = np.array([ScoringGAN().fit(x[:n]).shrinkage_ for n in lengths])
    assert amounts[0] > 0.2 and 0 < amounts[-1] < 0.01 and np.abs(np.diff(np.log(amounts))).max() < 1


@pytest.mark.parametrize(("n", "p"), [(20, 60), (50, 40), (2000, 5)])
def test_a_number_shrinks_the_correlations_by_that_much_and_changes_no_verdict(n, p):
    x = returns(n, p)
    auto, off, some, fully = (ScoringGAN(shrinkage=amount).fit(x) for amount in ("auto", 0, 0.3, 1))
    diagonal, close = np.diag(off.covariance_.diagonal()), {"rtol": 1e-6, "atol": 1e-12}
    np.testing.assert_allclose(some.covariance_, 0.7 * off.covariance_ + 0.3 * diagonal, **close)
    np.testing.assert_allclose(fully.covariance_, diagonal, **close)
    np.testing.assert_allclose(auto.covariance_.diagonal(), off.covariance_.diagonal(), rtol=1e-3)
    np.testing.assert_allclose(auto.precision_ @ auto.covariance_, np.eye(p), atol=1e-8)
    np.testing.assert_array_equal(auto.p_values_, off.p_values_)
    assert (off.shrinkage_, some.shrinkage_) == (0, 0.3)
    assert np.linalg.matrix_rank(off.covariance_, rtol=1e-9) == min(p, n - 1)


@pytest.mark.parametrize("amount", [-0.1, 2, "ledoit", True, None, np.nan])
def test_other_amounts_are_refused(amount):
    with pytest.raises(ValueError, match='shrinkage must be "auto" or a number'):
        ScoringGAN(shrinkage=amount).fit(returns(30, 3))


def test_a_long_table_loses_nothing_however_ill_conditioned():
    samples = [contaminated("far", 5000, 20, condition=1e6, seed=seed) for seed in range(4)]
    auto, off = (
        np.mean(
            [scatter_error(ScoringGAN(shrinkage=amount).fit(s.data).scatter_, s.scatter) for s in samples]
        )
        for amount in ("auto", 0)
    )
    assert auto < 1.02 * off


def test_an_exact_relation_stays_exact():
    x = returns(60, 8)
    covariance = ScoringGAN().fit(np.c_[x, x.sum(1)]).covariance_
    relation = np.r_[np.ones(8), -1]
    assert relation @ covariance @ relation < 1e-8 * covariance[-1, -1]


def test_no_square_matrix_is_formed_until_one_is_read(tmp_path):
    table = awkward(20, 4000)
    tracemalloc.start()
    try:
        model = ScoringGAN().fit(table, sample_weight=np.linspace(1, 2, 20))
        why, page = model.explain(table), model._repr_html_()
        save(model, path := tmp_path / "fit.npz")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 4000**2 and path.stat().st_size < 0.1 * 8 * 4000**2
    assert {0, 1} <= {*why.index} and "shrunk" in page


@pytest.mark.parametrize(("gaps", "tolerance"), [(0, 1e-4), (0.03, 0.23)])
def test_the_factors_give_what_the_matrix_would(gaps, tolerance, monkeypatch):
    """With gaps, EM adds back only a diagonal. That may move the estimate by a tenth of its error, 2.3."""
    x = factor_table(40, 100, "wild", 0)[0]
    x[np.random.default_rng(0).random(x.shape) < gaps] = np.nan
    model = ScoringGAN().fit(x)
    monkeypatch.setattr(factors, "COLUMNS_PER_FACTOR", 100)
    dense = ScoringGAN().fit(x)
    assert model.model_.estimate.law.root.shape[1] <= 40 and dense.model_.estimate.law.root.shape[1] == 100
    assert scatter_error(model.covariance_, dense.covariance_) < tolerance
    np.testing.assert_allclose(model.p_values_, dense.p_values_, atol=1e-3)


def test_a_wide_fit_comes_back(tmp_path):
    model = ScoringGAN().fit(table := awkward(40, 100))
    save(model, tmp_path / "fit.npz")
    for back in (load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(back.verdict(table), model.verdict(table))
        np.testing.assert_allclose(back.precision_, model.precision_)


def test_a_second_fit_replaces_the_matrices():
    model, x = ScoringGAN(), returns(50, 4)
    assert not hasattr(model, "covariance_")
    first = model.fit(x).covariance_, model.precision_
    np.testing.assert_allclose([model.fit(2 * x).covariance_ / 4, 4 * model.precision_], first)


@pytest.mark.parametrize(("n", "p"), [(300, 5), (30, 80)])
@pytest.mark.parametrize("rate", [0, 1e-4])
def test_an_optimiser_takes_cash(n, p, rate):
    """At a fixed rate its returns differ by rounding alone."""
    x = np.c_[returns(n, p), pd.Series((1 + rate) ** np.arange(n + 1.0)).pct_change()[1:]]
    optimiser = MeanRisk(prior_estimator=EmpiricalPrior(covariance_estimator=SkfolioCovariance()))
    assert optimiser.fit(x).weights_[-1] > 0.99


def test_a_price_that_has_moved_is_not_riskless():
    x = returns(50, 6)
    x[2:, 0], x[:2, 0] = 0, [0.1, -0.1]
    np.testing.assert_allclose(ScoringGAN().fit(x).covariance_[0, 0], x[:, 0].var())


def test_returns_rounded_to_zero_are_small_and_not_missing():
    for seed in range(3):
        exact = returns(120, 36, seed)
        ticked, whole = (ScoringGAN().fit(x) for x in (np.where(np.abs(exact) < 0.002, 0, exact), exact))
        assert abs(ticked.covariance_.mean() / whole.covariance_.mean() - 1) < 0.08
        assert (ticked.outliers_ != whole.outliers_).sum() <= 2
