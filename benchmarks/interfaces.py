"""Seconds for each thing that a user does, on a table with a hidden group.

The command is timed in a process of its own, so its figure includes loading the libraries. The explorer's
leaves out the browser.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from scoring_gan import Findings, ScoringGAN, explore, write_report
from scoring_gan.game.contamination import contaminated


def _seconds(x: pd.DataFrame, folder: Path) -> dict[str, float]:
    model, holed = ScoringGAN().fit(x), x.mask(np.random.default_rng(0).random(x.shape) < 0.1)
    explorer, page = explore(x, model), folder / "report.html"
    x.to_csv(folder / "table.csv", index=False)
    command = [sys.executable, "-m", "scoring_gan", str(folder / "table.csv"), "--report", str(page)]
    actions: dict[str, Callable[[], object]] = {
        "fit": lambda: ScoringGAN().fit(x),
        "fit, 10% missing": lambda: ScoringGAN().fit(holed),
        "predict": lambda: model.predict(x),
        "explain": lambda: model.explain(x),
        "a move in the explorer": explorer.refresh,
        "report from a fit": lambda: write_report(Findings(x, model), page),
        "command, CSV to report": lambda: subprocess.run(command, check=True, capture_output=True),
    }
    seconds = {}
    for name, action in actions.items():
        began = time.perf_counter()
        action()
        seconds[name] = time.perf_counter() - began
    return seconds | {"size of the report, MB": page.stat().st_size / 1e6}


def interfaces(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Seconds through Python, the explorer and the command."""
    with tempfile.TemporaryDirectory() as folder:
        tables = (pd.DataFrame(contaminated("tight", n, p, seed=seed).data).add_prefix("x") for seed in seeds)
        return pd.DataFrame([_seconds(x, Path(folder)) for x in tables]).mean().to_frame(f"{n:,} × {p}")
