"""`RobustRegression` beside other robust regressions: python -m benchmarks.regression SUITE.

The error of a fit is the root mean square of what its slopes' errors add to a good row's prediction. Every
method has its defaults and fits the same tables. lmrob is from robustbase, and runs if Rscript can load it.
"""

from __future__ import annotations

import functools
import itertools
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import HuberRegressor, LinearRegression, RANSACRegressor

from benchmarks.running import run
from scoring_gan import RobustRegression
from scoring_gan.base.arrays import Array, Mask
from scoring_gan.game.contamination import autoregressive

KINDS = ["vertical", "leverage", "hidden"]
REGRESSORS = ["Gaussian", "log-normal", "yes/no"]


class Problem(NamedTuple):
    """A table, its true slopes, and which rows are bad."""

    x: Array
    y: Array
    slopes: Array
    bad: Mask

    def squared_error(self, slopes: Array) -> float:
        return float(np.var(self.x[~self.bad] @ (slopes - self.slopes)))

    @property
    def limit(self) -> float:
        """The squared error of least squares on the good rows."""
        return self.squared_error(LinearRegression().fit(self.x[~self.bad], self.y[~self.bad]).coef_)


def problem(
    kind: str, regressors: str, n: int, p: int, share: float, seed: int, dof: float = math.inf
) -> Problem:
    """Errors have scale 1, and the intercept is 1. Of yes/no regressors, every other column is one.

    vertical  y is 6 too high.
    leverage  The first column is 10 of its deviations too high.
    hidden    The rows lie round one ordinary x and 2 above the line, with 0.3 of the usual spread.
    """
    rng = np.random.default_rng([seed, n, p])
    z, errors = rng.normal(size=(n, p)), rng.normal(size=n) if math.isinf(dof) else rng.standard_t(dof, n)
    bad, slopes = rng.permutation(n) < round(share * n), rng.choice([-1, 1], p) * rng.uniform(0.5, 1.5, p)
    if kind == "hidden":
        centre = rng.normal(size=p)
        z[bad], errors[bad] = centre / np.sqrt(np.mean(centre**2)) + 0.3 * z[bad], 2 + 0.3 * errors[bad]
    x = z @ np.linalg.cholesky(autoregressive(p)).T
    if regressors == "log-normal":
        x = np.exp(x)
    if regressors == "yes/no":
        x[:, 1::2] = x[:, 1::2] > 0.5
    y = 1 + x @ slopes + errors + 6 * bad * (kind == "vertical")
    x[:, 0] += 10 * x[:, 0].std() * bad * (kind == "leverage")
    return Problem(x, y, slopes, bad)


IN_PYTHON: dict[str, Callable[[], Any]] = {
    "RobustRegression": RobustRegression,
    "Huber": HuberRegressor,
    "RANSAC": functools.partial(RANSACRegressor, random_state=0),
}
R_PROGRAM = """
suppressMessages(library(robustbase)); set.seed(0); invisible(lmrob(stack.loss ~ ., stackloss))
tables <- array(readBin("tables.bin", "double", {n} * {columns} * {count}), c({n}, {columns}, {count}))
for (k in 1:{count}) {{
  began <- proc.time()[["user.self"]]
  slopes <- tryCatch(coef(lmrob(tables[, 1, k] ~ tables[, -1, k]))[-1], error = \\(e) rep(NaN, {columns} - 1))
  cat(proc.time()[["user.self"]] - began, slopes, "\\n")
}}
"""


