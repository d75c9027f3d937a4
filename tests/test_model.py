"""Categories, cells, groups and the covariance tell one story. Each test names the mechanism it needs."""

import numpy as np
import pandas as pd
import pytest

from scoring_gan import Findings, ScoringGAN, fit_many
from scoring_gan.fitting import sources
from scoring_gan.game.contamination import Law, autoregressive, contaminated, scatter_error

SITES = np.array(["north", "south", "west"])


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def by_site(rng, n=900, p=5):
    site = rng.integers(3, size=n)
    x = Law(np.zeros(p), autoregressive(p)).draw(n, rng) + 7 * np.eye(3, p)[site]
    return pd.DataFrame(x).add_prefix("m").assign(site=SITES[site])


def only(model, planted, false=0.03):
    """Whether just the planted rows are flagged."""
    return model.outliers_[planted].mean() > 0.95 and np.delete(model.outliers_, planted).mean() < false


def test_a_category_shifts_the_centre_and_a_wrong_label_is_a_wrong_cell(rng):
    table = by_site(rng)
    right, table.loc[0, "site"] = table.site[0], SITES[SITES != table.site[0]][0]
    model = ScoringGAN().fit(table)
    assert only(model, [0]) and list(model.categories_) == ["site"] and not model.set_aside_
    assert model.explain(table).loc[0].tolist()[:4] == ["wrong cell", "site", table.site[0], right]
    np.testing.assert_allclose(model.categories_["site"], 7 * np.eye(3, 5), atol=0.2)
    assert scatter_error(model.covariance_, table.drop(columns="site").cov().to_numpy()) < 0.05
    assert ScoringGAN(categories=None).fit(table).set_aside_ == {"site": "text"}


def test_missing_rare_and_unseen_labels_flag_nobody(rng):
    table = by_site(rng)
    table.loc[:89, "site"], table.loc[90, "site"] = None, "east"
    model = ScoringGAN().fit(table)
    assert model.outliers_[:91].sum() <= 3 and model.outliers_.mean() < 0.03
    new = by_site(rng, 300)
    for label in (None, "elsewhere"):
        assert (model.predict(new.assign(site=label)) == -1).mean() < 0.03
        assert (model.predict(new.assign(site=label, m4=new.m4 + 9)) == -1).all()


def test_many_levels(rng):
    shop = rng.integers(200, size=2400)
    table = pd.DataFrame(
        rng.normal(size=(2400, 3)) + 5 * rng.normal(size=(200, 3))[shop], columns=list("abc")
    )
    table.loc[:4, "a"] += 8
    assert only(ScoringGAN().fit(table.assign(shop=[f"shop {each}" for each in shop])), range(5))
    assert only(ScoringGAN(categories=["shop"]).fit(table.assign(shop=shop)), range(5))


def test_a_yes_no_column_keeps_its_mean_and_its_slope_and_a_level_off_the_scale_is_named(rng):
    yes, stage, x = rng.random(5000) < 0.1, rng.integers(1, 5, 5000), rng.normal(size=5000)
    stage[0] = 8
    table = np.column_stack([yes, stage, x, 3 * yes + x + rng.normal(size=5000)])
    model = ScoringGAN().fit(table)
    assert list(model.categories_) == [0, 1] and len(model.columns_) == 4 and only(model, [0])
    assert abs(model.location_[0] - yes.mean()) < 0.003
    assert abs(np.linalg.solve(model.covariance_[:3, :3], model.covariance_[:3, 3])[0] - 3) < 0.15
    line = model.explain(table).loc[0]
    assert (line.column, line.seen) == (1, 8) and line.expected in (2, 3)


@pytest.mark.parametrize("how", ["many", "long"])
def test_categories_in_batches_and_in_pieces(how, rng, monkeypatch):
    table = by_site(rng, 6000)
    table.loc[5000, "site"] = SITES[SITES != table.site[5000]][0]
    monkeypatch.setattr(sources, "sample_rows", lambda p: 1000 if how == "long" else 10_000)
    model = fit_many([table, table[:500]])[0] if how == "many" else ScoringGAN().fit(table)
    assert only(model, [5000]) and model.explain(table).loc[5000, "column"] == "site"
    assert scatter_error(model.covariance_, table.drop(columns="site").cov().to_numpy()) < 0.05


def test_a_tenth_of_the_rows_break_a_sum_of_skewed_columns(rng):
    x = rng.lognormal(size=(1500, 3))
    total = x.sum(1) + rng.normal(0, 0.3, 1500) + 4 * (np.arange(1500) < 150)
    assert only(ScoringGAN().fit(np.column_stack([x, total])), range(150))


def test_a_relation_that_a_quarter_of_the_rows_break_is_no_law(rng):
    born = rng.normal(1960, 20, 1000).round()
    moved = born + (rng.random(1000) < 0.25) * rng.uniform(1, 50, 1000).round()
    assert ScoringGAN().fit(np.column_stack([born, moved, rng.normal(size=1000)])).outliers_.mean() < 0.03


def test_codes_in_most_rows_are_gaps_in_the_fit_and_wrong_cells_in_the_verdict(rng):
    clean = (4 + 1.3 * Law(np.zeros(10), autoregressive(10)).draw(600, rng)).round().clip(1, 7)
    coded = rng.random(clean.shape) < 0.1
    model = ScoringGAN().fit(x := np.where(coded, 99, clean))
    assert scatter_error(model.covariance_, np.cov(clean.T)) < 0.2 and only(
        model, np.flatnonzero(coded.any(1))
    )
    assert (model.explain(x).seen == 99).sum() == coded.sum()


