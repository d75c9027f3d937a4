"""False alarms and power on the rows that follow a fitted stretch of a stationary series.

Each series is fitted twice: with its dates, and as an array, which has none. Every column has variance 1, and
neighbouring columns have correlation 1/2. The bad rows are later rows with one cell moved by 8, or with noise
of deviation 3 in every cell.

Run it as `python -m benchmarks.in_time [--out FILE.csv]`.
"""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal
from threadpoolctl import threadpool_limits

from scoring_gan import ScoringGAN
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import autoregressive

ROWS, COLUMNS, SEEDS = 500, 10, range(9100, 9140)
LATER, BURN_IN, UNITS = 1000, 1000, 5
Series = Callable[[np.random.Generator, int, int], pd.DataFrame]


def dated(rng: np.random.Generator, n: int, p: int, phi: float) -> pd.DataFrame:
    """A Gaussian autoregression, with a row for each day."""
    noise = rng.normal(size=(BURN_IN + n, p)) @ np.linalg.cholesky(autoregressive(p)).T
    values = signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=0)[BURN_IN:]
    return pd.DataFrame(values, pd.date_range("2000-01-01", periods=n))


def _partly_slow(rng: np.random.Generator, n: int, p: int) -> pd.DataFrame:
    return pd.concat([dated(rng, n, p // 3, 0.98), dated(rng, n, p - p // 3, 0)], axis=1, ignore_index=True)


def _panel(rng: np.random.Generator, n: int, p: int) -> pd.DataFrame:
    return pd.concat([dated(rng, n, p, 0.95) for _ in range(UNITS)]).sort_index(kind="stable")[:n]


SERIES: dict[str, Series] = {f"AR({phi})": partial(dated, phi=phi) for phi in (0, 0.5, 0.9, 0.98)} | {
    "AR(0.98) in a third of the columns": _partly_slow,
    "AR(0.98) plus noise": lambda rng, n, p: 0.8 * dated(rng, n, p, 0.98) + 0.6 * dated(rng, n, p, 0),
    "AR(0.95), t4": lambda rng, n, p: dated(rng, n, p, 0.95) * np.sqrt(2 / rng.chisquare(4, (n, 1))),
    f"AR(0.95), panel of {UNITS}": _panel,
    "AR(0.98), log-normal": lambda rng, n, p: (dated(rng, n, p, 0.98) / 2).apply(np.exp) / 0.6,
}


def _flagged(model: ScoringGAN, rows: pd.DataFrame | Array) -> float:
    return float(np.mean(model.predict(rows) < 0))


def later_rows(n: int, p: int, seeds: Iterable[int]) -> pd.DataFrame:
    """The mean shares of rows that are flagged, for each kind of series."""
    records = []
    for seed in seeds:
        for name, draw in SERIES.items():
            table = draw(rng := np.random.default_rng(seed), n + LATER, p)
            model, later = ScoringGAN().fit(table[:n]), table[n:]
            records.append(
                {
                    "series": name,
                    "fitted": model.outliers_.mean(),
                    "later": _flagged(model, later),
                    "later, undated": _flagged(ScoringGAN().fit(table[:n].to_numpy()), later.to_numpy()),
                    "wrong cell": _flagged(model, later + 8 * np.eye(p)[rng.integers(p, size=LATER)]),
                    "noisy row": _flagged(model, later + 3 * rng.normal(size=later.shape)),
                }
            )
    each = pd.DataFrame(records).groupby("series", sort=False)
    return each.mean().assign(**{"later, worst": each.later.max()})


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser("python -m benchmarks.in_time", description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--columns", type=int, default=COLUMNS, help="at least 3")
    parser.add_argument("--out", help="also save the table as CSV")
    options = parser.parse_args(arguments)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = later_rows(options.rows, options.columns, SEEDS)
    print(table.to_string(float_format="{:.3f}".format))
    if options.out:
        table.to_csv(options.out, float_format="%.4g")


if __name__ == "__main__":
    main(sys.argv[1:])
