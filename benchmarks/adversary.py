"""The worst errors that a search over a family of attacks can find.

Each method is searched by itself, with one budget. ScoringGAN is searched a second time, for the table on
which it most exceeds its bound: the limit plus twice the floor plus 0.05, or the sample covariance's error
plus 0.1 if that is less. With Student rows the limit is the error of ScoringGAN on the good rows alone, and
the sample covariance is scaled to estimate the scatter.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from benchmarks.peers import IN_PYTHON, estimates
from scoring_gan.game.attacks import floor, search
from scoring_gan.game.contamination import Sample, scatter_error

SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.45)


def _figures(sample: Sample, share: float, dof: float) -> dict[str, float]:
    fit, gaussian = IN_PYTHON["ScoringGAN"], math.isinf(dof)
    error = scatter_error(fit(sample.data), sample.scatter)
    limit = sample.limit if gaussian else scatter_error(fit(sample.data[~sample.bad]), sample.scatter)
    plain = scatter_error(np.cov(sample.data.T) * (1 - 2 / dof), sample.scatter)
    over = {"over bound": error - limit - 2 * floor(share) - 0.05, "over sample": error - plain}
    return {"ScoringGAN": error, "limit": limit} | over


def _ours(share: float, n: int, p: int, dof: float, size: int, seed: int) -> dict[str, float]:
    records = list[dict[str, float]]()

    def errors(samples: list[Sample]) -> list[float]:
        records.extend(_figures(sample, share, dof) for sample in samples)
        return [each["ScoringGAN"] for each in records[-len(samples) :]]

    def excesses(samples: list[Sample]) -> list[float]:
        errors(samples)
        return [max(each["over bound"], each["over sample"] - 0.1) for each in records[-len(samples) :]]

    search(errors, share, n, p, dof=dof, size=size, seed=seed)
    search(excesses, share, n, p, dof=dof, size=size, seed=seed + 1)
    tries = pd.DataFrame(records)
    missed = (tries["over bound"] > 0) | (tries["over sample"] > 0.1)
    worst = {name: float(tries[name].max()) for name in records[0]}
    return worst | {"limit": tries.limit.mean(), "tries": len(tries), "missed": missed.sum()}


def _peer(method: str, share: float, n: int, p: int, size: int, seed: int) -> float:
    def errors(samples: list[Sample]) -> list[float]:
        found = estimates(method, [sample.data for sample in samples])
        return [scatter_error(each, sample.scatter) for each, sample in zip(found, samples, strict=True)]

    return search(errors, share, n, p, size=size, seed=seed)[0].harm


def worst_cases(n: int, p: int, dof: float, peers: Sequence[str], size: int, seed: int) -> pd.DataFrame:
    """A line for each share of bad rows. Peers are searched on Gaussian rows."""
    lines = {}
    for number, share in enumerate(tqdm(SHARES, leave=False, disable=None)):
        own = seed + 2 * number
        lines[share] = {"floor": floor(share)} | _ours(share, n, p, dof, size, own)
        lines[share] |= {method: _peer(method, share, n, p, size, own) for method in ["sample", *peers]}
    return pd.DataFrame(lines).T.rename_axis("share")
