"""`scripts/benchmark`: run one suite, print its table, and save it on request."""

from __future__ import annotations

import math
import os
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from benchmarks import accuracy, adversary, cellwise, corpus, labelled, scale, speed, steadiness, verdicts
from benchmarks.detectors import DETECTORS
from benchmarks.interfaces import interfaces
from benchmarks.peers import available

# These take a size and seeds.
SUITES = {
    "distinct": accuracy.distinct,
    "tails": accuracy.heavy_tails,
    "components": accuracy.components,
    "interfaces": interfaces,
    "waits": speed.waits,
    "disk": scale.disk,
    "alarms": verdicts.alarms,
    "power": verdicts.power,
    "cells": verdicts.cells,
    "skew": verdicts.skew,
    "classes": verdicts.classes,
}
# These follow a fixed protocol, and have options of their own.
PROTOCOLS = {"corpus": corpus, "steadiness": steadiness, "labelled": labelled, "cellwise": cellwise}


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def _suite_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "benchmark",
        description="Measure the error and the speed of ScoringGAN.",
        epilog=f"These suites have their own options, and must be named first: {', '.join(PROTOCOLS)}.",
    )
    peers = available()[1:]
    parser.add_argument(
        "suite", nargs="?", default="panel", choices=["panel", "sizes", "leads", "adversary", *SUITES]
    )
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--seeds", type=_positive, default=3, help="how many tables of each kind")
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="(default: all)")
    parser.add_argument("--sizes", nargs="+", default=["5000x20"], metavar="NxP", help="for sizes and leads")
    parser.add_argument("--dof", type=float, default=math.inf, help="of the good rows, for the adversary")
    parser.add_argument("--attacks", type=_positive, default=40, help="that the adversary first draws")
    parser.add_argument("--patience", type=float, default=100, help="seconds that it allows each process")
    return parser


def _run_suite(options: Namespace) -> tuple[str, pd.DataFrame]:
    """What was run, in words, and its table."""
    n, p, seeds = options.rows, options.columns, range(options.first_seed, options.first_seed + options.seeds)
    drawn = f"{len(seeds)} seeds from {seeds[0]}"
    shapes = [(int(rows), int(columns)) for rows, columns in (size.split("x") for size in options.sizes)]
    if options.suite == "leads":
        return drawn, speed.leads(shapes, options.peers, seeds)
    if options.suite == "sizes":
        return drawn, scale.sizes(shapes, ["ScoringGAN", *options.peers], seeds[0], options.patience)
    if options.suite == "adversary":
        table = adversary.worst_cases(n, p, options.dof, options.peers, options.attacks, seeds[0])
    elif options.suite == "panel":
        table = accuracy.panel(n, p, seeds, options.peers)
    else:
        table = SUITES[options.suite](n, p, seeds)
    return f"{n} x {p}, {drawn}", table


def _protocol_parser(suite: str) -> ArgumentParser:
    parser = ArgumentParser(f"benchmark {suite}", description=PROTOCOLS[suite].__doc__)
    parser.set_defaults(suite=suite)
    if suite in ("corpus", "steadiness"):
        parser.add_argument("--tables", type=Path, default=corpus.TABLES, help="a file of package/name lines")
        parser.add_argument("--every", type=_positive, default=1, metavar="K", help="take every Kth table")
        parser.add_argument("--seed", type=int, default=0, help="of the changes made to the tables")
        parser.add_argument("--details", help="also save each table's figures as CSV")
    if suite == "corpus":
        parser.add_argument("--methods", nargs="+", choices=DETECTORS, default=list(DETECTORS))
    if suite == "labelled":
        parser.add_argument("folder", type=Path, help="of .npz files, each with X and y")
    if suite == "cellwise":
        parser.add_argument("--methods", nargs="+", choices=cellwise.METHODS, default=["ScoringGAN"])
    return parser


def _run_protocol(options: Namespace) -> tuple[str, pd.DataFrame]:
    """What was run, in words, and its table."""
    if options.suite == "cellwise":
        drawn = f"{cellwise.ROWS} x {cellwise.COLUMNS}, {len(cellwise.SEEDS)} seeds"
        return drawn, cellwise.errors(options.methods)
    if options.suite == "labelled":
        if not (paths := sorted(options.folder.glob("*.npz"))):
            sys.exit(f"There is no .npz file in {options.folder}.")
        return f"{len(paths)} tables", labelled.rankings(paths)
    if not (names := options.tables.read_text("utf-8").split()[:: options.every]):
        sys.exit(f"{options.tables} names no table.")
    if options.suite == "corpus":
        details = corpus.by_table(names, options.methods, options.seed)
    else:
        details = steadiness.by_table(names, options.seed)
    if options.details:
        details.to_csv(options.details, float_format="%.4g")
    return f"{len(names)} tables, seed {options.seed}", details.groupby(level=0, sort=False).mean()


def main(arguments: Sequence[str]) -> pd.DataFrame:
    """Run one suite and print its table."""
    if arguments and arguments[0] in PROTOCOLS:
        parser, run, arguments = _protocol_parser(arguments[0]), _run_protocol, arguments[1:]
    else:
        parser, run = _suite_parser(), _run_suite
    parser.add_argument("--threads", type=_positive, default=1, help="for every method")
    parser.add_argument("--out", help="also save the table as CSV")
    options = parser.parse_args(arguments)
    torch.set_num_threads(options.threads)
    os.environ["OMP_NUM_THREADS"] = str(options.threads)  # for R and the command
    with threadpool_limits(options.threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn|statsmodels")  # the peers warn of singular subsets
        if options.suite in PROTOCOLS:
            warnings.simplefilter("ignore")  # hundreds of untidy tables would bury the result
        description, table = run(options)
    print(f"{options.suite}: {description}, threads: {options.threads}")
    print(table.to_string(float_format="{:.3f}".format))
    if options.out:
        table.to_csv(options.out, float_format="%.4g")
    return table


if __name__ == "__main__":
    main(sys.argv[1:])
