"""`scripts/gpu`: does a GPU give the CPU's answers, and how much sooner?

Each case is fitted on the CPU and on the device, and fails if the device's error is too much larger. The
module needs only torch, NumPy, SciPy, pandas and scikit-learn, so it runs on a borrowed machine.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from scoring_gan import PaperGAN, Schedule, ScoringGAN, fit_many
from scoring_gan.game.contamination import PANEL, Sample, contaminated, scatter_error

ROOM = 1.1  # The allowed ratio of errors
TRAINING_ROOM = 2  # Algorithm 1 draws other random numbers on a GPU, and its error varies more
Case = tuple[list[Sample], Callable[[list[Any], str], list[ScoringGAN]], float]


def _each(tables: list[Any], device: str) -> list[ScoringGAN]:
    return [ScoringGAN(device=device).fit(table) for table in tables]


def cases(sizes: Sequence[str], epochs: int) -> dict[str, Callable[[], Case]]:
    """For each name: the samples, how to fit them, and the allowed ratio of errors."""

    def with_gaps() -> Case:
        sample = contaminated("tight", 5000, 10, dof=4)
        sample.data[np.random.default_rng(0).random(sample.data.shape) < 0.1] = np.nan
        return [sample], _each, ROOM

    def of_size(size: str) -> Callable[[], Case]:
        n, p = map(int, size.split("x"))
        return lambda: ([contaminated("tight", n, p)], _each, ROOM)

    def paper(tables: list[Any], device: str) -> list[ScoringGAN]:
        return [PaperGAN(schedule=Schedule(epochs=epochs), device=device).fit(tables[0])]

    small = [contaminated(kind, 200, 5, seed=seed) for kind in PANEL for seed in range(20 if sizes else 1)]
    return {
        "gaps and tails": with_gaps,
        "wide": lambda: ([contaminated("far", 60, 100)], _each, ROOM),
        f"fit_many, {len(small)} of 200x5": lambda: (
            small,
            lambda tables, device: fit_many(tables, device=device),
            ROOM,
        ),
        f"Algorithm 1, {epochs} epochs": lambda: ([contaminated("far", 5000, 10)], paper, TRAINING_ROOM),
    } | {size: of_size(size) for size in sizes}


def compare(device: str, sizes: Sequence[str] = (), epochs: int = 20) -> pd.DataFrame:
    """Seconds and errors on the CPU and on `device`, whose tables are already there."""
    _each([contaminated("far", 600, 5).data], device)
    records = {}
    for name, make in cases(sizes, epochs).items():
        samples, fit, room = make()
        record: dict[str, Any] = {}
        for label, where in (("CPU", "cpu"), ("device", device)):
            tables = [torch.tensor(sample.data, device=where) for sample in samples]
            began, models = time.perf_counter(), fit(tables, where)
            # The results are on the host, so the device is done.
            record[f"{label} s"] = time.perf_counter() - began
            record[f"{label} error"] = np.mean(
                [scatter_error(model.scatter_, samples[i].scatter) for i, model in enumerate(models)]
            )
        records[name] = record | {"passed": record["device error"] < room * record["CPU error"]}
    return pd.DataFrame.from_dict(records, orient="index")


def main(arguments: Sequence[str] | None = None) -> int:
    """Print the comparison, and return 1 if a case fails."""
    parser = argparse.ArgumentParser("gpu", description="Check and time ScoringGAN on a GPU, beside the CPU.")
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--sizes", nargs="*", default="5000x20 50000x100 200000x100 1000000x100 200000x1000".split()
    )
    parser.add_argument("--epochs", type=int, default=100, help="of Algorithm 1")
    options = parser.parse_args(arguments)
    if options.device != "cpu" and not torch.cuda.is_available():
        parser.exit(1, "torch sees no CUDA device. Run this on a machine with a GPU, or pass --device cpu.\n")
    table = compare(options.device, options.sizes, options.epochs)
    print(table.to_string(float_format="{:.3f}".format))
    return int(not table.passed.all())


if __name__ == "__main__":
    raise SystemExit(main())
