"""Kinds of column, crossed with sizes on both sides of every threshold. `pytest --tables 500` tries more."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import FitFailedWarning

from scoring_gan import ScoringGAN, fit_many
from scoring_gan.fitting import beginning, candidates, concluding, review, sources
from scoring_gan.outliers import cells, distances

COLUMNS = {
    "copy": lambda x, rng: x[:, 0],
    "converted": lambda x, rng: 1.8 * x[:, 0] + 32,
    "total": lambda x, rng: x[:, 0] + x[:, 1],
    "rounded total": lambda x, rng: (x[:, 0] + x[:, 1]).round(2),
    "product": lambda x, rng: np.exp(x[:, 0]) * np.exp(x[:, 1]),
    "constant": lambda x, rng: np.full(len(x), 7.0),
    "skewed": lambda x, rng: rng.lognormal(size=len(x)),
    "count": lambda x, rng: rng.poisson(np.exp(1 + x[:, 1] / 2)),
    "rating": lambda x, rng: (3 + x[:, 1] + rng.normal(size=len(x))).round().clip(1, 5),
    "yes or no": lambda x, rng: rng.random(len(x)) < 0.15,
    "mostly zero": lambda x, rng: (rng.random(len(x)) < 0.3) * rng.gamma(2, 50, len(x)),
    "gappy": lambda x, rng: np.where(np.arange(len(x)) % 3 == 2, np.nan, x[:, 1] + rng.normal(size=len(x))),
    "sparse": lambda x, rng: np.where(np.arange(len(x)) % 20, np.nan, rng.normal(size=len(x))),
    "label": lambda x, rng: rng.choice(["a", "b", "c", None], len(x)),
    "many labels": lambda x, rng: rng.integers(1 + min(len(x) // 8, 60), size=len(x)).astype("U3") + "x",
    "timestamp": lambda x, rng: 1.7e12 + (1e5 * rng.normal(size=len(x))).round(),
    "tiny": lambda x, rng: 1e-30 * rng.normal(size=len(x)),
}
SAMPLE_ROWS = 9000  # In place of 100,000, so that a long table is quick


def thresholds(p):
    per_column = (
        distances.FEW_ROWS,
        cells.ROWS_PER_COLUMN,
        distances.MANY_ROWS,
        review.TRUSTED_ROWS_PER_COLUMN,
    )
    fixed = 3, 6, 12, cells.ONE_SIDED_CELLS, review.TRUSTED_ROWS, candidates.PILOT_ROWS, beginning.SEARCH_ROWS
    return [p, *(each * p for each in per_column), *fixed, int(sources.WHOLE * SAMPLE_ROWS)]


def table_for(number):
    """Each threshold comes in turn, just below it and then just above."""
    rng = np.random.default_rng(number)
    kinds = {[*COLUMNS][number % len(COLUMNS)], *rng.choice([*COLUMNS], rng.integers(4))}
    sizes = thresholds(3 + len(kinds))
    n = sizes[number // 2 % len(sizes)] + (1 if number % 2 else -1)
    x = rng.normal(size=(n, 3))
    return pd.DataFrame(x, columns=list("xyz")).assign(
        **{kind: COLUMNS[kind](x, rng) for kind in sorted(kinds)}
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_table_is_fitted_and_tells_one_story(table_number, monkeypatch):
    monkeypatch.setattr(sources, "sample_rows", lambda p: SAMPLE_ROWS)
    table = table_for(table_number)
    table.loc[1, "z"] = 1e4
    model = ScoringGAN().fit(table)

    spread = np.sqrt(model.covariance_.diagonal())
    assert np.linalg.eigvalsh(model.covariance_ / np.outer(spread, spread)).min() > 0
    assert np.isfinite(model.precision_).all() and ((model.p_values_ >= 0) & (model.p_values_ <= 1)).all()
    assert model.outliers_.sum() <= 3 + 0.04 * len(table)
    if len(table) >= 20:
        assert model.outliers_[1] and spread[2] < 2

    some = table.sample(min(len(table), 300), random_state=0)
    verdict, why = model.verdict(some), model.explain(some)
    np.testing.assert_allclose(verdict.p_value, model.p_values_[some.index], rtol=1e-4)
    assert set(why.index) == set(verdict.index[verdict.outlier])
    assert ((verdict.membership >= 0.5) == (verdict.reason == "borderline"))[verdict.outlier].all()


def test_no_failure_aborts_fit_many(monkeypatch):
    tables, real = [table_for(number) for number in (16, 17, 18)], concluding.describe_groups

    def fragile(test, rows, *more):
        if len(rows.x) == len(tables[1]):
            raise IndexError("unforeseen")
        return real(test, rows, *more)

    monkeypatch.setattr(concluding, "describe_groups", fragile)
    with pytest.warns(FitFailedWarning, match="unfitted: 1\\. The first: unforeseen"):
        models = fit_many(tables)
    assert [model.error_ is None for model in models] == [True, False, True]
