"""False alarms, power, and the faults of real tables.

Each suite takes a size and some seeds, and returns means over the seeds.
"""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.covariance import MinCovDet
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from scoring_gan import ScoringGAN
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import PANEL, contaminated, scatter_error


def _means(records: list[dict[str, object]], key: str) -> pd.DataFrame:
    return pd.DataFrame(records).groupby(key, sort=False).mean()


def alarms(n: int, p: int, seeds: range) -> pd.DataFrame:
    """The share of clean rows flagged at alpha = 1%, in the fitted table and among new rows."""
    records: list[dict[str, object]] = []
    for dof, seed in [(dof, seed) for dof in (np.inf, 4) for seed in seeds]:
        x = contaminated("clean", n + max(n, 500), p, dof=dof, seed=seed).data
        model = ScoringGAN().fit(x[:n])
        shares = {"fitted": model.outliers_.mean(), "new": (model.predict(x[n:]) < 0).mean()}
        records.append({"rows": "t4" if dof == 4 else "Gaussian", **shares})
    return _means(records, "rows")


def power(n: int, p: int, seeds: range) -> pd.DataFrame:
    """The share of bad rows caught at equal false alarms, and what the defaults give.

    Both methods fit the same tables, and each gets the threshold that flags 1% of the good rows.
    """
    table = {}
    for kind in list(PANEL)[1:]:
        samples = [contaminated(kind, n, p, seed=seed) for seed in seeds]
        models = [ScoringGAN().fit(sample.data) for sample in samples]
        bad = np.hstack([sample.bad for sample in samples])
        scores = {
            "ScoringGAN": -np.hstack([model.p_values_ for model in models]),
            "MinCovDet": np.hstack([MinCovDet(random_state=0).fit(sample.data).dist_ for sample in samples]),
        }
        flagged = np.hstack([model.outliers_ for model in models])
        table[kind] = {
            name: (score[bad] > np.quantile(score[~bad], 0.99)).mean() for name, score in scores.items()
        } | {
            "bad flagged": flagged[bad].mean(),
            "good flagged": flagged[~bad].mean(),
            "membership < 1/2": (np.hstack([model.membership_ for model in models])[bad] < 0.5).mean(),
            "contamination_": np.mean([model.contamination_ for model in models]),
        }
    return pd.DataFrame(table).T.rename_axis("kind")


Fault = Callable[[Array, np.random.Generator], Array]
FAULTS: dict[str, tuple[float, Fault]] = {
    "5% moved by +6": (0.05, lambda x, rng: x + 6),
    "5% moved by ±10": (0.05, lambda x, rng: x + rng.choice([-10, 10], x.shape)),
    "5% times ten": (0.05, lambda x, rng: 10 * x),
    "5% wild": (0.05, lambda x, rng: 1e4 * rng.normal(size=x.shape)),
    "5% set to -999": (0.05, lambda x, rng: 0 * x - 999),
    "10% moved by +6": (0.1, lambda x, rng: x + 6),
    "10% missing": (0.1, lambda x, rng: x * np.nan),
}
SKEWED: dict[str, Fault] = {
    "log-normal": lambda z, rng: np.exp(z),
    "log-normal, σ = 2": lambda z, rng: np.exp(2 * z),
    "exponential": lambda z, rng: rng.exponential(size=z.shape),
    "Pareto": lambda z, rng: rng.pareto(2, z.shape),
    "counts": lambda z, rng: 1.0 * rng.poisson(np.exp(1 + z / 2)),
    "mostly zero": lambda z, rng: np.exp(z) * (rng.random(z.shape) < 0.4),
}


def cells(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Error and time with faulty cells over those without, and the shares of rows flagged."""
    records: list[dict[str, object]] = []
    for seed in seeds:
        sample, rng, outcomes = contaminated("clean", n, p, seed=seed), np.random.default_rng(seed), []
        for name, (share, fault) in ({"none": (0.0, FAULTS["5% wild"][1])} | FAULTS).items():
            hit, began = rng.random((n, p)) < share, time.perf_counter()
            model = ScoringGAN().fit(np.where(hit, fault(sample.data, rng), sample.data))
            outcomes.append(
                np.array([scatter_error(model.scatter_, sample.scatter), time.perf_counter() - began])
            )
            if share:
                flagged = pd.Series(model.outliers_, np.any(hit, axis=1)).groupby(level=0).mean()
                ratios = dict(zip(["error ratio", "time ratio"], outcomes[-1] / outcomes[0], strict=True))
                records.append(
                    {
                        "fault": name,
                        **ratios,
                        "touched flagged": flagged[True],
                        "others flagged": flagged.get(False),
                    }
                )
    return _means(records, "fault")


def skew(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Flags among clean, skewed rows, at n rows and at a tenth and a thirtieth of that."""
    records: list[dict[str, object]] = []
    for (name, law), seed in [(item, seed) for item in SKEWED.items() for seed in seeds]:
        sample = contaminated("clean", n, p, seed=seed)
        x = law(sample.data - sample.location, np.random.default_rng(seed))
        records.append(
            {"law": name}
            | {f"{k} rows": ScoringGAN().fit(x[:k]).outliers_.mean() for k in (n, n // 10, n // 30)}
        )
    return _means(records, "law")


def classes(n: int, p: int, seeds: range) -> pd.DataFrame:
    """ROC AUC for finding the foreign rows, and the share of good rows flagged. The size is ignored.

    Each table is one class with 10% of another. The data are the UCI repository's, from scikit-learn.
    Digits are reduced to 20 principal components.
    """
    pairs = {"breast_cancer": [(1, 0)], "wine": [(0, 1), (1, 2), (2, 0)], "digits": [(3, 8), (1, 7), (5, 9)]}
    records: list[dict[str, object]] = []
    tasks = [(name, *pair, seed) for name in pairs for pair in pairs[name] for seed in seeds]
    for name, good, other, seed in tasks:
        x, label = getattr(datasets, f"load_{name}")(return_X_y=True)
        count = (label == good).sum()
        x = np.vstack(
            [x[label == good], np.random.default_rng(seed).permutation(x[label == other])[: round(count / 9)]]
        )
        if name == "digits":
            x = PCA(20, svd_solver="full").fit_transform(x)
        bad = np.arange(len(x)) >= count
        ours, peer = ScoringGAN().fit(x), MinCovDet(random_state=0).fit(x)
        areas = {"AUC": roc_auc_score(bad, -ours.p_values_), "MinCovDet AUC": roc_auc_score(bad, peer.dist_)}
        flagged = {"good flagged": ours.outliers_[~bad].mean(), "bad flagged": ours.outliers_[bad].mean()}
        records.append({"table": f"{name.replace('_', ' ')} {good}, with {other}", **areas, **flagged})
    return _means(records, "table")
