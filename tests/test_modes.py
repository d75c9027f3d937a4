"""Fits neither depend on the global settings of torch and BLAS nor change them."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits
from torch.overrides import TorchFunctionMode

from scoring_gan import G4, T3, Beta, Schedule, algorithm_1, divergence
from scoring_gan.base.modes import full_float32, running_sum
from scoring_gan.estimator.settings import suitable_threads
from scoring_gan.game.contamination import contaminated
from scoring_gan.solver.solve import solve

X = torch.tensor(contaminated("tight", 600, 20, dof=4).data)
HOLED = X.masked_fill(torch.tensor(np.random.default_rng(0).random(X.shape) < 0.05), np.nan)
BRIEF = Schedule(epochs=2)
WAIT = 60  # Seconds after which a stuck thread fails its test

FITS = {
    "solver": lambda: solve(HOLED[None]).generator.scatter,
    "Algorithm 1": lambda: algorithm_1(X, "log", T3, G4, schedule=BRIEF).generator.scatter,
    "divergence": lambda: torch.tensor(divergence(X, 2 * X, Beta(1, 0.5), steps=5)),
}


class RefusedOnCuda(TorchFunctionMode):
    """Raises on the CPU for the medians and sums that deterministic mode refuses on CUDA."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        if name in ("median", "nanmedian"):
            assert isinstance(result, torch.Tensor), f"{name} with indices"
        if name == "cumsum" and result.is_floating_point():
            assert running_sum.__name__ in [frame.name for frame in traceback.extract_stack()], name
        return result


@pytest.mark.parametrize("name", FITS)
def test_deterministic_mode_gives_the_usual_answer(name):
    usual = FITS[name]()
    torch.set_deterministic_debug_mode("error")  # use_deterministic_algorithms, without loading the compiler
    try:
        with RefusedOnCuda():
            assert torch.equal(FITS[name](), usual)
    finally:
        torch.set_deterministic_debug_mode("default")


def precision():
    """What every switch reads, or None where torch refuses to say."""
    backends = torch.backends
    readers = [
        torch.get_float32_matmul_precision,
        lambda: backends.cuda.matmul.allow_tf32,
        lambda: backends.cuda.matmul.fp32_precision,
        lambda: backends.mkldnn.matmul.fp32_precision,
    ]
    values = []
    for read in readers:
        try:
            values.append(read())
        except (RuntimeError, AttributeError, AssertionError):
            values.append(None)
    return values


NEWER = hasattr(torch.backends, "fp32_precision")
FULL = ["highest", False, *["ieee" if NEWER else None] * 2]
SWITCHES = {
    "high": lambda: torch.set_float32_matmul_precision("high"),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
    "allow_tf32": lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
}
if NEWER:
    SWITCHES |= {
        "everywhere": lambda: setattr(torch.backends, "fp32_precision", "tf32"),
        "CUDA": lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        "CPU": lambda: setattr(torch.backends.mkldnn.matmul, "fp32_precision", "bf16"),
    }


@contextmanager
def switched(name):
    def reset():
        torch.set_float32_matmul_precision("highest")
        if NEWER:
            for level in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
                level.fp32_precision = "none"

    reset()
    SWITCHES[name]()
    try:
        yield
    finally:
        reset()


@pytest.mark.parametrize("switch", SWITCHES)
def test_fits_run_in_full_float32_and_restore_the_switches(switch):
    seen = []
    with switched(switch):
        before = precision()
        solve(X[None], max_rounds=1, on_round=lambda _: seen.append(precision()))
        algorithm_1(X, schedule=Schedule(epochs=1), on_epoch=lambda _: seen.append(precision()))
        with pytest.raises(ZeroDivisionError):
            solve(X[None], on_round=lambda _: 1 / 0)
        assert precision() == before != FULL
    assert seen == [FULL] * 3


@pytest.mark.parametrize("name", FITS)
def test_reduced_precision_changes_no_answer(name):
    """A processor with bfloat16 instructions uses them at this setting."""
    usual = FITS[name]()
    with switched("medium"):
        assert torch.equal(FITS[name](), usual)


@pytest.mark.skipif(not NEWER, reason="needs torch 2.9")
def test_an_inherited_precision_is_still_inherited_afterwards():
    with switched("everywhere"):
        with full_float32():
            pass
        torch.backends.fp32_precision = "ieee"
        assert precision() == FULL


def overlapping(context, read):
    """What two threads read inside `context`, when the first to enter is the first to leave."""
    first_in, second_in, first_out = Event(), Event(), Event()

    def first():
        with context():
            first_in.set()
            assert second_in.wait(WAIT)
            value = read()
        first_out.set()
        return value

    def second():
        assert first_in.wait(WAIT)
        with context():
            second_in.set()
            assert first_out.wait(WAIT)
            return read()

    with ThreadPoolExecutor(2) as pool:
        return [job.result() for job in [pool.submit(first), pool.submit(second)]]


def test_overlapping_fits_keep_full_float32_until_the_last_ends():
    with switched("high"):
        before = precision()
        assert overlapping(full_float32, precision) == [FULL, FULL]
        assert precision() == before


def blas_threads():
    """Of the pools that belong to the whole process, as those of NumPy's and SciPy's wheels do."""
    return {pool["num_threads"] for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"}


@pytest.mark.skipif(not blas_threads(), reason="needs a BLAS with one pool for the process")
@pytest.mark.parametrize("cells", [100, 10**7])
def test_overlapping_fits_give_blas_its_threads_back(cells):
    def in_another_thread(action):
        """threadpoolctl 3.8 lets no other thread change OpenBLAS while the one that set it lives."""
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(action).result()

    original = in_another_thread(lambda: threadpool_limits(2, "blas"))
    try:
        assert blas_threads() == {2}
        assert overlapping(lambda: suitable_threads(cells), blas_threads)[0] == {1}
        assert blas_threads() == {2}
    finally:
        in_another_thread(original.restore_original_limits)
