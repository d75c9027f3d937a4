"""The error of the scatter on simulated tables.

Each suite draws contaminated samples, fits them with default settings, and returns a table of means over
the seeds. Every method fits the same tables. The limit is the error of a fit to the good rows alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.decomposition import PCA
from tqdm.auto import tqdm

from benchmarks.peers import IN_PYTHON, fits
from scoring_gan import RobustPCA, ScoringGAN
from scoring_gan.game.contamination import DISTINCT, PANEL, contaminated, scatter_error


def panel(n: int, p: int, seeds: range, peers: Sequence[str]) -> pd.DataFrame:
    """Error and seconds on the ten kinds. Every method fits the same tables."""
    methods, records = ["ScoringGAN", *peers], []
    for kind in tqdm(PANEL, leave=False, disable=None):
        samples = [contaminated(kind, n, p, seed=seed) for seed in seeds]
        found = {name: fits(name, [sample.data for sample in samples]) for name in methods}
        for number, sample in enumerate(samples):
            record: dict[str, object] = {"kind": kind, "limit": sample.limit}
            for name in methods:
                estimate, record[f"{name} s"], _ = found[name][number]
                record[name] = (
                    scatter_error(np.asarray(estimate), sample.scatter) if np.any(estimate) else math.nan
                )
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
