"""Intervals and the two-sample test: python -m benchmarks.inference SUITE.

The good rows are Gaussian or Student t with 4 degrees of freedom, in 5 columns with the correlations
2^-|j-k|. Bad rows are a tenth of a table. In units where the good rows' scatter is the identity, "far" ones
are round 5 in every column with a variance of 5, and "wild" ones have 100 times the good rows' spread.
"""

from __future__ import annotations

import itertools
import math

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import corpus
from benchmarks.running import run
from scoring_gan import ScoringGAN, compare
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import Law, autoregressive

COLUMNS, BAD_SHARE, LEVEL = 5, 0.1, 0.05
TAILS = {"Gaussian": math.inf, "t4": 4.0}
KINDS = ["none", "far", "wild"]
SCATTER = autoregressive(COLUMNS)


def table(n: int, dof: float, kind: str, rng: np.random.Generator) -> Array:
    x = Law(np.zeros(COLUMNS), SCATTER, dof).draw(n, rng)
    if kind != "none":
        z = rng.normal(size=(round(BAD_SHARE * n), COLUMNS))
        x[: len(z)] = (5 + math.sqrt(5) * z if kind == "far" else 100 * z) @ np.linalg.cholesky(SCATTER).T
    return x


def coverage(n: int, seeds: range) -> pd.DataFrame:
    """The share of the 95% intervals that hold the truth."""
    lines = {}
    for (tails, dof), kind in itertools.product(TAILS.items(), KINDS):
        spread = np.full(COLUMNS, 1 / math.sqrt(1 - 2 / dof))
        truth = np.r_[np.zeros(COLUMNS), spread, SCATTER[np.triu_indices(COLUMNS, 1)]]
        tables = (table(n, dof, kind, np.random.default_rng([seed, n])) for seed in seeds)
        found = (ScoringGAN().fit(x).intervals(1 - LEVEL) for x in tables)
        held = pd.concat([(each.low < truth) & (truth < each.high) for each in found])
        lines[n, tails, kind] = held.groupby(level=0, sort=False).mean()
    return pd.DataFrame(lines).T.rename_axis(["rows", "tails", "bad rows"])


def hotelling(x: Array, y: Array) -> float:
    """The p-value of Hotelling's T²."""
    (m, p), n, gap = x.shape, len(y), x.mean(0) - y.mean(0)
    products = (m - 1) * np.cov(x.T) + (n - 1) * np.cov(y.T)
    ratio = m * n / (m + n) * gap @ np.linalg.solve(products, gap) * (m + n - p - 1) / p
    return float(stats.f.sf(ratio, p, m + n - p - 1))


def _rejections(n: int, seeds: range, change: float) -> pd.DataFrame:
    """The second table's first column is shifted by `change`, and its second is that much wider."""

    def p_values(dof: float, kind: str, rng: np.random.Generator) -> list[float]:
        x, y = table(n, dof, "none", rng), table(n, dof, kind, rng)
        y[:, 0], y[:, 1] = y[:, 0] + change, y[:, 1] * (1 + change)
        found = compare(x, y)
        return [found.p_centre, found.p_scatter, hotelling(x, y)]

    lines = {
        (n, tails, kind): np.mean(
            [np.less(p_values(dof, kind, np.random.default_rng([seed, n])), LEVEL) for seed in seeds], 0
        )
        for (tails, dof), kind in itertools.product(TAILS.items(), KINDS)
    }
    return pd.DataFrame(lines, ["centres", "scatters", "Hotelling"]).T.rename_axis(
        ["rows", "tails", "bad rows"]
    )


def size(n: int, seeds: range) -> pd.DataFrame:
    """How often each test rejects at 5% when the good rows have one law. The second table has the bad."""
    return _rejections(n, seeds, 0)


def power(n: int, seeds: range) -> pd.DataFrame:
    """The same with a change of 5 / √rows, which is 0.5 for 100 rows."""
    return _rejections(n, seeds, 5 / math.sqrt(n))


def halves(n: int, seeds: range) -> pd.DataFrame:
    """How often each test rejects at 5% on random halves of the published tables, cut to n rows."""
    p_values = []
    for name, seed in itertools.product(corpus.TABLES.read_text("utf-8").split(), seeds):
        rows = corpus.load(name).sample(frac=1, random_state=corpus.random_source(name, seed))[:n]
        found = compare(rows[::2], rows[1::2])
        p_values.append([found.p_centre, found.p_scatter])
    rejected = np.less(p_values, LEVEL).mean(0)
    return pd.DataFrame([rejected], pd.Index([n], name="most rows"), ["centres", "scatters"])


if __name__ == "__main__":
    run(__doc__, {"coverage": coverage, "size": size, "power": power, "halves": halves})
