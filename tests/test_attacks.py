"""Bad rows that overlap the good ones or nearly outnumber them, and shapes that only look like that."""

import numpy as np
import pytest

from scoring_gan import ScoringGAN
from scoring_gan.game.attacks import Attack
from scoring_gan.game.contamination import contaminated, scatter_error

ATTACKS = {
    "two narrow lobes": Attack(0.2, groups=2, distance=3, along=0.3),
    "two long lobes": Attack(0.3, groups=2, distance=2.7, ladder=1.7),
    "a second population": Attack(0.4, distance=4),
    "a sheet": Attack(0.45, rank=2, distance=1.2, along=0.001, across=0.8, ladder=3),
    "a ring": Attack(0.35, rank=2, groups=0, distance=4, along=1.2),
    "a narrow copy": Attack(0.4, rank=10, along=0.47),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_costs_less_than_twice_the_limit(name):
    samples = [ATTACKS[name].sample(3000, 10, seed) for seed in range(3)]
    errors = [scatter_error(ScoringGAN().fit(s.data).scatter_, s.scatter) / s.limit for s in samples]
    assert np.median(errors) < 2


def test_the_value_is_about_zero_on_clean_rows_and_clear_with_a_group():
    clean, tight = (ScoringGAN().fit(contaminated(kind, 3000, 10).data) for kind in ("clean", "tight"))
    assert abs(clean.history_.value.iloc[-1]) < 0.005 and tight.history_.value.iloc[-1] > 0.2


def test_a_group_nine_deviations_away_is_found_in_short_tables():
    samples = [contaminated("twin", n, 30, seed=seed) for n in (50, 89, 90, 150, 300) for seed in range(4)]
    assert np.mean([ScoringGAN().fit(s.data).outliers_[s.bad].mean() for s in samples]) >= 0.9


@pytest.mark.parametrize("noise", ["heavy", "skewed"])
def test_one_direction_with_a_law_of_its_own_is_no_group(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 5))
    y = x.sum(1) + (rng.standard_t(2, 2000) if noise == "heavy" else rng.gamma(6, size=2000))
    assert ScoringGAN().fit(np.c_[x, y]).outliers_.mean() < 0.04


@pytest.mark.parametrize("seed", range(6))
def test_a_far_group_in_three_columns_is_not_taken_for_skew(seed):
    sample = contaminated("far", 2000, 3, share=0.1, seed=seed)
    model = ScoringGAN().fit(sample.data)
    assert not model.skewed_ and model.outliers_[sample.bad].mean() > 0.95
