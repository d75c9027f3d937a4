"""The estimators among scikit-learn's tools."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from scoring_gan import RobustLDA, RobustPCA, ScoringGAN
from scoring_gan.game.contamination import PANEL, contaminated

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("estimator", ["ScoringGAN(alpha=0.1)", "RobustPCA()", "RobustLDA()"])
def test_every_check_passes(estimator):
    """In a process of its own: the array API check is skipped unless SciPy was started for it."""
    program = f"""
from sklearn.utils import estimator_checks as checks
from scoring_gan import RobustLDA, RobustPCA, ScoringGAN
expected = {{"check_sample_weight_equivalence_on_dense_data": "A weight is no number of copies."}}
results = checks.check_estimator({estimator}, expected_failed_checks=expected)
others = [result for result in results if result["check_name"] not in expected]
assert len(others) > 40 and all(result["status"] == "passed" for result in others)
checks.check_dataframe_column_names_consistency("", {estimator})
if hasattr({estimator}, "transform"):
    checks.check_set_output_transform_pandas("", {estimator})
    checks.check_transformer_get_feature_names_out_pandas("", {estimator})
"""
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_pipeline_is_searched_cloned_and_pickled():
    pipeline = make_pipeline(RobustScaler(), RobustPCA(), RobustLDA(estimator=ScoringGAN())).set_output(
        transform="pandas"
    )
    grid = {"robustpca__n_components": [1, 5], "robustlda__estimator__tails": ["gaussian"]}
    search = GridSearchCV(clone(pipeline), grid, cv=3).fit(WINE, CULTIVAR)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_params_["robustpca__n_components"] == 5 and best.score(WINE, CULTIVAR) > 0.93
    assert list(best.transform(WINE)) == ["robustlda0", "robustlda1"]
    assert list(best[1].loadings_.index) == list(WINE)


def test_a_grid_search_finds_the_tails():
    x = contaminated("clean", 3000, 3, dof=1).data
    assert GridSearchCV(ScoringGAN(), {"tails": ["gaussian", 1]}, cv=3).fit(x).best_params_ == {"tails": 1}


@pytest.mark.parametrize("analysis", [LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis])
def test_as_a_covariance_estimator(analysis):
    if "covariance_estimator" not in analysis().get_params():
        pytest.skip("needs a later scikit-learn")
    x, y = contaminated("wide", 600, 4).data, np.arange(600) % 2
    x[y == 1] += 3
    model = analysis(solver="eigen", covariance_estimator=ScoringGAN(), store_covariance=True).fit(x, y)
    each = [ScoringGAN().fit(x[y == k]).covariance_ for k in (0, 1)]
    np.testing.assert_allclose(np.reshape(model.covariance_, (-1, 4, 4)).mean(0), np.mean(each, 0))


def test_lda_on_wine():
    rng, x, y, scores = np.random.default_rng(1), WINE.to_numpy(), CULTIVAR.to_numpy(), []
    for train, test in RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=1).split(x, y):
        spoilt = x[train]
        spoilt[rng.choice(len(train), round(0.08 * len(train)), replace=False)] *= 10
        fits = (
            model().fit(rows, y[train])
            for rows in (x[train], spoilt)
            for model in (RobustLDA, LinearDiscriminantAnalysis)
        )
        scores.append([fit.score(x[test], y[test]) for fit in fits])
    clean, plain_clean, robust, plain = np.mean(scores, 0)
    assert clean > plain_clean - 0.02 and robust >= 0.93 and plain < 0.9


def test_lda_on_tied_and_constant_columns():
    x, fresh, y, truth = train_test_split(*load_digits(n_class=5, return_X_y=True), random_state=0)
    assert RobustLDA().fit(x, y).score(fresh, truth) > 0.94  # plain LDA has 0.99; see the limits in the docs


def test_lda_takes_a_table_as_it_comes():
    table = WINE.assign(note="x", total=WINE.ash + WINE.hue).mask(
        np.random.default_rng(0).random((178, 15)) < 0.03
    )
    names = CULTIVAR.map({0: "Barolo", 1: "Grignolino", 2: "Barbera"}).mask(CULTIVAR.index == 0, "alone")
    model = RobustLDA().fit(
        table.fillna(table.iloc[1]).where(table.notna() | (table.index == 0)[:, None]), names
    )
    assert model.score(table[1:], names[1:]) > 0.93 and np.isfinite(model.transform(table)).all()
    with pytest.raises(ValueError, match="priors must be 4 positive numbers"):
        RobustLDA(priors=[1, 2]).fit(WINE, names)


@pytest.mark.parametrize("kind", PANEL)
def test_pca_finds_the_leading_subspace(kind):
    angles = []
    for seed in range(3):
        sample = contaminated(kind, 3000, 20, condition=1e4, seed=seed)
        truth, alone = (
            linalg.eigh(each)[1][:, -3:] for each in (sample.scatter, np.cov(sample.data[~sample.bad].T))
        )
        found = RobustPCA(3).fit(sample.data).components_.T
        angles.append([linalg.subspace_angles(axes, truth).max() for axes in (found, alone)])
    assert np.divide(*np.mean(angles, 0)) < 1.3


def test_the_outlier_map_names_each_kind():
    x = np.random.default_rng(0).normal(size=(500, 4)) * [10, 5, 1, 1]
    x[:4] = [[1, 1, 0, 0], [100, 0, 0, 0], [0, 0, 10, 0], [100, np.nan, 0, 10]]
    table = pd.DataFrame(x, index=pd.date_range("2020", periods=500))
    found = RobustPCA(2).fit(table).outlier_map(table)
    assert found.kind[:4].tolist() == ["regular", "far along", "far off", "far along and off"]
    assert found.index.equals(table.index)
    with pytest.raises(ValueError, match="n_components=5 must be .* from 1 to 4"):
        RobustPCA(5).fit(table)
