"""Other robust estimators, in Python and in R, measured as ours is.

Every method runs with its defaults, after one small fit that loads its libraries. The R methods come from
rrcov (Todorov and Filzmoser), and are used if Rscript can load it; on Debian, install r-cran-rrcov.

Peak memory means something only in a fresh process, which can also be stopped. The child reads the table,
notes its resident memory, fits, and prints its seconds with the memory before and the peak after, as Linux
reports them. R is held to half the machine's memory.
"""

from __future__ import annotations

import functools
import math
import os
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

from scoring_gan import ScoringGAN, open_table
from scoring_gan.base.arrays import Array
from scoring_gan.game.contamination import contaminated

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


R_MANY = """
suppressMessages(library(rrcov)); set.seed(0)
x <- matrix(rnorm(600), 200); invisible({call})
from <- file("tables.bin", "rb"); to <- file("fits.bin", "wb")
for (k in 1:{count}) {{
  x <- matrix(readBin(from, "double", {n} * {p}), {n}); began <- Sys.time()
  estimate <- tryCatch(getCov({call}), error = function(e) matrix(0, {p}, {p}))
  writeBin(c(as.numeric(Sys.time() - began, units = "secs"), estimate), to)
}}
close(to)
"""


def fits(method: str, tables: list[Array]) -> list[Measured]:
    """Of tables of one shape, one after another in one process. A failure in R gives zeros."""
    if method not in IN_R:
        timed(method, contaminated("far", 600, 5).data)
        return [timed(method, x) for x in tables]
    with tempfile.TemporaryDirectory() as name:
        folder, (n, p) = Path(name), tables[0].shape
        np.stack([x.T for x in tables]).tofile(folder / "tables.bin")
        (folder / "fit.R").write_text(R_MANY.format(call=IN_R[method], count=len(tables), n=n, p=p))
        subprocess.run(["Rscript", "fit.R"], cwd=folder, capture_output=True, check=True)
        lines = np.fromfile(folder / "fits.bin").reshape(len(tables), -1)
    return [Measured(line[1:].reshape(p, p), line[0]) for line in lines]


def estimates(method: str, tables: list[Array]) -> list[Array]:
    """Of tables of one shape. "sample" is the sample covariance."""
    if method == "sample":
        return [np.cov(x.T) for x in tables]
    if method in IN_PYTHON:
        return [IN_PYTHON[method](x) for x in tables]
    return [np.asarray(fit.estimate) for fit in fits(method, tables)]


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


def _r_command(method: str, data: Array, folder: Path) -> list[str]:
    (n, p), memory = data.shape, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    data.T.tofile(folder / "table.bin")
    (folder / "fit.R").write_text(R_PROGRAM.format(call=IN_R[method], n=n, p=p, megabytes=memory / 2e6))
    return ["Rscript", "fit.R"]


def _python_command(method: str, data: Array | Path, folder: Path) -> list[str]:
    if isinstance(data, Path):
        path, whole = data, False
    else:
        path, whole = folder / "table.npy", True
        np.save(path, data)
    given = method, str(path), torch.get_num_threads(), whole
    root = str(Path(__file__).parents[1])  # this package is not installed, and the child starts in `folder`
    program = f"import sys; sys.path.insert(0, {root!r}); from benchmarks.peers import child; child{given!r}"
    return [sys.executable, "-c", program]


def apart(method: str, data: Array | Path, limit: float = 600) -> Measured:
    """Fit a table, or a file in pieces, in a fresh process and within `limit` seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if method in IN_R and not isinstance(data, Path):
            command = _r_command(method, data, folder)
        else:
            command = _python_command(method, data, folder)
        try:
            result = subprocess.run(command, cwd=folder, capture_output=True, timeout=limit, check=True)
        except subprocess.SubprocessError:
            if method == "ScoringGAN":
                raise
            return Measured()
        seconds, before, peak = map(float, result.stdout.split())
        estimate = np.fromfile(folder / "estimate.bin")
    return Measured(estimate.reshape(math.isqrt(len(estimate)), -1), seconds, (peak - before) * 1.024e-3)
