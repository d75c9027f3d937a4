"""Does the answer on a published table survive changes that should not matter?

Each table of the corpus is fitted as published, and again with another seed, with its rows shuffled, with its
columns shuffled, and with a random half of its numeric columns negated. A table is steady under a change if
under 0.5% of its flags change and no column's spread moves by 5%. It is not if a fit fails, or if a column
joins or leaves the fit. The figures are shares of the tables.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from benchmarks.corpus import load, random_source
from benchmarks.detectors import spreads
from scoring_gan import ScoringGAN

FLAGS_CHANGED, SPREAD_MOVED = 0.005, 0.05
FAILED = {"failed": True, "steady flags": False, "steady spreads": False}


def _negated(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    numeric = table.select_dtypes("number").columns
    half = numeric[rng.permutation(len(numeric))[: math.ceil(len(numeric) / 2)]]
    return table.assign(**{name: -table[name] for name in half})


Refit = Callable[[pd.DataFrame, np.random.Generator], ScoringGAN]
CHANGES: dict[str, Refit] = {
    "seed": lambda table, rng: ScoringGAN(random_state=int(rng.integers(1, 2**31))).fit(table),
    # The shuffled rows keep their labels, by which `compare` matches the flags.
    "row order": lambda table, rng: ScoringGAN().fit(table.sample(frac=1, random_state=rng)),
    "column order": lambda table, rng: ScoringGAN().fit(table.sample(frac=1, axis=1, random_state=rng)),
    "signs": lambda table, rng: ScoringGAN().fit(_negated(table, rng)),
}


def compare(first: ScoringGAN, second: ScoringGAN) -> dict[str, bool]:
    """Whether two fits agree, with their rows and columns matched by label."""
    flags = pd.concat([pd.Series(model.outliers_, index=model.index_) for model in (first, second)], axis=1)
    one, other = spreads(first).align(spreads(second))  # NaN for a column that only one has
    close = (one == other) | (np.maximum(one, other) < (1 + SPREAD_MOVED) * np.minimum(one, other))
    return {
        "failed": False,
        "steady flags": bool((flags[0] != flags[1]).mean() < FLAGS_CHANGED),
        "steady spreads": bool(close.all()),
    }


def _outcomes(name: str, seed: int) -> pd.DataFrame:
    table, rng, published = load(name), random_source(name, seed), None
    found = {}
    for change, refit in CHANGES.items():
        try:
            published = published or ScoringGAN().fit(table)
            found[change] = compare(published, refit(table, rng))
        except Exception as error:
            tqdm.write(f"ScoringGAN failed on {name} ({change}): {error!r}", sys.stderr)
            found[change] = FAILED
    outcomes = pd.DataFrame.from_dict(found, orient="index")
    outcomes["steady"] = outcomes["steady flags"] & outcomes["steady spreads"]
    outcomes.loc["all four"] = outcomes.all()
    outcomes.loc["all four", "failed"] = any(outcomes["failed"])
    return outcomes


def by_table(names: Sequence[str], seed: int) -> pd.DataFrame:
    """For each change and each table, 1 where it holds and 0 where not."""
    outcomes = {name: _outcomes(name, seed) for name in tqdm(names, leave=False, disable=None)}
    return pd.concat(outcomes, names=["table", "change"]).swaplevel().astype(float)
