"""The command line of the benchmarks that are run as modules."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Mapping

import pandas as pd
import torch
from threadpoolctl import threadpool_limits


def run(description: str, suites: Mapping[str, Callable[[int, range], pd.DataFrame]]) -> None:
    """Run one suite on one thread, for each number of rows, and print its table."""
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000])
    parser.add_argument("--seeds", type=int, default=5, help="how many tables of each kind")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--out", help="also save the table as CSV")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    torch.set_num_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # the peers' would bury the result
        table = pd.concat([suites[options.suite](n, seeds) for n in options.rows])
    print(table.to_string(float_format="{:.3f}".format))
    if options.out:
        table.to_csv(options.out, float_format="%.4g")
