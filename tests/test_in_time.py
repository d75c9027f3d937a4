"""Tables whose rows are dependent along their dates."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.in_time import SERIES, dated, later_rows
from scoring_gan import ScoringGAN, load, save

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SLOW = dated(np.random.default_rng(0), 1500, 10, 0.98)


@pytest.fixture(scope="module")
def model():
    return ScoringGAN().fit(SLOW[:500])


def test_later_rows_pass_and_bad_ones_do_not(monkeypatch):
    names = "AR(0.9)", "AR(0.98)", "AR(0.98) in a third of the columns", "AR(0.95), panel of 5"
    monkeypatch.setattr("benchmarks.in_time.SERIES", {name: SERIES[name] for name in names})
    table = later_rows(500, 10, range(4))
    assert table[["fitted", "later"]].max(axis=None) < 0.03 < 0.05 < table["later, undated"].min()
    assert table[["wrong cell", "noisy row"]].min(axis=None) > 0.8


def test_the_summary_says_so_and_claims_no_skew_or_curves(model):
    assert "dependent in time" in model._repr_html_() and not model.skewed_
    assert not model.model_.test.cells.regressions.basis.used[2:].any()


def test_intervals_use_each_columns_effective_rows():
    covered, widths = [], []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        table = pd.concat([dated(rng, 500, 5, 0.9), dated(rng, 500, 1, 0)], axis=1, ignore_index=True)
        centres = ScoringGAN().fit(table).intervals().loc["centre"]
        covered.append((centres.low < 0) & (centres.high > 0))
        widths.append(centres.high - centres.low)
    assert np.mean(covered) > 0.85  # Were the rows taken for independent, about 0.45
    np.testing.assert_allclose(np.mean(widths, 0), 3.92 * np.sqrt(np.r_[[19] * 5, 1] / 500), rtol=0.25)


def test_only_the_dates_give_the_order(model):
    as_text = SLOW.assign(day=SLOW.index.strftime("%d/%m/%Y")).rename(columns=str).reset_index(drop=True)
    for table, rows in [(SLOW, slice(499, None, -1)), (as_text, np.random.default_rng(0).permutation(500))]:
        again = ScoringGAN().fit(table.iloc[rows])
        np.testing.assert_allclose(
            again.score_samples(table), model.score_samples(SLOW), rtol=0.05, atol=0.05
        )


def test_a_row_has_one_verdict_in_any_company_and_after_saving(model, tmp_path):
    mixed = SLOW.copy()
    mixed.iloc[[700, 900], [2, 5]] += 30 * np.eye(2)
    save(model, tmp_path / "fit.npz")
    verdict = load(tmp_path / "fit.npz").verdict(mixed.sample(frac=1, random_state=0)).sort_index()
    apart = pd.concat([model.verdict(mixed[:500]), model.verdict(mixed[500:])])
    pd.testing.assert_frame_equal(verdict, apart, check_freq=False)
    np.testing.assert_allclose(verdict.p_value[:500], model.p_values_)
    np.testing.assert_allclose(verdict.p_value, model.p_values(mixed.to_numpy()))
    blamed = model.explain(mixed).loc[mixed.index[[700, 900]]]
    assert blamed.column.tolist() == [2, 5] and (blamed.reason == "wrong cell").all()


def test_independent_rows_are_fitted_as_if_they_had_no_dates():
    rng = np.random.default_rng(1)
    calm = dated(rng, 700, 5, 0)
    clustered, episode = calm * np.exp(dated(rng, 700, 1, 0.98).to_numpy() / 2), calm.copy()
    episode.iloc[200:280] += 5
    for table in (clustered, episode, calm.sort_values(0)):
        with_dates, without = ScoringGAN().fit(table[:500]), ScoringGAN().fit(table[:500].to_numpy())
        np.testing.assert_array_equal(with_dates.p_values(table), without.p_values(table.to_numpy()))
        assert "dependent" not in with_dates._repr_html_() + without._repr_html_()


@pytest.mark.parametrize("bad", [np.random.default_rng(0).random(500) < 0.2, np.arange(500) // 100 == 2])
def test_a_group_is_still_found_whether_its_rows_come_singly_or_together(bad):
    table = dated(np.random.default_rng(2), 500, 10, 0.6)
    model = ScoringGAN().fit(table + 5 * bad[:, None])
    assert model.outliers_[bad].mean() > 0.95 and model.outliers_[~bad].mean() < 0.03


def test_a_half_life_leaves_fewer_effective_rows_and_later_rows_still_pass():
    rates = []
    for seed in range(3):
        table = dated(np.random.default_rng(seed), 2000, 10, 0.95)
        model = ScoringGAN().fit(table[:1000], sample_weight=0.5 ** (np.arange(1000)[::-1] / 100))
        rates.append(np.mean(model.predict(table[1000:]) < 0))
    assert np.mean(rates) < 0.03


def test_the_rows_of_a_long_table_are_all_fitted_ones(monkeypatch):
    monkeypatch.setattr("scoring_gan.fitting.sources.sample_rows", lambda p: 1000)
    table = dated(np.random.default_rng(0), 4000, 5, 0.995)
    model = ScoringGAN().fit(table[:3000])
    own, redated = table[:3000], table[:3000].shift(3000, "D")
    np.testing.assert_allclose(model.p_values(own), model.p_values_)
    assert model.p_values(redated).mean() > model.p_values_.mean() + 0.01
    assert 200 < np.median(model.model_.test.dependence.design_effects) < 800  # It is 399
