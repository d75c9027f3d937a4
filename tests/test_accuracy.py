"""The default fit is as good as the good rows alone, and moves only when the data do."""

import math

import numpy as np
import pytest

from scoring_gan import Beta, Savage, ScoringGAN
from scoring_gan.game.contamination import DISTINCT, PANEL, contaminated, scatter_error


def over_limit(samples, **settings):
    errors = [scatter_error(ScoringGAN(**settings).fit(s.data).scatter_, s.scatter) for s in samples]
    return sum(errors) / sum(s.limit for s in samples)


@pytest.mark.parametrize("kind", PANEL)
def test_panel(kind):
    samples = [contaminated(kind, 5000, 20, seed=seed) for seed in range(3)]
    assert over_limit(samples) < 1.15


@pytest.mark.parametrize("kind", ["tight", "masked", "clusters"])
def test_tables_longer_than_the_discriminators_sample(kind):
    assert over_limit([contaminated(kind, 40_000, 40)]) < 1.15


@pytest.mark.parametrize("share", [1 / 5000, 0.02, 0.4])
@pytest.mark.parametrize("kind", DISTINCT)
def test_distinct_contaminations(kind, share):
    assert (
        over_limit([contaminated(kind, 5000, 20, share=share, condition=1e6, seed=s) for s in (0, 1)]) < 1.25
    )


def test_a_thin_direction_is_not_mistaken_for_rounding():
    assert over_limit([contaminated("masked", 5000, 20, share=0.05, condition=1e10, seed=53)]) < 1.25


@pytest.mark.parametrize("kind", ["far", "tight", "masked"])
@pytest.mark.parametrize("dof", [1, 2, 4, 8])
def test_student_tails(kind, dof):
    sample = contaminated(kind, 5000, 20, dof=dof)
    model = ScoringGAN().fit(sample.data)
    assert model.dof_ == pytest.approx(dof, rel=0.15)
    assert scatter_error(model.scatter_, sample.scatter) < 0.22


@pytest.mark.parametrize("sides", [[1], [-1, 1]])
@pytest.mark.parametrize("shape", [(300, 1), (300, 2), (5000, 1), (5000, 2)])
def test_rows_five_sigma_away_are_not_a_tail(shape, sides):
    rng = np.random.default_rng(0)
    x, bad = rng.normal(size=shape), round(0.15 * shape[0])
    x[:bad, 0] += 5 * rng.choice(sides, bad)
    model = ScoringGAN().fit(x)
    assert model.dof_ == math.inf
    assert model.outliers_[:bad].mean() >= 0.9 and model.outliers_[bad:].mean() < 0.03


@pytest.mark.parametrize(
    "rule",
    ["log", "boosting", Beta(1, 0.5), Beta(4, 4), Beta(-0.9, -0.9), Savage(lambda t: t**4 + t**2)],
    ids=lambda rule: str(rule).split("(G=")[0],
)
def test_every_smooth_rule_drives_the_solver(rule):
    assert over_limit([contaminated("tight", 3000, 10)], scoring_rule=rule) < 1.15
    overlapping = contaminated("spike", 3000, 10).data
    fits = [ScoringGAN(scoring_rule=r).fit(overlapping).scatter_ for r in (rule, "quadratic")]
    assert scatter_error(*fits) > 1e-3


@pytest.mark.parametrize("kind", ["clean", "tight", "shift", "clusters"])
def test_units_offset_order_and_one_wild_row_change_nothing(kind):
    x = contaminated(kind, 3000, 12).data
    units = np.geomspace(1e-8, 1e8, 12)
    base = ScoringGAN().fit(x)
    for changed, scale, offset in [
        (x * units, units, 0),
        (x + 1e9, np.ones(12), 1e9),
        (x[x[:, 3].argsort()], np.ones(12), 0),
        (np.vstack([x, np.full(12, 1e100)]), np.ones(12), 0),
    ]:
        model = ScoringGAN().fit(changed)
        assert scatter_error(model.scatter_ / np.outer(scale, scale), base.scatter_) < 0.02
        np.testing.assert_allclose((model.location_ - offset) / scale, base.location_, atol=0.01)
    assert model.outliers_[-1]


@pytest.mark.parametrize("p", [1, 2, 5])
def test_rounded_values_are_not_groups(p):
    x = np.random.default_rng(p).normal(0.3, 1, (3000, p)).round()
    model = ScoringGAN(shrinkage=0).fit(x)
    assert scatter_error(model.covariance_, np.atleast_2d(np.cov(x.T))) < 0.03


def test_repeated_rows_are_not_groups():
    x = np.random.default_rng(0).normal(size=(40, 3))
    once, tenfold = ScoringGAN().fit(x), ScoringGAN().fit(np.repeat(x, 10, axis=0))
    assert scatter_error(tenfold.scatter_, once.scatter_) < 0.05


@pytest.mark.parametrize("shape", [(20, 2), (30, 10), (30, 60), (100, 20), (1000, 3)])
def test_clean_rows_are_flagged_at_about_alpha(shape):
    n, p = shape
    fitted, new = [], []
    for seed in range(20):
        x = contaminated("clean", n + 200, p, seed=seed).data
        model = ScoringGAN(alpha=0.05).fit(x[:n])
        fitted.append(model.outliers_.mean())
        new.append((model.predict(x[n:]) == -1).mean())
    assert 0.01 < np.mean(fitted) < 0.08 and 0.01 < np.mean(new) < 0.08


def test_six_rows_leave_the_tails_in_doubt_so_flags_are_rarer_than_alpha():
    samples = [contaminated("clean", 206, 2, seed=seed).data for seed in range(20)]
    assert np.mean([ScoringGAN(alpha=0.05).fit(x[:6]).predict(x[6:]) == -1 for x in samples]) < 0.08


@pytest.mark.parametrize("shape", [(3, 1), (6, 2), (9, 3), (15, 5)])
def test_the_shortest_heavy_tailed_tables_keep_their_majority(shape):
    for seed in range(10):
        model = ScoringGAN().fit(np.random.default_rng(seed).standard_cauchy(shape))
        assert model.outliers_.mean() < 0.5 and np.isfinite(model.precision_).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_does_not_creep_onto_the_core_of_skewed_rows(seed):
    model = ScoringGAN().fit(np.random.default_rng(seed).lognormal(size=(2000, 5)))
    assert model.converged_ and model.history_.kept.iloc[-1] > 0.98 and model.outliers_.mean() < 0.08


@pytest.mark.parametrize("dof", [1, 2])
def test_a_second_heavy_tailed_population(dof):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10_000, 50)) / np.sqrt(rng.chisquare(dof, (10_000, 1)) / dof)
    scatter = 0.5 ** np.abs(np.subtract.outer(range(50), range(50)))
    x = np.vstack([5 + math.sqrt(5) * x[:2000], x[2000:] @ np.linalg.cholesky(scatter).T])
    model = ScoringGAN().fit(x)
    assert model.dof_ == pytest.approx(dof, rel=0.06) and scatter_error(model.scatter_, scatter) < 0.22