def has_lmrob() -> bool:
    command = ["Rscript", "-e", "library(robustbase)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(command, capture_output=True).returncode


def _lmrob(problems: Sequence[Problem]) -> Array:
    tables = np.array([np.vstack([each.y, each.x.T]) for each in problems])
    count, columns, n = tables.shape
    with tempfile.TemporaryDirectory() as folder:
        tables.tofile(Path(folder) / "tables.bin")
        (Path(folder) / "fit.R").write_text(R_PROGRAM.format(n=n, columns=columns, count=count))
        result = subprocess.run(["Rscript", "fit.R"], cwd=folder, capture_output=True, text=True, check=True)
    return np.array(result.stdout.replace("NA", "nan").split(), float).reshape(count, columns)


def _fits(method: str, problems: Sequence[Problem]) -> Array:
    """For each problem, the CPU seconds and then the slopes."""
    if method == "lmrob":
        return _lmrob(problems)
    lines = []
    for each in problems:
        began, model = time.process_time(), IN_PYTHON[method]().fit(each.x, each.y)
        lines.append([time.process_time() - began, *getattr(model, "estimator_", model).coef_])
    return np.array(lines)


def _compared(problems: Sequence[Problem], methods: Sequence[str]) -> dict[str, float]:
    """Each method's error over the limit, and its seconds."""
    fits, limit = (
        {name: _fits(name, problems) for name in methods},
        np.mean([each.limit for each in problems]),
    )
    ratios = {
        name: math.sqrt(np.nanmean(list(map(Problem.squared_error, problems, lines[:, 1:]))) / limit)
        for name, lines in fits.items()
    }
    return ratios | {f"{name} s": lines[:, 0].mean() for name, lines in fits.items()}


def _methods(peers: bool) -> list[str]:
    IN_PYTHON["RobustRegression"]().fit(
        *problem("vertical", "Gaussian", 200, 3, 0.1, 0)[:2]
    )  # loads libraries
    return (
        ["RobustRegression", *["lmrob"] * has_lmrob(), "Huber", "RANSAC"] if peers else ["RobustRegression"]
    )


def slopes(n: int, seeds: range, peers: bool = True) -> pd.DataFrame:
    """The error over that of least squares on the good rows."""
    methods, cases = _methods(peers), itertools.product(KINDS, REGRESSORS, [3, 10, 30], [0.1, 0.2, 0.3])
    lines = {
        (kind, regressors, p, share): _compared(
            [problem(kind, regressors, n, p, share, seed) for seed in seeds], methods
        )
        for kind, regressors, p, share in cases
    }
    return pd.DataFrame(lines).T.rename_axis(["kind", "regressors", "columns", "share"])


def efficiency(n: int, seeds: range, peers: bool = True) -> pd.DataFrame:
    """On clean tables, the squared error of least squares over each method's."""
    methods = _methods(peers)
    lines = {
        (n, regressors, p): _compared([problem("", regressors, n, p, 0, seed) for seed in seeds], methods)
        for regressors, p in itertools.product(REGRESSORS, [3, 10, 30])
        if n >= 5 * p
    }
    return pd.DataFrame(lines).T.rename_axis(["rows", "regressors", "columns"])[methods] ** -2


def coverage(n: int, seeds: range) -> pd.DataFrame:
    """The share of the slopes' 95% intervals that hold the truth, with 5 columns."""

    def covered(each: Problem, gaps: float, seed: int) -> float:
        x = np.where(np.random.default_rng(seed).random(each.x.shape) < gaps, np.nan, each.x)
        found = RobustRegression().fit(x, each.y).summary()[1:]
        return float(((found.low < each.slopes) & (each.slopes < found.high)).mean())

    cases = {"clean": ("", 0.0, 0.0), "10% gaps": ("", 0, 0.1)} | {kind: (kind, 0.1, 0) for kind in KINDS[:2]}
    lines = {
        (n, errors): {
            name: np.mean([covered(problem(kind, "Gaussian", n, 5, share, s, dof), gaps, s) for s in seeds])
            for name, (kind, share, gaps) in cases.items()
        }
        for errors, dof in [("Gaussian", math.inf), ("t4", 4)]
    }
    return pd.DataFrame(lines).T.rename_axis(["rows", "errors"])


if __name__ == "__main__":
    run(__doc__, {"slopes": slopes, "efficiency": efficiency, "coverage": coverage})
