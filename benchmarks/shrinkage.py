"""Tables with few rows for each column: factor models, minimum-variance portfolios, and 50 x 9,000.

Run one as `python -m benchmarks.shrinkage factors|portfolios|wide [--out FILE.csv]`.
"""

from __future__ import annotations

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import LedoitWolf
from threadpoolctl import threadpool_limits

from scoring_gan import ScoringGAN, fit_many, save
from scoring_gan.base.arrays import Array

SHAPES = [(250, 500), (300, 300), (500, 400), (750, 350), (1000, 300)]
SEEDS = range(7000, 7006)
BAD_ROWS: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "group": lambda x, rng: x / 2 + 2 * rng.choice([-1, 1], x.shape[1]),
    "wild": lambda x, rng: x + 4 * rng.normal(size=x.shape),
}
WINDOWS, HOLDING = (50, 60, 120, 250), 21  # Days


def factor_table(n: int, p: int, bad: str, seed: int) -> tuple[Array, Array, Array]:
    """A market and four weaker factors, with the first tenth of the rows bad; its loadings; own spreads."""
    rng = np.random.default_rng([n, p, seed])
    loadings, own = np.c_[rng.normal(1, 0.3, p), rng.normal(0, 0.4, (p, 4))], rng.uniform(0.7, 2, p)
    x = rng.normal(size=(n, 5)) @ loadings.T + own * rng.normal(size=(n, p))
    x[: n // 10] = BAD_ROWS[bad](x[: n // 10], rng)
    return x, loadings, own


def least_variance(covariance: Array) -> Array:
    """The weights of the minimum-variance portfolio."""
    weights = np.linalg.solve(covariance, np.ones(len(covariance)))
    return np.asarray(weights / weights.sum())


def factor_figures(n: int, p: int, bad: str, seed: int) -> dict[str, float]:
    """Ours on all the rows, against Ledoit-Wolf's error and the basket's variance on the good rows alone."""
    x, loadings, own = factor_table(n, p, bad, seed)
    truth, good = loadings @ loadings.T + np.diag(own**2), x[n // 10 :]
    ours, theirs = ScoringGAN().fit(x).covariance_, LedoitWolf().fit(good).covariance_

    def risk(covariance: Array) -> float:
        weights = least_variance(covariance)
        return float(np.sqrt(weights @ truth @ weights / (weights @ covariance @ weights)))

    return {
        "error": float(np.linalg.norm(ours - truth) / np.linalg.norm(theirs - truth)),
        "basket": float(ours.mean() / good.mean(1).var(ddof=1)),
        "risk": risk(ours),
        "Ledoit-Wolf's risk": risk(theirs),
    }


def factors() -> pd.DataFrame:
    """The mean and the worst of each figure, over both kinds of bad rows."""
    lines = {}
    for n, p in SHAPES:
        each = pd.DataFrame([factor_figures(n, p, bad, seed) for bad in BAD_ROWS for seed in SEEDS])
        worst = {"error": each.error.max(), "basket": max(each.basket, key=lambda b: abs(b - 1))}
        worst |= {"risk": each.risk.max()}
        lines[f"{n} x {p}"] = each.mean().to_dict() | {f"worst {name}": each for name, each in worst.items()}
    return pd.DataFrame.from_dict(lines, orient="index")


def portfolios(windows: Sequence[int] = WINDOWS, every: int = HOLDING) -> pd.DataFrame:
    """Yearly volatility out of sample, and the weight that is traded at each rebalancing."""
    from skfolio.datasets import load_sp500_dataset

    returns, lines = load_sp500_dataset().pct_change().dropna().to_numpy(), {}
    days = range(max(WINDOWS), len(returns) - HOLDING, every)
    future = np.stack([returns[day : day + HOLDING] for day in days])
    for window in windows:
        past = [returns[day - window : day] for day in days]
        estimates = {
            "ScoringGAN": [model.covariance_ for model in fit_many(past)],
            "Ledoit-Wolf": [LedoitWolf().fit(x).covariance_ for x in past],
            "sample covariance": [np.cov(x.T) + 1e-12 * np.eye(x.shape[1]) for x in past],
        }
        for method, matrices in estimates.items():
            weights = np.array([least_variance(matrix) for matrix in matrices])
            lines[window, method] = {
                "volatility": np.einsum("tdj,tj->td", future, weights).std() * 252**0.5,
                "turnover": np.abs(np.diff(weights, axis=0)).sum(1).mean(),
            }
    table = pd.DataFrame.from_dict(lines, orient="index").rename_axis(["window", "method"])
    return table.assign(relative=table.volatility / table.volatility[:, "Ledoit-Wolf"])


def _wide(n: int, p: int, gaps: float) -> dict[str, dict[str, float]]:
    x, model, lines = factor_table(n, p, "wild", SEEDS[0])[0], ScoringGAN(), {}
    x[np.random.default_rng(0).random(x.shape) < gaps] = np.nan
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        steps: dict[str, Callable[[], object]] = {
            "import": lambda: None,
            "fit": lambda: model.fit(x),
            "predict": lambda: model.predict(x),
            "explain": lambda: model.explain(x),
            "save": lambda: save(model, Path(folder) / "fit.npz"),
            "covariance_": lambda: model.covariance_,
        }
        for name, step in steps.items():
            began = time.process_time()
            step()
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            lines[name] = {"seconds": time.process_time() - began, "peak MB": peak / 1e6}
    lines["import"]["seconds"] = np.nan
    return lines


def wide(n: int = 50, p: int = 9000) -> pd.DataFrame:
    """Processor seconds for each step in turn, and the peak memory of a fresh process by its end."""
    tables = {}
    for name, gaps in {"complete": 0, "5% gaps": 0.05}.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            tables[name] = pd.DataFrame(fresh.submit(_wide, n, p, gaps).result()).T
    return pd.concat(tables, names=["table", "step"])


def main(arguments: Sequence[str]) -> None:
    suites: dict[str, Callable[[], pd.DataFrame]] = {
        each.__name__: each for each in (factors, portfolios, wide)
    }
    parser = ArgumentParser("python -m benchmarks.shrinkage", description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--out", help="also save the table as CSV")
    options = parser.parse_args(arguments)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = suites[options.suite]()
    print(table.to_string(float_format="{:.3f}".format))
    if options.out:
        table.to_csv(options.out, float_format="%.4g")


if __name__ == "__main__":
    main(sys.argv[1:])