def test_text_among_numbers_is_shown_and_marks_are_counted(rng):
    table = by_site(rng, 200).round(2).astype({"m3": object})
    table.loc[[3, 4, 5], "m3"] = "2O.5", "<0.5", "0.7 p"
    model = ScoringGAN().fit(table)
    assert model.explain(table).iloc[0].tolist()[:3] == ["wrong cell", "m3", "2O.5"] and only(model, [3])
    assert model.p_values_[3] == model.membership_[3] == 0 and "2 cells of m3" in model._repr_html_()


def test_the_covariance_is_that_of_the_rows_called_good(rng):
    x = Law(np.zeros(15), 0.4 + 0.6 * np.eye(15)).draw(60, rng)
    x[-15:] *= np.geomspace(1.5, 5, 15)[:, None]  # a window that ends in a storm
    model = ScoringGAN().fit(x)
    assert 0.75 < model.covariance_.mean() / np.cov(x[~model.outliers_].T).mean() < 1.33


def test_gaps_do_not_hide_a_group(rng):
    sample = contaminated("tight", 20_000, 10)
    model = ScoringGAN().fit(np.where(rng.random(sample.data.shape) < 0.3, np.nan, sample.data))
    assert scatter_error(model.scatter_, sample.scatter) < 0.12 and abs(model.contamination_ - 0.2) < 0.02


def test_a_bump_on_a_table_that_is_no_ellipse_is_its_shape(rng):
    angle = np.r_[rng.uniform(0, 3, 1600), rng.normal(2.5, 0.1, 400)]
    arc = np.column_stack([np.cos(angle), np.sin(angle), angle**2]) + rng.normal(0, 0.1, (2000, 3))
    model = ScoringGAN().fit(arc)
    assert model.outliers_.mean() < 0.03 and model.groups_.empty


def test_a_group_in_a_short_table_shows_in_its_components(rng):
    x = rng.normal(size=(100, 30))
    x[:20] += 9 / np.sqrt(30)
    assert only(ScoringGAN().fit(x), range(20), 0.06)


def test_isolated_errors_come_before_a_group_which_is_matched_to_its_level(rng):
    x = rng.normal(size=(1000, 6))
    x[:200] = x[:200] / 20 + 1
    x[500, 2] = 7
    table = pd.DataFrame(x).add_prefix("m").assign(batch=np.where(np.arange(1000) < 230, "late", "early"))
    found = Findings(table.sample(frac=1, random_state=0))
    assert found.model.explain(table).index[0] == 500 and found.names[found.to_check(5)[0]] == "500"
    assert "batch is 'late' in 100% of them" in found.about_rows()[-1]
    assert found.model.model_.groups[0].matches == "the rows where batch is late"


@pytest.mark.parametrize("shape", [(60, 12), (25, 40), (3000, 4)])
def test_a_fitted_row_has_one_verdict(shape, rng):
    x = rng.normal(size=shape)
    x[:3] *= 4
    model, some = ScoringGAN().fit(x), rng.permutation(len(x))[:15]
    assert model.outliers_[:3].all()
    for flags in (ScoringGAN().fit_predict(x), model.predict(x)):
        np.testing.assert_array_equal(flags == -1, model.outliers_)
    np.testing.assert_allclose(model.verdict(x[some]).p_value, model.p_values_[some])
    np.testing.assert_allclose([model.p_values(x[[row]])[0] for row in some], model.p_values_[some])


@pytest.mark.parametrize("kind", ["tight", "spike"])
@pytest.mark.parametrize("n", [100, 1500])
def test_a_plain_fit_is_affine_equivariant(kind, n, rng):
    x, matrix = contaminated(kind, n, 6).data, rng.normal(size=(6, 6))
    x[:, 0] = np.exp(x[:, 0] / 3)
    first, second = (ScoringGAN(plain=True).fit(each) for each in (x, x @ matrix + 5))
    assert scatter_error(matrix.T @ first.covariance_ @ matrix, second.covariance_) < 0.01
    np.testing.assert_allclose(first.location_ @ matrix + 5, second.location_, atol=0.01)
    assert (first.outliers_ == second.outliers_).all() and not first.skewed_
    assert set(first.explain(x).index) == set(np.flatnonzero(first.outliers_))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"categories": "site"}, "list of columns"),
        ({"categories": ["colour"]}, "no column"),
        ({"categories": ["site"], "plain": True}, "fits no categories"),
    ],
)
def test_bad_categories_are_named(settings, message, rng):
    with pytest.raises(ValueError, match=message):
        ScoringGAN(**settings).fit(by_site(rng, 50))


@pytest.mark.parametrize(("kind", "share", "seed"), [("line", 0.4, 7000), ("opposed", 0.2, 7001)])
def test_what_an_elliptical_game_found_is_kept(kind, share, seed):
    """Needs the cap on one row's evidence for heavier tails, and a transform that must prove likelier."""
    sample = contaminated(kind, 1000, 5, share=share, condition=1e6, seed=seed)
    assert scatter_error(ScoringGAN().fit(sample.data).scatter_, sample.scatter) < 2 * sample.limit
