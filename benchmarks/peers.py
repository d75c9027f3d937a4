"""Other robust estimators, in Python and in R, measured alike"""

from __future__ import annotations

import functools
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.covariance import MinCovDet
from statsmodels.robust.covariance import cov_ogk
from threadpoolctl import threadpool_limits

from scoring_gan.base.arrays import Array
from scoring_gan.estimator.model import ScoringGAN
from scoring_gan.game.contamination import contaminated
from scoring_gan.people.long_files import open_table
from scoring_gan.tables.limits import machine_memory

IN_PYTHON: dict[str, Callable[[Array], Array]] = {
    "ScoringGAN": lambda data: ScoringGAN(device="cpu").fit(data).scatter_,
    "MinCovDet": lambda data: MinCovDet(random_state=0).fit(data).covariance_,
    "OGK": lambda data: cov_ogk(data).cov,
}
IN_R = {"CovMcd": "CovMcd(x)", "CovOgk": "CovOgk(x)", "Rocke": 'CovSest(x, method = "rocke")'}


@functools.cache
def available() -> tuple[str, ...]:
    """The methods that can run here."""
    has_r = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(rrcov)"], capture_output=True).returncode
    )
    return *IN_PYTHON, *(IN_R if has_r else ())


class Measured(NamedTuple):
    """One fit. A method that fails or runs out of time has no estimate."""

    estimate: Array | None = None
    seconds: float = math.nan
    megabytes: float = math.nan  # The peak beyond what the process held before the fit


def timed(method: str, data: Array) -> Measured:
    """A fit in this process, or for an R method in one of its own."""
    if method in IN_R:
        return apart(method, data)
    began = time.perf_counter()
    return Measured(IN_PYTHON[method](data), time.perf_counter() - began)


R_PROGRAM = """
suppressMessages(library(rrcov)); set.seed(0); invisible(mem.maxVSize({megabytes}))
kb <- function(key) as.numeric(gsub("[^0-9]", "", grep(key, readLines("/proc/self/status"), value = TRUE)))
x <- matrix(rnorm(600), 200); invisible({call})
x <- readBin("table.bin", "double", {n} * {p}); dim(x) <- c({n}, {p})
before <- kb("VmRSS"); began <- Sys.time(); fit <- {call}
seconds <- as.numeric(Sys.time() - began, units = "secs")
writeBin(as.vector(getCov(fit)), "estimate.bin"); cat(seconds, before, kb("VmHWM"))
"""


def _kilobytes(key: str) -> float:
    return float(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def child(method: str, path: str, threads: int, whole: bool) -> None:
    """Like `R_PROGRAM`. A table that is not read `whole` is charged the entire process."""
    torch.set_num_threads(threads)
    with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
        timed(method, contaminated("far", 600, 5).data)
        data = np.load(path) if whole else open_table(path)
        before, (estimate, seconds, _) = _kilobytes("VmRSS") * whole, timed(method, data)  # type: ignore[arg-type]
    np.asarray(estimate).tofile("estimate.bin")
    print(seconds, before, _kilobytes("VmHWM"))


def apart(method: str, data: Array | Path, limit: float = 600) -> Measured:
    """Fit a table, or a file in pieces, within `limit` seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder, whole = Path(name), not isinstance(data, Path)
        if method in IN_R and not isinstance(data, Path):
            data.T.tofile(folder / "table.bin")
            (folder / "fit.R").write_text(
                R_PROGRAM.format(
                    call=IN_R[method], n=len(data), p=data.shape[1], megabytes=machine_memory() / 2e6
                )
            )
            command = ["Rscript", "fit.R"]
        else:
            if not isinstance(data, Path):
                np.save(folder / "table.npy", data)
            given = method, "table.npy" if whole else str(data), torch.get_num_threads(), whole
            command = [sys.executable, "-c", f"from benchmarks.peers import child; child{given!r}"]
        try:
            printed = subprocess.run(
                command, cwd=folder, capture_output=True, timeout=limit, check=True
            ).stdout
        except subprocess.SubprocessError:
            if method == "ScoringGAN":
                raise
            return Measured()
        (seconds, before, peak), estimate = map(float, printed.split()), np.fromfile(folder / "estimate.bin")
    return Measured(estimate.reshape(math.isqrt(len(estimate)), -1), seconds, (peak - before) * 1.024e-3)
