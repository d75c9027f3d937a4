"""Intervals and the two-sample test."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multivariate import test_mvmean_2indep as two_means

from benchmarks.inference import hotelling, table
from scoring_gan import ScoringGAN, compare, fit_many, load, save


def widths(model):
    found = model.intervals()
    return (found.high - found.low).to_numpy()


def test_intervals_cover_under_heavy_tails():
    rng = np.random.default_rng(0)
    found = pd.concat(each.intervals() for each in fit_many([table(300, 4, "wild", rng) for _ in range(80)]))
    apart = (found.column.cat.codes - found.other.cat.codes).abs()
    truth = np.select([found.index == "centre", found.index == "spread"], [0, math.sqrt(2)], 0.5**apart)
    assert ((found.low < truth) & (truth < found.high)).groupby(level=0).mean().between(0.91, 0.985).all()


def test_weighted_rows_count_for_their_effective_number():
    x, weights = table(4000, math.inf, "none", np.random.default_rng(0)), 0.998 ** np.arange(4000)
    plain = ScoringGAN().fit(x[: round(weights.sum() ** 2 / (weights @ weights))])
    np.testing.assert_allclose(widths(ScoringGAN().fit(x, sample_weight=weights)), widths(plain), rtol=0.1)


def test_the_table_has_the_fitted_values_and_survives_a_save(tmp_path):
    X = pd.DataFrame(table(60, 4, "none", np.random.default_rng(0)), columns=list("abcde")).assign(same=1.5)
    model = ScoringGAN().fit(X)
    found, spread = model.intervals(), np.sqrt(model.covariance_.diagonal())
    assert found.column[:5].tolist() == list("abcde") and len(found) == 20
    np.testing.assert_allclose(found.estimate[:10], np.r_[model.location_[:5], spread[:5]])
    np.testing.assert_allclose(found.estimate.iloc[10], model.covariance_[0, 1] / spread[0] / spread[1])
    assert (model.intervals(0.99).high > found.high).all()
    save(model, tmp_path / "fit.npz", rows=False)
    pd.testing.assert_frame_equal(load(tmp_path / "fit.npz").intervals(), found)
    assert "centre" not in ScoringGAN(assume_centered=True).fit(X).intervals().index
    with pytest.raises(ValueError, match="such as 0.95"):
        model.intervals(95)


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (50, 1), (20, 60)])
def test_intervals_of_any_shape(shape):
    found = ScoringGAN().fit(np.random.default_rng(0).normal(size=shape)).intervals()
    assert len(found) == shape[1] * (shape[1] + 3) / 2 and (found.low < found.high).all()


def test_a_spread_that_may_be_infinite_has_no_upper_limit():
    found = ScoringGAN().fit(table(1000, 1, "none", np.random.default_rng(0))).intervals()
    assert (np.isinf(found.high) == (found.index == "spread")).all()


def test_the_test_of_centres_is_near_hotellings_on_clean_gaussian_rows():
    rng = np.random.default_rng(0)
    pairs = [
        [table(n, math.inf, "none", rng) + shift for n, shift in [(300, 0), (200, 0.1)]] for _ in range(8)
    ]
    ours, classical = stats.norm.isf([[compare(*pair).p_centre, hotelling(*pair)] for pair in pairs]).T
    np.testing.assert_allclose(ours, classical, atol=0.6)
    np.testing.assert_allclose(hotelling(*pairs[0]), two_means(*pairs[0]).pvalue)


def test_bad_rows_that_a_fit_takes_for_its_tails_are_no_difference():
    rng, credulous = np.random.default_rng(0), ScoringGAN(tails=2)
    found = [compare(table(100, 4, "none", rng), table(100, 4, "far", rng), credulous) for _ in range(20)]
    assert sum(each.p_scatter < 0.05 for each in found) <= 4


def test_gaps_in_one_table_are_no_difference():
    rng = np.random.default_rng(0)
    x, y = (table(3000, math.inf, "none", rng) for _ in range(2))
    found = compare(x, np.where(rng.random(y.shape) < 0.3, np.nan, y))
    assert min(found.p_centre, found.p_scatter) > 0.01


def test_a_difference_in_spread_is_none_in_centre():
    rng = np.random.default_rng(0)
    found = [compare(4 * table(50, 4, "none", rng), table(300, 4, "none", rng)) for _ in range(15)]
    assert sum(each.p_centre < 0.05 for each in found) <= 3 and max(each.p_scatter for each in found) < 1e-3


def test_tables_are_compared_as_they_come():
    rng = np.random.default_rng(0)
    X, Y = (pd.DataFrame(table(200, 4, "none", rng), columns=list("abcde")) for _ in range(2))
    X, Y = (each.assign(site=["p", "q"] * 100, same=1.5, total=each.a + each.b) for each in (X, Y))
    found = compare(X, Y := Y.assign(d=Y.d + 1))
    assert (
        found.responsible() == ["d"]
        and "responsible: d." in repr(found)
        and "same" not in found.columns.index
    )
    turned = compare(Y.iloc[::-1, ::-1].assign(e=Y.e * 1e9), X.assign(e=X.e * 1e9))
    np.testing.assert_allclose(turned.p_scatter, found.p_scatter, rtol=0.05)
    np.testing.assert_allclose(turned.columns["shift"]["d"], -found.columns["shift"]["d"], rtol=0.02)
    assert compare(X.assign(flag=0), X.assign(flag=1)).responsible() == ["flag"]
    with pytest.raises(ValueError, match="Only one of the tables has these columns: e"):
        compare(X, Y.drop(columns="e"))
    with pytest.raises(ValueError, match="Give more rows"):
        compare(X, Y[:6])


@pytest.mark.parametrize("p", [1, 200])
def test_one_column_or_more_columns_than_rows(p):
    x, y = np.random.default_rng(0).normal(size=(2, 50, p))
    same = compare(x, y)
    assert min(same.p_centre, same.p_scatter) > 0.01 and compare(x, y + 1).p_centre < 1e-3


def test_shrinkage_does_not_move_an_interval():
    x = np.exp(table(200, math.inf, "none", np.random.default_rng(0)) / 2)
    plain, shrunk = (ScoringGAN(shrinkage=amount).fit(x).intervals().iloc[10] for amount in (0, 0.9))
    assert shrunk.low == shrunk.estimate < plain.low and shrunk.high == pytest.approx(plain.high)


def test_a_column_with_gaps_has_fewer_rows():
    x = np.random.default_rng(0).standard_t(8, size=(4000, 3))
    whole = widths(ScoringGAN().fit(x))
    x[1000:, 0] = np.nan
    np.testing.assert_allclose(widths(ScoringGAN().fit(x)) / whole, [2, 1, 1, 2, 1, 1, 2, 2, 1], rtol=0.25)


def test_the_spread_of_a_rare_yes_no_column_is_less_sure():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(4000) < 0.05, rng.normal(size=(4000, 2))])
    share = x[:, 0].mean()
    expected = 1.96 * (1 - 2 * share) / math.sqrt(4000)  # by the delta method
    np.testing.assert_allclose(widths(ScoringGAN().fit(x))[3], expected, rtol=0.1)
