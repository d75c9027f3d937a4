"""Time and memory: by size, and for files read in pieces."""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmarks.peers import Measured, apart
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import PANEL, Law, autoregressive, contaminated, scatter_error


def _record(measured: Measured, truth: Array, limit: float) -> dict[str, float]:
    error = math.nan if measured.estimate is None else scatter_error(measured.estimate, truth)
    return {"seconds": measured.seconds, "MB": measured.megabytes, "error": error, "limit": limit}


def sizes(
    shapes: Sequence[tuple[int, int]], methods: Sequence[str], seed: int, patience: float
) -> pd.DataFrame:
    """Seconds, peak memory and error, by size and method.

    Each method fits one table with a hidden group at each size, in a fresh process. A peer that fails or
    runs out of time is not tried on a table that is larger both ways.
    """
    records, failed = [], list[tuple[str, int, int]]()
    for n, p in shapes:
        sample = contaminated("tight", n, p, seed=seed)
        limit = sample.limit
        for method in methods:
            hopeless = any(method == name and n >= rows and p >= columns for name, rows, columns in failed)
            measured = Measured() if hopeless else apart(method, sample.data, patience)
            failed += [(method, n, p)] * (measured.estimate is None)
            records.append(
                {"rows": n, "columns": p, "method": method} | _record(measured, sample.scatter, limit)
            )
    return pd.DataFrame(records).set_index(["rows", "columns", "method"])


def _write(folder: Path, n: int, p: int, seed: int) -> float:
    """Write the table twice, and return the error of its good rows."""
    rng, root = np.random.default_rng(seed), Law(np.zeros(p), autoregressive(p)).root.astype(np.float32)
    rows = np.lib.format.open_memmap(folder / "table.npy", "w+", np.float32, (n, p))
    squares, step = np.zeros((p, p)), n // 20
    schema = pa.schema({f"x{j}": pa.float32() for j in range(p)})
    with parquet.ParquetWriter(folder / "table.parquet", schema, use_dictionary=False) as writer:
        for first in range(0, n, step):
            z, bad = rng.standard_normal((min(step, n - first), p), np.float32), first < 4 * step
            if bad:
                z = PANEL["tight"](z.astype(float), rng).astype(np.float32)
            x = rows[first : first + step] = z @ root
            squares += 0 if bad else x.T.astype(float) @ x
            writer.write_table(pa.table(list(x.T), schema=schema))
    rows.flush()
    return scatter_error(squares / (n - 4 * step), autoregressive(p))


def disk(n: int, p: int, seeds: range) -> pd.DataFrame:
    """Fit and score a .npy and a Parquet file.

    The files are float32 and sorted: their first fifth is a hidden group. They have just been written, so
    they are read from the system's cache if it has room. Memory is the peak of the whole process.
    """
    with tempfile.TemporaryDirectory() as name:
        limit, npy = _write(folder := Path(name), n, p, seeds[0]), folder / "table.npy"
        records = {
            path.suffix: _record(apart("ScoringGAN", path), autoregressive(p), limit)
            for path in (npy, npy.with_suffix(".parquet"))
        }
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "scoring_gan", npy, "--report", folder / "report.html"],
            check=True,
            capture_output=True,
        )
        records["command, .npy to report"] = {"seconds": time.perf_counter() - began}
    return pd.DataFrame(records).T
