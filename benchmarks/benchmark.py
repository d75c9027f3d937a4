"""Error and time, beside other robust estimators in the same run"""

from __future__ import annotations

import argparse
import math
import os
import warnings
from collections.abc import Sequence

import pandas as pd
import torch
from scipy import linalg
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from benchmarks.interfaces import interfaces
from benchmarks.peers import IN_PYTHON, available, timed
from scoring_gan.estimator.model import ScoringGAN
from scoring_gan.estimator.pca import RobustPCA
from scoring_gan.game.contamination import DISTINCT, PANEL, contaminated, scatter_error

from . import scale, verdicts


def panel(n: int, p: int, seeds: range, peers: Sequence[str], peer_seeds: int) -> pd.DataFrame:
    """Error and seconds on the ten kinds. The peers fit only the first `peer_seeds` seeds."""
    methods, records = ["ScoringGAN", *peers], []
    for method in IN_PYTHON.values():
        method(contaminated("far", 600, 5).data)
    for kind, seed in tqdm([(kind, seed) for kind in PANEL for seed in seeds], leave=False, disable=None):
        sample = contaminated(kind, n, p, seed=seed)
        record: dict[str, object] = {"kind": kind, "limit": sample.limit}
        for name in methods if seed in seeds[:peer_seeds] else methods[:1]:
            estimate, record[f"{name} s"], _ = timed(name, sample.data)
            record[name] = math.nan if estimate is None else scatter_error(estimate, sample.scatter)
        records.append(record)
    means = pd.DataFrame(records).groupby("kind", sort=False).mean()
    means["over limit"] = means["ScoringGAN"] / means["limit"]
    return means[["limit", *methods, "over limit", *(f"{name} s" for name in methods)]]


def distinct(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Error over the limit, from one bad row to 40%, on a scatter with condition number 1e6."""

    def ratio(kind: str, share: float) -> float:
        samples = [contaminated(kind, n, p, share=share, condition=1e6, seed=seed) for seed in seeds]
        errors = [scatter_error(IN_PYTHON["ScoringGAN"](sample.data), sample.scatter) for sample in samples]
        return sum(errors) / sum(sample.limit for sample in samples)

    shares = {"one row": 1 / n} | {f"{share:.0%}": share for share in (0.01, 0.05, 0.1, 0.2, 0.3, 0.4)}
    table = pd.DataFrame(
        {name: {kind: ratio(kind, share) for kind in DISTINCT} for name, share in shares.items()}
    )
    return table.rename_axis("kind")


def heavy_tails(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Error, and the relative error of dof_, when the good rows are Student t."""
    records = []
    for kind, dof, seed in [(kind, dof, seed) for kind in PANEL for dof in (1, 2, 4, 8) for seed in seeds]:
        sample = contaminated(kind, n, p, dof=dof, seed=seed)
        model = ScoringGAN(device="cpu").fit(sample.data)
        error = scatter_error(model.scatter_, sample.scatter)
        records.append({"kind": kind, f"error, t{dof}": error, f"dof off, t{dof}": abs(model.dof_ / dof - 1)})
    means = pd.DataFrame(records).groupby("kind", sort=False).mean()
    return means[[*means.columns[::2], *means.columns[1::2]]]


def components(n: int, p: int, seeds: range) -> pd.DataFrame:
    """The largest angle, in degrees, between the three leading components and the true ones."""
    records = []
    for kind, seed in [(kind, seed) for kind in PANEL for seed in seeds]:
        sample = contaminated(kind, n, p, seed=seed)
        fits = {
            "good rows alone": PCA(3).fit(sample.data[~sample.bad]),
            "RobustPCA": RobustPCA(3).fit(sample.data),
            "PCA": PCA(3).fit(sample.data),
        }
        truth = linalg.eigh(sample.scatter)[1][:, -3:]
        angles = {
            name: math.degrees(linalg.subspace_angles(fit.components_.T, truth).max())
            for name, fit in fits.items()
        }
        records.append({"kind": kind} | angles)
    means = pd.DataFrame(records).groupby("kind", sort=False).mean()
    return means.assign(ratio=means.RobustPCA / means["good rows alone"])


SUITES = {"distinct": distinct, "tails": heavy_tails, "interfaces": interfaces} | {
    suite.__name__: suite
    for suite in (
        components,
        scale.many,
        scale.disk,
        verdicts.alarms,
        verdicts.power,
        verdicts.cells,
        verdicts.skew,
        verdicts.classes,
    )
}


def main(arguments: Sequence[str] | None = None) -> pd.DataFrame:
    """Run one suite and print its table."""
    parser = argparse.ArgumentParser(
        "benchmark", description="Measure the error and the speed of ScoringGAN."
    )
    parser.add_argument("suite", nargs="?", default="panel", choices=["panel", "sizes", *SUITES])
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3, help="how many tables of each kind")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--peer-seeds", type=int, help="how many of them the peers fit (default: all)")
    parser.add_argument(
        "--peers", nargs="*", choices=available()[1:], default=available()[1:], help="(default: all)"
    )
    parser.add_argument(
        "--sizes", nargs="+", default=["5000x20"], metavar="NxP", help="for the suite of that name"
    )
    parser.add_argument("--patience", type=float, default=100, help="seconds that it allows each process")
    parser.add_argument("--threads", type=int, default=1, help="for every method")
    parser.add_argument("--out", help="also save the table as CSV")
    options = parser.parse_args(arguments)
    n, p, seeds = options.rows, options.columns, range(options.first_seed, options.first_seed + options.seeds)
    torch.set_num_threads(options.threads)
    os.environ["OMP_NUM_THREADS"] = str(options.threads)  # for R and the command
    with threadpool_limits(options.threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn|statsmodels")  # the peers warn of singular subsets
        if options.suite == "panel":
            table = panel(n, p, seeds, options.peers, options.peer_seeds or options.seeds)
        elif options.suite == "sizes":
            shapes = [
                (int(rows), int(columns)) for rows, columns in (size.split("x") for size in options.sizes)
            ]
            table = scale.sizes(shapes, ["ScoringGAN", *options.peers], seeds[0], options.patience)
        else:
            table = SUITES[options.suite](n, p, seeds)
    shape = f" {n} x {p}," * (options.suite != "sizes")
    print(f"{options.suite}:{shape} {len(seeds)} seeds from {seeds[0]}, threads: {options.threads}")
    print(table.to_string(float_format="{:.3f}".format))
    if options.out:
        table.to_csv(options.out, float_format="%.4g")
    return table


if __name__ == "__main__":
    main()
