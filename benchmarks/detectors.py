"""Our verdict on a real table, and those of three familiar detectors, in one form.

ScoringGAN gets the table as published. The others get what a careful user would give them: the measured
columns only, logged where skewed, scaled alike, and with medians in the gaps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.ensemble import IsolationForest

from scoring_gan import ScoringGAN
from scoring_gan.base.arrays import Array, Mask

ALPHA = 0.01  # The level of the chi-square cut-offs, as ScoringGAN's default
SKEWED = 1.5  # A positive column is logged if its top decile is so much further out than its bottom one


class Detection(NamedTuple):
    """What a detector makes of a table."""

    score: Array  # Higher for a more outlying row
    flagged: Mask
    spread: pd.Series[float] | None = None  # Standard deviations, by column
    blamed: pd.Series[str] | None = None  # The first column named, by row


def outlier_score(model: ScoringGAN) -> Array:
    """-log p of the fitted rows, kept finite where p has rounded to 0."""
    return -np.log(model.p_values_ + 1e-320)


def spreads(model: ScoringGAN) -> pd.Series[float]:
    """The standard deviation of each fitted column."""
    return pd.Series(np.sqrt(model.covariance_.diagonal()), index=model.columns_)


def _ours(table: pd.DataFrame, measured: list[str]) -> Detection:
    model = ScoringGAN().fit(table)
    named = model.explain(table)["column"]
    return Detection(outlier_score(model), model.outliers_, spreads(model), named[~named.index.duplicated()])


def standardised(columns: pd.DataFrame) -> pd.DataFrame:
    """As the peers get them: logged if skewed, scaled, and with the median in each gap."""
    x = columns.astype(float)
    for name in x.columns:
        bottom, median, top = x[name].quantile([0.1, 0.5, 0.9])
        if x[name].min() > 0 and top - median > SKEWED * (median - bottom):
            x[name] = np.log(x[name])
    return x.sub(x.median()).div(x.std()).fillna(0)


def _by_distance(estimator: EmpiricalCovariance, columns: pd.DataFrame) -> Detection:
    x = standardised(columns)
    distances = estimator.fit(x).mahalanobis(x)
    return Detection(distances, distances > stats.chi2(x.shape[1]).isf(ALPHA))


def _sample_covariance(table: pd.DataFrame, measured: list[str]) -> Detection:
    return _by_distance(EmpiricalCovariance(), table[measured])._replace(spread=table[measured].std())


def _min_cov_det(table: pd.DataFrame, measured: list[str]) -> Detection:
    return _by_distance(MinCovDet(random_state=0), table[measured])


def _isolation_forest(table: pd.DataFrame, measured: list[str]) -> Detection:
    x = standardised(table[measured])
    forest = IsolationForest(random_state=0).fit(x)
    return Detection(-forest.score_samples(x), forest.predict(x) == -1)


Detector = Callable[[pd.DataFrame, list[str]], Detection]  # Given a table, and its measured columns
DETECTORS: dict[str, Detector] = {
    "ScoringGAN": _ours,
    "EmpiricalCovariance": _sample_covariance,
    "MinCovDet": _min_cov_det,
    "IsolationForest": _isolation_forest,
}
