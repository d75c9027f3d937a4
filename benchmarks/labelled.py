"""How well are the labelled anomalies of real tables ranked?

The tables come from ADBench (Han, Hu, Huang, Jiang and Zhao, NeurIPS 2022; BSD-2-Clause), which credits those
who collected and labelled each. They are not part of this project: name a folder of .npz files, each with
rows X and labels y, where 1 marks an anomaly. Every row of a file is used; the site's figures are for files
cut to 2,000 rows.

Constant columns are dropped. ScoringGAN gets the rest as they are, and the peers get them standardised. Each
ranking is judged by its ROC AUC and its average precision. "false" and "caught" are the shares of ordinary
rows and of anomalies that ScoringGAN flags.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from tqdm.auto import tqdm

from benchmarks.detectors import outlier_score
from scoring_gan import ScoringGAN
from scoring_gan.base.arrays import Array

JITTER = 1e-6  # Keeps MinCovDet's subsets of full rank where values are tied
NEIGHBOURS = 20  # A row's score is its distance to the last of them


def _peer_scores(x: Array) -> dict[str, Array]:
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    jittered = standard + JITTER * np.random.default_rng(0).normal(size=x.shape)
    distances, _ = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(standard).kneighbors()
    return {
        "MinCovDet": MinCovDet(random_state=0).fit(jittered).dist_,
        "IsolationForest": -IsolationForest(random_state=0).fit(standard).score_samples(standard),
        "neighbours": distances[:, -1],
    }


def _figures(path: Path) -> dict[str, float]:
    with np.load(path) as arrays:
        rows, anomalous = np.asarray(arrays["X"], float), arrays["y"] > 0
    rows = rows[:, rows.std(axis=0) > 0]
    model = ScoringGAN().fit(rows)
    scores = {"ScoringGAN": outlier_score(model)} | _peer_scores(rows)
    return {
        f"{measure}, {method}": judge(anomalous, score)
        for measure, judge in (("AUC", roc_auc_score), ("precision", average_precision_score))
        for method, score in scores.items()
    } | {"false": model.outliers_[~anomalous].mean(), "caught": model.outliers_[anomalous].mean()}


def rankings(paths: Sequence[Path]) -> pd.DataFrame:
    """The figures for each file, and their means in a last row."""
    found = {path.stem: _figures(path) for path in tqdm(paths, leave=False, disable=None)}
    table = pd.DataFrame.from_dict(found, orient="index").rename_axis("table")
    table.loc["mean"] = table.mean()
    return table
