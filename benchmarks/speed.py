"""Seconds beside those of a peer: for tables of several sizes, and for other things that users wait on."""

from __future__ import annotations

import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.covariance import EllipticEnvelope, MinCovDet

from benchmarks import corpus
from benchmarks.detectors import standardised
from benchmarks.peers import fits
from scoring_gan import ScoringGAN, fit_many
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import PANEL, contaminated, scatter_error

COVARIANCES = {"panel": None, "ill-conditioned": 1e6}  # By their condition numbers


def leads(shapes: Sequence[tuple[int, int]], peers: Sequence[str], seeds: range) -> pd.DataFrame:
    """For the ten kinds: our seconds and error, and how many times longer each peer takes on the same tables.

    A peer's two figures are the ratio of the mean times, and the ratio for the kind on which we do worst.
    """
    records = []
    for n, p in shapes:
        for name, condition in COVARIANCES.items():
            samples = [contaminated(kind, n, p, condition=condition, seed=s) for kind in PANEL for s in seeds]
            found = {
                method: fits(method, [each.data for each in samples]) for method in ["ScoringGAN", *peers]
            }
            seconds = {
                method: np.reshape([fit.seconds for fit in each], (len(PANEL), -1)).mean(1)
                for method, each in found.items()
            }
            ours = seconds["ScoringGAN"]
            errors = [
                scatter_error(np.asarray(fit.estimate), sample.scatter)
                for fit, sample in zip(found["ScoringGAN"], samples, strict=True)
            ]
            record = {"rows": n, "columns": p, "covariance": name, "seconds": ours.mean()}
            record |= {"slowest kind, seconds": ours.max()}
            record |= {"error over limit": sum(errors) / sum(sample.limit for sample in samples)}
            for peer in peers:
                record[f"{peer} over ours"] = seconds[peer].mean() / ours.mean()
                record[f"{peer} over ours, worst kind"] = (seconds[peer] / ours).min()
            records.append(record)
    return pd.DataFrame(records).set_index(["rows", "columns", "covariance"])


def _seconds(*calls: Callable[[], object]) -> float:
    """The mean over the calls."""
    began = time.perf_counter()
    for call in calls:
        call()
    return (time.perf_counter() - began) / len(calls)


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stdout


def _fit_and_explain(table: pd.DataFrame) -> None:
    ScoringGAN().fit(table).explain(table)


def _spoilt(x: Array, value: Callable[[Array], Array | float], rng: np.random.Generator) -> Array:
    return np.where(rng.random(x.shape) < 0.1, value(x), x)


FIRST_FIT = """
import time
from scoring_gan import ScoringGAN
from scoring_gan.game.contamination import contaminated
x = contaminated("tight", {n}, {p}, seed={seed}).data
for _ in range(2):
    began = time.perf_counter()
    ScoringGAN().fit(x)
    print(time.perf_counter() - began)
"""
SMALL, MANY_SEEDS, CORPUS_STEP = (250, 6), 20, 3  # A batch is ten kinds on so many seeds


def waits(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Seconds for a task, and for what it is compared with."""
    rng, records = np.random.default_rng(seeds[0]), dict[tuple[str, str], Sequence[float]]()
    clean = [contaminated("clean", n, p, seed=seed).data for seed in seeds]
    ours, theirs = ScoringGAN().fit(clean[0]), EllipticEnvelope(random_state=0).fit(clean[0][:1000])

    tables = [corpus.load(name) for name in corpus.HELD_OUT.read_text("utf-8").split()[::CORPUS_STEP]]
    numbers = [standardised(table[corpus.measured_columns(table)]) for table in tables]
    with warnings.catch_warnings(action="ignore"):
        records["a real table, fitted and explained", "MinCovDet's fit"] = (
            _seconds(*(partial(_fit_and_explain, table) for table in tables)),
            _seconds(*(partial(MinCovDet(random_state=0).fit, x) for x in numbers)),
        )

    batch = [contaminated(kind, *SMALL, seed=seeds[0] + k).data for k in range(MANY_SEEDS) for kind in PANEL]
    records["fit_many, {} tables of {} x {}".format(len(batch), *SMALL), "a loop of MinCovDet"] = (
        _seconds(partial(fit_many, batch)),
        len(batch) * _seconds(*(partial(MinCovDet(random_state=0).fit, x) for x in batch)),
    )

    spoilers: dict[str, Callable[[Array], Array | float]] = {
        "missing": lambda x: np.nan,
        "wrong": lambda x: x.mean(0) + 6 * x.std(0),
    }
    for name, value in spoilers.items():
        versions = [_spoilt(x, value, rng) for x in clean], clean
        records[f"a tenth of the cells {name}", "the clean table"] = [
            _seconds(*(partial(ScoringGAN().fit, x) for x in version)) for version in versions
        ]

    records["predict on one row", "EllipticEnvelope's"] = [
        _seconds(*(partial(model.predict, row[None]) for row in clean[-1][:300])) for model in (ours, theirs)
    ]
    records["scoring-gan --help", "import torch"] = [
        _seconds(*[partial(_python, *command)] * len(seeds))
        for command in (["-m", "scoring_gan", "--help"], ["-c", "import torch"])
    ]
    for rows, columns in (SMALL, (n, p)):
        runs = [_python("-c", FIRST_FIT.format(n=rows, p=columns, seed=seed)).split() for seed in seeds]
        records[f"a first fit of {rows} x {columns}", "the second"] = np.array(runs, float).mean(0).tolist()

    table = pd.DataFrame(records, ["seconds", "its seconds"]).T.rename_axis(["task", "compared with"])
    return table.assign(ratio=table.seconds / table["its seconds"])
