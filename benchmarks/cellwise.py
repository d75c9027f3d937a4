"""The error of the covariance when wrong cells are scattered over a Gaussian table.

The set-up is the usual one in the cellwise literature. Columns j and k have correlation (-0.9)^|j-k|, and a
tenth of the cells are replaced by values close to one size, in standard deviations. The error is the largest
absolute log ratio of estimated to true variance over all directions. The limit is that of the sample
covariance before any cell is replaced.

CellMCD is robpy's, which is not installed with the benchmarks: robpy 0.0.6 needs NumPy below 2.3 for it.
"""

from __future__ import annotations

import importlib
import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from scoring_gan import ScoringGAN
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import scatter_error

ROWS, COLUMNS, SIZES, SEEDS = 600, 10, (2, 3, 4, 6, 10), range(3)
SHARE, WOBBLE = 0.1, 0.1  # Of the cells that are wrong, and the deviation of their values
TRUTH = linalg.toeplitz((-0.9) ** np.arange(COLUMNS))
METHODS: dict[str, Callable[[], Any]] = {
    "ScoringGAN": ScoringGAN,
    "CellMCD": lambda: importlib.import_module("robpy.covariance").CellMCD(),
}


def draw(size: float, seed: int) -> tuple[Array, Array]:
    """A table before and after its cells go wrong."""
    rng, shape = np.random.default_rng(seed), (ROWS, COLUMNS)
    clean = rng.standard_normal(shape) @ np.linalg.cholesky(TRUTH).T
    wrong = rng.random(shape) < SHARE
    return clean, np.where(wrong, rng.normal(size, WOBBLE, shape), clean)


def errors(methods: Sequence[str]) -> pd.DataFrame:
    """Mean error and seconds, by the size of the wrong cells."""
    records = []
    for size, seed in itertools.product(SIZES, SEEDS):
        clean, spoilt = draw(size, seed)
        record = {"size": size, "limit": scatter_error(np.cov(clean.T), TRUTH)}
        for method in methods:
            estimator, began = METHODS[method](), time.perf_counter()
            estimate = estimator.fit(spoilt).covariance_
            seconds = time.perf_counter() - began
            record |= {method: scatter_error(estimate, TRUTH), f"{method} s": seconds}
        records.append(record)
    return pd.DataFrame(records).groupby("size").mean()
