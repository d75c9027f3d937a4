"""`sample_weight` and `assume_centered`."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from scoring_gan import PaperGAN, ScoringGAN, fit_many
from scoring_gan.game.contamination import contaminated, scatter_error


def shuffled(kind, n, p, seed=0, **options):
    sample = contaminated(kind, n, p, seed=seed, **options)
    order = np.random.default_rng(seed).permutation(n)
    return sample.data[order], sample.bad[order], sample.scatter


def halving(n, half_life):
    """The first row is the heaviest."""
    return 0.5 ** (np.arange(n) / half_life)


def test_only_ratios_count():
    x, weights = shuffled("far", 400, 5)[0], halving(400, 100)
    np.testing.assert_array_equal(
        ScoringGAN().fit(x, sample_weight=np.full(400, 7)).p_values_, ScoringGAN().fit(x).p_values_
    )
    small, large = (
        ScoringGAN().fit(x, sample_weight=each) for each in (weights / 2**600, torch.tensor(weights))
    )
    np.testing.assert_allclose(small.covariance_, large.covariance_)
    np.testing.assert_array_equal(small.predict(x), ScoringGAN().fit_predict(x, sample_weight=weights))


def test_a_row_of_weight_0_is_judged_as_a_new_one():
    table = (
        pd.DataFrame(shuffled("tight", 900, 4)[0]).add_prefix("m").assign(site=["east", "west", "west"] * 300)
    )
    fitted = np.arange(900) % 5 > 2
    table.loc[~fitted & (table.index > 100), ["m0", "site"]] = 50.0, "north"  # most of the table
    model, alone = ScoringGAN().fit(table, sample_weight=fitted), ScoringGAN().fit(table[fitted])
    np.testing.assert_allclose(model.covariance_, alone.covariance_)
    np.testing.assert_allclose(model.p_values_, alone.p_values(table))
    np.testing.assert_allclose(model.contamination_, alone.contamination_)
    pd.testing.assert_frame_equal(model.groups_, alone.groups_)
    assert model.index_.equals(table.index) and model.outliers_[table.site == "north"].all()


@pytest.mark.parametrize(("n", "p", "half_life", "dof"), [(250, 20, 30, np.inf), (1500, 8, 200, 5)])
def test_p_values_are_uniform_for_heavy_light_and_new_rows(n, p, half_life, dof):
    heavy, light, new = [], [], []
    for seed in range(20):
        x = shuffled("clean", n + 500, p, seed, dof=dof)[0]
        model = ScoringGAN().fit(x[:n], sample_weight=halving(n, half_life))
        heavy += [*model.p_values_[: 2 * half_life]]
        light += [*model.p_values_[2 * half_life :]]
        new += [*model.p_values(x[n:])]
    for p_values in map(np.array, (heavy, light, new)):
        assert abs((p_values < 0.1).mean() - 0.1) < 0.035 and (p_values < 0.01).mean() < 0.02


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_the_majority_is_that_of_the_weight(gaps):
    """Four fifths of the rows are from an earlier regime, and have 3% of the weight."""
    x, bad, scatter = shuffled("tight", 5000, 6)
    x[1000:] = 3 * x[1000:] + 10
    weights, clean = halving(5000, 200), x[:1000][~bad[:1000]]
    limit = scatter_error(np.cov(clean.T, aweights=weights[:1000][~bad[:1000]]), scatter)
    x[np.random.default_rng(0).random(x.shape) < gaps] = np.nan
    model = ScoringGAN().fit(x, sample_weight=weights)
    assert scatter_error(model.covariance_, scatter) < 1.4 * limit
    assert model.outliers_[1000:].mean() > 0.99 and model.outliers_[:1000][bad[:1000]].mean() > 0.9
    assert abs(model.contamination_ - np.average(bad | (np.arange(5000) >= 1000), weights=weights)) < 0.02


def test_skewed_columns_and_levels_get_their_weighted_moments():
    rng, weights = np.random.default_rng(0), halving(2000, 300)
    site, drift = rng.integers(2, size=2000), np.linspace(0, 2, 2000)
    table = pd.DataFrame({"a": rng.lognormal(0, 0.5, 2000), "b": rng.normal(size=2000) + site * drift})
    model = ScoringGAN().fit(table.assign(site=np.array(["x", "y"])[site]), sample_weight=weights)
    np.testing.assert_allclose(model.location_, np.average(table, 0, weights), atol=0.03)
    assert abs(model.categories_["site"].b["y"] - np.average(table.b, weights=weights * site)) < 0.03
    assert model.skewed_ == ["a"]


def test_the_order_of_the_rows_and_of_their_copies_does_not_matter():
    x, weights = shuffled("far", 300, 4)[0], halving(300, 80)
    x[250:] = x[:50]
    forwards, backwards = (ScoringGAN().fit(x[::way], sample_weight=weights[::way]) for way in (1, -1))
    np.testing.assert_allclose(forwards.p_values_, backwards.p_values_[::-1], atol=1e-4)


@pytest.mark.parametrize("half_life", [500, 100_000])
def test_a_long_table_is_as_good_as_its_weighted_good_rows(half_life):
    x, bad, scatter = shuffled("far", 400_000, 5)
    weights = halving(400_000, half_life)
    x[:, 0] += np.linspace(0, 0.1 * scatter[0, 0] ** 0.5, 400_000)
    model = ScoringGAN().fit(x, sample_weight=weights)
    noise = (2 * half_life / np.log(2)) ** -0.5
    off = (model.location_ - np.average(x[~bad], 0, weights[~bad])) / np.sqrt(scatter.diagonal())
    assert np.abs(off).max() < noise / 2
    assert scatter_error(model.covariance_, np.cov(x[~bad].T, aweights=weights[~bad])) < 2 * noise
    assert len(model.outliers_) == 400_000 and model.outliers_[bad].mean() > 0.99


def test_fit_many_takes_one_set_of_weights_or_one_for_each_table():
    tables, weights = [shuffled("far", 400, 3, seed)[0] for seed in range(3)], halving(400, 150)
    for given, each in [(weights, [weights] * 3), (own := [None, weights, weights[::-1]], own)]:
        for model, x, own in zip(fit_many(tables, sample_weight=given), tables, each, strict=True):
            assert scatter_error(model.covariance_, ScoringGAN().fit(x, sample_weight=own).covariance_) < 0.01
    with pytest.raises(ValueError, match="2 sets of weights for 3 tables"):
        fit_many(tables, sample_weight=[weights] * 2)
    with pytest.warns(FitFailedWarning, match="unfitted: 1.*each of the 300 rows"):
        fit_many([tables[0], tables[1][:300]], sample_weight=weights)


def test_weights_are_routed_through_a_pipeline():
    x, weights = shuffled("far", 300, 3)[0], halving(300, 50)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(RobustScaler(), ScoringGAN().set_fit_request(sample_weight=True))
        pipeline.fit(x, sample_weight=weights)
    alone = ScoringGAN().fit(pipeline[0].transform(x), sample_weight=weights)
    np.testing.assert_array_equal(pipeline[1].covariance_, alone.covariance_)


def test_weights_that_cannot_be_used_are_refused():
    x = shuffled("clean", 50, 2)[0]
    for weights, cause in [(["a"] * 50, "a number for each row"), ([np.nan] * 50, "nan at position 0")]:
        with pytest.raises(ValueError, match=cause):
            ScoringGAN().fit(x, sample_weight=weights)
    with pytest.raises(ValueError, match="only equal weights"):
        PaperGAN().fit(x, sample_weight=halving(50, 10))


def test_assume_centered_gives_the_second_moments_of_the_good_rows():
    x, bad, _ = shuffled("far", 3000, 4)
    x += 1 - x[~bad].mean(0)
    model = ScoringGAN(assume_centered=True).fit(x)
    assert not model.location_.any() and model.outliers_[~bad].mean() < 0.02
    assert scatter_error(model.covariance_, x[~bad].T @ x[~bad] / (~bad).sum()) < 0.03
    np.testing.assert_allclose(model.mahalanobis(x), (x @ model.precision_ * x).sum(1))
    with pytest.raises(ValueError, match="assume_centered must be True or False"):
        ScoringGAN(assume_centered="no").fit(x)
