"""Seconds for every public function, on a table with a hidden group.

The command is timed in a process of its own, so its figure includes loading the libraries. The explorer's
leaves out the browser. Each action is first done once on a tiny table, so that no other figure includes
loading a library. `fit_sharded` needs several processes, and is left out.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import scoring_gan as sg
from scoring_gan import ScoringGAN, plots
from scoring_gan.game.contamination import contaminated

Actions = dict[str, Callable[[], object]]
Group = Callable[[pd.DataFrame, Path], Actions]
BATCH = 20  # Tables that the rows are cut into, if they are enough for so many
DEPTH_ROWS, DEPTH_COLUMNS = 2000, 3  # The deepest scatter is only meant for small tables
METHODS = "predict p_values mahalanobis impute score verdict explain".split()


def _fitting(x: pd.DataFrame, folder: Path) -> Actions:
    model, holed = ScoringGAN().fit(x), x.mask(np.random.default_rng(0).random(x.shape) < 0.1)
    count = max(1, min(BATCH, len(x) // (20 * x.shape[1])))
    tables = x.to_numpy()[: len(x) // count * count].reshape(count, -1, x.shape[1])
    np.save(folder / "table.npy", x)
    return {
        "fit": lambda: ScoringGAN().fit(x),
        "fit, 10% missing": lambda: ScoringGAN().fit(holed),
        "fit, weighted": lambda: ScoringGAN().fit(x, sample_weight=np.linspace(1, 2, len(x))),
        "fit, from open_table": lambda: ScoringGAN().fit(sg.open_table(folder / "table.npy")),
        "fit_many, on the table cut up": lambda: sg.fit_many(tables),
        "channel_covariance, the same": lambda: sg.channel_covariance(tables.swapaxes(1, 2)),
        **{name: partial(getattr(model, name), x) for name in METHODS},
        "predict, one row": partial(model.predict, x[:1]),
        "impute, 10% missing": lambda: model.impute(holed),
        "intervals": model.intervals,
        "save": lambda: sg.save(model, folder / "fit"),
        "load": lambda: sg.load(folder / "fit"),
    }


def _estimators(x: pd.DataFrame, folder: Path) -> Actions:
    classes, regressors, half = np.arange(len(x)) % 2, x.iloc[:, 1:], len(x) // 2
    pca, lda, line = sg.RobustPCA(2), sg.RobustLDA(), sg.RobustRegression()
    return {
        "RobustPCA.fit": lambda: pca.fit(x),
        "RobustPCA.transform": lambda: pca.transform(x),
        "RobustPCA.outlier_map": lambda: pca.outlier_map(x),
        "plot_outlier_map": partial(_drawn, plots.plot_outlier_map, pca, x),
        "RobustLDA.fit": lambda: lda.fit(x, classes),
        "RobustLDA.predict": lambda: lda.predict(x),
        "RobustRegression.fit": lambda: line.fit(regressors, x.iloc[:, 0]),
        "RobustRegression.predict": lambda: line.predict(regressors),
        "RobustRegression.summary": line.summary,
        "plot_residuals": partial(_drawn, plots.plot_residuals, line),
        "compare, two halves": lambda: sg.compare(x[:half], x[half:]),
    }


def _book(x: pd.DataFrame, folder: Path) -> Actions:
    half, few = len(x) // 2, x.iloc[:DEPTH_ROWS, :DEPTH_COLUMNS]
    return {
        "PaperGAN.fit, 20 epochs": lambda: sg.PaperGAN(schedule=sg.Schedule(epochs=20)).fit(x),
        "divergence, two halves, 40 steps": lambda: sg.divergence(x[:half], x[half:], steps=40),
        "matrix_depth": lambda: sg.matrix_depth(x.cov(), x - x.mean()),
        f"deepest_scatter, up to {DEPTH_ROWS:,} × {DEPTH_COLUMNS}": lambda: sg.deepest_scatter(
            few - few.mean()
        ),
    }


def _drawn(plot: Callable[..., object], *arguments: object) -> None:
    plot(*arguments)
    plt.gcf().draw_without_rendering()
    plt.close()


def _showing(x: pd.DataFrame, folder: Path) -> Actions:
    model = ScoringGAN().fit(x)
    found, explorer = sg.Findings(x, model), cache(lambda: sg.explore(x, model))
    names = "p_values distances classical quantiles pairs correlations history".split()
    names += ["group"] * bool(len(model.groups_))
    return {
        "Findings": lambda: sg.Findings(x, model),
        **{f"plot_{name}": partial(_drawn, getattr(plots, f"plot_{name}"), found) for name in names},
        "plot_pair": partial(_drawn, plots.plot_pair, found, *x.columns[:2]),
        "explore": explorer,
        "a move in the explorer": lambda: explorer().refresh(),
        "report from a fit": lambda: sg.write_report(sg.Findings(x, model), folder / "report.html"),
    }


def _command(x: pd.DataFrame, folder: Path) -> Actions:
    x.to_csv(folder / "table.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "scoring_gan",
        f"{folder}/table.csv",
        "--report",
        f"{folder}/report.html",
    ]
    return {"command, CSV to report": lambda: subprocess.run(command, check=True, capture_output=True)}


def _seconds(x: pd.DataFrame, groups: list[Group]) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for group in groups:
            for name, action in group(x, Path(folder)).items():
                began = time.perf_counter()
                action()
                seconds[name] = time.perf_counter() - began
        return seconds | {"size of the report, MB": Path(folder, "report.html").stat().st_size / 1e6}


def _table(n: int, p: int, seed: int) -> pd.DataFrame:
    return pd.DataFrame(contaminated("tight", n, p, seed=seed).data).add_prefix("x")


def interfaces(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Seconds through Python, the explorer and the command."""
    groups: list[Group] = [_fitting, _estimators, _book, _showing]
    _seconds(_table(120, 2, 0), groups)
    timings = [_seconds(_table(n, p, seed), [*groups, _command]) for seed in seeds]
    return pd.DataFrame(timings).mean().to_frame(f"{n:,} × {p}")
