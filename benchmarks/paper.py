"""`scripts/paper`: the experiments of Gao, Yao and Zhu, at full size.

It reads the settings and the published figures from published.csv, runs each setting on fresh seeds, and
stores the means beside them for the site. An experiment takes a setting, the variants to run on it and a
seed, and returns a record for each variant. Settings that several tables share are drawn once.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from scoring_gan import G1, G2, T3, Beta, Schedule, ScoringGAN, algorithm_1
from scoring_gan.base.student import Student
from scoring_gan.game.classical import kendall, likelihood_fit, tyler
from scoring_gan.game.contamination import Law, Sample, autoregressive, huber


class Setting(NamedTuple):
    """The law of one experiment."""

    n: int
    p: int
    share: float
    dof: float = np.inf
    scatter: str = "AR"  # Or "I"
    bad: str = "cloud"  # Or "point", or Wang and Tan's "A" and "B"
    at: float = 5

    def draw(self, seed: int) -> Sample:
        ones, identity = np.ones(self.p), np.eye(self.p)
        bad = {
            "cloud": Law(self.at * ones, 5 * identity, self.dof),
            "point": Law(self.at * ones, 0 * identity),
            "A": Law(np.resize([2.25, -2.25], self.p), identity / 3, 1),
            "B": Law(5 * ones, 5 * identity, 1),
        }
        good = Law(0 * ones, autoregressive(self.p) if self.scatter == "AR" else identity, self.dof)
        return huber(good, bad[self.bad], self.n, self.share, seed)

    def error(self, estimate: Student | ScoringGAN, sample: Sample) -> float:
        """In operator norm; in Frobenius norm for Wang and Tan."""
        scatter = (
            estimate.scatter[0].numpy(force=True) if isinstance(estimate, Student) else estimate.scatter_
        )
        return float(np.linalg.norm(scatter - sample.scatter, "fro" if self.bad in "AB" else 2))

    def limit(self, sample: Sample) -> float:
        """The error of the likelihood fit to the good rows, told their tails."""
        return self.error(likelihood_fit(torch.from_numpy(sample.data[~sample.bad]), self.dof), sample)


Experiment = Callable[[Setting, list[str], int], list[dict[str, float]]]


def fast_solver(setting: Setting, rules: list[str], seed: int) -> list[dict[str, float]]:
    """ScoringGAN with each rule, beside the limit, Tyler and Kendall."""
    sample = setting.draw(seed)
    x = torch.from_numpy(sample.data)
    rivals = {
        "limit": setting.limit(sample),
        "our Tyler": setting.error(tyler(x, setting.dof), sample),
        "our Kendall": setting.error(kendall(x, setting.dof, centred=True), sample),
    }
    models = [ScoringGAN(Beta(*map(float, rule.split())) if " " in rule else rule).fit(x) for rule in rules]
    return [
        rivals | {"error": setting.error(m, sample), "our centre": np.linalg.norm(m.location_).item()}
        for m in models
    ]


def paper_training(
    setting: Setting, generators: list[str], seed: int, **options: Any
) -> list[dict[str, float]]:
    """Algorithm 1 with each generator."""
    sample, records = setting.draw(seed), []
    for name in generators:
        began = time.process_time()
        fit = algorithm_1(
            sample.data, generator={"G1": G1, "G2": G2}[name], dof=setting.dof, seed=seed, **options
        )
        seconds = time.process_time() - began
        records.append(
            {
                "error": setting.error(fit.generator, sample),
                "limit": setting.limit(sample),
                "seconds": seconds,
            }
        )
    return records


def measure(
    plan: pd.DataFrame, variant: str, experiment: Experiment, seeds: range, jobs: int
) -> pd.DataFrame:
    """The rows of `plan`, each with its mean record over the seeds."""
    keys = list(Setting._fields)
    groups = plan.groupby(keys, sort=False)[variant].unique()
    tasks = [
        (Setting(*setting), list(names), seed)
        for setting, names in zip(groups.index, groups, strict=True)
        for seed in seeds
    ]
    results = Parallel(jobs, return_as="generator")(delayed(experiment)(*task) for task in tasks)
    records = [
        setting._asdict() | {variant: name} | record
        for (setting, names, _), result in zip(tqdm(tasks, disable=None), results, strict=True)
        for name, record in zip(names, result, strict=True)
    ]
    means = pd.DataFrame(records).groupby([*keys, variant], as_index=False).mean()
    return plan.merge(means, how="left").assign(runs=len(seeds))


def _algorithm_plan(published: pd.DataFrame) -> pd.DataFrame:
    rows = published.query("table == '6' and (p <= 25 or (p == 100 and bad == 'cloud'))")
    plan = rows.melt(["row", *Setting._fields], ["G1", "G2"], "generator", "published")
    return plan.query("p <= 25 or generator == 'G1'")


def _rates_plan() -> pd.DataFrame:
    sweeps = {
        "n": [Setting(n, 10, 0, scatter="I") for n in (500, 2000, 8000, 32_000)],
        "p": [Setting(4000, p, 0, scatter="I") for p in (4, 8, 16, 32)],
        "share": [Setting(200_000, 4, share, scatter="I", at=1) for share in (0.025, 0.05, 0.1, 0.2)],
    }
    return pd.concat(
        [pd.DataFrame(rows).assign(varied=name, generator="G1") for name, rows in sweeps.items()]
    )


def main(arguments: Sequence[str] | None = None) -> pd.DataFrame:
    """Run one suite, print its table and store it."""
    parser = argparse.ArgumentParser("paper", description="Reproduce the experiments of Gao, Yao and Zhu.")
    parser.add_argument("suite", nargs="?", default="tables", choices=["tables", "algorithm", "rates"])
    parser.add_argument(
        "--folder", type=Path, default="nbs/data/paper", help="has published.csv; gets SUITE.csv"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--epochs", type=int, default=Schedule.epochs, help="of Algorithm 1")
    options = parser.parse_args(arguments)
    published = pd.read_csv(options.folder / "published.csv", dtype={"table": str})
    training = partial(paper_training, schedule=Schedule(options.epochs))
    suites: dict[str, tuple[pd.DataFrame, str, Experiment]] = {
        "tables": (published, "rule", fast_solver),
        "algorithm": (_algorithm_plan(published), "generator", training),
        "rates": (_rates_plan(), "generator", partial(training, network=partial(T3, width=64))),
    }
    table = measure(
        *suites[options.suite], range(options.first_seed, options.first_seed + options.runs), options.jobs
    )
    table.to_csv(options.folder / f"{options.suite}.csv", index=False, float_format="%.6g")
    print(table.dropna(axis=1, how="all").to_string(index=False, na_rep="", float_format="{:.3f}".format))
    return table


if __name__ == "__main__":
    main()
